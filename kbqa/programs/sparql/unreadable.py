"""Queries that count the values which a program had to leave out because it could not read them."""

from __future__ import annotations

from collections.abc import Iterator

from kbqa.graph.schema import Schema
from kbqa.programs import language as lang
from kbqa.programs.holdings import at_end, measured_by
from kbqa.programs.sparql import values
from kbqa.programs.sparql.conditions import scale_compared
from kbqa.programs.sparql.patterns import write_query
from kbqa.programs.sparql.sets import Sets
from kbqa.programs.sparql.values import Scale
from kbqa.programs.structure import subprograms

_Reading = tuple[lang.Set, lang.Path, Scale]


def unreadable_queries(program: lang.Program, schema: Schema) -> list[tuple[lang.Program, str]]:
    """For each place where the program reads values that may be ill-formed: those values, and a query that counts."""
    readings = dict.fromkeys(reading for step in subprograms(program) for reading in _readings(step, schema))
    return [
        (lang.Table(source, (lang.Measure(path),)), _count(source, path, scale, schema))
        for source, path, scale in readings
        if not values.always_readable(at_end(source, path, schema), scale)
    ]


def _readings(step: lang.Program, schema: Schema) -> Iterator[_Reading]:
    measures: list[lang.Measure] = []
    match step:
        case lang.Where(source, condition):
            for compare in _comparisons(condition):
                if compare.measure.function != "count":
                    yield (
                        _unfiltered(source, compare.measure.path),
                        compare.measure.path,
                        scale_compared(source, compare, schema),
                    )
        case lang.Top(source, measure) | lang.Aggregate(source, measure):
            measures = [measure]
        case lang.Summary(source, wanted):
            measures = list(wanted)
        case lang.Table(source, columns, order):
            measures = [*(column for column in columns if column.function), *([order.measure] if order else [])]
    for measure in measures:
        if measure.function != "count":
            yield _unfiltered(source, measure.path), measure.path, values.scale_of(measured_by(source, measure, schema))


def _unfiltered(source: lang.Set, path: lang.Path) -> lang.Set:
    """A value is counted once, although "over 5 and under 10" reads it twice."""
    match source:
        case lang.Where(inner, lang.Compare(measure)) if measure == lang.Measure(path):
            return _unfiltered(inner, path)
    return source


def _comparisons(condition: lang.Condition) -> Iterator[lang.Compare]:
    match condition:
        case lang.Compare():
            yield condition
        case lang.Not(inner):
            yield from _comparisons(inner)
        case lang.AnyOf(options):
            for option in options:
                yield from _comparisons(option)


def _count(source: lang.Set, path: lang.Path, scale: Scale, schema: Schema) -> str:
    sets = Sets(schema)
    group = sets.without_repeats(sets.counted(source, member := sets.fresh("member")), member)
    value = sets.walk(group, member, path)[-1:]
    end = value[0][0] if value else member
    readable, _ = values.reader(group, end, at_end(source, path, schema), scale, sets.fresh)
    group.filter(f"!COALESCE({readable}, false)")
    distinct = group.subquery(" ".join(dict.fromkeys(["DISTINCT", member, end])))
    return write_query(distinct.select(f"(COUNT({member}) AS {sets.fresh('unreadable')})"))
