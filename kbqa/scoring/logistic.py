"""Logistic regression, for calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def fit_logistic(
    features: np.ndarray, labels: np.ndarray, start: np.ndarray, caution: float = 1.0, counts: np.ndarray | float = 1.0
) -> np.ndarray:
    """A weight for each column. `caution` is the penalty on leaving `start`, so that thin evidence changes little.

    `counts` says how much each row counts.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, change = features @ weights, weights - start
        error = (counts * (np.logaddexp(0, logits) - labels * logits)).sum() + caution / 2 * change @ change
        return error, features.T @ (counts * (expit(logits) - labels)) + caution * change

    return minimize(loss, start.astype(float), jac=True, method="L-BFGS-B").x
