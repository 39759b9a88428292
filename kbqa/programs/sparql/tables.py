"""Queries for tables."""

from __future__ import annotations

from kbqa.programs.algebra import ends_of
from kbqa.programs.holdings import at_end
from kbqa.programs.language import Measure, Order, Path, Set, Table
from kbqa.programs.sparql import values
from kbqa.programs.sparql.measures import best_of
from kbqa.programs.sparql.patterns import Group
from kbqa.programs.sparql.sets import Sets


def table_query(table: Table, sets: Sets) -> list[str]:
    source, member = table.source, sets.vocabulary.variable(table.source)
    group = sets.without_repeats(sets.counted(source, member), member)
    measures = dict.fromkeys(table.columns)
    cells = {
        column: _add_function(group, source, column, member, sets, shown=True) for column in measures if column.function
    }
    paths = [column.path for column in measures if not column.function]
    nodes: dict[Path, str] = {(): member}
    _add_branches(group, source, (), paths, nodes, sets)
    cells |= {Measure(path): nodes[path] for path in paths}
    columns: list[str] = []
    for column in table.columns:
        variable = cells[column]
        if variable in columns:
            group.bind(variable, variable := sets.fresh("again"))
        columns.append(variable)
    kept, modifiers = [member, *columns], []
    if table.order:
        key = _add_key(group, source, table.order, member, cells, sets)
        kept.append(key)
        direction = "DESC" if table.order.descending else "ASC"
        modifiers.append(
            f"ORDER BY DESC(BOUND({key})) {direction}({key}) {' '.join(dict.fromkeys([*columns, member]))}"
        )
    kept = list(dict.fromkeys(kept))
    if set(kept) == set(columns):
        return group.select(" ".join(["DISTINCT", *columns]), *modifiers)
    # Two members that look alike keep a row each.
    return group.subquery(" ".join(["DISTINCT", *kept])).select(" ".join(columns), *modifiers)


def _add_branches(group: Group, source: Set, stem: Path, paths: list[Path], nodes: dict[Path, str], sets: Sets) -> None:
    """Adds an OPTIONAL for each way in which the paths go on from their shared stem."""
    branches: dict[object, list[Path]] = {}
    for path in paths:
        if len(path) > len(stem):
            branches.setdefault(path[len(stem)], []).append(path)
    for branch in branches.values():
        shared = branch[0]
        while any(path[: len(shared)] != shared for path in branch):
            shared = shared[:-1]
        probe, nodes[shared] = sets.reach(nodes[stem], shared[len(stem) :])
        sets.vocabulary.one_twin(probe, nodes[shared], ends_of(source, shared))
        _add_branches(probe, source, shared, branch, nodes, sets)
        group.nest(probe.lines, "OPTIONAL")


def _add_function(group: Group, source: Set, measure: Measure, member: str, sets: Sets, shown: bool) -> str:
    measured, variable = sets.measures.of_members(source, measure, member, shown)
    group.nest(measured.lines, "OPTIONAL")
    return variable


def _add_key(group: Group, source: Set, order: Order, member: str, cells: dict[Measure, str], sets: Sets) -> str:
    """A column orders the rows by their own cells, and any other measure orders the members."""
    measure, scale = order.measure, sets.measures.scale(source, order.measure)
    if measure not in cells or (measure.function and scale == "date"):
        return _add_function(group, source, best_of(measure, order.descending), member, sets, shown=False)
    if measure.function:
        return cells[measure]
    readable, key = values.reader(group, cells[measure], at_end(source, measure.path, sets.schema), scale, sets.fresh)
    group.bind(f"IF({readable}, {key}, {sets.fresh('unbound')})", variable := sets.fresh("key"))
    return variable
