"""Cutting text into sentences, paragraphs and windows. Nothing is dropped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from kbqa.answer import Sentence
from kbqa.state import Passage
from kbqa.text.lines import unwrapped
from kbqa.words import STOP_WORDS, split_words, stem

LONGEST_PARAGRAPH = 1_500  # characters; a longer one is cut, between sentences, into parts of about half that
LONGEST_TITLE = 300  # each paragraph repeats it

_BOUNDARY = re.compile(
    r"""(?P<stop>(?<![.!?…])[.!?…]++["'”’)\]]*+)(?=[^\S\n]++["'“‘(\[]*+[^\W_a-z])"""
    r"|[。！？।؟۔]+[”’」』）]*|\S(?=[^\S\n]*+\n)"
)
# Where an overlong sentence is cut, best first: after a stop, after a clause, after a word.
_PAUSES = tuple(
    re.compile(rf".*{end}", re.DOTALL) for end in (r"[.!?;](?=\s)", r"(?:[,:](?=\s)|[，、；])", r"\S(?=\s)")
)
_ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|st|mt|ft|jr|sr|no|nos|vs|v|cf|ca|c|approx|fig|vol|art|sec|gen|col|lt|capt|sgt|rev|hon|sen|gov"
    "|inc|ltd|co|corp|bros|dept|jan|feb|aug|sept?|oct|nov|dec"
)
# An abbreviation, an initial, or the number of a list's item.
_NOT_AN_END = re.compile(rf"(?:\b(?i:{_ABBREVIATIONS})|(?<![\w'’°])[^\W\d]|(?:^|\n)\s*\d{{1,3}})\Z")
_BLANK_LINE = re.compile(r"[^\S\n]*\n\s*\n")
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")


def split_sentences(text: str) -> tuple[str, ...]:
    """They join to the text: each keeps the space before it."""
    ends, last = [0], len(text.rstrip())
    for found in _BOUNDARY.finditer(lines := unwrapped(text)):
        start = found.start()
        inside = found["stop"] == "." and _NOT_AN_END.search(lines, max(start - 8, 0), start)
        if not inside and found.end() < last:
            ends.append(found.end())
    return tuple(text[start:end] for start, end in pairwise([*ends, len(text)])) if last else ()


def sentences_of(passage: Passage) -> tuple[str, ...]:
    """Its own, if it has them. Otherwise none is longer than a paragraph, however the text is punctuated."""
    return passage.sentences or tuple(piece for each in split_sentences(passage.text) for piece in _pieces(each))


def _pieces(sentence: str) -> Iterator[str]:
    start = 0
    while len(sentence) > LONGEST_PARAGRAPH and len(sentence) - start > LONGEST_PARAGRAPH // 2:
        earliest, latest = start + LONGEST_PARAGRAPH // 8, start + LONGEST_PARAGRAPH // 3
        end = next((found.end() for pause in _PAUSES if (found := pause.match(sentence, earliest, latest))), latest)
        yield sentence[start:end]
        start = end
    yield sentence[start:]


def windows(length: int, room: int, overlap: int = 64) -> list[range]:
    """Stretches of at most `room` tokens that cover `length`, each sharing some with the one before."""
    overlap = min(overlap, room // 2)
    return [range(start, min(start + room, length)) for start in range(0, max(length - overlap, 1), room - overlap)]


def terms_of(text: str) -> list[str]:
    """The stems by which texts are searched and compared."""
    return [stem(word) for word in split_words(text) if word not in STOP_WORDS]


@dataclass(frozen=True)
class Paragraph:
    """The unit that is retrieved and read."""

    title: str
    sentences: tuple[str, ...]
    first: int = 0  # the number of its first sentence within the titled text

    @cached_property
    def text(self) -> str:
        return "".join(self.sentences)

    @cached_property
    def name(self) -> str:
        """The title as other texts would write it: "Byron" for "Byron (play)"."""
        return _QUALIFIER.sub("", self.title)

    def evidence(self, number: int) -> Sentence:
        return Sentence(self.title, self.first + number, " ".join(self.sentences[number].split()))

    def to_passage(self) -> Passage:
        return Passage(self.title, self.text, self.sentences)


def paragraphs_of(passage: Passage) -> Iterator[Paragraph]:
    sentences = sentences_of(passage)
    # A line that ends in a colon introduces what follows it.
    breaks = [n for n in range(1, len(sentences)) if _BLANK_LINE.match(sentences[n]) and sentences[n - 1][-1:] != ":"]
    for start, end in pairwise([0, *breaks, len(sentences)]):
        for first, stop in pairwise([*_cuts(sentences, start, end), end]):
            if any(map(str.strip, sentences[first:stop])):
                yield Paragraph(passage.title[:LONGEST_TITLE], sentences[first:stop], first)


def _cuts(sentences: Sequence[str], start: int, end: int) -> Iterator[int]:
    yield start
    if sum(map(len, sentences[start:end])) > LONGEST_PARAGRAPH:
        size = 0
        for number in range(start, end):
            if size >= LONGEST_PARAGRAPH // 2:
                yield number
                size = 0
            size += len(sentences[number])
