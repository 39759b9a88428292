"""Numbers, dates and ranges as people write them in a question."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from kbqa.programs.language import Number, Period, Quantity, Range
from kbqa.programs.stored_values import MONTHS, period_of, read_date, read_number

__all__ = ["QuantityMention", "find_quantities", "read_date", "read_number", "single_quantities"]


class QuantityMention(NamedTuple):
    start: int
    end: int
    quantity: Quantity


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + step * index for index, word in enumerate(words.split())}


_SMALL = _numbered(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
    0,
)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_DECADES = _numbered("twenties thirties forties fifties sixties seventies eighties nineties", 20, 10)
_ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth twenty-first",
    1,
)
_TIMES = _numbered("once twice thrice", 1)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
# "30m" is as often metres, so single letters other than k scale only money.
_SUFFIXES = {"k": 10**3, "mn": 10**6, "mln": 10**6, "bn": 10**9}
_MONEY_SUFFIXES = {**_SUFFIXES, "m": 10**6, "mm": 10**6, "b": 10**9}
_UNITS = "km|m|cm|mm|mi|ft|kg|g|mg|lb|lbs|t|l|ml|h|hr|hrs|min|mph|kph|hp|kb|mb|gb|tb|w|kw|mw|v|x"
_CUES = frozenset({*_SMALL, *_TENS, *_DECADES, *_TIMES, *_SCALES, "century"})

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})\b"
_FLAGS = re.IGNORECASE | re.ASCII


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, _FLAGS)


_digit = _pattern(r"\d")
_word = _pattern("[a-z]+")
_token = _pattern(r"(?<![\w.])(?<![a-z]-)(?<!\d,)(?:(?<![-/])[-−+])?[$€£¥]?\.?\d|\b[a-z]+|'\d")
_named_dates = (
    _pattern(rf"{_MONTH}\s+(?:the\s+)?{_DAY}(?:,\s*|\s+){_YEAR}"),
    _pattern(rf"{_DAY}[\s-]+(?:of\s+)?{_MONTH},?[\s-]+{_YEAR}"),
    _pattern(rf"{_MONTH},?\s+(?:of\s+)?{_YEAR}"),
    _pattern(r"(?P<year>\d{4})年(?P<month>\d{1,2})月(?:(?P<day>\d{1,2})[日号])?"),
)
_numeric_date = _pattern(
    r"(\d{4}([-/.])\d{1,2}\2\d{1,2}|\d{1,2}([-/.])\d{1,2}\3\d{2,4}|\d{4}-(?:0[1-9]|1[0-2])\b)"
    r"(?:[T ]\d\d:\d\d[\d:.]*Z?)?(?!\d)"
)
_month_and_year = _pattern(r"(?P<month>\d{1,2})/(?P<year>\d{4})\b")
_decade = _pattern(rf"(?:'?(\d{{3}}0|[2-9]0)['’]?s|({'|'.join(_DECADES)}))\b")
_century = _pattern(rf"(?:(\d{{1,2}})(?:st|nd|rd|th)|({'|'.join(_ORDINALS)}))[\s-]+century\b")
_digits = _pattern(
    r"(?P<sign>[-−+])?(?P<money>[$€£¥])?"
    r"(?P<digits>(?:\d{1,3}(?:[,\u202f\u00a0]\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d{1,2})?|\.\d+)(?P<suffix>[a-z]*)"
)
_continues_a_code = _pattern(r"[\w]|[.:/]\d")
_next_word = _pattern(r"[\s-]+([a-z]+)\b")
_half = _pattern(r"half\s+an?\b")
_and_a_half = _pattern(r"\s+and\s+a\s+half\b")
_percent = _pattern(r"\s?%|\s+per\s?cent\b")
_before_era = _pattern(r"\s?b\.?c\.?(?:e\b\.?)?(?!\w)")
_range_opener = _pattern(r"\b(between|from)\s+(?:the\s+)?(?:(?:years?|ages?)\s+(?:of\s+)?)?$")
_range_joiner = _pattern(r"\s*[-–—]\s*|(?:\s+[a-z]+)?\s+(and|to|through|until|till)\s+(?:the\s+)?")
_dash_before_digit = _pattern(r"[-–—]\d")
_LONGEST_OPENER = 40


def find_quantities(text: str) -> list[QuantityMention]:
    """The quantities of a text, in order and without overlaps. A date that could be read two ways is left out."""
    if not _digit.search(text) and _CUES.isdisjoint(_word.findall(text.lower())):
        return []
    mentions: list[QuantityMention] = []
    for mention in single_quantities(text):
        joined = _join_range(text, mentions[-1], mention) if mentions else None
        if joined:
            mentions[-1] = joined
        else:
            mentions.append(mention)
    return mentions


def single_quantities(text: str) -> Iterator[QuantityMention]:
    """As `find_quantities`, with the ends of a range apart."""
    position = 0
    while token := _token.search(text, position):
        start = token.start()
        end, quantity = _read_period(text, start) or _read_amount(text, start) or (token.end(), None)
        if quantity:
            yield QuantityMention(start, end, quantity)
        position = end + bool(quantity and _dash_before_digit.match(text, end))


def _read_period(text: str, start: int) -> tuple[int, Period | None] | None:
    if found := _numeric_date.match(text, start):
        parts = re.split("[-/.]", found[1])
        reads_alike = len(parts[-1]) == 4 and int(parts[0]) == int(parts[1])
        return found.end(), period_of(*map(int, reversed(parts))) if reads_alike else read_date(found[1])
    for pattern in (*_named_dates, _month_and_year):
        if found := pattern.match(text, start):
            month, day = found["month"].lower(), found.groupdict().get("day")
            number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
            return found.end(), period_of(int(found["year"]), number, int(day) if day else None)
    if found := _decade.match(text, start):
        year = int(found[1]) if found[1] else _DECADES[found[2].lower()]
        year += 1900 if year < 100 else 0
        return found.end(), _years(year, year + (99 if year % 100 == 0 and year < 2000 else 9))
    if found := _century.match(text, start):
        last = 100 * (int(found[1]) if found[1] else _ORDINALS[found[2].lower()])
        return found.end(), None if _before_era.match(text, found.end()) else _years(last - 99, last)
    return None


def _years(first: int, last: int) -> Period | None:
    return Period(date(first, 1, 1), date(last, 12, 31)) if 1 <= first <= last <= date.max.year else None


def _read_amount(text: str, start: int) -> tuple[int, Number | None] | None:
    if found := _digits.match(text, start):
        suffix, suffixes = found["suffix"].lower(), _MONEY_SUFFIXES if found["money"] else _SUFFIXES
        known_suffix = not suffix or suffix in suffixes or re.fullmatch(f"{_UNITS}|bce?|ad|ce", suffix)
        if not known_suffix or _continues_a_code.match(text, found.end()):
            return found.end(), None
        value = Decimal(re.sub("[,\u202f\u00a0]", "", found["digits"])) * suffixes.get(suffix, 1)
        end = found.end() if suffix in suffixes else found.end("digits")
        while (word := _next_word.match(text, end)) and (scale := (_SCALES | _SUFFIXES).get(word[1].lower())):
            value, end = value * scale, word.end()
        if found["sign"] in ("-", "−"):
            value = -value
    elif spelt := _read_words(text, start):
        end, value = spelt
    else:
        return None
    if era := _before_era.match(text, end):
        end, value = era.end(), -value
    elif percent := _percent.match(text, end):
        end = percent.end()
    return end, Number(Decimal(int(value)) if value == int(value) else value)


def _read_words(text: str, start: int) -> tuple[int, Decimal] | None:
    """A number spelt out: "two hundred and five", "half a million", "one and a half billion"."""
    first = _half.match(text, start) or _word.match(text, start)
    if not first:
        return None
    word, end = first[0].lower(), first.end()
    if word in _TIMES:
        return end, Decimal(_TIMES[word])
    following = _next_word.match(text, end)
    if word in _SMALL or word in _TENS or word in _SCALES:
        group = Decimal((_SMALL | _TENS | _SCALES)[word])
    elif (word == "a" or first.re is _half) and following and following[1].lower() in _SCALES:
        group = Decimal(1 if word == "a" else "0.5")
    else:
        return None
    total, last_scale = Decimal(0), 0
    room = 10 if word in _TENS else _SCALES.get(word, 0)  # the next word may add less than this
    while following := _next_word.match(text, end):
        if half := _and_a_half.match(text, end):
            group, end, room = group + Decimal("0.5") * (1 if group else last_scale), half.end(), 0
            continue
        word = following[1].lower()
        if word == "and" and room >= 100 and (after := _next_word.match(text, following.end())):
            following, word = after, after[1].lower()
            if word in _SCALES or _starts_another_number(text, after.end(), room):
                break
        if word in _SCALES and group:
            room, group = _SCALES[word], group * _SCALES[word]
            if room >= 1000:
                total, group, last_scale = total + group, Decimal(0), room
        elif 0 < (added := _SMALL.get(word) or _TENS.get(word, 0)) < room:
            group, room = group + added, 10 if word in _TENS else 0
        else:
            break
        end = following.end()
    return end, total + group


def _starts_another_number(text: str, position: int, scale: int) -> bool:
    """Tells "one hundred and two hundred" from "one hundred and two"."""
    word = _next_word.match(text, position)
    return (
        word is not None and _SCALES.get(word[1].lower(), 0) >= scale and (scale > 100 or word[1].lower() == "hundred")
    )


def _join_range(text: str, low: QuantityMention, high: QuantityMention) -> QuantityMention | None:
    joiner = _range_joiner.fullmatch(text, low.end, high.start)
    if not joiner:
        return None
    opener = _range_opener.search(text, max(0, low.start - _LONGEST_OPENER), low.start)
    between = opener is not None and opener[1].lower() == "between"
    if (joiner[1] or "").lower() == "and" and not between:
        return None
    first, last = low.quantity, high.quantity
    quantity: Quantity | None
    if isinstance(first, Number) and isinstance(last, Number):
        bounds = _shared_parts(first.value, last.value, text[high.start : high.end])
        if bounds[0] > bounds[1] and not opener:
            return None
        quantity = Range(min(bounds), max(bounds))
    else:
        periods = [period for period in map(_as_period, (first, last)) if period]
        if len(periods) < 2:
            return None
        quantity = Period(min(period.first for period in periods), max(period.last for period in periods))
    return QuantityMention(opener.start() if opener else low.start, high.end, quantity)


def _shared_parts(low: Decimal, high: Decimal, high_text: str) -> tuple[Decimal, Decimal]:
    """Fills in what one end leaves to the other: "2 to 3 million", "1990-95", "300 to 200 BC"."""
    words = _word.findall(high_text.lower())
    scale = (_SCALES | _MONEY_SUFFIXES).get(words[-1], 1) if words else 1
    if low < scale and low * scale < high and high >= scale:
        return low * scale, high
    if high < 0 < low and words and words[0] in ("b", "bc", "bce"):
        return -low, high
    if 1000 <= low <= date.max.year and len(high_text) == 2 and not words and low % 100 < high:
        return low, low - low % 100 + high
    return low, high


def _as_period(quantity: Quantity) -> Period | None:
    if isinstance(quantity, Number):
        return period_of(int(quantity.value)) if 1000 <= quantity.value <= date.max.year else None
    return quantity if isinstance(quantity, Period) else None
