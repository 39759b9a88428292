"""Reads numbers and dates by value inside a query, and compares them."""

from __future__ import annotations

from datetime import date, timedelta
from decimal import Decimal
from math import ceil, floor
from typing import Literal, NamedTuple

from kbqa.graph.writer import write_iri, write_string
from kbqa.programs import stored_values as spellings
from kbqa.programs.holdings import DATE_TYPES, FLOAT, FLOATING_TYPES, NUMBER_TYPES, Holding
from kbqa.programs.language import Comparison, Number, Period, Quantity, Range
from kbqa.programs.sparql.patterns import Group, Variables

Scale = Literal["number", "date", "text"]

# A date's key is the number YYYYMMDDhhmmss, with zeros for the parts that it lacks and the time zone left out. Unlike
# the stores' own date types, it orders years, days, instants and BCE dates alike everywhere.
_YEAR = 10**10
_KEY_OFFSET, _KEY_DIGITS = 2 * 10**15, 16  # makes every key positive and equally long


class Reader(NamedTuple):
    """Expressions for one variable: whether it can be read, and then what it is ordered by."""

    readable: str
    key: str


def scale_of(holding: Holding, otherwise: Scale = "text") -> Scale:
    return holding.kind if holding.kind in ("number", "date") else otherwise


def always_readable(holding: Holding, scale: Scale) -> bool:
    if scale == "text":
        return True
    return bool(holding.datatypes) and holding.datatypes <= (NUMBER_TYPES if scale == "number" else DATE_TYPES)


def reader(group: Group, variable: str, holding: Holding, scale: Scale, fresh: Variables) -> Reader:
    """Adds to the group whatever the reader's expressions need."""
    if scale == "text":
        return Reader(f"!isBlank({variable})", f"STR({variable})")
    if scale == "number":
        return _number_reader(variable, holding)
    text = f"LCASE(STR({variable}))"
    if not always_readable(holding, scale):
        text = _bind_iso_date(group, text, fresh)
    year = f'xsd:integer(REPLACE({text}, "^(-?[0-9]+).*$", "$1"))'
    digits = f'REPLACE({text}, "^-?[0-9]+|{spellings.TIME_ZONE}$|[^0-9]", "")'
    rest = f'xsd:integer(SUBSTR(CONCAT({digits}, "0000000000"), 1, 10))'
    return Reader(f"REGEX({text}, {write_string(spellings.ISO_DATE)})", f"({year} * {_YEAR} + {rest})")


def _number_reader(variable: str, holding: Holding) -> Reader:
    floating = holding.datatypes & FLOATING_TYPES
    if always_readable(holding, "number"):
        mixed = floating and len(holding.datatypes) > 1
        return Reader(f"isNumeric({variable})", f"xsd:double({variable})" if mixed else variable)
    digits = f'REPLACE(STR({variable}), {write_string(spellings.NOT_OF_A_NUMBER)}, "")'
    first_try = f"xsd:double({variable})" if floating else f"xsd:decimal({digits})"
    readable = f"REGEX(STR({variable}), {write_string(spellings.NUMBER)})"
    return Reader(readable, f"COALESCE({first_try}, xsd:double({digits}))")


def _bind_iso_date(group: Group, text: str, fresh: Variables) -> str:
    for pattern, template in spellings.DATE_REWRITES:
        text = f"REPLACE({text}, {write_string(pattern)}, {write_string(template)})"
    ordered, iso = fresh("year first"), fresh("iso date")
    group.bind(text, ordered)
    month = f'SUBSTR(STRAFTER("{spellings.MONTH_NUMBERS}", SUBSTR({ordered}, 6, 3)), 1, 2)'
    numbered = f"CONCAT(SUBSTR({ordered}, 1, 5), {month}, SUBSTR({ordered}, 9))"
    group.bind(f'IF(REGEX({ordered}, "^[0-9]{{4}}-[a-z]{{3}}"), {numbered}, {ordered})', iso)
    return iso


def extreme_date(function: str, key: str, variable: str, holding: Holding) -> str:
    """The earliest or latest date as it is stored: its text rides behind its key through MIN or MAX."""
    text = f"SUBSTR({function}(CONCAT(STR({key} + {_KEY_OFFSET}), STR({variable}))), {_KEY_DIGITS + 1})"
    if len(holding.datatypes) == 1 and holding.datatypes <= DATE_TYPES:
        return f"STRDT({text}, {write_iri(*holding.datatypes)})"
    return text


def in_years(key: str, scale: Scale) -> str:
    return f"FLOOR(xsd:decimal({key}) / {_YEAR})" if scale == "date" else key


def compare_key(key: str, holding: Holding, scale: Scale, comparison: Comparison, quantity: Quantity) -> str:
    if scale == "date":
        first, after = (year * _YEAR + month * 10**8 + day * 10**6 for year, month, day in _date_bounds(quantity))
        return _within(key, comparison, str(first), str(after))
    low, high = (_write_number(bound, holding) for bound in _number_bounds(quantity))
    if comparison == "=" and low != high:
        return f"{key} >= {low} && {key} <= {high}"
    return f"{key} {comparison} {high if comparison in ('>', '<=') else low}"


def compare_iso_text(variable: str, comparison: Comparison, quantity: Quantity) -> str | None:
    """A short way to compare well-formed dates, for bounds in the common era: such dates sort as their text does."""
    bounds = _date_bounds(quantity)
    if not all(date.min.year <= year <= date.max.year for year, _, _ in bounds):
        return None
    first, after = (f'"{year:04}-{month:02}-{day:02}"'.replace("-00", "") for year, month, day in bounds)
    return f"isLiteral({variable}) && {_within(f'STR({variable})', comparison, first, after)}"


def _within(key: str, comparison: Comparison, first: str, after: str) -> str:
    return {
        "=": f"{key} >= {first} && {key} < {after}",
        "<": f"{key} < {first}",
        "<=": f"{key} < {after}",
        ">": f"{key} >= {after}",
        ">=": f"{key} >= {first}",
    }[comparison]


def _number_bounds(quantity: Quantity) -> tuple[Decimal, Decimal]:
    match quantity:
        case Number(value):
            return value, value
        case Range(low, high):
            return low, high
        case Period(first, last):
            return Decimal(first.year), Decimal(last.year)


def _date_bounds(quantity: Quantity) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    """The first day, and the day after the last."""
    if isinstance(quantity, Period):
        last = quantity.last
        after = (last.year + 1, 0, 0) if last == date.max else _coarsest(last + timedelta(days=1))
        return _coarsest(quantity.first), after
    low, high = _number_bounds(quantity)
    return (ceil(low), 0, 0), (floor(high) + 1, 0, 0)


def _coarsest(day: date) -> tuple[int, int, int]:
    """A bound on the first day of a year or month must not come after a value that is just that year or month."""
    if day.day > 1:
        return day.year, day.month, day.day
    return day.year, day.month if day.month > 1 else 0, 0


def _write_number(value: Decimal, holding: Holding) -> str:
    """In the type of the values beside it: 0.1 as a decimal is not 0.1 as a double on every store."""
    text = f"{value:f}"
    if value == value.to_integral_value() and abs(value) < 2**24:
        return str(int(value))
    if holding.datatypes == {FLOAT}:
        return f'"{text}"^^xsd:float'
    if holding.datatypes & FLOATING_TYPES:
        return f"{text}e0"
    return text if abs(value) < 2**63 or "." in text else f"{text}e0"
