"""Refuses a program that is malformed, too large, or does not suit the graph."""

from __future__ import annotations

import typing
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from kbqa.errors import InputError, ProgramError
from kbqa.graph.schema import Schema
from kbqa.graph.writer import write_term
from kbqa.programs import language as lang
from kbqa.programs.algebra import ends_of
from kbqa.programs.formatting import format_program
from kbqa.programs.holdings import YEAR, Holding, at_end, held_by, measured_by, relation_of
from kbqa.programs.structure import parts_of, subprograms

MAX_DEPTH = 64
MAX_PARTS = 1_000
MAX_TERMS = 1_000
MAX_DIGITS = 40
_LONGEST_QUOTE = 200
_KIND_WORDS = {"node": "things", "number": "numbers", "date": "dates", "text": "text", "boolean": "yes-or-no values"}


def check_program(program: lang.Program, schema: Schema) -> None:
    """Raises a ProgramError that names the first step at fault."""
    if not isinstance(program, lang.Program):
        raise ProgramError(f"a {type(program).__name__} is not a program")
    check_size(program)
    _check_shape(program)
    for number, step in enumerate(subprograms(program), 1):
        try:
            _Checker(schema).step(step)
        except (ProgramError, InputError) as error:
            text = format_program(step, schema)
            text = text if len(text) <= _LONGEST_QUOTE else "…" + text[-_LONGEST_QUOTE:]
            raise ProgramError(f"step {number}, {text}: {error}") from None


def check_size(program: lang.Program) -> None:
    level: list[object] = [program]
    parts = 0
    for _ in range(MAX_DEPTH):
        level = [part for node in level for part in parts_of(node)]
        parts += len(level)
        if parts > MAX_PARTS:
            raise ProgramError(f"the program has more than {MAX_PARTS:,} parts")
        if not level:
            return
    raise ProgramError(f"the program nests more than {MAX_DEPTH} deep")


def _check_shape(node: object) -> None:
    """Python does not hold a dataclass to its annotations, so this does."""
    for name, annotation in _annotations(type(node)).items():
        if not _fits(value := getattr(node, name), annotation):
            found = f"a {type(value).__name__}" if is_dataclass(value) else repr(value)[:_LONGEST_QUOTE]
            expected = type(node).__annotations__[name]
            raise ProgramError(f"in the step {type(node).__name__}, {name} must be {expected}, not {found}")
    for part in parts_of(node):
        _check_shape(part)


_annotations: Callable[[type], dict[str, Any]] = cache(typing.get_type_hints)


