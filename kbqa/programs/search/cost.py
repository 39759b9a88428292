"""Estimates a program's work from the schema. A query cannot be cancelled, so a ruinous one must never start."""

from kbqa.programs import language as lang
from kbqa.programs.search.parts import Parts


def estimate_rows(program: lang.Program, parts: Parts) -> float:
    """About how many rows the largest join of its query has."""
    estimate = _Estimate(parts)
    estimate.size(program)
    return estimate.most


class _Estimate:
    def __init__(self, parts: Parts) -> None:
        self.schema, self.sizes, self.most = parts.schema, parts.sizes, 0.0

    def size(self, program: lang.Program) -> float:
        """About how many members or rows it has."""
        match program:
            case lang.Things(terms):
                return len(terms)
            case lang.Instances(cls):
                return self.sizes[self.schema.class_port(cls)]
            case lang.Ends(hop):
                return self.ends(hop)
            case lang.Follow(source, hop):
                return min(self.walk(self.size(source), (hop,)), self.ends(hop))
            case lang.Either(left, right):
                return self.size(left) + self.size(right)
            case lang.Both(left, right) | lang.Without(left, right) | lang.Difference(left, right):
                self.size(right)
                return self.size(left)
            case lang.Where(source, condition):
                members = self.size(source)
                self.test(members, condition)
                return members
            case lang.Top(source, measure) | lang.Aggregate(source, measure):
                self.walk(self.size(source), measure.path)
                return 1
            case lang.Table(source, measures) | lang.Summary(source, measures):
                members = rows = self.size(source)
                order = [program.order.measure] if isinstance(program, lang.Table) and program.order else []
                for measure in (*measures, *order):
                    reached = self.walk(members, measure.path)
                    rows *= 1 if measure.function else max(reached / max(members, 1), 1)
                self.most = max(self.most, rows)
                return rows
        return self.size(program.source)

    def test(self, members: float, condition: lang.Condition) -> None:
        match condition:
            case lang.Not(inner):
                self.test(members, inner)
            case lang.AnyOf(conditions):
                for inner in conditions:
                    self.test(members, inner)
            case lang.Compare(measure, _, operand):
                self.walk(members, measure.path)
                if isinstance(operand, lang.Aggregate):
                    self.size(operand)
            case _:
                self.walk(members, condition.path)

    def walk(self, rows: float, path: lang.Path) -> float:
        for step in path:
            if isinstance(step, lang.Hop):
                port = self.schema.relation_port(step.relation, step.inverse)
                rows *= max(self.schema.relations[port // 2].triples / float(self.sizes[port]), 1)
                self.most = max(self.most, rows)
            else:
                self.size(step)
        return rows

    def ends(self, hop: lang.Hop) -> float:
        return float(self.sizes[self.schema.relation_port(hop.relation, not hop.inverse)])
