"""The module network on DROP, beside the plain span reader: accuracy, confidence and speed."""

import argparse
import random
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from kbqa.answer import Answer, Value
from kbqa.datasets import drop
from kbqa.reasoners import SHIPPED_WEIGHTS
from kbqa.state import Example
from kbqa.text import nmn
from kbqa.text.nmn.confidence import is_right
from kbqa.text.nmn.problems import Problems
from kbqa.text.nmn.values import following
from kbqa.textfiles import read_json

THRESHOLD = 0.7


def figures(examples: list[Example], answers: list[Answer]) -> str:
    scores = nmn.metrics(examples, answers)
    return f"{len(examples):,} questions: F1 {100 * scores['f1']:.1f}, exact {100 * scores['exact_match']:.1f}"


def plain_reader(reasoner: nmn.ModuleNetwork, examples: list[Example]) -> list[Answer]:
    """The backbone's likeliest span, never declined."""
    problems = [problem for problem in map(Problems().of, (each.question for each in examples)) if problem]
    answers = []
    for (question, passage), logits in zip(problems, reasoner.model.encoder.pointers(problems, {}), strict=True):
        scores = (logits[None, :, :1] + following(logits[None, :, 1], -1e9))[0]
        first, length = divmod(int(scores.argmax()), scores.shape[1])
        answers.append(Answer(question.text, values=[Value.of_text(passage.excerpt(first, first + length))]))
    return answers


def accuracy(reasoner: nmn.ModuleNetwork, examples: list[Example]) -> None:
    answers = reasoner.answer([each.question for each in examples])
    print(f"  module network, {figures(examples, answers)}")
    kinds = defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        if kind := example.notes.get("nmn_subset"):
            kinds[kind].append((example, answer))
    for kind, pairs in sorted(kinds.items()):
        print(f"    {kind}, {figures([each for each, _ in pairs], [each for _, each in pairs])}")
    sure = [(each, answer) for each, answer in zip(examples, answers, strict=True) if answer.confidence >= THRESHOLD]
    right = sum(is_right(answer.values[0].value, drop.accepted_answers(each)) for each, answer in sure)
    print(f"  at confidence {THRESHOLD} or more: {100 * right / len(sure):.1f}% right, ", end="")
    print(figures([each for each, _ in sure], [each for _, each in sure]))
    suited = sum(each >= 0.5 for each in reasoner.suits([each.question.text for each in examples]))
    print(f"  taken to suit the module network: {100 * suited / len(examples):.1f}%")


def wrong_passages(reasoner: nmn.ModuleNetwork, examples: list[Example]) -> None:
    """Each question with a random other passage. Some, such as "the longest field goal", fit that one too."""
    draws, passages = random.Random(0), list(dict.fromkeys(each.question.passages for each in examples))
    others = ([passage for passage in passages if passage != each.question.passages] for each in examples)
    questions = [
        replace(each.question, passages=draws.choice(some)) for each, some in zip(examples, others, strict=True)
    ]
    declined = defaultdict(list)
    for example, question, answer in zip(examples, questions, reasoner.answer(questions), strict=True):
        # A passage's id begins with its subject, such as `nfl_`.
        before, now = (each.passages[0].title.split("_")[0] for each in (example.question, question))
        declined[f"{before} on {before}" if now == before else "another subject"].append(answer.confidence < THRESHOLD)
    for kind, flags in sorted(declined.items()):
        print(f"  wrong passage, {kind}: {sum(flags)} of {len(flags)} declined")


def speed(reasoner: nmn.ModuleNetwork, examples: list[Example]) -> None:
    """In CPU time, against one pass of the reader over each question with its passage."""
    sample = random.Random(0).sample(examples, 60)
    runs = {
        "the reader alone, one at a time": lambda: [plain_reader(reasoner, [each]) for each in sample],
        "one at a time": lambda: [reasoner.answer([each.question]) for each in sample],
        "the whole file at once": lambda: reasoner.answer([each.question for each in examples]),
    }
    for name, run in runs.items():
        start = time.process_time()
        count = len(run())
        print(f"  {name}: {1_000 * (time.process_time() - start) / count:.0f} ms a question")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["nmn_test", "test"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--weights", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--reader", action="store_true", help="score the plain span reader too")
    parser.add_argument("--wrong-passages", action="store_true")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    reasoner = nmn.load(arguments.weights)
    for part in arguments.parts:
        path = arguments.data / "drop" / f"{part}.json.gz"
        examples = drop.examples(read_json(path), path)
        print(part)
        accuracy(reasoner, examples)
        if arguments.reader:
            print(f"  plain span reader, {figures(examples, plain_reader(reasoner, examples))}")
        if arguments.wrong_passages:
            wrong_passages(reasoner, examples)
        if arguments.speed:
            speed(reasoner, examples)


if __name__ == "__main__":
    main()
