"""Our TransE training against PyKEEN's stock loop: time to the same MRR, and rate as the graph grows."""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import torch
from pykeen.models import TransE
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory

from kbqa.embeddings import EmbeddingSettings, number_triples
from kbqa.embeddings.translation import build_model, fit_model, link_prediction
from kbqa.textfiles import read_rows

DIMENSION = 50  # PyKEEN's default
LARGE = 300_000
VALIDATION_SAMPLE = 1_000


def stock(triples, epochs):
    """What `pykeen.pipeline.pipeline(model="TransE")` trains: every setting is PyKEEN's default."""
    model = TransE(triples_factory=triples, random_seed=0)
    loop = SLCWATrainingLoop(model=model, triples_factory=triples, automatic_memory_optimization=False)
    start = time.process_time()
    loop.train(triples, epochs, batch_size=256, use_tqdm=False, pin_memory=False)
    return model, time.process_time() - start


def ours(triples, epochs):
    settings = EmbeddingSettings(DIMENSION, epochs)
    model = build_model("transe", triples, settings)
    start = time.process_time()
    fit_model(model, triples, settings)
    return model, time.process_time() - start


def random_graph(entities, size):
    rows = np.random.default_rng(0).integers([entities, 237, entities], size=(size, 3))
    return TriplesFactory(torch.from_numpy(rows), *({str(n): n for n in range(count)} for count in (entities, 237)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--stock-epochs", type=int, default=20)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    train, *others = (
        [row.cells for row in read_rows(arguments.data / "freebase" / f"fb15k237.{part}.tsv.gz")]
        for part in ("train", "valid", "test")
    )
    triples = number_triples(train)
    valid, test = (triples.map_triples(np.array(part)) for part in others)
    sample = valid[torch.randperm(len(valid), generator=torch.Generator().manual_seed(0))[:VALIDATION_SAMPLE]]
    known = [triples.mapped_triples, valid]

    def report(name, epochs, model, seconds):
        scores = link_prediction(model, test, known)
        print(f"| {name} | {epochs} | {seconds:.1f} | {scores['mrr']:.3f} | {scores['hits@10']:.3f} |", flush=True)

    print("| Loop | Epochs | CPU seconds | Test MRR | Hits@10 |\n|---|---|---|---|---|")
    model, stock_seconds = stock(triples, arguments.stock_epochs)
    report("PyKEEN's", arguments.stock_epochs, model, stock_seconds)
    # With a margin, since a sample of the validation part decides when to stop.
    goal = link_prediction(model, sample, known)["mrr"] + 0.01
    for epochs in (1, 2, 4, 8, 16, 32):
        model, seconds = ours(triples, epochs)
        if link_prediction(model, sample, known)["mrr"] >= goal:
            break
    report("Ours", epochs, model, seconds)
    print(f"\nOurs took 1/{stock_seconds / seconds:.0f} of the time.\n")

    print("| Entities | Our triples a second | PyKEEN's |\n|---|---|---|")
    for entities in (triples.num_entities, LARGE):
        # The stock loop gets seconds of work at each size, or its start-up would count as its rate.
        sizes = ((ours, 10**6), (stock, 10**4 * LARGE // entities))
        rates = [size / run(random_graph(entities, size), 1)[1] for run, size in sizes]
        print(f"| {entities:,} | {rates[0]:,.0f} | {rates[1]:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
