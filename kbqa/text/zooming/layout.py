"""A document's tokens, sentences, paragraphs and list markers."""

import re
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from kbqa.errors import InputError
from kbqa.text.passages import split_sentences
from kbqa.text.zooming.markers import MARKER, UNMARKED, earlier_markers
from kbqa.text.zooming.tokens import tokenize

MAX_DOCUMENT_TOKENS = 1_000_000
# Longer units are cut. That bounds the harm of a wrong action, and gives paragraphs to a text that marks none.
MAX_SENTENCE_TOKENS, MAX_PARAGRAPH_SENTENCES = 400, 6

_CJK = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff65"
# A line break before a small letter only wraps a line. Chinese has no spaces but between paragraphs.
_LINE_BREAK = re.compile(rf"\n(?:[^\S\n]*+\n\s*+|\s*+(?:(?![a-zà-ÿ])|(?={MARKER.pattern})))")
_CJK_SPACE = re.compile(rf"[ \u3000](?<=[{_CJK}].)\s*+(?=[{_CJK}\d])")
# An item within a line. After a full stop it needs a bracket, or initials would be items.
_INLINE_ITEM = re.compile(rf"[;:；：.](?:(?<=[；：])|\s++(?:(?:and|or)\s++)?)(?={MARKER.pattern})")
_SPACED_MARKER = re.compile(rf"\s*+{MARKER.pattern}")


class Layout:
    """Units are given by their bounds: the first token of each, then the number of tokens."""

    def __init__(self, text: str, sentence_starts: Sequence[int] | None = None) -> None:
        self.text, self.tokens = text, tokenize(text)
        self.size = len(self.tokens.starts)
        if self.size > MAX_DOCUMENT_TOKENS:
            raise InputError(f"the document has {self.size:,} tokens; the limit is {MAX_DOCUMENT_TOKENS:,}. Split it")
        breaks = _paragraph_starts(text)
        if sentence_starts is None:
            sentence_starts = _sentence_starts(text, breaks)
        self.sentences = _cut(self._bounds(sentence_starts), MAX_SENTENCE_TOKENS)
        self.earlier = np.array(earlier_markers(text, self.tokens.starts[self.sentences[:-1]].tolist()), np.int64)
        # A marker opens a paragraph, so no action passes over one, and each has an action to hand on as a hint.
        opening = np.zeros(self.size + 1, bool)
        opening[self._bounds(breaks)] = opening[self.sentences[:-1][self.earlier != UNMARKED]] = True
        self.opens_paragraph = np.zeros(len(self.earlier), bool)
        self.opens_paragraph[_cut(np.flatnonzero(opening[self.sentences]), MAX_PARAGRAPH_SENTENCES)[:-1]] = True

    def characters(self, firsts: np.ndarray, ends: np.ndarray) -> list[tuple[int, int]]:
        """Ranges of tokens as ranges of characters."""
        return list(zip(self.tokens.starts[firsts].tolist(), self.tokens.ends[ends - 1].tolist(), strict=True))

    def _bounds(self, starts: Sequence[int]) -> np.ndarray:
        return np.unique([0, *np.searchsorted(self.tokens.starts, starts).tolist(), self.size])


def _paragraph_starts(text: str) -> list[int]:
    if "\n" in text.strip():
        return [found.end() for found in _LINE_BREAK.finditer(text)]
    return [] if text.isascii() else [found.end() for found in _CJK_SPACE.finditer(text)]


def _sentence_starts(text: str, breaks: list[int]) -> list[int]:
    starts = [0, *breaks, *accumulate(map(len, split_sentences(text)))]
    starts += [item.end() for item in _INLINE_ITEM.finditer(text) if item[0][0] != "." or item[3] != "."]
    # A marker is no sentence by itself.
    marker_ends = {found.end() for start in starts if (found := _SPACED_MARKER.match(text, start))}
    return [start for start in starts if start not in marker_ends]


def _cut(bounds: np.ndarray, limit: int) -> np.ndarray:
    """The bounds, with each unit above the limit cut into even parts."""
    sizes = np.diff(bounds)
    parts = -(-sizes // limit)
    places = np.arange(parts.sum()) - (parts.cumsum() - parts).repeat(parts)
    return np.append(bounds[:-1].repeat(parts) + places * sizes.repeat(parts) // parts.repeat(parts), bounds[-1])
