"""Scores of labelled spans, by exact match and sentence by sentence."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kbqa.datasets.labelled_spans import Span


@dataclass
class Tally:
    """For each label, how many things have it in truth, by prediction, and in both."""

    gold: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)

    def add(self, gold: set[tuple[Any, ...]], predicted: set[tuple[Any, ...]]) -> None:
        """Each thing is a tuple that starts with its label."""
        for counts, things in ((self.gold, gold), (self.predicted, predicted), (self.right, gold & predicted)):
            counts.update(thing[0] for thing in things)

    @property
    def labels(self) -> list[str]:
        return sorted(self.gold | self.predicted)

    def f1(self, label: str) -> float:
        return _share(2 * self.right[label], self.gold[label] + self.predicted[label])

    @property
    def micro_f1(self) -> float:
        return _share(2 * self.right.total(), self.gold.total() + self.predicted.total())

    @property
    def macro_f1(self) -> float:
        return _share(sum(map(self.f1, self.labels)), len(self.labels))


@dataclass
class SpanScores:
    """A span is right if its label and both ends are. A sentence has the label of most of its characters, or none."""

    spans: Tally = field(default_factory=Tally)
    sentences: Tally = field(default_factory=Tally)
    documents: int = 0
    tokens: int = 0
    steps: int = 0  # of decoding

    def add(self, gold: Sequence[Span], predicted: Sequence[Span], sentences: Sequence[tuple[int, int]]) -> None:
        """Counts one document, given the characters of each of its sentences."""
        self.documents += 1
        self.spans.add({span[:3] for span in gold}, {span[:3] for span in predicted})
        self.sentences.add(_sentence_labels(gold, sentences), _sentence_labels(predicted, sentences))

    def to_json(self) -> dict[str, Any]:
        spans, sentences = self.spans, self.sentences
        return {
            "documents": self.documents,
            "span_precision": _share(spans.right.total(), spans.predicted.total()),
            "span_recall": _share(spans.right.total(), spans.gold.total()),
            "span_f1": spans.micro_f1,
            "sentence_macro_f1": sentences.macro_f1,
            "sentence_micro_f1": sentences.micro_f1,
            "steps_per_token": _share(self.steps, self.tokens),
            "labels": {
                label: {"spans": spans.gold[label], "span_f1": spans.f1(label), "sentence_f1": sentences.f1(label)}
                for label in spans.labels
            },
        }

    def __str__(self) -> str:
        return (
            f"exact-span F1 {100 * self.spans.micro_f1:.1f}, sentence macro F1 {100 * self.sentences.macro_f1:.1f}, "
            f"sentence micro F1 {100 * self.sentences.micro_f1:.1f}, "
            f"{_share(self.steps, self.tokens):.3f} steps a token"
        )


def covered_share(span: Span, gold: Sequence[Span]) -> float:
    """How much of a span lies in true spans of its label."""
    overlaps = (min(span.end, true.end) - max(span.start, true.start) for true in gold if true.label == span.label)
    return sum(overlap for overlap in overlaps if overlap > 0) / (span.end - span.start)


def _sentence_labels(spans: Sequence[Span], sentences: Sequence[tuple[int, int]]) -> set[tuple[Any, ...]]:
    names = [None, *sorted({span.label for span in spans})]
    characters = np.zeros(max((end for _, end in sentences), default=0), np.int64)
    for span in spans:
        characters[span.start : span.end] = names.index(span.label)
    chosen = (names[np.bincount(characters[start:end]).argmax()] for start, end in sentences)
    return {(label, number) for number, label in enumerate(chosen) if label is not None}


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
