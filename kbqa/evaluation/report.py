"""The figures of one evaluation."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from os import PathLike
from statistics import fmean
from typing import Any, NamedTuple

from kbqa.answer import Answer
from kbqa.state import Example

CALIBRATION_BINS = 10


class Outcome(NamedTuple):
    """How the best guess for one example fared."""

    example: Example
    answer: Answer
    exact: bool
    f1: float
    hit_at_1: bool
    seen: bool | None  # whether training saw all its relations; None if the example names none
    failure: str | None  # the stage at fault: "input", "link", "search", "rank", "execute" or "reason"

    def to_json(self) -> dict[str, Any]:
        scored = {"expected": self.example.answers, "f1": self.f1, "failure": self.failure}
        return {**self.answer.to_json(explain=False), **scored}


class Scores(NamedTuple):
    questions: int
    exact_match: float
    f1: float
    hits_at_1: float

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Scores:
        return cls(len(outcomes), *map(fmean, zip(*((o.exact, o.f1, o.hit_at_1) for o in outcomes), strict=True)))


class CurvePoint(NamedTuple):
    """At this threshold, the share of questions answered and the share of those answers that are exactly right."""

    min_confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    """Exact match, F1 and Hits@1 force the best guess. Precision, coverage and recall apply the threshold."""

    outcomes: Sequence[Outcome] = field(repr=False)
    min_confidence: float
    unscored: int = 0  # examples that state no answer
    metrics: Mapping[str, float] = field(default_factory=dict)  # the official ones of a text or image task

    @cached_property
    def overall(self) -> Scores:
        return Scores.of(self.outcomes)

    @property
    def exact_match(self) -> float:
        return self.overall.exact_match

    @property
    def f1(self) -> float:
        return self.overall.f1

    @property
    def hits_at_1(self) -> float:
        return self.overall.hits_at_1

    @property
    def seen(self) -> Scores | None:
        """The scores on questions whose relations were all in the training examples."""
        return self._scores_where(seen=True)

    @property
    def unseen(self) -> Scores | None:
        return self._scores_where(seen=False)

    @property
    def coverage(self) -> float:
        """The share of questions answered at the threshold."""
        return len(self._given) / len(self.outcomes)

    @property
    def precision(self) -> float | None:
        """The share of the answers given at the threshold that are exactly right."""
        return fmean(outcome.exact for outcome in self._given) if self._given else None

    @property
    def recall(self) -> float | None:
        """The share of right best guesses that reach the threshold."""
        right = sum(outcome.exact for outcome in self.outcomes)
        return sum(outcome.exact for outcome in self._given) / right if right else None

    @cached_property
    def curve(self) -> list[CurvePoint]:
        """Accuracy against coverage at every threshold that changes them, strictest first."""
        points, given, right = [], 0, 0
        for confidence, tied in groupby(self._guesses, key=lambda outcome: outcome.answer.confidence):
            for outcome in tied:
                given, right = given + 1, right + outcome.exact
            points.append(CurvePoint(confidence, given / len(self.outcomes), right / given))
        return points

    @property
    def calibration_error(self) -> float | None:
        """The mean gap between confidence and accuracy, over equal bins of confidence."""
        gaps: dict[int, float] = defaultdict(float)
        for outcome in self._guesses:
            confidence = outcome.answer.confidence
            gaps[min(int(confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)] += confidence - outcome.exact
        return sum(map(abs, gaps.values())) / len(self._guesses) if gaps else None

    @property
    def failures(self) -> dict[str, int]:
        """Wrong best guesses by the stage at fault, commonest first."""
        return dict(Counter(outcome.failure for outcome in self.outcomes if outcome.failure).most_common())

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw accuracy against coverage, in the format that the file's suffix names. Needs the `plots` extra."""
        from kbqa.evaluation.plots import plot_coverage

        plot_coverage(self, path)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.overall._asdict(),
            "unscored": self.unscored,
            "min_confidence": self.min_confidence,
            "precision": self.precision,
            "coverage": self.coverage,
            "recall": self.recall,
            "calibration_error": self.calibration_error,
            "seen": self.seen and self.seen._asdict(),
            "unseen": self.unseen and self.unseen._asdict(),
            "metrics": dict(self.metrics),
            "failures": self.failures,
            "curve": [point._asdict() for point in self.curve],
        }

    def __str__(self) -> str:
        precision = "none" if self.precision is None else f"{self.precision:.1%}"
        return (
            f"{len(self.outcomes)} questions: exact match {self.exact_match:.1%}, F1 {self.f1:.1%}, "
            f"Hits@1 {self.hits_at_1:.1%}. At confidence {self.min_confidence:.2f}: {self.coverage:.1%} answered, "
            f"{precision} of them right."
        )

    @cached_property
    def _guesses(self) -> list[Outcome]:
        answered = (outcome for outcome in self.outcomes if outcome.answer.status == "answered")
        return sorted(answered, key=lambda outcome: -outcome.answer.confidence)

    @cached_property
    def _given(self) -> list[Outcome]:
        return [outcome for outcome in self._guesses if outcome.answer.confidence >= self.min_confidence]

    def _scores_where(self, seen: bool) -> Scores | None:
        outcomes = [outcome for outcome in self.outcomes if outcome.seen is seen]
        return Scores.of(outcomes) if outcomes else None
