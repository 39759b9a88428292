"""Rebuilds CogQA's weights: `python -m kbqa.pipelines.shipped.cogqa DATA`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from kbqa.datasets.examples import read_examples
from kbqa.pipelines.collections import linked_in_memory
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.state import Example, Question
from kbqa.text.cogqa.practice import look_alikes, without_answers
from kbqa.text.cogqa.supervision import Case, case_of
from kbqa.text.cogqa.training import train
from kbqa.text.collection import Collection
from kbqa.text.documents import passage_of
from kbqa.textfiles import read_json

TRAINING_FILES = ("train_distractor.json.gz", "train_titles_only.json.gz")
EVERYDAY = Path(__file__).with_name("everyday.json")
_UNANSWERABLE = 110  # further examples of each half, of each kind
_EVERYDAY_REPEATS = 3  # they are few, and the most like what users bring


def everyday_examples(path: Path) -> list[Example]:
    """Model-labelled questions on invented handbooks, manuals and minutes. A third have no answer there."""
    return [
        Example(Question(text, passages=tuple(map(passage_of, group["passages"]))), ((answer,),) if answer else ())
        for group in read_json(path)
        for text, answer in group["questions"]
    ]


def further_cases(pooled: Collection, cases: Sequence[Case], half: int) -> list[Case]:
    """System 2 also learns from searching all paragraphs at once, from near misses, and from everyday text."""
    searched = [replace(case, collection=pooled) for case in cases if len(case.support) > 1]
    everyday = [case_of(each, Collection.of(each.question.passages)) for each in everyday_examples(EVERYDAY)[half::2]]
    given, random = [case.example for case in searched], Random(half)
    unanswerable = [*without_answers(given[:_UNANSWERABLE]), *look_alikes(given[-_UNANSWERABLE:], random)]
    unanswered = [case_of(each, Collection.of(each.question.passages)) for each in unanswerable]
    return [*cases, *searched, *unanswered, *everyday * _EVERYDAY_REPEATS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds hotpotqa/")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--cache", type=Path, help="a folder for checkpoints, from which a broken run resumes")
    arguments = parser.parse_args()
    examples = [each for name in TRAINING_FILES for each in read_examples(arguments.data / "hotpotqa" / name)]
    pooled = linked_in_memory(Collection.of(passage for each in examples for passage in each.question.passages))
    schedule = Schedule(from_scratch=True, checkpoints=arguments.cache)
    print(train(examples, arguments.out, schedule, further=partial(further_cases, pooled)))


if __name__ == "__main__":
    main()
