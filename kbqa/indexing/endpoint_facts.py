"""Read an endpoint's facts: all of them, or a sample where there are too many."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError, StoreError, StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.paging import count_solutions
from kbqa.graph.remote.transport import QueryRefusedError
from kbqa.graph.terms import Term
from kbqa.graph.writer import write_iri
from kbqa.indexing.endpoint_exclusion import Hidden, hide, without_excluded_graphs
from kbqa.indexing.endpoint_rows import RowFetcher
from kbqa.indexing.endpoint_sample import Triple, is_writable, sample_triples
from kbqa.indexing.facts import Facts
from kbqa.indexing.settings import Settings

MAX_HARVESTED_TRIPLES = 5_000_000  # KBQA_HARVEST_LIMIT overrides it

_ANY_BLANK = "urn:kbqa:blank"
_WITH_BLANK = "?s ?p ?o FILTER(isBlank(?s) || isBlank(?o))"
_WITH_BLANKS_MERGED = (
    "?x ?p ?y FILTER(isBlank(?x) || isBlank(?y)) "
    f"BIND(IF(isBlank(?x), <{_ANY_BLANK}>, ?x) AS ?s) BIND(IF(isBlank(?y), <{_ANY_BLANK}>, ?y) AS ?o)"
)

logger = logging.getLogger(__name__)


class Fetched(NamedTuple):
    graph: EndpointGraph
    facts: Facts
    hidden: Hidden
    sampled: bool


def fetch_endpoint(url: str, settings: Settings, checkpoints: Path) -> Fetched:
    graph, named_graphs = without_excluded_graphs(EndpointGraph(url, settings.graphs), settings.exclude)
    fetcher = RowFetcher(graph, checkpoints)
    sampled = _is_too_large(graph)
    triples = sample_triples(graph, settings) if sampled else _all_triples(fetcher)
    facts, hidden = hide(Facts.of(_usable(triples)), settings.exclude, named_graphs, fetcher if sampled else None)
    return Fetched(graph, facts, hidden, sampled)


def _is_too_large(graph: EndpointGraph) -> bool:
    limit = os.environ.get("KBQA_HARVEST_LIMIT") or str(MAX_HARVESTED_TRIPLES)
    if not limit.isdecimal():
        raise InputError(f"KBQA_HARVEST_LIMIT must be a number of triples, not {limit!r}")
    graph.query("SELECT ?s WHERE { ?s ?p ?o } LIMIT 1")  # so that a failure below is a matter of size
    try:
        result = graph.query(
            f"SELECT (COUNT(*) AS ?n) WHERE {{ SELECT ?s WHERE {{ ?s ?p ?o }} LIMIT {int(limit) + 1} }}"
        )
    except (QueryRefusedError, StoreTimeoutError):
        return True
    count = result.rows[0][0] if result.rows else None
    if result.complete is False:
        return True
    if count is None or not count.value.isdecimal():
        raise StoreError(f"{graph.url} did not answer a COUNT query with a number")
    return int(count.value) > int(limit)


def _all_triples(fetcher: RowFetcher) -> Iterator[Any]:
    rows = fetcher.rows(["p"], "{ SELECT DISTINCT ?p WHERE { ?s ?p ?o } }")
    predicates = sorted(p for (p,) in rows if p and is_writable(p))
    for done, predicate in enumerate(predicates):
        logger.info("Reading predicate %d of %d: %s", done + 1, len(predicates), predicate.value)
        pattern = f"?s {write_iri(predicate.value)} ?o FILTER(!isBlank(?s) && !isBlank(?o))"
        yield from ((s, predicate, o) for s, o in fetcher.rows(["s", "o"], pattern))
    yield from _blank_triples(fetcher)


def _blank_triples(fetcher: RowFetcher) -> Iterable[Any]:
    """A blank node's label need only hold within one result, so these facts come in one where they fit."""
    variables = ["s", "p", "o"]
    whole = fetcher.at_once(variables, _WITH_BLANK, count_solutions(fetcher.graph, variables, _WITH_BLANK))
    if whole is not None:
        return whole
    if _labels_are_stable(fetcher.graph):
        return fetcher.rows(variables, _WITH_BLANK)
    # Taken as one node, they allow every path that the graph has, and some that it has not.
    logger.warning("The endpoint renames blank nodes in each result, so the index cannot tell them apart.")
    merged = {Term(_ANY_BLANK): Term("any", "bnode")}
    return ([term and merged.get(term, term) for term in row] for row in fetcher.rows(variables, _WITH_BLANKS_MERGED))


def _labels_are_stable(graph: EndpointGraph) -> bool:
    blanks = "SELECT DISTINCT ?b WHERE { { ?b ?p ?o } UNION { ?s ?p ?b } FILTER(isBlank(?b)) }"
    return graph.query(f"{blanks} LIMIT 2").rows[1:] == graph.query(f"{blanks} LIMIT 1 OFFSET 1").rows


def _usable(triples: Iterable[Triple]) -> Iterator[Triple]:
    """Some stores hold IRIs that no query can spell. Like blank nodes, those can be passed through but not named."""
    for subject, predicate, value in triples:
        if is_writable(predicate):
            yield _or_blank(subject), predicate, _or_blank(value)


def _or_blank(term: Term) -> Term:
    return term if term.type != "uri" or is_writable(term) else Term(term.value, "bnode")
