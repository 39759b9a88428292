"""JointNRE's relation extraction, trained on GIDS dev and scored on GIDS test, beside the same CNN with no graph."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from kbqa.datasets.freebase import freebase_id
from kbqa.embeddings import EmbeddingSettings, JointNRE, number_triples, read_aligned
from kbqa.embeddings.aligned import NO_RELATION
from kbqa.textfiles import read_rows

DIMENSION = 100
TOPS = (100, 300, 500)


def scores(model, test):
    """Every (pair, relation) is ranked by its probability. Accuracy is that of each pair's likeliest class."""
    bags = defaultdict(list)
    for sentence in test:
        bags[sentence.head, sentence.tail].append(sentence)
    chances = model.extract(list(bags.values()))
    true = np.array([[any(s.relation == name for s in bag) for name in model.classes] for bag in bags.values()])
    accuracy = true[np.arange(len(true)), chances.argmax(1)].mean()
    real = [name != NO_RELATION for name in model.classes]
    true, chances = true[:, real].ravel(), chances[:, real].ravel()
    ranked = true[np.argsort(-chances)]
    return [*(ranked[:top].mean() for top in TOPS), average_precision_score(true, chances), accuracy]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    paths = [arguments.data / "aligned_text" / f"gids.{part}.tsv.gz" for part in ("dev", "test")]
    dev_facts, test_facts = (
        [tuple(freebase_id(cells[column]) for column in (0, 4, 1)) for _, cells in read_rows(path)] for path in paths
    )
    facts = [tuple(cells) for _, cells in read_rows(arguments.data / "freebase" / "embedding_graph.tsv.gz")]
    facts += [fact for fact in dev_facts if fact[1] != NO_RELATION]
    test_pairs = {frozenset(fact[::2]) for fact in test_facts}
    triples = number_triples(fact for fact in facts if frozenset(fact[::2]) not in test_pairs)
    train, test = (read_aligned(path, triples) for path in paths)
    train = [sentence for sentence in train if frozenset(sentence[:2]) not in test_pairs]
    heads, tails = (np.mean([sentence[end] in triples.entity_to_id for sentence in test]) for end in (0, 1))
    print(f"{triples.num_triples:,} facts, {len(train):,} training sentences and {len(test):,} test sentences.")
    print(f"The graph has {heads:.0%} of the test's heads and {tails:.0%} of its tails.\n")
    print("| Model |", *(f"P@{top} |" for top in TOPS), "Average precision | Accuracy |\n|---|---|---|---|---|---|")
    for name, with_graph in (("CNN alone", False), ("JointNRE", True)):
        runs = []
        for seed in range(arguments.seeds):
            model = JointNRE(triples, train, EmbeddingSettings(DIMENSION, seed=seed))
            model.fit(with_graph)
            runs.append(scores(model, test))
        cells = (
            f"{mean:.1f} ± {deviation:.1f} |" for mean, deviation in 100 * np.c_[np.mean(runs, 0), np.std(runs, 0)]
        )
        print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
