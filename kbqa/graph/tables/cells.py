"""Numbers, dates and booleans as people and spreadsheets write them.

A column is read under one convention throughout, so one telling cell (`1,5`, `13/02/2024`) settles all the others.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from dateutil import parser as date_parser
from pyoxigraph import Literal, NamedNode

from kbqa.graph.vocabulary import XSD

NEARLY_ALL = 0.9

_MISSING = re.compile(r"[-–—?.]+|#?n/?a|n\.a\.|null|none|nan|unknown|tbd|\\n|0000-00-00|#[a-z/0]+[!?]", re.IGNORECASE)
_UNIT = r"[A-Z]{0,2}\$|[€£¥₹₩₽%]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_UNIT})? ?(?P<late_sign>-)?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{{0,40}}[0-9])?)(?P<exponent>[eE][-+]?[0-9]{{1,2}})?"
    rf"(?P<last_sign>-)? ?(?P<after>{_UNIT})?(?(open)\))"
)
_DIGITS = {
    point: re.compile(
        rf"(?P<whole>0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{2}})*[{group}' ][0-9]{{3}})+)?"
        rf"(?:[{point}](?P<fraction>[0-9]+))?"
    )
    for point, group in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?(?:"
    r"(?P<year_first>[0-9]{4}(?P<mark>[-/.])[0-9]{1,2}(?P=mark)[0-9]{1,2})"
    r"|(?:(?P<digits>[0-9]{1,2}(?P<slash>[-/])[0-9]{1,2}(?P=slash))"
    r"|(?P<dotted>[0-9]{2}\.[0-9]{2}\.|[0-9]{1,2}\. ?[0-9]{1,2}\. ?(?=[0-9]{4}))"
    rf"|{_DAY}(?: of)?[- /]?{_MONTH},?[- /]?|{_MONTH}[- ]{_DAY},?[- ])(?P<year>[0-9]{{4}}|[0-9]{{2}})"
    r")(?:(?:T|,? )[0-9]{1,2}:[0-9:.]{2,15} ?(?:[ap]m)? ?(?:Z|UTC|[-+][0-9:]{2,5})?)?",
    re.IGNORECASE,
)
_BOOLEANS = {"true": "true", "false": "false", "yes": "true", "no": "false"}

Values = dict[str, Literal]


class Readings(NamedTuple):
    """The ways to read a column, by convention: `.` or `,` for decimals, `day` or `month` first for dates."""

    options: dict[str, Values]
    doubtful: str | None = None  # a cell that cannot be read without knowing more
    doubt: str = ""


def typed(text: str, datatype: str) -> Literal:
    return Literal(text, datatype=NamedNode(XSD + datatype))


def looks_like_value(cell: str) -> bool:
    return len(cell) < 60 and bool(_AMOUNT.fullmatch(cell) or _DATE.fullmatch(cell))


def is_missing(cell: str) -> bool:
    """A mark for "no value". It means that only among numbers and dates: NA is also Namibia."""
    return bool(_MISSING.fullmatch(cell))


def read_values(cells: Collection[str]) -> Readings:
    """The readings of a column's distinct cells. A column of text has none."""
    present = {cell: _plain(cell) for cell in cells if not is_missing(cell)}
    words = {text.lower() for text in present.values()}
    if words <= _BOOLEANS.keys() and words - {"no"}:
        return Readings({"": {cell: typed(_BOOLEANS[text.lower()], "boolean") for cell, text in present.items()}})
    dates = {cell: match for cell, text in present.items() if (match := _DATE.fullmatch(text))}
    if _nearly_all(dates, present):
        if short := next((cell for cell, match in dates.items() if len(match["year"] or "") == 2), None):
            return Readings({}, short, "could be in more than one century; write dates as YYYY-MM-DD")
        readers = {first: partial(_date, first) for first in ("day", "month")}
        return _readings(dates, readers, present, "could have its day or its month first; write dates as YYYY-MM-DD")
    amounts = {cell: match for cell, text in present.items() if (match := _AMOUNT.fullmatch(text))}
    if not _nearly_all(amounts, present) or _are_codes(amounts.values()):
        return Readings({})
    doubt = "could hold a decimal mark or a thousands separator; drop the separator, or add a fourth decimal digit"
    return _readings(amounts, {point: partial(_number, point) for point in ".,"}, present, doubt)


def _plain(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")


def _nearly_all(some: Collection[str], cells: Collection[str]) -> bool:
    return bool(some) and (len(some) >= NEARLY_ALL * len(cells) or len(some) == len(cells) - 1 > 2)


def _are_codes(amounts: Collection[re.Match[str]]) -> bool:
    """Postcodes, account and telephone numbers, and amounts in several currencies, which cannot be compared."""
    units = {match["before"] or match["after"] for match in amounts} - {None}
    return len(units) > 1 or any(re.fullmatch(r"0[0-9]+|[0-9]{16,}|\+[0-9 ]{9,}", match[0]) for match in amounts)


def _readings(
    matches: dict[str, re.Match[str]],
    readers: Mapping[str, Callable[[re.Match[str]], Literal | None]],
    cells: Collection[str],
    doubt: str,
) -> Readings:
    options = {
        convention: {cell: value for cell, match in matches.items() if (value := read(match)) is not None}
        for convention, read in readers.items()
    }
    one, other = sorted(options.values(), key=len, reverse=True)
    if not _nearly_all(one.keys() | other.keys(), cells):
        return Readings({})
    disputed = next((cell for cell in one if cell in other and one[cell] != other[cell]), None)
    if one.keys() == other.keys():
        return Readings(options, disputed, doubt) if disputed else Readings({"": one})
    if other.keys() <= one.keys():
        return Readings({convention: values for convention, values in options.items() if values is one})
    # Both conventions occur, so neither settles a cell that fits both.
    return Readings({}, disputed, doubt) if disputed else Readings({"": one | other})


def _number(point: str, match: re.Match[str]) -> Literal | None:
    parts = _DIGITS[point].fullmatch(match["digits"])
    if not parts:
        return None
    number = Decimal(f"{re.sub('[^0-9]', '', parts['whole'] or '0')}.{parts['fraction'] or 0}{match['exponent'] or ''}")
    if match["open"] or "-" in (match["sign"], match["late_sign"], match["last_sign"]):
        number = -number
    whole = number == number.to_integral_value()
    return typed(str(int(number)), "integer") if whole else typed(f"{number.normalize():f}", "decimal")


def _date(first: str, match: re.Match[str]) -> Literal | None:
    day_first = bool(match["dotted"] or (match["digits"] and first == "day"))
    if match["digits"] and int(match["digits"].split(match["slash"])[day_first]) > 12:
        return None  # dateutil would swap the day and the month instead
    try:
        moment = datetime.fromisoformat(match[0])
    except ValueError:
        try:
            moment = date_parser.parse(match[0], dayfirst=day_first)
            moment.utcoffset()  # dateutil accepts offsets of a day or more, which fail only when they are used
        except (ValueError, OverflowError):
            return None
    if moment.time() == time() and moment.tzinfo is None:
        return typed(moment.date().isoformat(), "date")
    return typed(moment.isoformat(), "dateTime")
