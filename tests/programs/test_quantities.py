from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbqa.programs.language import Number, Period, Range
from kbqa.programs.quantities import find_quantities, read_date, read_number


def number(value):
    return Number(Decimal(value))


def days(first, last=None):
    return Period(date.fromisoformat(first), date.fromisoformat(last or first))


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("2.5 million", number(2_500_000)),
        ("a million", number(10**6)),
        ("half a million", number(500_000)),
        ("one and a half billion", number(1_500_000_000)),
        ("two hundred and five thousand", number(205_000)),
        ("1,200", number(1200)),
        ("$30k", number(30_000)),
        ("Twenty-five", number(25)),
        ("-3", number(-3)),
        ("15%", number(15)),
        ("a dozen", number(12)),
        ("twice", number(2)),
        ("1990", number(1990)),
        ("44 BC", number(-44)),
        ("March 1950", days("1950-03-01", "1950-03-31")),
        ("3rd of May 2001", days("2001-05-03")),
        ("Sept. 3, 2001", days("2001-09-03")),
        ("2001-05-03", days("2001-05-03")),
        ("12/25/2020", days("2020-12-25")),
        ("25.12.2020", days("2020-12-25")),
        ("1990s", days("1990-01-01", "1999-12-31")),
        ("19th century", days("1801-01-01", "1900-12-31")),
        ("between 5 and 10", Range(5, 10)),
        ("between one hundred and two hundred", Range(100, 200)),
        ("between 2 and 3 million", Range(2_000_000, 3_000_000)),
        ("from 1990 to 1995", Range(1990, 1995)),
        ("5-10", Range(5, 10)),
        ("1990-95", Range(1990, 1995)),
        ("between 1,000 and 2k", Range(1000, 2000)),
        ("from March 1950 to 1960", days("1950-03-01", "1960-12-31")),
    ],
)
def test_quantities_as_people_write_them(text, quantity):
    assert find_quantities(f"is it {text}?") == [(6, 6 + len(text), quantity)]


@pytest.mark.parametrize("text", ["01/02/2024", "1/2/24", "31/02/2024", "a B52", "covid-19", "v1.2.3", "may a man"])
def test_what_is_ambiguous_or_no_quantity_is_left_out(text):
    assert find_quantities(text) == []


@settings(max_examples=300, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"019-/., $ek", "000", "1990", " and ", " to ", "million", "May ", "s", "one "])))
def test_mentions_are_in_order_and_apart(pieces):
    edges = [edge for mention in find_quantities("".join(pieces)) for edge in mention[:2]]
    assert edges == sorted(edges)


def test_stored_values():
    assert [read_number(text) for text in ("1,200", "-$3.50", "1e3", "1,5", "NaN")] == [1200, -3.5, 1000, None, None]
    spellings = ("August 8, 1986", "8-Aug-1986", "1986/8/8", "1986-08-08T10:00:00Z")
    assert {read_date(text) for text in spellings} == {days("1986-08-08")}
    assert [read_date(text) for text in ("01/02/2024", "1986-02-30", "Mayor 1986")] == [None] * 3
