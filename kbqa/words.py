"""Text normalisation: folding, light stemming, and reading identifiers as words."""

import re
import unicodedata
from functools import lru_cache

_FUNCTION_WORDS = """
a about above across after against all along also am among an and another any are around as at be because been before
being below between both but by can could did do does doing done during each either else ever every for from had has
have having he her here hers him his how i if in into is it its itself me might must my neither no nor not of off on
once only onto or other our out over own per s same shall she should since so some such t than that the their theirs
them then there these they this those though through to too under until up upon us very via was we were what whats when
where whether which while who whom whose why will with within without would you your
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())

# Accents, Hebrew points, Arabic vowel signs and invisible characters. Other scripts' marks are spelling, and stay.
_DROPPED = "\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufe0f\ufeff"
_REPLACED = {
    **dict(zip("øłđðħı", "olddhi", strict=True)),
    **{"æ": "ae", "œ": "oe", "þ": "th"},
    **dict.fromkeys("‘’‚‛ʼʻ′", "'"),
    **dict.fromkeys("“”„‟«»", '"'),
    **dict.fromkeys("‐‑‒–—―−", "-"),
}
_FOLDED = re.compile(f"[{_DROPPED}{''.join(_REPLACED)}]")


def fold(text: str) -> str:
    """The text without differences of case, accent, character width, quote style or dash style."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.replace("´", "'")).casefold()
    return unicodedata.normalize("NFC", _FOLDED.sub(lambda found: _REPLACED.get(found[0], ""), decomposed))


_SEPARATORS = re.compile(r"[\s_\-./:#+]+")


def identifier_words(identifier: str) -> str:
    """An identifier as lower-case words: `birthCity`, `BIRTH_CITY` and `birth-city` all give "birth city"."""
    return " ".join(word for part in _SEPARATORS.split(identifier) for word in _camel_words(part)).lower()


def _camel_words(part: str) -> list[str]:
    starts = [0]
    for index in range(1, len(part)):
        before, letter, after = part[index - 1], part[index], part[index + 1 : index + 3]
        # The last capital of a run starts a word ("HTTPServer"), unless it only takes a plural ("IDs").
        ends_run = before.isupper() and after[:1].islower() and (after[0] != "s" or after[1:].islower())
        starts_word = letter.isupper() and (before.islower() or ends_run or (before.isdigit() and after[:1].islower()))
        # A number ends a word ("line2") but not a code ("CO2", "P31").
        starts_number = letter.isdigit() and before.islower() and index - starts[-1] > 2
        if starts_word or starts_number:
            starts.append(index)
    return [part[start:end] for start, end in zip(starts, [*starts[1:], len(part)], strict=True) if start < end]


_IRREGULAR = {
    **{"people": "person", "children": "child", "men": "man", "women": "woman", "feet": "foot", "teeth": "tooth"},
    **{"mice": "mouse", "geese": "goose", "wives": "wife", "lives": "live", "criteria": "criterion", "buses": "bus"},
    **{"wrote": "write", "written": "write", "won": "win", "made": "make", "built": "build", "sold": "sell"},
    **{"bought": "buy", "taught": "teach", "spoke": "speak", "spoken": "speak", "sang": "sing", "sung": "sing"},
    **{"led": "lead", "held": "hold", "paid": "pay", "ran": "run", "died": "die", "dying": "die", "used": "use"},
    **{"using": "use", "gave": "give", "given": "give", "took": "take", "taken": "take", "news": "news"},
}


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """What a lower-case English word shares with its plural and verb forms. It need not be a word: "citi", "manag"."""
    word = _IRREGULAR.get(word, word)
    if len(word) <= 3 or word == "news" or not word.isalpha():
        return word
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) >= 3 and not word.endswith("eed") and any(v in root for v in "aeiouy"):
            doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "lszfaeiou"
            word = root[:-1] if doubled else root
            break
    if len(word) > 3 and word.endswith("e"):
        return word[:-1]
    return word[:-1] + "i" if len(word) > 3 and word[-1] == "y" and word[-2] not in "aeiou" else word


# Scripts that do not set words apart, and Hangul, whose particles join the name before them.
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3005-\u3007\u3041-\u3096\u30a1-\u30fa\u30fc"
    "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U000323af"
)
# Combining marks, which `\w` leaves out.
_MARKS = "\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u200c\u200d\u3099\u309a\uff9e\uff9f"
WORD = re.compile(f"(?:[^\\W_ʼʻ{_UNSPACED}]++[{_MARKS}]*+)++|[{_UNSPACED}][{_MARKS}]*+|&")
UNSPACED = re.compile(f"[{_UNSPACED}]")
_ASCII_WORD = re.compile("[a-z0-9]+|&")


def split_words(text: str) -> list[str]:
    """The folded words of a text, one for each match of `WORD`. In an unspaced script each character is a word."""
    if text.isascii():
        words = _ASCII_WORD.findall(text.lower())
    else:
        found = WORD.findall(text)
        words = fold("\n".join(found)).replace(" ", "").split("\n") if found else []
    return ["and" if word == "&" else word for word in words] if "&" in text else words
