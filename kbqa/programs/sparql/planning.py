"""Splits a set into the tests that its members pass, and estimates which of them to start from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache, reduce

from kbqa.graph.schema import Schema
from kbqa.programs import language as lang
from kbqa.programs.algebra import reverse, starts_of
from kbqa.programs.holdings import relation_of


@dataclass
class Conjunction:
    """A set as the members of all of `within` and none of `outside` that meet every condition.

    A condition comes with the set that it was stated of, which says what its empty path holds.
    """

    within: list[lang.Set] = field(default_factory=list)
    outside: list[lang.Set] = field(default_factory=list)
    conditions: list[tuple[lang.Set, lang.Condition]] = field(default_factory=list)

    def add(self, members: lang.Set) -> Conjunction:
        match members:
            case lang.Both(left, right):
                self.add(left).add(right)
            case lang.Without(left, right):
                self.add(left).outside.append(right)
            case lang.Where(source, condition):
                self.add(source)._require(source, condition)
            case _ if members not in self.within:
                self.within.append(members)
        return self

    def _require(self, source: lang.Set, condition: lang.Condition) -> None:
        match condition:
            case lang.Has(path):
                self.add(starts_of(path) if path else source)
            case lang.Not(lang.Has(path)):
                self.outside.append(starts_of(path) if path else source)
            case lang.Not(lang.Not(inner)) | lang.AnyOf((inner,)):
                self._require(source, inner)
            case lang.Not(lang.AnyOf(options)):
                for option in options:
                    self._require(source, lang.Not(option))
            case lang.AnyOf(options) if all(isinstance(option, lang.Has) and option.path for option in options):
                self.add(any_of([starts_of(option.path) for option in options if isinstance(option, lang.Has)]))
            case _:
                self.conditions.append((source, condition))


def any_of(sets: list[lang.Set]) -> lang.Set:
    return reduce(lang.Either, sets) if sets else lang.Things(())


def is_local(members: lang.Set) -> bool:
    """Whether membership can be told by walking out from one node, with no subquery."""
    match members:
        case lang.Things() | lang.Instances() | lang.Ends():
            return True
        case lang.Follow(source):
            return is_local(source)
        case lang.Both(left, right) | lang.Without(left, right):
            return is_local(left) and is_local(right)
        case lang.Where(source, condition):
            return is_local(source) and is_local_condition(condition)
    return False


def is_local_condition(condition: lang.Condition) -> bool:
    match condition:
        case lang.Has(path) | lang.Matches(path):
            return _is_local_path(path)
        case lang.Compare(measure, _, operand):
            return not measure.function and not isinstance(operand, lang.Aggregate) and _is_local_path(measure.path)
        case lang.Not(inner):
            return is_local_condition(inner)
    return False


def _is_local_path(path: lang.Path) -> bool:
    return all(isinstance(step, lang.Hop) or is_local(step) for step in path)


def estimated_size(members: lang.Set, schema: Schema) -> float:
    """About how many solutions it takes to list the set."""
    match members:
        case lang.Things(terms):
            return len(terms)
        case lang.Instances(cls):
            index = schema.class_index.get(cls)
            return 0 if index is None else schema.classes[index].instances
        case lang.Ends(hop):
            relation = relation_of(hop.relation, schema)
            return relation.triples if relation else 0
        case lang.Follow(source, hop):
            return estimated_size(source, schema) * _fan_out(hop, schema)
        case lang.Either(left, right):
            return estimated_size(left, schema) + estimated_size(right, schema)
        case lang.Top(k=k):
            return k or 1
    return min(estimated_size(part, schema) for part in Conjunction().add(members).within)


def estimated_probe(members: lang.Set, schema: Schema) -> float:
    """About how many look-ups it takes to tell whether one node is in a local set."""
    match members:
        case lang.Follow(lang.Things()):
            return 1
        case lang.Follow(source, hop):
            return _fan_out(reverse(hop), schema) * estimated_probe(source, schema)
        case lang.Both() | lang.Where() | lang.Without():
            return sum(estimated_probe(part, schema) for part in Conjunction().add(members).within)
    return 1


def _fan_out(hop: lang.Hop, schema: Schema) -> float:
    relation = relation_of(hop.relation, schema)
    if relation is None:
        return 1
    return max(1, relation.triples / max(1, _nodes_by_port(schema)[schema.relation_port(hop.relation, hop.inverse)]))


@lru_cache(maxsize=32)
def _nodes_by_port(schema: Schema) -> list[int]:
    return schema.overlap.diagonal().tolist()
