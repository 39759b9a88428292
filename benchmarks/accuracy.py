"""Accuracy on the public sets, with the shipped weights or after training on answers alone."""

import argparse
import random
from pathlib import Path

from public_sets import SETS

from kbqa.demo import DEMO_GRAPH
from kbqa.evaluation.report import Evaluation
from kbqa.pipelines import Pipeline
from kbqa.state import Example
from kbqa.textfiles import read_json_lines


def summary(evaluation: Evaluation) -> str:
    figures = {
        "exact": evaluation.exact_match,
        "F1": evaluation.f1,
        "Hits@1": evaluation.hits_at_1,
        "answered": evaluation.coverage,
        "right when answered": evaluation.precision,
        "answered when right": evaluation.recall,
    }
    asked = [outcome for outcome in evaluation.outcomes if outcome.example.subject]
    if asked:
        figures["right subject"] = sum(f"<{o.example.subject}>" in (o.answer.sparql or "") for o in asked) / len(asked)
    shown = ", ".join(f"{name} {100 * value:.1f}" for name, value in figures.items() if value is not None)
    return f"{len(evaluation.outcomes):,} questions: {shown}"


def unanswerable(data: Path) -> None:
    records = [record for _, record in read_json_lines(Path(__file__).with_name("unanswerable.jsonl"))]
    declined: dict[str, list[bool]] = {"all": []}
    for name in sorted({record["graph"] for record in records}):
        with Pipeline.from_graph(data / "graphs" / "nobel.ttl" if "nobel" in name else DEMO_GRAPH) as qa:
            some = [record for record in records if record["graph"] == name]
            for record, answer in zip(some, qa.ask_many([record["question"] for record in some]), strict=True):
                for kind in ("all", record["kind"]):
                    declined.setdefault(kind, []).append(answer.status == "declined")
    for kind, flags in declined.items():
        print(f"unanswerable, {kind}: {sum(flags)} of {len(flags)} declined")


def sample(examples: list[Example], count: int | None) -> list[Example]:
    return random.Random(0).sample(examples, min(count or len(examples), len(examples)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=[*SETS, "unanswerable"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--train", action="store_true", help="train on the set's training part first")
    parser.add_argument("--examples", type=int, help="train on a sample of this many")
    parser.add_argument("--questions", type=int, help="score a sample of this many")
    arguments = parser.parse_args()
    for name in arguments.sets:
        if name == "unanswerable":
            unanswerable(arguments.data)
            continue
        evaluations = []
        for task in SETS[name](arguments.data):
            with Pipeline.from_graph(task.graph, encoder=task.encoder) as qa:
                if arguments.train:
                    print(qa.train(sample(task.train, arguments.examples)), flush=True)
                evaluations.append(qa.evaluate(sample(task.test, arguments.questions)))
                print(f"{task.name}, {summary(evaluations[-1])}", flush=True)
        if len(evaluations) > 1:
            outcomes = [outcome for evaluation in evaluations for outcome in evaluation.outcomes]
            print(f"{name}, {summary(Evaluation(outcomes, qa.min_confidence))}")


if __name__ == "__main__":
    main()
