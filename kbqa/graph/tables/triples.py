"""Tables in which a row is a subject, a relation and an object."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from functools import cache
from pathlib import Path

from pyoxigraph import Literal, NamedNode, Quad

from kbqa.errors import InputError
from kbqa.graph.tables.cells import NEARLY_ALL, looks_like_value, typed
from kbqa.graph.tables.kinds import triple_header
from kbqa.graph.tables.naming import ENTITY, RELATION, escape, full_iri, is_excluded
from kbqa.graph.vocabulary import LABEL, OWL, RDF, RDFS
from kbqa.textfiles import Table
from kbqa.words import identifier_words

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_PREFIXES = {"rdf": RDF, "rdfs": RDFS, "owl": OWL, "skos": _SKOS}
_TEXT_PROPERTIES = {LABEL.value, RDFS + "comment", _SKOS + "prefLabel", _SKOS + "altLabel"}
# Only the spellings that a store gives back unchanged.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,17})\.[0-9]{0,17}[1-9]")

Fact = tuple[str, str, str]

logger = logging.getLogger(__name__)


def triple_quads(tables: dict[Path, Table], exclude: Collection[str]) -> Iterator[Quad]:
    facts = [fact for path, table in tables.items() for fact in _facts(table, path)]
    subjects = {subject for subject, _, _ in facts}
    objects: dict[str, Counter[str]] = defaultdict(Counter)
    for _, relation, value in facts:
        objects[relation][value] += 1
    predicates = {relation: _predicate(relation) for relation in objects}
    literals = {relation: _literals(predicates[relation], cells, subjects) for relation, cells in objects.items()}
    entity = cache(_entity)

    for subject, relation, value in facts:
        literal = literals[relation].get(value)
        yield Quad(entity(subject), predicates[relation], entity(value) if literal is None else literal)

    shown = {r for r, iri in predicates.items() if not is_excluded(exclude, iri.value, r, identifier_words(r))}
    named = dict.fromkeys(subject for subject, relation, _ in facts if relation in shown)
    for relation, predicate in predicates.items():
        if predicate.value.startswith(RELATION):
            yield Quad(predicate, LABEL, Literal(identifier_words(relation) or relation))
        if relation in shown:
            named.update((cell, None) for cell in objects[relation] if cell not in literals[relation])
    labelling = {relation for relation in shown if predicates[relation] == LABEL}
    labelled = {subject for subject, relation, _ in facts if relation in labelling}
    for cell in named:
        if cell not in labelled and not full_iri(cell):
            yield Quad(entity(cell), LABEL, Literal(cell))


def _facts(table: Table, path: Path) -> Iterator[Fact]:
    first = table.rows[0].cells
    header = triple_header(first)
    subject, relation, value = header or range(3)
    width = len(first) if header else 3
    if width > 3:
        logger.warning("%s: only the subject, relation and object columns are read", path)
    if not any(any(row.cells[value : value + 1]) for row in table.rows[bool(header) :]):
        raise InputError("no row has an object", path)
    for line, cells in table.rows:
        if len(cells) < width or any(cells[width:]):
            cause = f"a triple has {width} cells, but this row has {len(cells)} when split at {table.separator!r}"
            raise InputError(cause, path, line)
        if not (cells[subject] and cells[relation]):
            raise InputError("a triple needs a subject and a relation", path, line)
        if cells[value] and not (header and cells == first):
            yield cells[subject], cells[relation], cells[value]


def _entity(cell: str) -> NamedNode:
    return full_iri(cell) or NamedNode(ENTITY + escape(cell))


def _predicate(cell: str) -> NamedNode:
    prefix, colon, name = cell.partition(":")
    if colon and prefix in _PREFIXES:
        return NamedNode(_PREFIXES[prefix] + escape(name))
    return full_iri(cell) or NamedNode(RELATION + escape(cell))


def _literals(predicate: NamedNode, objects: Counter[str], subjects: set[str]) -> dict[str, Literal]:
    """The objects that are values, not nodes. Under a relation of years, 1941 is not the film of that name."""
    if predicate.value in _TEXT_PROPERTIES:
        return {cell: Literal(cell) for cell in objects}
    values = {cell: count for cell, count in objects.items() if looks_like_value(cell)}
    identifiers = sum(count for cell, count in values.items() if cell in subjects)
    if sum(values.values()) < NEARLY_ALL * objects.total() or 2 * identifiers > objects.total():
        return {}
    datatypes = {cell: _lossless_datatype(cell) for cell in values}
    if not all(datatypes.values()):
        datatypes = {}
    return {
        cell: typed(cell, datatypes.get(cell) or "string") for cell in objects if cell in values or cell not in subjects
    }


def _lossless_datatype(cell: str) -> str | None:
    if _INTEGER.fullmatch(cell):
        return "integer"
    if _DECIMAL.fullmatch(cell):
        return "decimal"
    try:
        return "date" if date.fromisoformat(cell).isoformat() == cell else None
    except ValueError:
        return None
