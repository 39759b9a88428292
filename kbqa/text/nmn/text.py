"""A question or a passage as words, which are the units that modules attend to."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from kbqa.answer import Sentence
from kbqa.state import Passage
from kbqa.text.nmn.figures import find_figures
from kbqa.text.nmn.language import Stretch
from kbqa.text.passages import Paragraph, sentences_of, terms_of
from kbqa.words import STOP_WORDS, fold, stem

_WORD = re.compile(r"\d+(?:[,.]\d+)*|[^\W\d_]+|\S")
_PREFIX = 5  # letters that related words share, such as "Hungary" and "Hungarian"


class Kind(IntEnum):
    PADDING = 0
    PLAIN = 1
    NAME = 2
    NUMBER = 3
    DATE = 4
    FUNCTION = 5
    PAUSE = 6
    PERCENT = 7
    SIGN = 8


class Text:
    """One or more passages, end to end."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        paragraphs = [Paragraph(passage.title, sentences_of(passage)) for passage in passages]
        self._sentences = [(each, number) for each in paragraphs for number in range(len(each.sentences))]
        parts = [
            ("\n\n" if place and not number else "") + paragraph.sentences[number]
            for place, (paragraph, number) in enumerate(self._sentences)
        ]
        self.text = "".join(parts)
        self.titles = " ".join(passage.title for passage in passages)
        found = list(_WORD.finditer(self.text))
        self.words = [word[0] for word in found]
        self.starts, self.ends = np.array([word.span() for word in found], np.int64).reshape(-1, 2).T
        self.sentence = np.cumsum(list(map(len, parts))).searchsorted(self.starts, "right")
        self.numbers, self.dates = find_figures(self.text)
        self.number_words = self.words_at(self._first_letter(number.start) for number in self.numbers)
        self.date_words = self.words_at(self._first_letter(moment.start) for moment in self.dates)
        self.stems = [stem(fold(word)).replace(",", "") or word for word in self.words]
        self.kinds = np.array(list(map(_kind, self.words)), np.int64)
        self.kinds[self.number_words] = Kind.NUMBER
        self.kinds[self.within([(moment.start, moment.end) for moment in self.dates])] = Kind.DATE

    @classmethod
    def of_question(cls, question: str) -> Text:
        return cls([Passage("", question, (question,))])

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def keys(self) -> np.ndarray:
        """For each word, the hashes of its stem and of the stem's beginning."""
        return np.array([[hashed(each), hashed(each[:_PREFIX] if each.isalpha() else each)] for each in self.stems])

    @cached_property
    def is_content(self) -> np.ndarray:
        return self.kinds <= Kind.DATE

    @cached_property
    def title_terms(self) -> frozenset[str]:
        return frozenset(terms_of(self.titles))

    @cached_property
    def clause(self) -> np.ndarray:
        return np.cumsum((self.kinds == Kind.PAUSE) | (np.diff(self.sentence, prepend=0) > 0))

    @cached_property
    def date_table(self) -> np.ndarray:
        """Each date in years, in months and in days, or NaN where it does not tell; then its first and last day."""
        rows = []
        for moment in self.dates:
            first, last = moment.days()
            months = moment.month and 12 * (moment.year or 0) + moment.month
            rows.append([moment.year, months, first if first == last else None, first, last])
        return np.array(rows, np.float64).reshape(-1, 5)

    def words_at(self, places: Iterable[int]) -> np.ndarray:
        return self.ends.searchsorted(np.array(list(places), np.int64), "right")

    def within(self, stretches: Iterable[Stretch]) -> np.ndarray:
        inside = np.zeros(len(self), bool)
        for start, end in stretches:
            inside[self.ends.searchsorted(start, "right") : self.starts.searchsorted(end)] = True
        return inside

    def excerpt(self, first: int, last: int) -> str:
        return " ".join(self.text[self.starts[first] : self.ends[last]].split())

    def evidence(self, sentence: int) -> Sentence:
        paragraph, number = self._sentences[sentence]
        return paragraph.evidence(number)

    def _first_letter(self, start: int) -> int:
        """Past a sign or a currency."""
        return next(place for place in range(start, len(self.text)) if self.text[place].isalnum())


def hashed(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _kind(word: str) -> Kind:
    if not word[0].isalnum():
        return Kind.PAUSE if word in ",;:" else Kind.PERCENT if word == "%" else Kind.SIGN
    if word.lower() in STOP_WORDS and not (word.isupper() and len(word) > 1):  # "US" is a name
        return Kind.FUNCTION
    return Kind.NAME if word[0].isupper() else Kind.PLAIN
