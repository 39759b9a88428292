"""List markers, such as "2.", "(b)" and "二、", and which earlier marker each one follows."""

import re
from collections.abc import Iterable

UNMARKED, FIRST = -2, -1  # in place of the sentence of an earlier marker

_CHINESE = "一二三四五六七八九"
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = ["x" * tens + units for tens in range(4) for units in _UNITS]
_COUNTER = rf"\d{{1,3}}(?:\.\d{{1,2}})*|[ivx]{{2,7}}|[IVX]{{2,7}}|[a-zA-Z]|[{_CHINESE}十]{{1,3}}"
# A full stop needs a space or an ideograph after it: "3.5 per cent" and "e.g." open no list.
MARKER = re.compile(rf"([(（\[]?)({_COUNTER})([)）\]、]|[.．](?=[\s\u3400-\u9fff]))")


def earlier_markers(text: str, sentence_starts: Iterable[int]) -> list[int]:
    """For each sentence, the one that holds the item before it in its list; or FIRST, or UNMARKED."""
    items: dict[tuple[str, int], int] = {}  # the latest sentence of each style and number
    latest: dict[str, int] = {}
    earlier = []
    for sentence, start in enumerate(sentence_starts):
        found = MARKER.match(text, start)
        if not found:
            earlier.append(UNMARKED)
            continue
        readings = [(found[1] + style + found[3], number) for style, number in _readings(found[2])]
        # "(i)" is a letter straight after "(h)", and otherwise opens a list in Roman numerals.
        followed = [(s, n) for s, n in readings if s in latest and items.get((s, n - 1)) == latest[s]]
        style, number = max(followed, key=lambda reading: latest[reading[0]]) if followed else readings[0]
        earlier.append(FIRST if number == 1 else items.get((style, number - 1), latest.get(style, FIRST)))
        items[style, number] = latest[style] = sentence
    return earlier


def _readings(counter: str) -> list[tuple[str, int]]:
    """The styles that a counter may be in, the likeliest first, each with its number."""
    if counter[0].isdecimal():
        section, _, number = counter.rpartition(".")
        return [(f"{section}.1", int(number))]
    if not counter.isascii():
        tens, ten, units = counter.rpartition("十")
        number_of = {digit: value for value, digit in enumerate(_CHINESE, 1)}
        return [("一", 10 * number_of.get(tens, len(ten)) + number_of.get(units, 0))]
    small, (roman, letter) = counter.lower(), "ia" if counter.islower() else "IA"
    readings = [(roman, _ROMAN.index(small))] if small in _ROMAN else []
    if len(counter) == 1:
        readings.append((letter, ord(small) - ord("a") + 1))
    return readings or [(roman, 0)]
