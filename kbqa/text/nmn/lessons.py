"""Examples as the programs that may answer them, and what each kind of program should give."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kbqa.datasets.drop import accepted_answers
from kbqa.evaluation.drop import normalise
from kbqa.programs.language import Number
from kbqa.programs.quantities import single_quantities
from kbqa.state import Example
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.hints import hints_for
from kbqa.text.nmn.language import TIME_UNITS, Sketch
from kbqa.text.nmn.problems import Problems, unit_of
from kbqa.text.nmn.text import Kind, Text
from kbqa.text.nmn.values import LONGEST_SPAN

TOLERANCE = 1e-4  # between equal numbers
_LARGEST_COUNT = 15
_MOST_VALUES = 3_000  # that are tried on each side of an addition
_LONGEST_OPTION = 32  # words
_SURNAME_CREDIT = 0.5


@dataclass
class Lesson:
    problem: Problem
    accepted: list[tuple[str, ...]]
    sketches: list[Sketch] = field(default_factory=list)

    @cached_property
    def number(self) -> float | None:
        """The answer, if it is one number with at most a unit beside it."""
        first = self.accepted[0]
        found = list(single_quantities(first[0]))
        if len(first) > 1 or len(found) != 1 or len(first[0][found[0].end :].split()) > 1 or found[0].start:
            return None
        if not isinstance(quantity := found[0].quantity, Number):
            return None
        in_digits_alone = not any(map(str.isalpha, first[0][: found[0].end]))
        return float(quantity.value) * (unit_of(self.problem.question.text) if in_digits_alone else 1)

    @cached_property
    def spans(self) -> dict[tuple[int, int], float]:
        """The credit for each span of the passage, by its first word and its length - 1."""
        passage, credits = self.problem.passage, dict[tuple[int, int], float]()
        for answer in self._single_answers:
            wanted = Text.of_question(answer)
            stems = [stem for stem, kind in zip(wanted.stems, wanted.kinds, strict=True) if kind != Kind.PAUSE]
            stems = stems[stems[:1] == ["the"] : len(stems) - (stems[-1:] == ["."])]
            if len(stems) > 1 and (wanted.kinds == Kind.NAME).all():
                credits = dict.fromkeys(_places(passage, stems[-1:]), _SURNAME_CREDIT) | credits
            credits |= dict.fromkeys(_places(passage, stems), 1.0)
        return credits

    @cached_property
    def options(self) -> np.ndarray:
        """The credit for each stretch of the question, by its first and last word."""
        question, gold = self.problem.question, _comparable(Text.of_question(" ".join(self.accepted[0])))
        words, scores = _comparable(question), np.zeros((len(question), len(question)), np.float32)
        for first in range(len(words)):
            for last in range(first, min(first + _LONGEST_OPTION, len(words))):
                ours = set(words[first : last + 1]) - {""}
                scores[first, last] = len(ours.intersection(gold)) / (len(ours) + len(set(gold) - {""}) or 1) * 2
        # Sharpened, since the wrong option often shares words with the right one.
        return (scores / scores.max()) ** 4 if scores.max() >= 0.4 else scores * 0

    @cached_property
    def dates(self) -> np.ndarray:
        golds = [set(normalise(answer).split()) for answer in self._single_answers]
        return np.array([set(normalise(str(each)).split()) in golds for each in self.problem.passage.dates], np.float32)

    @property
    def _single_answers(self) -> list[str]:
        return [answer[0] for answer in self.accepted if len(answer) == 1] if len(self.accepted[0]) == 1 else []

    def can_answer(self, sketch: Sketch) -> bool:
        """Whether the program gives the answer under some attention."""
        if sketch.module in ("span", "read"):
            return bool(self.spans)
        if sketch.module in ("option", "find-date"):
            return bool((self.options if sketch.module == "option" else self.dates).any())
        if self.number is None:
            return False
        return sketch.module == "sum" or bool((abs(self._reach(sketch) - self.number) < TOLERANCE).any())

    def _reach(self, sketch: Sketch) -> np.ndarray:
        passage, module = self.problem.passage, sketch.module
        numbers = np.array([number.value for number in passage.numbers])
        if module in ("add", "subtract"):
            counts = np.arange(_LARGEST_COUNT // 2)  # or almost any number would be within reach
            sides = (counts if each.module == "count" else self._reach(each) for each in sketch.inputs)
            left, right = (np.unique(side)[:_MOST_VALUES] for side in sides)
            return (left[:, None] + right if module == "add" else abs(left[:, None] - right)).ravel()
        if module.startswith(("time-diff", "duration")):
            times = passage.date_table[
                :, list(TIME_UNITS).index(module.removeprefix("time-diff").removeprefix("duration"))
            ]
            return abs(times[:, None] - times).ravel()
        if module == "count":
            return np.concatenate([np.arange(_LARGEST_COUNT + 1), numbers])
        return np.array([100.0]) if module == "hundred" else numbers


def lessons_of(examples: Sequence[Example]) -> list[Lesson]:
    """One for each example with an answer and a passage. Its sketches are the hints that can give that answer."""
    problems, lessons = Problems(), []
    for example in examples:
        problem, accepted = problems.of(example.question), accepted_answers(example)
        if problem and accepted:
            lesson = Lesson(problem, accepted)
            hints = filter(lesson.can_answer, hints_for(example.question.text))
            lesson.sketches = [_with_compared_values(hint, problem.passage, example.notes) for hint in hints]
            lessons.append(lesson)
    return lessons


def _comparable(text: Text) -> list[str]:
    """Its stems, with articles and punctuation blank."""
    return [stem if normalise(stem) else "" for stem in text.stems]


def _places(passage: Text, stems: Sequence[str]) -> list[tuple[int, int]]:
    words = np.flatnonzero(passage.kinds != Kind.PAUSE).tolist()
    told = [passage.stems[word] for word in words]
    starts = [at for at, stem in enumerate(told) if stems and stem == stems[0] and told[at : at + len(stems)] == stems]
    spans = [(words[at], words[at + len(stems) - 1] - words[at]) for at in starts]
    return [span for span in spans if span[1] < LONGEST_SPAN]


def _with_compared_values(sketch: Sketch, passage: Text, notes: Mapping[str, Any]) -> Sketch:
    """Gupta et al.'s files name the two numbers or dates that a comparison should find."""
    if sketch.module != "option":
        return sketch
    (comparison,) = sketch.inputs
    if "date" in comparison.module:
        noted = [each for each in _listed(notes.get("qspan_datevalue_supervision")) if _listed(each)]
        groups = [tuple(m.start for m in passage.dates if [m.month or -1, m.year] == each[1:]) for each in noted]
    else:
        noted = _listed(notes.get("qspan_numvalue_supervision"))
        groups = [tuple(number.start for number in passage.numbers if number.value == each) for each in noted]
    if len(groups) != 2 or not all(groups) or groups[0] == groups[1]:
        return sketch
    return sketch._replace(inputs=(comparison._replace(marks=tuple(groups)),))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
