"""What `kbqa train`, the SQB runner and the benchmarks ask of a relation detector that learns."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from kbqa.errors import InputError
from kbqa.scoring import DEFAULT_ENCODER
from kbqa.state import RelationDetector

if TYPE_CHECKING:
    from kbqa.graph.schema import Relation

MENTION_MARK = "X"
SCORING_BATCH = 1_024  # questions whose scores for every port are held at once

Vectors = Mapping[str, np.ndarray]


class RelationExample(NamedTuple):
    """A question and its relation. Relation `i` owns the ports `2i`, from the subject, and `2i + 1`, towards it."""

    text: str
    mention: tuple[int, int] | None  # the characters that name the subject
    ports: tuple[int, ...]  # each one is right; never empty
    candidates: tuple[int, ...] = ()  # the ports that the subject has, the right ones included; empty if unknown


@dataclass(frozen=True)
class FitOptions:
    seed: int = 0
    epochs: int | None = None  # in place of the detector's own number
    folder: Path | None = None  # for checkpoints; detectors that train on the same examples and seed may share it
    device: str | None = None
    encoder: str = DEFAULT_ENCODER  # the hub model or folder that the detector builds on
    shipped_weights: bool = True  # False on a benchmark whose test questions those weights have seen
    # Called only by a detector that needs them, because graph embeddings may have to be trained first.
    relation_vectors: Callable[[], Vectors] = dict  # by the relation's IRI; some may be missing
    word_vectors: Callable[[], Vectors] = dict


class TrainableDetector(RelationDetector, Protocol):
    """Built as `Detector(relations, class_labels)`, then fitted or loaded. SQB needs only `fit` and `score`."""

    def fit(
        self, examples: Sequence[RelationExample], validation: Sequence[RelationExample], options: FitOptions
    ) -> None:
        """Learns from `examples`. `validation` may be empty."""

    def save(self, path: Path) -> None:
        """Writes one file."""

    def load(self, path: Path) -> None:
        """Takes on what was saved, matching relations by IRI: the graph may have changed since."""


DetectorFactory = Callable[[Sequence["Relation"], Mapping[str, str]], TrainableDetector]


def find_detector(name: str) -> DetectorFactory:
    """The encoder detector, a row of the Adapter's ablation, the two together, or a user's `module:Class`."""
    if ":" in name:
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"The detector {name} cannot be imported: {error}.") from error
    if name == "encoder":
        from kbqa.relations.encoder import EncoderDetector

        return EncoderDetector
    if name == "ensemble":
        from kbqa.relations.ensemble import EnsembleDetector

        return EnsembleDetector
    from kbqa.relations.ablation import ROWS

    if name not in ROWS:
        names = ", ".join(["encoder", "ensemble", *ROWS])
        raise InputError(f"There is no detector '{name}'. Choose {names} or your own module:Class.")
    return ROWS[name]


def mask_mention(text: str, mention: tuple[int, int] | None) -> str:
    if mention is None:
        return text
    return f"{text[: mention[0]].rstrip()} {MENTION_MARK} {text[mention[1] :].lstrip()}".strip()


def predict(detector: RelationDetector, examples: Sequence[RelationExample]) -> list[int]:
    """Each example's best port, among its candidates if it has any."""
    # Questions that differ only in their subject come together, so that a detector can encode them once.
    order = sorted(range(len(examples)), key=lambda at: mask_mention(examples[at].text, examples[at].mention).lower())
    best: list[int] = []
    for start in range(0, len(examples), SCORING_BATCH):
        batch = [examples[at] for at in order[start : start + SCORING_BATCH]]
        texts, mentions = [example.text for example in batch], [example.mention for example in batch]
        if hasattr(detector, "score_ports") and all(example.candidates for example in batch):
            columns = np.array(sorted(set().union(*(example.candidates for example in batch))))
            scores = detector.score_ports(texts, mentions, columns)
        else:
            scores = detector.score(texts, mentions)
            columns = np.arange(len(scores[0]))
        for example, row in zip(batch, scores, strict=True):
            # Sorted, so that a tie never favours the candidate that was listed first.
            ports = sorted(example.candidates)
            best.append(ports[row[columns.searchsorted(ports)].argmax()] if ports else int(row.argmax()))
    return [best[place] for place in np.argsort(order)]


def accuracy(detector: RelationDetector, examples: Sequence[RelationExample]) -> float:
    predicted = predict(detector, examples)
    return sum(port in example.ports for port, example in zip(predicted, examples, strict=True)) / len(examples)
