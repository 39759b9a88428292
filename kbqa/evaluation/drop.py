"""DROP's official exact match and F1, with the official script's quirks: "3.5%" is 35, and a minus sign is lost."""

import re
import string
from collections.abc import Sequence

import numpy as np

from kbqa.answer import Answer
from kbqa.datasets.drop import accepted_answers
from kbqa.state import Example

_ARTICLES = re.compile(r"\b(a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def normalise(span: str) -> str:
    tokens = (token if _is_number(token) else token.translate(_NO_PUNCTUATION) for token in re.split("[ -]", span))
    words = (str(float(token)) if _is_number(token) else _ARTICLES.sub(" ", token.lower()) for token in tokens)
    return " ".join(" ".join(words).split())


def span_f1(predicted: str, gold: str) -> float:
    """Of two normalised spans."""
    ours, theirs = set(predicted.split()), set(gold.split())
    numbers = set(filter(_is_number, theirs))
    if numbers and not numbers & ours:
        return 0.0
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0


def score(predicted: Sequence[str], accepted: Sequence[Sequence[str]]) -> tuple[float, float]:
    """Exact match and F1, each against the accepted answer that suits it best."""
    if not predicted or not accepted:
        return 0.0, 0.0
    ours, golds = list(map(normalise, predicted)), [list(map(normalise, gold)) for gold in accepted]
    exact = any(len(ours) == len(gold) and set(ours) == set(gold) for gold in golds)
    return float(exact), max(_aligned_f1(ours, gold) for gold in golds)


def metrics(examples: Sequence[Example], answers: Sequence[Answer]) -> dict[str, float]:
    """A declined answer scores nothing."""
    scores = [
        score([value.value for value in answer.values if answer.status == "answered"], accepted_answers(example))
        for example, answer in zip(examples, answers, strict=True)
    ]
    exact, f1 = np.mean(scores, axis=0).tolist() if scores else (0.0, 0.0)
    return {"exact_match": exact, "f1": f1}


def _aligned_f1(predicted: Sequence[str], gold: Sequence[str]) -> float:
    pairs = np.array([[span_f1(ours, theirs) for ours in predicted] for theirs in gold])
    if min(pairs.shape) == 1:
        total = pairs.max()
    else:
        from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

        total = pairs[linear_sum_assignment(pairs, maximize=True)].sum()
    return float(round(total / max(pairs.shape), 2))


def _is_number(token: str) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True
