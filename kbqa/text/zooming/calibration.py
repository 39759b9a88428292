"""From a network's mean probability over a span to the share of the span that can be expected to be right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PRIOR = 1.0  # the pull towards leaving probabilities as they are, which matters when there are few spans
_MARGIN = 1e-3


class Calibration(NamedTuple):
    """Platt scaling."""

    slope: float = 1.0
    offset: float = 0.0

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-_features(probabilities) @ self))


def calibrate(probabilities: Sequence[float], right_shares: Sequence[float]) -> Calibration:
    from scipy.optimize import minimize

    features, shares, unchanged = _features(np.array(probabilities)), np.array(right_shares), np.array(Calibration())

    def loss(weights: np.ndarray) -> float:
        logits = features @ weights
        return (np.logaddexp(0, logits) - shares * logits).sum() + PRIOR * np.square(weights - unchanged).sum() / 2

    return Calibration(*minimize(loss, unchanged, bounds=[(0, None), (None, None)]).x.tolist())


def _features(probabilities: np.ndarray) -> np.ndarray:
    clipped = probabilities.clip(_MARGIN, 1 - _MARGIN)
    return np.stack([np.log(clipped / (1 - clipped)), np.ones_like(clipped)], 1)
