"""Confidence: the chance that the passage is about the question, times the chance that the guess is then right."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kbqa.evaluation.drop import normalise, span_f1
from kbqa.text.nmn.encoding import Problem
from kbqa.text.nmn.guessing import Guess
from kbqa.text.nmn.language import GRAMMAR
from kbqa.text.nmn.text import Kind

_FAMILIES = ("option", "count", "find-num", "time-diff", "duration", "span", "read", "subtract")
_FEATURES = 13 + len(_FAMILIES)
DOUBTFUL = 0.5
_NOTICED = 0.3
_CAUTION = 1.5  # the penalty on moving a weight
_MISMATCHED_SHARE = 0.2  # of the questions that users ask


@dataclass
class Calibration:
    right: np.ndarray = field(default_factory=lambda: np.eye(_FEATURES)[0])
    supported: np.ndarray = field(default_factory=lambda: 3 * np.eye(_FEATURES)[1])

    def __call__(self, guess: Guess) -> float:
        features = _features(guess)
        return float(_sigmoid(features @ self.right) * _sigmoid(features @ self.supported))

    def refitted(self, guesses: Sequence[Guess], right: Sequence[bool], mismatched: Sequence[Guess]) -> "Calibration":
        """`mismatched` are guesses from passages that do not hold the answer. Thin evidence changes little."""
        from kbqa.scoring.logistic import fit_logistic  # scipy is slow to import, and answering needs none

        if not guesses:
            return self
        features, correct = np.stack(list(map(_features, guesses))), np.array(right)
        fitted = fit_logistic(features, correct, self.right, _CAUTION)
        if not mismatched or not correct.any():
            return Calibration(fitted, self.supported)
        both = np.concatenate([features[correct], np.stack(list(map(_features, mismatched)))])
        matched = np.arange(len(both)) < correct.sum()
        # Each mismatch counts as much as it would be trusted: the others are already declined.
        trusted = _sigmoid(both @ fitted)
        counts = np.where(matched, 1, trusted * _MISMATCHED_SHARE * correct.sum() / trusted[~matched].sum())
        return Calibration(fitted, fit_logistic(both, matched, self.supported, _CAUTION, counts))


def ceiling(guess: Guess) -> float:
    """A count is in doubt if it found nothing, or passed over a sentence that has every word of its arguments."""
    if guess.program[0] != "count":
        return 1.0
    question, passage = guess.problem
    asked = np.any([step.argument for step in guess.steps if GRAMMAR.operators[step.module].text], 0)
    fitting = presence(guess.problem)[asked & question.is_content].all(0)
    found = np.any([step.attention > _NOTICED for step in guess.steps if step.module == "find"], 0)
    fitting[passage.sentence[found]] = False
    return DOUBTFUL if guess.text == "0" or fitting.any() else 1.0


def is_right(text: str, accepted: Sequence[Sequence[str]]) -> bool:
    """A surname is right for the full name, but "Battle of Y" is not for "Battle of X"."""
    ours = normalise(text)
    golds = [normalise(answer[0]) for answer in accepted if len(answer) == 1]
    nested = [
        gold for gold in golds if set(ours.split()) <= set(gold.split()) or set(gold.split()) <= set(ours.split())
    ]
    return any(span_f1(ours, gold) >= 0.5 for gold in nested)


def presence(problem: Problem) -> np.ndarray:
    """(question words, sentences): whether the sentence, or its title, holds the word or one that begins alike."""
    question, passage = problem
    held = np.zeros((len(question), passage.sentence[-1] + 1), bool)
    words, places = np.nonzero(question.keys[:, None, 1] == passage.keys[:, 1])
    held[words, passage.sentence[places]] = True
    held[[stem in passage.title_terms for stem in question.stems]] = True
    return held


def _features(guess: Guess) -> np.ndarray:
    question, held = guess.problem.question, presence(guess.problem)
    found, content = held.sum(1) > 0, question.is_content
    named = content & (question.kinds != Kind.PLAIN) & (np.arange(len(question)) > 0)
    arguments = [step.argument & content for step in guess.steps if GRAMMAR.operators[step.module].text]
    arguments = [words for words in arguments if words.any()] or [content]
    finds = [step.attention.max() for step in guess.steps if step.module == "find"]
    features = [
        _logit(guess.probability),
        1.0,
        _logit(guess.probability / (guess.probability + guess.runner_up)) / 2,
        _logit(guess.program_probability) / 2,
        *(2 * _share(found, content) - 1, float((named & ~found).any()), 2 * _share(~found, named)),
        2 * min(_share(found, words) for words in arguments) - 1,
        2 * min(held[words].sum(0).max() / max(words.sum(), 1) for words in arguments) - 1,
        float(any(not found[words].any() for words in arguments)),
        float(_share(found, content) < 0.3),
        _logit(min(finds, default=0.5)) / 2,
        float(guess.text == "0"),
        *(guess.program[0].startswith(family) for family in _FAMILIES),
    ]
    return np.array(features, float)


def _share(flags: np.ndarray, among: np.ndarray) -> float:
    return (flags & among).sum() / max(among.sum(), 1)


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-3), 0.995)
    return math.log(probability / (1 - probability))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))
