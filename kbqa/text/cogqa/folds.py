"""Two halves of the examples. System 2 learns from how System 1 reads the half that it was not trained on."""

from collections.abc import Sequence
from random import Random

from kbqa.state import Example
from kbqa.text.cogqa.practice import practice
from kbqa.text.cogqa.supervision import Case, case_of
from kbqa.text.collection import Collection, collection_of

_PRACTICE_SHARE = 0.22  # generated questions of each kind, for each example


def halves(examples: Sequence[Example], collection: Collection | None, seed: int) -> list[list[Case]]:
    """`collection` serves the examples that bring no passages."""
    random, found = Random(seed), []
    for some in (examples[0::2], examples[1::2]):
        generated = practice(
            [each for each in some if each.question.passages], int(_PRACTICE_SHARE * len(some)), random
        )
        found.append([case_of(each, _searched(each, collection)) for each in [*some, *generated]])
    return found


def _searched(example: Example, collection: Collection | None) -> Collection:
    return collection if collection and not example.question.passages else collection_of(example.question.passages)
