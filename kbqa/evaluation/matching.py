"""Deciding whether a value from the graph is one that a person wrote down as an answer."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable

from kbqa.answer import Value
from kbqa.programs.language import Number, Period
from kbqa.programs.quantities import find_quantities

# Averages differ in their last digits between stores, and xsd:float holds seven. Whole numbers must be equal.
RELATIVE_TOLERANCE = 1e-5

_NUMBER = re.compile(r"[+-]?(\d{1,3}(,\d{3})+(\.\d*)?|\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_DAY = re.compile(r"\+?(-?\d{4,}-\d\d-\d\d)([t ]00:00(:00(\.0+)?)?)?(z|[+-]\d\d:\d\d)?")
_NUMERIC_DAY = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})")
_LONGEST_QUANTITY = 40
_TRUTHS = {"yes": "true", "no": "false"}

Key = str | int | float


class WrittenAnswers:
    """The distinct cells of one example's answer, each under a key that its other spellings share."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.keys: dict[str, Key] = {text: _written_key(text) for text in texts}
        self._by_name = {_fold(text): key for text, key in self.keys.items()}
        # A spreadsheet's 03/05/1950 may have either the day or the month first, and the graph's date shows which.
        self._by_day = {day: key for text, key in self.keys.items() for day in _possible_days(text)}
        self._known = set(self.keys.values())
        self._numbers = sorted(key for key in self._known if not isinstance(key, str))
        self._matched: dict[Value | None, frozenset[Key]] = {}

    def match(self, value: Value | None) -> frozenset[Key]:
        """The keys of the cells that name this value: by IRI, by label in any case, or by value."""
        found = self._matched.get(value)
        if found is None:
            found = self._matched[value] = frozenset(key for key in self._candidates(value) if key in self._known)
        return found

    def _candidates(self, value: Value | None) -> Iterable[Key | None]:
        if value is None:
            return [""]
        by_label = self._by_name.get(_fold(value.label))
        if value.term.type != "literal":
            return [value.term.value, by_label]
        key = _key(value.term.value)
        return [key, self._by_day.get(key), by_label] if isinstance(key, str) else [self._nearest(key), by_label]

    def _nearest(self, number: float) -> float | None:
        at = bisect_left(self._numbers, number)
        near = sorted(self._numbers[max(at - 1, 0) : at + 1], key=lambda other: abs(other - number))
        return next((other for other in near if _same_number(number, other)), None)


def _same_number(left: float, right: float) -> bool:
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    return math.isclose(left, right, rel_tol=RELATIVE_TOLERANCE, abs_tol=1e-12)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def _possible_days(text: str) -> list[str]:
    found = _NUMERIC_DAY.fullmatch(text)
    return [f"{found[3]}-{found[month]:0>2}-{found[3 - month]:0>2}" for month in (1, 2)] if found else []


def _written_key(text: str) -> Key:
    """People also write "5 March 1950" and "2.5 million"."""
    key = _key(text)
    if isinstance(key, str) and len(text) <= _LONGEST_QUANTITY and any(map(str.isdigit, text)):
        match find_quantities(text):
            case [(0, end, Number(value))] if end == len(text):
                return _key(str(value))
            case [(0, end, Period(first, last))] if end == len(text) and first == last:
                return first.isoformat()
    return key


def _key(text: str) -> Key:
    text = text.strip()
    if " " not in text and ("://" in text or text.lstrip("<").startswith("urn:")):
        return text.removeprefix("<").removesuffix(">")  # an IRI keeps its case
    folded = _fold(text)
    if _NUMBER.fullmatch(folded) and math.isfinite(number := float(digits := folded.replace(",", ""))):
        if digits.lstrip("+-").isdigit() and len(digits) < 100:
            return int(digits)  # long identifiers do not survive a float
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    day = _DAY.fullmatch(folded)
    return day[1] if day else _TRUTHS.get(folded, folded)