def _fits(value: object, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin is tuple:
        return type(value) is tuple and all(_fits(item, arguments[0]) for item in value)
    if origin in (UnionType, typing.Union):
        return any(_fits(value, option) for option in arguments)
    return isinstance(value, annotation)


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ProgramError(cause)


class _Checker:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def step(self, step: lang.Program) -> None:
        match step:
            case lang.Things(terms):
                _require(len(terms) <= MAX_TERMS, f"it lists more than {MAX_TERMS:,} things")
                for term in terms:
                    write_term(term)
            case lang.Instances(cls):
                _require(cls in self.schema.class_index, f"the graph has no class <{cls}>")
            case lang.Ends(hop):
                self.path(lang.Things(()), (hop,))
            case lang.Follow(source, hop):
                self.path(source, (hop,))
            case lang.Both(left, right) | lang.Without(left, right):
                self.path(left, (right,))
            case lang.Where(source, condition):
                self.condition(source, condition)
            case lang.Top(source, measure, _, k):
                _require(k is None or k > 0, "it must keep at least one member")
                self.values(self.measure(source, measure), "rank by; use a relation that holds values, or count()")
            case lang.Aggregate(source, measure):
                self.totals(source, (measure,))
            case lang.Summary(source, measures):
                self.totals(source, measures)
            case lang.Table(source, columns, order):
                _require(columns, "a table needs a column")
                for measure in (*columns, *([order.measure] if order else [])):
                    self.measure(source, measure)
            case lang.Difference(left, right):
                for side in (left, right):
                    kind, datatypes = measured_by(side.source, side.measure, self.schema)
                    is_number = kind == "number" or datatypes == {YEAR}
                    _require(is_number, f"a difference needs numbers, not {_KIND_WORDS[kind]}")

    def path(self, source: lang.Set, path: lang.Path) -> None:
        for index, step in enumerate(path):
            here = ends_of(source, path[:index])
            held = held_by(here, self.schema)
            if not isinstance(step, lang.Hop):
                self.comparable(here, step)
                continue
            relation = relation_of(step.relation, self.schema)
            if relation is None:
                raise ProgramError(f"the graph has no relation <{step.relation}>")
            if step.inverse:
                self.comparable(here, lang.Ends(lang.Hop(step.relation)))
            else:
                _require(not self.only_values(here), f"{_KIND_WORDS[held.kind]} cannot have a {relation.label!r}")

    def only_values(self, members: lang.Set) -> bool:
        """Relations that mostly hold text often hold nodes too, so only numbers, dates and given values are sure."""
        if isinstance(members, lang.Things):
            return bool(members.terms) and all(term.type == "literal" for term in members.terms)
        return held_by(members, self.schema).kind in ("number", "date", "boolean")

    def comparable(self, left: lang.Set, right: lang.Set) -> None:
        for values, nodes in ((left, right), (right, left)):
            if self.only_values(values) and held_by(nodes, self.schema).only_nodes and nodes != lang.Things(()):
                kind = held_by(values, self.schema).kind
                raise ProgramError(f"one side holds {_KIND_WORDS[kind]} and the other things, so they never meet")

    def values(self, holding: Holding, purpose: str) -> None:
        _require(not holding.only_nodes, f"it leads to things, which have no value to {purpose}")

    def measure(self, source: lang.Set, measure: lang.Measure) -> Holding:
        self.path(source, measure.path)
        end = at_end(source, measure.path, self.schema)
        if measure.function in ("sum", "average"):
            _require(end.kind == "number", f"{measure.function} needs numbers, not {_KIND_WORDS[end.kind]}")
        elif measure.function in ("minimum", "maximum"):
            self.values(end, f"take the {measure.function} of")
        return measured_by(source, measure, self.schema)

    def totals(self, source: lang.Set, measures: tuple[lang.Measure, ...]) -> None:
        _require(measures, "a summary needs a measure")
        for measure in measures:
            _require(measure.function, "one value for a set needs count, sum, average, minimum or maximum")
            self.measure(source, measure)

    def condition(self, source: lang.Set, condition: lang.Condition) -> None:
        match condition:
            case lang.Has(path):
                self.path(source, path)
            case lang.Matches(path):
                self.values(self.measure(source, lang.Measure(path)), "match; go on to a relation that holds text")
            case lang.Not(inner):
                self.condition(source, inner)
            case lang.AnyOf(options):
                for option in options:
                    self.condition(source, option)
            case lang.Compare(measure, _, operand):
                holding = self.measure(source, measure)
                self.values(holding, "compare")
                other = "number"
                if isinstance(operand, lang.Aggregate):
                    other = measured_by(operand.source, operand.measure, self.schema).kind
                else:
                    self.quantity(operand)
                by_value = ("number", "date")
                _require(
                    (holding.kind in by_value) == (other in by_value) or holding.kind == "node",
                    f"it compares {_KIND_WORDS[holding.kind]} with {_KIND_WORDS[other]}",
                )

    def quantity(self, quantity: lang.Quantity) -> None:
        if isinstance(quantity, lang.Period):
            _require(quantity.first <= quantity.last, "the period ends before it starts")
            return
        bounds = (quantity.value,) if isinstance(quantity, lang.Number) else (quantity.low, quantity.high)
        for bound in bounds:
            is_short = bound.is_finite() and max(abs(bound.adjusted()), len(bound.as_tuple().digits)) <= MAX_DIGITS
            _require(is_short, f"a number must be finite, with at most {MAX_DIGITS} digits")
        _require(bounds[0] <= bounds[-1], "the range ends before it starts")
