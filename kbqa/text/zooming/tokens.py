"""Tokens as arrays. A Python object for each token would cost more than the network that reads it."""

import unicodedata
from typing import NamedTuple

import numpy as np

from kbqa.words import UNSPACED, fold

# Kinds of character. The first three run together into words; each of the next two is a token by itself.
SMALL, CAPITAL, DIGIT, IDEOGRAPH, SIGN, SPACE = range(1, 7)
SHAPES = SPACE  # a token's shape is the kind of its first character

_KINDS = np.zeros(0x110000, np.uint8)  # both filled in as characters are met
_FOLDED = np.zeros(0x110000, np.uint64)
_PLACE_FACTORS = np.full(32, 0x9E3779B97F4A7C15, np.uint64).cumprod()


class Tokens(NamedTuple):
    starts: np.ndarray  # in characters
    ends: np.ndarray
    words: np.ndarray  # a 64-bit hash of each, which ignores case, accents and the values of digits
    shapes: np.ndarray


def tokenize(text: str) -> Tokens:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.intp)
    kinds = _KINDS[codes]
    if not kinds.all():
        for code in np.unique(codes[kinds == 0]).tolist():
            _learn(code)
        kinds = _KINDS[codes]
    joins = np.zeros(len(codes) + 1, bool)  # whether a character belongs with the one before it
    joins[1:-1] = (kinds[1:] <= DIGIT) & (kinds[:-1] <= DIGIT)
    visible = kinds != SPACE
    starts, ends = np.flatnonzero(visible & ~joins[:-1]), np.flatnonzero(visible & ~joins[1:]) + 1
    lengths = ends - starts
    offsets = lengths.cumsum() - lengths
    places = (np.arange(lengths.sum()) - offsets.repeat(lengths)) & (len(_PLACE_FACTORS) - 1)
    words = np.add.reduceat(_FOLDED[codes[visible]] * _PLACE_FACTORS[places], offsets)
    return Tokens(starts, ends, words.view(np.int64), kinds[starts].astype(np.int64))


def _learn(code: int) -> None:
    character = chr(code)
    if character.isspace():
        kind = SPACE
    elif UNSPACED.match(character):
        kind = IDEOGRAPH
    elif character.isdecimal():
        kind = DIGIT
    elif unicodedata.category(character)[0] in "LM":
        kind = CAPITAL if character.isupper() else SMALL
    else:
        kind = SIGN
    _FOLDED[code] = ord("0" if kind == DIGIT else (fold(character) or character)[0])
    _KINDS[code] = kind  # last, so that another thread never reads a half-learnt character
