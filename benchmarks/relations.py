"""Accuracy of the encoder detector outside `kbqa sqb run`.

shipped      frozen against shipped weights, on SimpleQuestions and on graphs that the weights never saw
webqsp       tuned from the hub's weights on WebQSP's training part
end-to-end   the linker and an SQB run's detector on facts.nt.gz
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from kbqa.datasets.examples import read_examples
from kbqa.datasets.freebase import describe_relations, freebase_id, read_types
from kbqa.datasets.sqb import build_fold
from kbqa.datasets.webqsp import read_webqsp, read_webqsp_relations
from kbqa.evaluation.relations import relations_asked
from kbqa.evaluation.sqb.runs import MODEL_FILE, Benchmark, Run
from kbqa.linkers import NameLinker
from kbqa.relations.encoder import EncoderDetector, Weights
from kbqa.relations.trainable import FitOptions, accuracy
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.state import Link
from kbqa.textfiles import read_json_lines
from kbqa.workspace import Workspace

WEBQSP_EPOCHS = 10
LINKS_TRIED = 8
LINK_WEIGHT = 3.0  # of the log of a link's score, beside the relation's logit


def shipped(data: Path, split: str) -> None:
    contenders = {"frozen": Weights(DEFAULT_ENCODER), "shipped": EncoderDetector([], {}).weights}
    benchmark = Benchmark.read(data / "simplequestions")
    examples = benchmark.examples(benchmark.scored(q for q in benchmark.questions if q.split == split))
    graphs = sorted((data / "spider4sparql" / "train").glob("*.ttl.gz"))
    precisions = [average_precisions(graph, list(contenders.values())) for graph in graphs]
    for (name, weights), precision in zip(contenders.items(), np.concatenate(precisions).mean(0), strict=True):
        detector = EncoderDetector(benchmark.relations, benchmark.class_labels)
        detector.use(weights)
        print(f"{name}: {accuracy(detector, examples):.1%} of {len(examples):,} SimpleQuestions {split} questions")
        print(f"{name}: {precision:.1%} mean average precision on {len(graphs)} Spider4SPARQL graphs")


def average_precisions(graph: Path, contenders: Sequence[Weights]) -> np.ndarray:
    """For each question and contender: how well the predicates of the gold query rank among all of the graph's."""
    with Workspace.build(graph) as workspace:
        schema = workspace.schema
    examples = read_examples(graph.with_name(graph.name.replace(".ttl", ".jsonl")))
    gold = np.array([[r.iri in asked for r in schema.relations] for asked in map(relations_asked, examples)])
    detector = EncoderDetector(schema.relations, {each.iri: each.label for each in schema.classes})
    columns = []
    for weights in contenders:
        detector.use(weights)
        scores = detector.score([example.question.text for example in examples], [None] * len(examples))
        hits = np.take_along_axis(gold, np.argsort(-np.maximum(scores[:, ::2], scores[:, 1::2])), 1)[gold.any(1)]
        columns.append((hits * hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)).sum(1) / hits.sum(1))
    return np.stack(columns, 1)


def webqsp(data: Path, out: Path, seed: int, split: str) -> None:
    folder, types = data / "webqsp", read_types(data / "freebase" / "relations.tsv.gz")
    detector = EncoderDetector(*describe_relations(read_webqsp_relations(folder), types))
    train, test = read_webqsp(folder, "train"), read_webqsp(folder, "test")
    random.Random(seed).shuffle(train)
    valid, train = train[:300], train[300:]
    detector.fit(train, valid, FitOptions(seed, WEBQSP_EPOCHS, folder=out / "webqsp", shipped_weights=False))
    print(f"WebQSP: {accuracy(detector, valid):.1%} on 300 held-out training questions")
    if split == "test":
        print(f"WebQSP: {accuracy(detector, test):.1%} on {len(test):,} test questions")


def end_to_end(data: Path, out: Path, seed: int, split: str) -> None:
    """The subject and the relation must both be right. Nothing here has trained on the fold's other parts."""
    benchmark = Benchmark.read(data / "simplequestions")
    fold = build_fold(benchmark.questions, seed)
    model = next(
        Run(benchmark, fold, "0", "encoder", FitOptions(seed), out).fold_folder.glob(f"encoder-*/{MODEL_FILE}"), None
    )
    if model is None:
        raise SystemExit(f"First: kbqa sqb run {data / 'simplequestions'} --seed {seed} --out {out}")
    detector = EncoderDetector(benchmark.relations, benchmark.class_labels, weights=model)
    ids = {question.id for question in dict(fold.parts())[split]}
    files = [data / "freebase" / f"facts.{part}.jsonl.gz" for part in ("valid", "test")]
    questions = [record for path in files for _, record in read_json_lines(path) if record["id"] in ids]
    ports = {name: 2 * number for number, name in enumerate(benchmark.names)}
    outcomes: dict[str, list[tuple[bool, bool]]] = {"seen": [], "unseen": []}
    with Workspace.build(data / "freebase" / "facts.nt.gz") as workspace:
        iris = {2 * number: relation.iri for number, relation in enumerate(workspace.schema.relations)}
        known = {port: ports[freebase_id(iri)] for port, iri in iris.items() if freebase_id(iri) in ports}
        linked = NameLinker(workspace.names).link([question["question"] for question in questions])
    for question, links in zip(questions, linked, strict=True):
        subject, port = best_fact(detector, question["question"], links, known)
        right = subject == question["subject"]
        part = "seen" if freebase_id(question["relation"]) in fold.seen_relations else "unseen"
        outcomes[part].append((right, right and iris[port] == question["relation"]))
    for part, rows in (outcomes | {"all": outcomes["seen"] + outcomes["unseen"]}).items():
        subjects, facts = map(fmean, zip(*rows, strict=True))
        print(f"{part}: subject {subjects:.1%}, subject and relation {facts:.1%} of {len(rows):,}")


def best_fact(detector: EncoderDetector, text: str, links: Sequence[Link], known: dict[int, int]) -> tuple[str, int]:
    """The best subject and outgoing port. `known` maps the graph's ports to the detector's."""
    links = [link for link in links if known.keys() & link.node.ports][:LINKS_TRIED]
    scores = detector.score([text] * len(links), [(link.start, link.end) for link in links])
    facts = [
        (LINK_WEIGHT * np.log(max(link.score, 1e-9)) + row[known[port]], link.node.term.value, port)
        for link, row in zip(links, scores, strict=True)
        for port in known.keys() & link.node.ports
    ]
    return max(facts, default=(0, "", -1))[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["shipped", "webqsp", "end-to-end"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--out", type=Path, default=Path("runs/sqb"), help="as in kbqa sqb run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    given = parser.parse_args()
    if given.what == "shipped":
        shipped(given.data, given.split)
    elif given.what == "webqsp":
        webqsp(given.data, given.out, given.seed, given.split)
    else:
        end_to_end(given.data, given.out, given.seed, given.split)


if __name__ == "__main__":
    main()
