"""The spellings of numbers and dates that a graph may hold as text.

Compiled queries apply these same patterns, so they keep to what Python and SPARQL's regular expressions share.
"""

from __future__ import annotations

import calendar
import re
from datetime import date
from decimal import Decimal

from kbqa.programs.language import Period

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

NUMBER = "^ *[+-]?[$€£¥]? ?(([0-9]{1,3}(,[0-9]{3})+|[0-9]+)([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})? ?[%€]? *$"
NOT_OF_A_NUMBER = "[^0-9.eE-]"

_NAMED_MONTH = "(" + "|".join(name[:3] for name in MONTHS) + ")(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?[.]?"
_DAY = "([0-9]{1,2})(st|nd|rd|th)?"
_DAY_PAST_12 = "(1[3-9]|2[0-9]|3[01])"
# Applied in turn to lower-case text, these put the year first. Day and month in digits must tell themselves apart.
DATE_REWRITES = (
    ("^ +| +$", ""),
    (f"^{_NAMED_MONTH} {_DAY},? ([0-9]{{4}})$", "$5-$1-$3"),
    (f"^{_DAY}[ -]{_NAMED_MONTH},?[ -]([0-9]{{4}})$", "$5-$3-$1"),
    (f"^{_NAMED_MONTH},? ([0-9]{{4}})$", "$3-$1"),
    (f"^{_DAY_PAST_12}[./-]([0-9]{{1,2}})[./-]([0-9]{{4}})$", "$3-$2-$1"),
    (f"^([0-9]{{1,2}})[./-]{_DAY_PAST_12}[./-]([0-9]{{4}})$", "$3-$1-$2"),
    ("^([0-9]{4})[./]([0-9]{1,2})[./]([0-9]{1,2})$", "$1-$2-$3"),
    ("^([0-9]{4})-([0-9])(-|$)", "$1-0$2$3"),
    ("^([0-9]{4}-[0-9a-z]+)-([0-9])$", "$1-0$2"),
)
MONTH_NUMBERS = "".join(f"{name[:3]}{number:02}" for number, name in enumerate(MONTHS, 1))
TIME_ZONE = "(z|[+-][0-9]{2}:[0-9]{2})"
ISO_DATE = f"^(-[0-9]{{3,4}}|[0-9]{{4}})(-(0[1-9]|1[0-2])(-(0[1-9]|[12][0-9]|3[01])([t ][0-9:.]+)?)?)?{TIME_ZONE}?$"

_number = re.compile(NUMBER)
_iso_date = re.compile(ISO_DATE)
_rewrites = [(re.compile(pattern), re.sub(r"\$(\d)", r"\\g<\1>", template)) for pattern, template in DATE_REWRITES]
_year = re.compile("[0-9]{4}")


def read_number(text: str) -> Decimal | None:
    """The value of a stored number such as "1,200", "$3.50" or "1e6"."""
    return Decimal(re.sub(NOT_OF_A_NUMBER, "", text)) if _number.match(text) else None


def read_date(text: str) -> Period | None:
    """The days that a stored date covers: "1986-08-08T10:00:00", "August 8, 1986", "Aug 1986" or "1986".

    A period cannot hold a year before the common era, so these give None, although queries compare them.
    """
    if not _year.search(text):
        return None
    text = text.lower()
    for pattern, template in _rewrites:
        text = pattern.sub(template, text)
    if text[5:8].isalpha():
        text = text[:5] + MONTH_NUMBERS.partition(text[5:8])[2][:2] + text[8:]
    found = _iso_date.match(text)
    return period_of(*(int(part) for part in found.group(1, 3, 5) if part)) if found else None


def period_of(year: int, month: int | None = None, day: int | None = None) -> Period | None:
    """A year, a month or a day, if the calendar has it."""
    try:
        if month is None:
            return Period(date(year, 1, 1), date(year, 12, 31))
        if day is None:
            return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))
        return Period(date(year, month, day), date(year, month, day))
    except ValueError:
        return None
