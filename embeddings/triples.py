"""A graph as PyKEEN's numbered triples."""

from array import array
from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from pykeen.triples import TriplesFactory
from pyoxigraph import Literal, Quad, Triple

from kbqa.collector import collector_paused
from kbqa.errors import InputError
from kbqa.graph.protocol import Graph
from kbqa.graph.schema import Schema
from kbqa.graph.sources import Paths, read_quads
from kbqa.graph.tables.naming import cell_text
from kbqa.graph.vocabulary import LABEL, TYPE, XSD
from kbqa.graph.writer import write_iri

SAMPLED_FACTS = 10_000  # of one relation; many endpoints return no more
QUERIES_AT_ONCE = 8

Fact = tuple[str, str, str]


def read_triples(paths: Paths) -> TriplesFactory:
    """From the files that `kbqa index` reads."""
    return graph_triples(read_quads(paths))


def graph_triples(quads: Iterable[Quad]) -> TriplesFactory:
    """A literal stands for its datatype, so that attributes get vectors too. Labels say nothing of structure."""
    facts = (
        (subject.value, predicate.value, value.datatype.value if isinstance(value, Literal) else value.value)
        for subject, predicate, value, _ in quads
        if predicate != LABEL and not isinstance(value, Triple)
    )
    return number_triples(facts)


def sample_triples(graph: Graph, schema: Schema) -> TriplesFactory:
    """Some facts of each relation and class, through SPARQL: a bounded cost on any store, however large."""
    relations = [relation.iri for relation in schema.relations] + [TYPE.value] * bool(schema.classes)
    visible = "".join(
        f" FILTER NOT EXISTS {{ ?{end} a {write_iri(hidden)} }}" for hidden in schema.hidden_classes for end in "so"
    )
    queries = [f"SELECT ?s ?o WHERE {{ ?s {write_iri(iri)} ?o{visible} }} LIMIT {SAMPLED_FACTS}" for iri in relations]
    facts = (
        (subject.value, iri, (value.datatype or XSD + "string") if value.type == "literal" else value.value)
        for start in range(0, len(queries), QUERIES_AT_ONCE)
        for iri, result in zip(relations[start:], graph.query_many(queries[start:][:QUERIES_AT_ONCE]), strict=False)
        for subject, value in result.rows
        if subject and value
    )
    return number_triples(facts)


@collector_paused()
def number_triples(facts: Iterable[Fact]) -> TriplesFactory:
    """Each fact once, numbered in the order of the names, so that the order of reading does not change the vectors."""
    entities: dict[str, int] = {}
    relations: dict[str, int] = {}
    numbers = array("q")
    entity = cache(lambda iri: entities.setdefault(cell_text(iri), len(entities)))
    relation = cache(lambda iri: relations.setdefault(cell_text(iri), len(relations)))
    for head, predicate, tail in facts:
        numbers.extend((entity(head), relation(predicate), entity(tail)))
    if not numbers:
        raise InputError("The graph has no facts to embed.")
    entity_ids, relation_ids = ({name: at for at, name in enumerate(sorted(names))} for names in (entities, relations))
    rows = np.frombuffer(numbers, np.int64).reshape(-1, 3)
    rows[:, ::2] = np.array([entity_ids[name] for name in entities])[rows[:, ::2]]
    rows[:, 1] = np.array([relation_ids[name] for name in relations])[rows[:, 1]]
    return TriplesFactory(torch.from_numpy(np.unique(rows, axis=0)), entity_ids, relation_ids)
