"""Splits a set into the tests that its members pass, and estimates which of them to start from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache, reduce

from kbqa.graph.schema import Schema
from kbqa.programs.algebra import reverse, starts_of
from kbqa.programs.holdings import relation_of
from kbqa.programs.language import (
    Aggregate,
    AnyOf,
    Both,
    Compare,
    Condition,
    Either,
    Ends,
    Follow,
    Has,
    Hop,
    Instances,
    Matches,
    Not,
    Path,
    Set,
    Things,
    Top,
    Where,
    Without,
)


@dataclass
class Conjunction:
    """A set as the members of all of `within` and none of `outside` that meet every condition.

    A condition comes with the set that it was stated of, which says what its empty path holds.
    """

    within: list[Set] = field(default_factory=list)
    outside: list[Set] = field(default_factory=list)
    conditions: list[tuple[Set, Condition]] = field(default_factory=list)

    def add(self, members: Set) -> Conjunction:
        match members:
            case Both(left, right):
                self.add(left).add(right)
            case Without(left, right):
                self.add(left).outside.append(right)
            case Where(source, condition):
                self.add(source)._require(source, condition)
            case _ if members not in self.within:
                self.within.append(members)
        return self

    def _require(self, source: Set, condition: Condition) -> None:
        match condition:
            case Has(path):
                self.add(starts_of(path) if path else source)
            case Not(Has(path)):
                self.outside.append(starts_of(path) if path else source)
            case Not(Not(inner)) | AnyOf((inner,)):
                self._require(source, inner)
            case Not(AnyOf(options)):
                for option in options:
                    self._require(source, Not(option))
            case AnyOf(options) if all(isinstance(option, Has) and option.path for option in options):
                self.add(any_of([starts_of(option.path) for option in options if isinstance(option, Has)]))
            case _:
                self.conditions.append((source, condition))


def any_of(sets: list[Set]) -> Set:
    return reduce(Either, sets) if sets else Things(())


def is_local(members: Set) -> bool:
    """Whether membership can be told by walking out from one node, with no subquery."""
    match members:
        case Things() | Instances() | Ends():
            return True
        case Follow(source):
            return is_local(source)
        case Both(left, right) | Without(left, right):
            return is_local(left) and is_local(right)
        case Where(source, condition):
            return is_local(source) and is_local_condition(condition)
    return False


def is_local_condition(condition: Condition) -> bool:
    match condition:
        case Has(path) | Matches(path):
            return _is_local_path(path)
        case Compare(measure, _, operand):
            return not measure.function and not isinstance(operand, Aggregate) and _is_local_path(measure.path)
        case Not(inner):
            return is_local_condition(inner)
    return False


def _is_local_path(path: Path) -> bool:
    return all(isinstance(step, Hop) or is_local(step) for step in path)


def estimated_size(members: Set, schema: Schema) -> float:
    """About how many solutions it takes to list the set."""
    match members:
        case Things(terms):
            return len(terms)
        case Instances(cls):
            index = schema.class_index.get(cls)
            return 0 if index is None else schema.classes[index].instances
        case Ends(hop):
            relation = relation_of(hop.relation, schema)
            return relation.triples if relation else 0
        case Follow(source, hop):
            return estimated_size(source, schema) * _fan_out(hop, schema)
        case Either(left, right):
            return estimated_size(left, schema) + estimated_size(right, schema)
        case Top(k=k):
            return k or 1
    return min(estimated_size(part, schema) for part in Conjunction().add(members).within)


def estimated_probe(members: Set, schema: Schema) -> float:
    """About how many look-ups it takes to tell whether one node is in a local set."""
    match members:
        case Follow(Things()):
            return 1
        case Follow(source, hop):
            return _fan_out(reverse(hop), schema) * estimated_probe(source, schema)
        case Both() | Where() | Without():
            return sum(estimated_probe(part, schema) for part in Conjunction().add(members).within)
    return 1


def _fan_out(hop: Hop, schema: Schema) -> float:
    relation = relation_of(hop.relation, schema)
    if relation is None:
        return 1
    return max(1, relation.triples / max(1, _nodes_by_port(schema)[schema.relation_port(hop.relation, hop.inverse)]))


@lru_cache(maxsize=32)
def _nodes_by_port(schema: Schema) -> list[int]:
    return schema.overlap.diagonal().tolist()
