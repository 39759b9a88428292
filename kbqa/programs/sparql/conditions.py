"""Graph patterns for conditions on values: comparisons and text matches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kbqa.graph.schema import Schema
from kbqa.graph.writer import write_string
from kbqa.programs import language as lang
from kbqa.programs.algebra import starts_of
from kbqa.programs.holdings import at_end, measured_by
from kbqa.programs.sparql import values
from kbqa.programs.sparql.patterns import Group, negated
from kbqa.programs.sparql.planning import any_of, is_local_condition
from kbqa.programs.sparql.values import Scale

if TYPE_CHECKING:
    from kbqa.programs.sparql.sets import Sets

_TEXT_TESTS = {
    "contains": "CONTAINS({}, {})",
    "starts": "STRSTARTS({}, {})",
    "ends": "STRENDS({}, {})",
    "equals": "{} = {}",
}


def scale_compared(source: lang.Set, compare: lang.Compare, schema: Schema) -> Scale:
    """How the measure is read: as what it mostly holds or, for text, as what it is compared with."""
    operand = compare.operand
    other: Scale = "date" if isinstance(operand, lang.Period) else "number"
    if isinstance(operand, lang.Aggregate):
        other = values.scale_of(measured_by(operand.source, operand.measure, schema))
    return values.scale_of(measured_by(source, compare.measure, schema), other)


class Conditions:
    def __init__(self, sets: Sets) -> None:
        self.sets, self.schema = sets, sets.schema

    def needs_grouping(self, condition: lang.Condition) -> bool:
        return isinstance(condition, lang.Compare) and condition.measure.function is not None

    def having(self, members: Group, source: lang.Set, condition: lang.Condition, variable: str) -> Group:
        """The members whose count, sum or other function compares so."""
        assert isinstance(condition, lang.Compare)
        scale = scale_compared(source, condition, self.schema)
        group, key = self.sets.measures.of_each(members, source, condition.measure, variable, scale)
        group.filter(self._comparison(group, key, source, condition))
        return group

    def keep(self, group: Group, source: lang.Set, condition: lang.Condition, variable: str) -> None:
        """Keeps the solutions whose variable, a member of `source`, meets the condition."""
        if isinstance(condition, lang.Compare | lang.Matches):
            nodes = self.sets.walk(group, variable, _path(condition))
            group.filter(self._on_value(group, nodes[-1][0] if nodes else variable, source, condition))
        elif test := self.test(source, condition, variable):
            group.filter(test)
        elif isinstance(condition, lang.AnyOf):
            self.sets.join(group, any_of([lang.Where(source, option) for option in condition.conditions]), variable)
        elif isinstance(condition, lang.Not):
            self._drop(group, source, condition.condition, variable)

    def _drop(self, group: Group, source: lang.Set, condition: lang.Condition, variable: str) -> None:
        if isinstance(condition, lang.Compare | lang.Matches) and is_local_condition(condition) and _path(condition):
            probe, end = self.sets.reach(variable, _path(condition))
            probe.filter(self._on_value(probe, end, source, condition))
            group.nest(probe.lines, "OPTIONAL")
            group.filter(f"!BOUND({end})")
        else:
            self.sets.subtract(group, lang.Where(source, condition), variable)

    def test(self, source: lang.Set, condition: lang.Condition, variable: str) -> str | None:
        """An expression for the condition, if one look-up for each of its parts tells."""
        match condition:
            case lang.Has(path) if path:
                return self.sets.test(starts_of(path), variable)
            case lang.Not(inner):
                test = self.test(source, inner, variable)
                return test and negated(test)
            case lang.AnyOf(options) if options:
                tests = [self.test(source, option, variable) for option in options]
                return f"({' || '.join(filter(None, tests))})" if all(tests) else None
            case lang.Compare() | lang.Matches() if is_local_condition(condition):
                path = _path(condition)
                if len(path) == 1 and isinstance(path[0], lang.Hop):
                    self.keep(probe := Group(), source, condition, variable)
                    return None if any(line.startswith("BIND") for line in probe.lines) else probe.exists()
        return None

    def total(self, group: Group, operand: lang.Aggregate, scale: Scale) -> str:
        return self.sets.measures.join_total(group, operand, scale)

    def _on_value(self, group: Group, value: str, source: lang.Set, condition: lang.Compare | lang.Matches) -> str:
        if isinstance(condition, lang.Matches):
            test = _TEXT_TESTS[condition.how].format(f"LCASE(STR({value}))", write_string(condition.text.lower()))
            return f"isLiteral({value}) && {test}"
        holding = at_end(source, condition.measure.path, self.schema)
        scale, operand = scale_compared(source, condition, self.schema), condition.operand
        well_formed_dates = scale == "date" and values.always_readable(holding, scale)
        if well_formed_dates and not isinstance(operand, lang.Aggregate):
            short_way = values.compare_iso_text(value, condition.comparison, operand)
            if short_way:
                return short_way
        readable, key = values.reader(group, value, holding, scale, self.sets.fresh)
        return f"{readable} && {self._comparison(group, key, source, condition)}"

    def _comparison(self, group: Group, key: str, source: lang.Set, compare: lang.Compare) -> str:
        scale, operand = scale_compared(source, compare, self.schema), compare.operand
        if not isinstance(operand, lang.Aggregate):
            holding = measured_by(source, compare.measure, self.schema)
            return values.compare_key(key, holding, scale, compare.comparison, operand)
        other_scale = values.scale_of(measured_by(operand.source, operand.measure, self.schema), scale)
        other = self.total(group, operand, other_scale)
        if scale != other_scale:
            key, other = values.in_years(key, scale), values.in_years(other, other_scale)
        return f"{key} {compare.comparison} {other}"


def _path(condition: lang.Compare | lang.Matches) -> lang.Path:
    return condition.path if isinstance(condition, lang.Matches) else condition.measure.path
