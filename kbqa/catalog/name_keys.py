"""The keys under which names are filed, which writing and looking up must agree on."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from kbqa.words import STOP_WORDS, UNSPACED, fold, split_words

MAX_NAME_CHARACTERS = 300
MAX_TITLE_WORDS = 12  # a longer text is prose, which nobody names by a part
MIN_MISSPELT_LETTERS = 4

Form = Literal["whole", "shortened", "initials"]

_BRACKETED = re.compile(r"(?<=.)[(\[（【].*[)\]）】]$")
_SUBTITLE = re.compile(r", |: |：| - ")
_ARTICLES = ("the", "a", "an")


def name_key(text: str) -> str:
    """What all spellings of a name share, whatever their case, accents, spacing and punctuation."""
    return "".join(split_words(text)) or symbol_key(text)


def symbol_key(text: str) -> str:
    """The key of a name without letters or digits, such as "!!!"."""
    return "".join(character for character in fold(text) if character.isprintable() and character != " ")


def short_forms(text: str, words: Sequence[str]) -> list[Sequence[str]]:
    """The words of a name without its qualifier ("Lincoln (film)", "Paris, Texas") or its article."""
    forms: list[Sequence[str]] = [words[1:]] if words[0] in _ARTICLES else []
    if text[-1] in ")]）】":
        text = _BRACKETED.sub("", text)
        forms.append(split_words(text))
    if len(words) <= MAX_TITLE_WORDS and (subtitle := _SUBTITLE.search(text)):
        forms.append(split_words(text[: subtitle.start()]))
    return forms


def initials(text: str) -> str:
    """The key "mit" for "Massachusetts Institute of Technology"; empty unless the name is a few capitalised words."""
    words = [word for word in _BRACKETED.sub("", text).split() if word.lower() not in STOP_WORDS]
    if 2 <= len(words) <= 6 and all(word[0].isupper() for word in words):
        return fold("".join(word[0] for word in words))
    return ""


def index_words(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The words by which a name is found in part, with their places. Unspaced characters count in pairs."""
    for place, word in enumerate(words):
        if not UNSPACED.match(word):
            if len(word) > 1 and word not in STOP_WORDS:
                yield place, word
        elif place + 1 < len(words) and UNSPACED.match(words[place + 1]):
            yield place, word + words[place + 1]


def allowed_edits(word: str) -> int:
    """How many slips of the keyboard a word can take and stay recognisable. A differing number is never a slip."""
    if len(word) < MIN_MISSPELT_LETTERS or not word.isalpha() or not word.strip("ivx"):
        return 0
    return 1 if len(word) < 9 else 2


def spelling_groups(word: str, length: int) -> tuple[str, str]:
    """The groups of words of that length that start or end like this one. A single slip spares one of the two ends."""
    kept = 1 if length < 5 else 2 if length < 7 else 3
    return f"{length}<{word[:kept]}", f"{length}>{word[-kept:]}"
