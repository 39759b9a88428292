"""How much a relation's number of examples should count, beside what its text says."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from kbqa.relations.trainable import SCORING_BATCH, RelationExample
from kbqa.state import RelationDetector

MIN_VALIDATION = 200  # fewer examples cannot tell the settings apart
DEFAULT_SLOPE = 0.25
_SLOPES = np.linspace(0, 1, 11)
_SEEN_BONUSES = np.linspace(-6, 6, 25)
_CONTENDERS = 32  # ports of an example that the search considers


def choose_priors(
    detector: RelationDetector, ports: int, examples: Sequence[RelationExample], validation: Sequence[RelationExample]
) -> np.ndarray:
    """A logit to add for each port: `slope * log(examples) + bonus` if it has examples, both chosen on `validation`."""
    counts = np.bincount([port for example in examples for port in example.ports], minlength=ports)
    log_counts, seen = np.log(counts.clip(1)), counts > 0
    slope, bonus = DEFAULT_SLOPE, 0.0
    if len(validation) >= MIN_VALIDATION:
        contenders, scores, right = _contenders(detector, validation, min(ports, _CONTENDERS))
        weights = _steadying_weights(np.array([example.ports[0] for example in validation]), seen)

        def wins(setting: tuple[float, float]) -> float:
            logits = scores + (setting[0] * log_counts + setting[1] * seen)[contenders]
            # The chance of a right pick at a low temperature: accuracy, but smooth enough to have one clear peak.
            chances = np.exp(2 * (logits - logits.max(1, keepdims=True)))
            return np.average((chances * right).sum(1) / chances.sum(1), weights=weights) - 1e-4 * setting[1] ** 2

        slope, bonus = max(product(_SLOPES, _SEEN_BONUSES), key=wins)
    return (slope * log_counts + bonus * seen).astype(np.float32)


def _steadying_weights(ports: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Unseen relations keep their total weight but share it more evenly, or one large relation would decide."""
    weights, unseen = np.ones(len(ports)), ~seen[ports]
    if unseen.any():
        shares = np.bincount(ports)[ports[unseen]] ** -0.5
        weights[unseen] = shares / shares.mean()
    return weights


def _contenders(
    detector: RelationDetector, examples: Sequence[RelationExample], width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each example's best-scored candidates, their scores, and which of them are right."""
    ports, scores = np.zeros((len(examples), width), int), np.full((len(examples), width), -np.inf)
    for start in range(0, len(examples), SCORING_BATCH):
        batch = examples[start : start + SCORING_BATCH]
        rows = detector.score([example.text for example in batch], [example.mention for example in batch])
        for number, (example, row) in enumerate(zip(batch, rows, strict=True), start):
            allowed = np.array(example.candidates) if example.candidates else np.arange(len(row))
            best = allowed[np.argsort(-row[allowed])[:width]]
            ports[number, : len(best)], scores[number, : len(best)] = best, row[best]
    return ports, scores, np.array([np.isin(row, example.ports) for row, example in zip(ports, examples, strict=True)])
