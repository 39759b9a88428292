"""The program language. Programs are immutable and hashable, and sets hold no repeats."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

from kbqa.graph.terms import Term

Function = Literal["count", "sum", "average", "minimum", "maximum"]
Comparison = Literal["=", "<", "<=", ">", ">="]


@dataclass(frozen=True)
class Number:
    value: Decimal


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, both included."""

    low: Decimal
    high: Decimal


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`, both included: a day, a month, a decade."""

    first: date
    last: date


@dataclass(frozen=True)
class Hop:
    """One relation, from subject to object or, if `inverse`, back."""

    relation: str
    inverse: bool = False


@dataclass(frozen=True)
class Measure:
    """What lies at the end of a path from one member, or a function of it.

    `count` counts distinct ends. The other functions take one value for each way along the path, so two cities of
    equal population both add to a sum. A member with no ends has a count of 0, and no other measure.
    """

    path: Path = ()
    function: Function | None = None


@dataclass(frozen=True)
class Things:
    """The given entities or values."""

    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Instances:
    """The members of a class and of its subclasses."""

    cls: str


@dataclass(frozen=True)
class Ends:
    """Everything that a hop leads to, from anywhere. It stands in for a class in a graph that has none."""

    hop: Hop


@dataclass(frozen=True)
class Follow:
    source: Set
    hop: Hop


@dataclass(frozen=True)
class Where:
    source: Set
    condition: Condition


@dataclass(frozen=True)
class Both:
    left: Set
    right: Set


@dataclass(frozen=True)
class Either:
    left: Set
    right: Set


@dataclass(frozen=True)
class Without:
    left: Set
    right: Set


@dataclass(frozen=True)
class Top:
    """The members with the largest or smallest measure: all that tie for first place, or else exactly `k`."""

    source: Set
    measure: Measure
    largest: bool = True
    k: int | None = None


@dataclass(frozen=True)
class Has:
    """The path leads somewhere. End it with a set to say where."""

    path: Path


@dataclass(frozen=True)
class Compare:
    """Some value of the measure compares so, by value.

    With a range or a period, `=` means within it, `<` before its start and `>` after its end. A whole number stands
    for that year beside dates, and a period for its years beside numbers.
    """

    measure: Measure
    comparison: Comparison
    operand: Quantity | Aggregate


@dataclass(frozen=True)
class Matches:
    """Some text at the end of the path matches, in any letter case."""

    path: Path
    text: str
    how: Literal["contains", "starts", "ends", "equals"] = "contains"


@dataclass(frozen=True)
class Not:
    condition: Condition


@dataclass(frozen=True)
class AnyOf:
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Aggregate:
    """One value for a whole set: the measure's function over the paths from all its members."""

    source: Set
    measure: Measure


@dataclass(frozen=True)
class Summary:
    """One row of several aggregates of one set."""

    source: Set
    measures: tuple[Measure, ...]


@dataclass(frozen=True)
class Order:
    measure: Measure
    descending: bool = False


@dataclass(frozen=True)
class Table:
    """Rows for each member, a measure a column. The empty path is the member itself; a missing cell is left empty.

    Columns whose paths start alike share those nodes, so that a row describes one related thing.
    """

    source: Set
    columns: tuple[Measure, ...]
    order: Order | None = None


@dataclass(frozen=True)
class Exists:
    """Yes if the set has a member."""

    source: Set


@dataclass(frozen=True)
class Difference:
    """How far apart two numbers are."""

    left: Aggregate
    right: Aggregate


Quantity = Number | Range | Period
Set = Things | Instances | Ends | Follow | Where | Both | Either | Without | Top
Condition = Has | Compare | Matches | Not | AnyOf
# A set in a path keeps only the nodes that are in it. Grouping is a hop to the keys and a path back to the members:
# Table(Follow(members, key), (Measure(), Measure((key_reversed, members), "count"))).
Path = tuple[Hop | Set, ...]
Program = Set | Aggregate | Summary | Table | Exists | Difference
