"""A question's words, and what each means according to the encoder."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from kbqa.scoring.encoder import TextEncoder
from kbqa.words import fold

MAX_CACHED_WORDS = 100_000

# A word's meaning is its similarity to each of these. Unlike a raw vector, that reads alike under any encoder.
ANCHORS = tuple(
    """
what which who when where why how many much count number amount total sum average mean maximum minimum most least fewest
more less fewer greater larger smaller largest smallest highest lowest top bottom best worst first last earliest latest
oldest youngest newest recent longest shortest heaviest lightest fastest slowest cheapest expensive higher lower older
younger earlier later above below over under before after between since until exceed equal same different other not no
never without except and or both either each every all any only also list show tell find sort ascending descending
alphabetical contains starts ends named called is has does of in by with from to for at common difference compare share
name title identifier code description type category kind date year time age birth death begin finish duration size
length height weight area speed price cost money salary rank rating score percent population capacity distance place
location country city address language person people man woman parent child spouse member owner leader employee
organisation company group product thing work event part creator make write play use own manage belong live buy give
win located related colour phone status big small long good new please
""".split()  # noqa: SIM905
)

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|\d+(?:[.,]\d+)*|n['’]t\b|['’]s\b|(?:(?!n['’]t\b)[^\W\d_{_UNSPACED}])+|[^\w\s]")
_BARE_CONTRACTION = re.compile("(?:is|are|was|were|do|does|did|has|have|had|could|would|should|ca)nt")


class Token(NamedTuple):
    word: str  # folded
    start: int
    end: int


def tokenise(text: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        word, (start, end) = fold(found[0]), found.span()
        if _BARE_CONTRACTION.fullmatch(word):
            tokens += [Token(word[:-2], start, end - 2), Token("n't", end - 2, end)]
        else:
            tokens.append(Token(word, start, end))
    return tokens


class Word(NamedTuple):
    vector: np.ndarray  # unit length, centred so that unrelated words score near zero
    meaning: np.ndarray  # similarity to each anchor


class Lexicon:
    """Encodes words and short phrases out of context, each once."""

    def __init__(self, encoder: TextEncoder) -> None:
        self.encoder = encoder
        anchors = encoder.encode(ANCHORS).cpu()
        self._centre = anchors.mean(0)
        self._anchors = torch.nn.functional.normalize(anchors - self._centre)
        self.blank = Word(np.zeros(encoder.dimension, np.float32), np.zeros(len(ANCHORS), np.float32))
        self._words: dict[str, Word] = {}
        self._remember(ANCHORS, anchors)

    def look_up(self, texts: Iterable[str]) -> dict[str, Word]:
        """Each text's word, with the new ones encoded in one batch."""
        if len(self._words) > MAX_CACHED_WORDS:
            self._words.clear()
        wanted = dict.fromkeys(texts)
        new = [text for text in wanted if text not in self._words and any(map(str.isalpha, text))]
        if new:
            self._remember(new, self.encoder.encode(new).cpu())
        return {text: self._words.get(text, self.blank) for text in wanted}

    def _remember(self, texts: Iterable[str], encoded: torch.Tensor) -> None:
        vectors = torch.nn.functional.normalize(encoded - self._centre)
        self._words.update(zip(texts, map(Word, vectors.numpy(), (vectors @ self._anchors.T).numpy()), strict=True))
