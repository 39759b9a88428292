"""Guesses that some words of a question spell a whole name."""

import re
from collections.abc import Container, Iterator
from itertools import accumulate
from typing import Literal, NamedTuple

from kbqa.catalog.name_keys import symbol_key
from kbqa.linkers.mentions import Wording
from kbqa.linkers.word_forms import EQUIVALENTS, other_forms
from kbqa.words import WORD

MAX_MENTION_WORDS = 32  # more only between quotes
_MAX_INFLECTED_WORDS = 3
_INFLECTED_QUALITY = 0.7
_SYMBOLS = re.compile(r"(?<!\S)[^\w\s]+(?!\S)")


class Guess(NamedTuple):
    """That the words from `first` up to `last` stand for the names filed under `key`."""

    first: int
    last: int
    key: str
    kind: Literal["spelt", "inflected", "partial", "misspelt"] = "spelt"
    quality: float = 1.0


class Phrases:
    """The keys under which the words of one question could be filed.

    Few are names, so they are kept as bare strings until the catalog has said which.
    """

    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        words = wording.words
        reach = [first + MAX_MENTION_WORDS for first in range(len(words))]
        for first, last in wording.quoted:
            if first < last:
                reach[first] = max(reach[first], last)
        self._runs = [list(accumulate(words[first:last])) for first, last in enumerate(reach)]
        self._inflected = list(self._inflections())
        self.symbols = list(_symbols(wording.text))

    def spellings(self) -> dict[str, str]:
        """Each key, with one way to write it."""
        text, starts, ends = self._wording.text, self._wording.starts, self._wording.ends
        spellings = {key: key for _, _, key in self._inflected}
        for first, keys in enumerate(self._runs):
            start = starts[first]
            for last, key in enumerate(keys, first):
                spellings[key] = text[start : ends[last]]
        return spellings | {key: text[start:end] for start, end, key in self.symbols}

    def guesses(self, names: Container[str]) -> list[Guess]:
        spelt = [
            Guess(first, last, key)
            for first, keys in enumerate(self._runs)
            for last, key in enumerate(keys, first + 1)
            if key in names
        ]
        return spelt + [Guess(*run, "inflected", _INFLECTED_QUALITY) for run in self._inflected if run[2] in names]

    def _inflections(self) -> Iterator[tuple[int, int, str]]:
        """Runs of words with the last in another form, or the first abbreviated or written out."""
        runs = self._runs
        for place, word in enumerate(self._wording.words):
            for form in other_forms(word):
                yield place, place + 1, form
                for first in range(max(place + 1 - _MAX_INFLECTED_WORDS, 0), place):
                    yield first, place + 1, runs[first][place - first - 1] + form
            for after, key in enumerate(runs[place][:2], place + 1):
                for form in EQUIVALENTS.get(key, ()):
                    for last, longer in enumerate(runs[place][after - place - 1 : _MAX_INFLECTED_WORDS], after):
                        yield place, last, form + longer[len(key) :]


def _symbols(text: str) -> Iterator[tuple[int, int, str]]:
    """The places and keys of symbols that stand alone, such as "!!!", with and without quotes or a question mark."""
    for found in _SYMBOLS.finditer(text):
        unasked = found[0].removesuffix("?")
        for symbols in dict.fromkeys((found[0], unasked, unasked.strip("\"'“”‘’"))):
            # One common mark alone is the question's own punctuation.
            if symbols not in "?.,:;-'\"()`" and not WORD.match(symbols) and (key := symbol_key(symbols)):
                start = text.index(symbols, found.start())
                yield start, start + len(symbols), key
