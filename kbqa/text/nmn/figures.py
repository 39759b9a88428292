"""The numbers and dates of a passage, which modules choose among."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from kbqa.programs.language import Number, Period
from kbqa.programs.quantities import single_quantities
from kbqa.programs.stored_values import MONTHS, period_of

YEARS = range(1000, 2101)  # other numbers are years only beside a month, an era or "in"
_ANY_LEAP_YEAR = 4  # for days in a passage that names no year

_MONTH = rf"(?P<month>{'|'.join(name.capitalize() for name in MONTHS)})\b"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
_EARLY_YEAR = r"(?:,? (?P<year>\d{3})\b(?![,.]\d))?"
_YEARLESS = [
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH}{_EARLY_YEAR}", re.ASCII),
    re.compile(rf"\b{_MONTH} {_DAY}(?![,.]\d){_EARLY_YEAR}", re.ASCII),
    re.compile(rf"(?:(?<=[a-z,] )|(?<=\b(?:In|By) )|(?<=mid-)){_MONTH}(?! [A-Z]){_EARLY_YEAR}", re.ASCII),
]
_NEXT_YEAR = re.compile(r"\b(?:(?:following|next) year|a year later)\b", re.IGNORECASE)
_YEARS_AWAY = re.compile(r" years? (?:(later)|earlier)\b")
_ERA = re.compile(r"\s?(?:AD|CE|A\.D\.)(?!\w)")
_BEFORE_ERA = re.compile(r"\d\s?b\.?c", re.IGNORECASE)
_BEFORE_YEAR = re.compile(r"\b(?:[Ii]n|[Uu]ntil|AD|year) \Z")
_RANGE_START = re.compile(r"\b(\d\d)(\d\d)\s?[-–—/]\s?\Z", re.ASCII)
_SHORT_RANGE = re.compile(r"(\d{4})-(\d\d)", re.ASCII)
_NOT_A_YEAR = re.compile(r"\s?%|-[a-z]")


class Figure(NamedTuple):
    start: int
    end: int
    value: float


class Moment(NamedTuple):
    start: int
    end: int
    year: int | None
    month: int | None = None
    day: int | None = None

    def days(self) -> tuple[int, int]:
        """The numbers of its first and last day."""
        year = _ANY_LEAP_YEAR if self.year is None else self.year
        cycles, year = divmod(year - 1, 400)  # the calendar repeats, and `date` knows no year before 1
        period = period_of(year + 1, self.month, self.day) or Period(date(year + 1, 1, 1), date(year + 1, 12, 31))
        return period.first.toordinal() + cycles * 146_097, period.last.toordinal() + cycles * 146_097

    def __str__(self) -> str:
        year = f"{-self.year} BC" if self.year and self.year < 0 else self.year
        return " ".join(map(str, filter(None, [self.day, self.month and MONTHS[self.month - 1].capitalize(), year])))


class _Later(NamedTuple):
    """A year that is given by its distance from the one before it."""

    start: int
    end: int
    years: int


def find_figures(text: str) -> tuple[list[Figure], list[Moment]]:
    """A bare year is in both lists. A date without a year takes that of the date before it."""
    numbers: list[Figure] = []
    dates: list[Moment] = []
    for start, end, quantity in single_quantities(text):
        if isinstance(quantity, Period):
            dates += _period_moments(text, start, end, quantity)
        elif isinstance(quantity, Number):
            numbers.append(Figure(start, end, float(quantity.value)))
    taken = {place for each in dates for place in range(each.start, each.end)}
    for moment in _yearless(text):
        if taken.isdisjoint(places := range(moment.start, moment.end)):
            dates.append(moment)
            taken.update(places)
    numbers = [number for number in numbers if number.start not in taken]
    years = [year for number in numbers if (year := _as_year(text, number))]
    following = [_Later(*found.span(), 1) for found in _NEXT_YEAR.finditer(text)]
    return numbers, _with_years(sorted([*dates, *years, *following], key=lambda each: each.start))


def _period_moments(text: str, start: int, end: int, period: Period) -> list[Moment]:
    first = period.first
    if (years := _SHORT_RANGE.fullmatch(text, start, end)) and int(years[2]) > first.year % 100:  # "2011-12"
        return [Moment(*years.span(1), first.year), Moment(*years.span(2), first.year // 100 * 100 + int(years[2]))]
    length = (period.last - first).days
    return [Moment(start, end, first.year, first.month if length < 31 else None, None if length else first.day)]


def _yearless(text: str) -> Iterator[Moment]:
    for pattern in _YEARLESS:
        for found in pattern.finditer(text):
            year, day = (int(part) if part else None for part in (found["year"], found.groupdict().get("day")))
            yield Moment(*found.span(), year, MONTHS.index(found["month"].lower()) + 1, day)


def _as_year(text: str, number: Figure) -> Moment | _Later | None:
    start, end, value = number
    if not value.is_integer() or abs(value) > date.max.year:
        return None
    written, year, near = text[start:end], int(value), max(start - 8, 0)
    if away := _YEARS_AWAY.match(text, end):
        return _Later(start, away.end(), year if away[1] else -year)
    if _BEFORE_ERA.search(written) or _ERA.match(text, end):
        return Moment(start, end, year)
    if not written.isdigit() or _NOT_A_YEAR.match(text, end):
        return None
    if year in YEARS or (len(written) == 3 and _BEFORE_YEAR.search(text, near, start)):
        return Moment(start, end, year)
    opening = _RANGE_START.search(text, near, start) if len(written) == 2 else None
    return Moment(start, end, int(opening[1]) * 100 + year) if opening and year > int(opening[2]) else None


def _with_years(found: list[Moment | _Later]) -> list[Moment]:
    year = next((each.year for each in found if isinstance(each, Moment) and each.year is not None), None)
    month, moments = None, []
    for each in found:
        if isinstance(each, _Later):
            if year is None:
                continue
            each = Moment(each.start, each.end, year + each.years)
        elif each.year is None and year is not None:
            # "In December 1941 ... By February" has crossed into the next year.
            each = each._replace(year=year + bool(month and each.month and month - each.month > 6))
        year, month = each.year, each.month
        moments.append(each)
    return moments
