"""The chance that a guess is right, calibrated apart for scenes and for photographs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from kbqa.scoring.logistic import fit_logistic
from kbqa.vision.nsm.guessing import Guess
from kbqa.vision.nsm.model import Model

MOST_IN_DOUBT = 0.3
_UNCALIBRATED = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_CAUTION = 3.0


def confidence(model: Model, guess: Guess) -> float:
    if listed := guess.listing():
        return min(presence for _, presence in listed) * guess.certainty
    return float(expit(_features(guess) @ model.calibration.get(_source(guess), _UNCALIBRATED)))


def calibrated(model: Model, guesses: Sequence[Guess], right: Sequence[bool]) -> Model:
    """From guesses at questions that it was not trained on."""
    calibration = dict(model.calibration)
    for source in set(map(_source, guesses)):
        rows = [number for number, guess in enumerate(guesses) if _source(guess) == source]
        features, start = np.stack([_features(guesses[row]) for row in rows]), calibration.get(source, _UNCALIBRATED)
        calibration[source] = fit_logistic(features, np.array(right)[rows], np.array(start), _CAUTION).tolist()
    return replace(model, calibration=calibration)


def _source(guess: Guess) -> str:
    return "photograph" if guess.problem.graph.perceived else "scene"


def _features(guess: Guess) -> np.ndarray:
    probability, is_open = sum(p for _, p in guess.all_answers()), guess.kind in ("name", "attribute")
    return np.array(
        [
            logit(np.clip(probability, 0.01, 0.998)),
            1.0,
            np.log(guess.certainty),
            np.log(guess.beliefs[0, 0].max(initial=0) + 0.05) * is_open,
            is_open,
            guess.answer == "no",
            guess.kind == "choose",
        ]
    )
