"""Guesses that some words of a question spell a whole name."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kbqa.catalog.name_keys import MAX_NAME_CHARACTERS, symbol_key
from kbqa.linkers.mentions import Span, Wording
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


def spelt_phrases(wording: Wording) -> dict[str, list[Span]]:
    """The key of every run of words, with where it stands."""
    phrases: dict[str, list[Span]] = {}
    words = wording.words
    for first in range(len(words)):
        key = ""
        for last, word in enumerate(words[first : first + MAX_MENTION_WORDS], first + 1):
            key += word
            phrases.setdefault(key, []).append((first, last))
    for first, last in wording.quoted:
        if MAX_MENTION_WORDS < last - first <= MAX_NAME_CHARACTERS:
            phrases.setdefault("".join(words[first:last]), []).append((first, last))
    return phrases


def inflected_guesses(wording: Wording) -> Iterator[Guess]:
    """Runs of words with the last in another form, or the first abbreviated or written out."""
    words = wording.words
    for place, word in enumerate(words):
        for form in other_forms(word):
            for first in range(max(place + 1 - _MAX_INFLECTED_WORDS, 0), place + 1):
                yield Guess(first, place + 1, "".join(words[first:place]) + form, "inflected", _INFLECTED_QUALITY)
        for after in (place + 1, place + 2)[: len(words) - place]:
            for form in EQUIVALENTS.get("".join(words[place:after]), ()):
                for last in range(after, min(after + _MAX_INFLECTED_WORDS, len(words) + 1)):
                    yield Guess(place, last, form + "".join(words[after:last]), "inflected", _INFLECTED_QUALITY)


def symbol_phrases(text: str) -> Iterator[tuple[int, int, str]]:
    """The places and keys of symbols that stand alone, such as "!!!", with and without quotes or a question mark."""
    for found in _SYMBOLS.finditer(text):
        unasked = found[0].removesuffix("?")
        for symbols in dict.fromkeys((found[0], unasked, unasked.strip("\"'“”‘’"))):
            # One common mark alone is the question's own punctuation.
            if symbols not in "?.,:;-'\"()`" and not WORD.match(symbols) and (key := symbol_key(symbols)):
                start = text.index(symbols, found.start())
                yield start, start + len(symbols), key
