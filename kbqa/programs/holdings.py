"""What kind of value a set, a path or a measure holds, as far as the schema tells."""

from __future__ import annotations

from typing import NamedTuple

from kbqa.graph.schema import Relation, Schema, ValueKind
from kbqa.graph.terms import Term
from kbqa.graph.vocabulary import XSD
from kbqa.programs import language as lang
from kbqa.programs.stored_values import read_date, read_number

STRING, BOOLEAN, INTEGER, DECIMAL, FLOAT, DOUBLE, YEAR = (
    XSD + name for name in ("string", "boolean", "integer", "decimal", "float", "double", "gYear")
)
_INTEGERS = (
    "integer long int short byte nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger "
    "unsignedLong unsignedInt unsignedShort unsignedByte"
)
EXACT_TYPES = frozenset({DECIMAL, *(XSD + name for name in _INTEGERS.split())})
FLOATING_TYPES = frozenset({FLOAT, DOUBLE})
NUMBER_TYPES = EXACT_TYPES | FLOATING_TYPES
DATE_TYPES = frozenset({YEAR, *(XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYearMonth"))})


class Holding(NamedTuple):
    kind: ValueKind
    datatypes: frozenset[str] = frozenset()

    @property
    def only_nodes(self) -> bool:
        return self.kind == "node" and not self.datatypes


NODES = Holding("node")
COUNTS = Holding("number", frozenset({INTEGER}))


def relation_of(iri: str, schema: Schema) -> Relation | None:
    index = schema.relation_index.get(iri)
    return None if index is None else schema.relations[index]


def held_by(step: lang.Set | lang.Hop, schema: Schema) -> Holding:
    """What a set holds, or what a hop leads to."""
    match step:
        case lang.Hop(iri, inverse):
            relation = None if inverse else relation_of(iri, schema)
            if relation is None:
                return NODES
            family = filter(None, (relation_of(other, schema) for other in relation.subproperties))
            return Holding(relation.kind, frozenset(relation.datatypes).union(*(other.datatypes for other in family)))
        case lang.Things(terms):
            return _merged([_held_by_term(term) for term in terms])
        case lang.Instances():
            return NODES
        case lang.Ends(hop) | lang.Follow(_, hop):
            return held_by(hop, schema)
        case lang.Where(source) | lang.Top(source) | lang.Without(source) | lang.Both(source):
            return held_by(source, schema)
        case lang.Either(left, right):
            return _merged([held_by(left, schema), held_by(right, schema)])


def at_end(source: lang.Set, path: lang.Path, schema: Schema) -> Holding:
    """What lies at the end of a path from the members of a set."""
    return held_by(next((step for step in reversed(path) if isinstance(step, lang.Hop)), source), schema)


def measured_by(source: lang.Set, measure: lang.Measure, schema: Schema) -> Holding:
    if measure.function == "count":
        return COUNTS
    holding = at_end(source, measure.path, schema)
    return holding._replace(kind="number") if measure.function in ("sum", "average") else holding


def _held_by_term(term: Term) -> Holding:
    if term.type != "literal":
        return NODES
    kind: ValueKind = "text"
    if term.datatype in DATE_TYPES:
        kind = "date"
    elif read_number(term.value) is not None:
        kind = "number"
    elif read_date(term.value):
        kind = "date"
    return Holding(kind, frozenset({term.datatype or STRING}))


def _merged(holdings: list[Holding]) -> Holding:
    kind = next((holding.kind for holding in holdings if holding.kind != "node"), NODES.kind)
    return Holding(kind, frozenset().union(*(holding.datatypes for holding in holdings)))
