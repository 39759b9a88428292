"""Exclusions on an endpoint, whose facts cannot be dropped: they leave the index, and queries steer round them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from kbqa.errors import InputError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.exclusion import match_exclusions
from kbqa.graph.writer import write_iri
from kbqa.indexing import vocabulary as v
from kbqa.indexing.endpoint_rows import RowFetcher
from kbqa.indexing.facts import Facts, Mask
from kbqa.indexing.ontology import Ontology
from kbqa.indexing.wording import wordings


class Hidden(NamedTuple):
    classes: tuple[str, ...] = ()
    has_twins: bool = False  # owl:sameAs gives a hidden instance another IRI, which queries must also leave out


def without_excluded_graphs(graph: EndpointGraph, exclude: Sequence[str]) -> tuple[EndpointGraph, tuple[str, ...]]:
    """The endpoint without the named graphs that `exclude` names, and all its named graphs."""
    named = (graph.named_graphs() or graph.graphs) if exclude else ()
    excluded: set[str] = set()
    for entry in exclude:
        with suppress(InputError):  # it may name a predicate or a class
            excluded |= match_exclusions([entry], dict.fromkeys(named, ()))
    if not any(iri in graph.graphs if graph.graphs else _shows_in_default_graph(graph, iri) for iri in excluded):
        return graph, named
    if graph.searches_union:
        raise InputError(
            "the endpoint cannot search its default graph with only some named graphs; "
            "choose what to search with --named-graph instead of excluding a graph"
        )
    remaining = [iri for iri in graph.graphs or named if iri not in excluded]
    if not remaining:
        raise InputError("every named graph of the endpoint is excluded, which leaves nothing to search")
    return EndpointGraph(graph.url, remaining), named


def _shows_in_default_graph(graph: EndpointGraph, iri: str) -> bool:
    result = graph.query(f"SELECT ?s WHERE {{ GRAPH {write_iri(iri)} {{ ?s ?p ?o }} ?s ?p ?o }} LIMIT 1")
    return bool(result.rows) or result.complete is False


def hide(
    facts: Facts, exclude: Sequence[str], named_graphs: Sequence[str], rest: RowFetcher | None
) -> tuple[Facts, Hidden]:
    """Drop the facts of excluded predicates and classes. Where the facts are a sample, `rest` reaches the others."""
    if not exclude:
        return facts, Hidden()
    ontology = Ontology(facts)
    hierarchy = facts.pairs(v.SUBCLASS, v.EQUIVALENT_CLASS)
    classes = facts.mask(facts.pairs(v.TYPE)[1], *hierarchy)
    properties = facts.mask(facts.predicates, *facts.pairs(v.SUBPROPERTY, v.EQUIVALENT_PROPERTY, v.INVERSE))
    words = wordings(facts, np.flatnonzero((classes | properties)[: facts.iri_count]), "en")
    candidates = {facts.terms[number].value: (own.label, *own.aliases) for number, own in words.items()}
    matched = facts.mask(facts.ids(match_exclusions(exclude, {**dict.fromkeys(named_graphs, ()), **candidates})))

    hidden_classes = ontology.with_subclasses(np.flatnonzero(matched & classes).tolist())
    iris = set(facts.iris(np.flatnonzero(hidden_classes[: facts.iri_count]).tolist()))
    if rest:
        for iri in facts.iris(np.flatnonzero(matched & classes).tolist()):
            below = rest.rows(["c"], f"?c {write_iri(v.SUBCLASS)}+ {write_iri(iri)} FILTER(isIRI(?c))")
            iris.update(cls.value for (cls,) in below if cls)
    stated = facts.mask(ontology.typed(facts.mask(facts.ids(iris))))
    instances = facts.mask(ontology.canonical[stated])[ontology.canonical]
    predicates = matched | (ontology.implied_hops @ np.repeat(matched, 2))[::2]
    kept = _without(facts, instances | predicates | hidden_classes)
    return kept, Hidden(tuple(sorted(iris)), bool((instances & ~stated).any()))


def _without(facts: Facts, hidden: Mask) -> Facts:
    """Also drops the blank nodes that only dropped facts lead to, such as the amount and currency of a salary."""
    pointed_at = facts.mask(facts.objects)
    pointed_at[: facts.iri_count] = pointed_at[facts.resource_count :] = False
    while not (keep := ~(hidden[facts.subjects] | hidden[facts.predicates] | hidden[facts.objects])).all():
        facts = facts.where(keep)
        hidden = pointed_at & ~facts.mask(facts.objects)
    return facts
