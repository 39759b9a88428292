"""Graph patterns for measures: of each member, of a whole set, and the members with the best one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kbqa.programs.algebra import ends_of, reverse
from kbqa.programs.holdings import at_end, measured_by
from kbqa.programs.language import Aggregate, Ends, Measure, Set, Top
from kbqa.programs.sparql import values
from kbqa.programs.sparql.patterns import Group
from kbqa.programs.sparql.values import Scale

if TYPE_CHECKING:
    from kbqa.programs.sparql.sets import Sets

_FUNCTIONS = {"sum": "SUM", "average": "AVG", "minimum": "MIN", "maximum": "MAX"}


class Measures:
    """A measure is either a key to compare and order by or, when `shown`, the value to show. They differ for dates."""

    def __init__(self, sets: Sets) -> None:
        self.sets, self.schema, self.fresh = sets, sets.schema, sets.fresh

    def scale(self, source: Set, measure: Measure) -> Scale:
        return values.scale_of(measured_by(source, measure, self.schema))

    def of_each(
        self, members: Group, source: Set, measure: Measure, member: str, scale: Scale, shown: bool = False
    ) -> tuple[Group, str]:
        """A group that binds each member and its measure, and the measure's variable."""
        group = self.sets.without_repeats(members, member)
        if measure.function == "count":
            end = member
            if measure.path:
                probe, end = self.sets.reach(member, measure.path)
                self.sets.vocabulary.one_twin(probe, end, ends_of(source, measure.path))
                group.nest(probe.lines, "OPTIONAL")
            return self._count_by(group, member, end)
        group, key, end = self._keys(group, source, measure, member, scale)
        if measure.function is None:
            return group, key
        total = self.fresh(measure.function)
        expression = self._function(source, measure, key, end, scale, shown)
        return _grouped(group, member, expression, total), total

    def of_members(self, source: Set, measure: Measure, member: str, shown: bool = False) -> tuple[Group, str]:
        is_plain = not self.schema.has_same_as and not self.schema.hidden_classes
        if is_plain and isinstance(source, Ends) and measure == Measure((reverse(source.hop),), "count"):
            end = self.sets.step(group := Group(), member, reverse(source.hop))
            return self._count_by(group, member, end)
        members = self.sets.listed(source, member)
        return self.of_each(members, source, measure, member, self.scale(source, measure), shown)

    def _count_by(self, group: Group, member: str, end: str) -> tuple[Group, str]:
        count = self.fresh("count")
        return _grouped(group, member, f"COUNT(DISTINCT {end})", count), count

    def total(self, aggregate: Aggregate, scale: Scale, shown: bool = False) -> tuple[list[str], str]:
        """A query for one value of a whole set, and its variable. It has one solution, in which that may be unbound."""
        source, measure = aggregate.source, aggregate.measure
        total = self.fresh(measure.function or "value")
        if measure.function not in ("sum", "average"):
            source, measure = ends_of(source, measure.path), Measure((), measure.function)
        member = self.sets.vocabulary.variable(source)
        group = self.sets.counted(source, member)
        if measure.function == "count":
            return group.select(f"(COUNT(DISTINCT {member}) AS {total})"), total
        group, key, end = self._keys(group, source, measure, member, scale)
        expression = self._function(source, measure, key, end, scale, shown)
        if measure.function in ("sum", "average") or expression.startswith(("STRDT", "SUBSTR")):
            # SPARQL makes the sum and average of nothing 0.
            value, count = self.fresh("value"), self.fresh("values")
            group = group.subquery(f"({expression} AS {value}) (COUNT({key}) AS {count})")
            expression = f"IF({count} > 0, {value}, {self.fresh('unbound')})"
        return group.select(f"({expression} AS {total})"), total

    def join_total(self, group: Group, aggregate: Aggregate, scale: Scale) -> str:
        query, total = self.total(aggregate, scale)
        _join_one_row(group, query)
        return total

    def _keys(self, group: Group, source: Set, measure: Measure, member: str, scale: Scale) -> tuple[Group, str, str]:
        """Walks to the readable ends, once for each way there. Returns the group, an end's key and the end."""
        nodes = self.sets.walk(group, member, measure.path)
        end = nodes[-1][0] if nodes else member
        if measure.function in ("sum", "average"):
            for node, hop in nodes:
                self.sets.vocabulary.one_twin(group, node, hop)
            # Not DISTINCT, from which Virtuoso drops the variables that nothing outside uses.
            way = " ".join([member, *(node for node, _ in nodes)])
            group = group.subquery(way, f"GROUP BY {way}")
        readable, key = values.reader(group, end, at_end(source, measure.path, self.schema), scale, self.fresh)
        group.filter(readable)
        if key != end:
            group.bind(key, key := self.fresh("key"))
        group.repeats = True
        return group, key, end

    def _function(self, source: Set, measure: Measure, key: str, end: str, scale: Scale, shown: bool) -> str:
        function = _FUNCTIONS[measure.function or "maximum"]
        if shown and scale == "date":
            return values.extreme_date(function, key, end, at_end(source, measure.path, self.schema))
        return f"{function}({key})"

    def top(self, top: Top, member: str) -> Group:
        if top.k is not None:
            return self._first_few(top, top.k, member)
        rivals, rival_key = self.of_members(top.source, top.measure, self.sets.vocabulary.variable(top.source))
        best = self.fresh("largest" if top.largest else "smallest")
        group, key = self.of_members(top.source, top.measure, member)
        _join_one_row(group, rivals.select(f"({'MAX' if top.largest else 'MIN'}({rival_key}) AS {best})"))
        group.filter(f"{key} = {best}")
        group.repeats = True
        return group

    def ranked(self, top: Top, k: int, member: str) -> list[str]:
        """A query for the first `k` members, in order. The members themselves settle ties."""
        group, key = self.of_members(top.source, best_of(top.measure, top.largest), member)
        self.sets.vocabulary.one_twin(group, member, top.source)
        return group.select(member, f"ORDER BY {'DESC' if top.largest else 'ASC'}({key}) {member}", f"LIMIT {k}")

    def _first_few(self, top: Top, k: int, member: str) -> Group:
        has_twins = self.schema.has_same_as and not self.sets.vocabulary.leads_to_values(top.source)
        chosen = self.fresh("chosen") if has_twins else member
        (group := Group()).nest(self.ranked(top, k, chosen))
        if has_twins:
            self.sets.vocabulary.twins(group, chosen, member)
        return group


def best_of(measure: Measure, largest: bool) -> Measure:
    """A member with several values ranks by its best one."""
    return measure if measure.function else Measure(measure.path, "maximum" if largest else "minimum")


def _grouped(group: Group, member: str, expression: str, total: str) -> Group:
    outer = group.subquery(f"{member} ({expression} AS {total})", f"GROUP BY {member}")
    outer.filter(f"BOUND({total})")  # rdflib makes one empty group of no solutions
    return outer


def _join_one_row(group: Group, query: list[str]) -> None:
    # The limit changes no result. It tells planners the size, so that they neither repeat the query nor scan for it.
    group.nest([*query, "LIMIT 1"])
