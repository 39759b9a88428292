"""Whole queries for programs."""

from __future__ import annotations

from kbqa.graph.schema import Schema
from kbqa.programs.language import Aggregate, Difference, Exists, Program, Summary, Table, Top
from kbqa.programs.sparql.patterns import Group, indented, write_query
from kbqa.programs.sparql.sets import Sets
from kbqa.programs.sparql.tables import table_query
from kbqa.programs.sparql.values import in_years

MAX_ROWS = 10_000


def compile_program(program: Program, schema: Schema, limit: int = MAX_ROWS + 1) -> str:
    """One stand-alone SPARQL 1.1 query for a well-typed program. Only the final rows are limited, never a step.

    A sorted table has no limit, and the top k have one of MAX_ROWS at most, since Virtuoso refuses to sort more.
    """
    sets = Sets(schema)
    measures, group = sets.measures, Group()

    def total(aggregate: Aggregate, shown: bool = False) -> str:
        query, variable = measures.total(aggregate, measures.scale(aggregate.source, aggregate.measure), shown)
        group.nest(query)
        return variable

    match program:
        case Exists(source):
            lines = ["ASK {", *indented(sets.listed(source, sets.vocabulary.variable(source)).lines), "}"]
        case Aggregate(source, measure):
            lines, _ = measures.total(program, measures.scale(source, measure), shown=True)
        case Summary(source, wanted):
            lines = group.select(" ".join(total(Aggregate(source, measure), shown=True) for measure in wanted))
        case Difference(left, right):
            first, second = (in_years(total(side), measures.scale(side.source, side.measure)) for side in (left, right))
            lines = group.select(f"(ABS({first} - {second}) AS {sets.fresh('difference')})")
        case Table(order=order):
            # Virtuoso mixes up the cells of a table that it both sorts and limits.
            lines = table_query(program, sets) + ([] if order else [f"LIMIT {limit}"])
        case Top(k=int(k)):
            lines = measures.ranked(program, min(k, limit, MAX_ROWS), sets.vocabulary.variable(program))
        case _:
            variable = sets.vocabulary.variable(program)
            lines = sets.counted(program, variable).select(f"DISTINCT {variable}", f"LIMIT {limit}")
    return write_query(lines)
