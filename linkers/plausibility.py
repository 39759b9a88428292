"""How likely some words of a question are to be a mention at all, rather than to match a name by accident."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from importlib.resources import files
from operator import mul
from typing import NamedTuple

from kbqa.linkers.mentions import Wording
from kbqa.linkers.word_forms import REFERRING_WORDS
from kbqa.words import STOP_WORDS, UNSPACED

WEIGHTS_FILE = "mention_weights.json"
UNSEEN_WORD_ODDS = 3.0
_FUNCTION_WORD_ODDS = -2.0
_SHORT_NUMBER_ODDS = 0.0  # a year or a count is more often a quantity than a name
_FUNCTION_WORD_ALONE = -4.0
_LEAST_TRUST = 0.5
_FITTED_NAMES = 60_000  # the number of names among which the weights were fitted

# Evidence that the lower-cased training questions cannot weigh, in log-odds.
_QUOTED = 6.0
_PART_OF_QUOTE = -1.5
_CAPITALISED = 3.0
_PART_OF_CAPITALISED = -2.5
_NAMED_ENTITY = 3.0
_SMALL_NUMBER = -2.0
_SPLITS_TOKEN = -2.0
_FOR_EACH_TENFOLD_FEWER_NAMES = 1.2


class MentionWeights(NamedTuple):
    word_odds: Mapping[str, float]  # the log-odds that a word is inside a mention, for the ordinary words
    spaced: Sequence[float]  # a weight for each of `span_features`
    unspaced: Sequence[float]


@cache
def shipped_weights() -> MentionWeights:
    saved = json.loads(files("kbqa.linkers").joinpath(WEIGHTS_FILE).read_text(encoding="utf-8"))
    word_odds = {word: float(odds) for odds, words in saved["word_odds"].items() for word in words.split()}
    return MentionWeights(word_odds, saved["spaced"], saved["unspaced"])


def odds_of_words(words: Sequence[str], word_odds: Mapping[str, float], stop_words: Collection[str]) -> list[float]:
    return [
        _SHORT_NUMBER_ODDS
        if len(word) <= 4 and word.isdigit()
        else word_odds.get(word, _FUNCTION_WORD_ODDS if word in stop_words else UNSEEN_WORD_ODDS)
        for word in words
    ]


def span_features(
    wording: Wording, odds: Sequence[float], first: int, last: int, context: float = 1.0
) -> tuple[float, ...]:
    """`context` scales the evidence of name-like words on either side, which suggest that the mention is longer."""
    inside = odds[first:last]
    return (
        1.0,
        max(inside),
        sum(inside) / len(inside),
        inside[0],
        inside[-1],
        math.log(min(len(inside), 8)),
        len(inside) == 1,
        wording.ends[last - 1] - wording.starts[first] <= 2,
        context * max(odds[first - 1], 0.0) if wording.runs_on(first) else 0.0,
        context * max(odds[last], 0.0) if wording.runs_on(last) else 0.0,
        STOP_WORDS.issuperset(wording.words[first:last]),
        first == 0,
    )


class Plausibility:
    """Judges the spans of one question, against a graph with that many names."""

    def __init__(self, wording: Wording, stop_words: Collection[str], names: int) -> None:
        weights = shipped_weights()
        self._wording, self._stop_words, self._weights = wording, stop_words, weights.spaced
        self.odds = odds_of_words(wording.words, weights.word_odds, stop_words)
        if 2 * len(UNSPACED.findall(wording.text)) > len(wording.words):
            self._weights = weights.unspaced
            # In a Chinese question, an ordinary English word is a name.
            for place, word in enumerate(wording.words):
                if word.isascii() and word.isalpha():
                    self.odds[place] = UNSEEN_WORD_ODDS
        self._few_names = _FOR_EACH_TENFOLD_FEWER_NAMES * math.log10(_FITTED_NAMES / max(names, 300))
        # A small graph is about its own subject, whose words the counts from general questions describe less well.
        self._trust = min(max(1 - self._few_names / 3, _LEAST_TRUST), 1.0)
        self._tempered = [
            odds if odds > 0 or word in stop_words else 0.0 if word in REFERRING_WORDS else self._trust * odds
            for word, odds in zip(wording.words, self.odds, strict=True)
        ]
        self._known: dict[tuple[int, int], float] = {}

    def __call__(self, first: int, last: int) -> float:
        if (first, last) not in self._known:
            self._known[first, last] = 1 / (1 + math.exp(-self._log_odds(first, last)))
        return self._known[first, last]

    def _log_odds(self, first: int, last: int) -> float:
        wording = self._wording
        capitals = wording.capitals
        set_apart = (capitals[first] and capitals[last - 1]) or REFERRING_WORDS.issuperset(wording.words[first:last])
        context = 0.0 if set_apart else self._trust**2
        total = sum(map(mul, self._weights, span_features(wording, self._tempered, first, last, context)))
        if last == first + 1 and len(wording.words[first]) <= 2 and wording.words[first].isdigit():
            total += _SMALL_NUMBER
        if any(word not in self._stop_words for word in wording.words[first:last]):
            total += self._few_names
        elif last == first + 1:
            total = min(total, _FUNCTION_WORD_ALONE)
        if (first, last) in wording.quoted:
            return max(total + _QUOTED, _CAPITALISED)
        if any(start <= first and last <= end for start, end in wording.quoted):
            total += _PART_OF_QUOTE
        if (first, last) in wording.entities:
            total = max(total + _NAMED_ENTITY, 0.0)
        if first in wording.inside_token or last in wording.inside_token:
            total += _SPLITS_TOKEN
        if capitals[first] or capitals[last - 1]:
            if (wording.runs_on(first) and capitals[first - 1]) or (wording.runs_on(last) and capitals[last]):
                total = min(total, _CAPITALISED) + _PART_OF_CAPITALISED
            elif capitals[first] and capitals[last - 1]:
                total = max(total + _CAPITALISED, 1.0)
        return total
