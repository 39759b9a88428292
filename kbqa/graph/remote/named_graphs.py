"""Making an endpoint search its named graphs, which some do unasked and others do not."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from kbqa.errors import StoreError, StoreTimeoutError
from kbqa.graph.protocol import Result
from kbqa.graph.remote.transport import Parameters, QueryRefusedError

MAX_GRAPHS = 200  # each is named in every request
DEFAULT_GRAPH = "default"  # in place of an IRI: whatever the server searches unasked

# Virtuoso's default graph takes in its own settings and service description.
_SYSTEM_GRAPH = re.compile(
    r"http://www\.openlinksw\.com/schemas/|http://www\.w3\.org/(ns/ldp|2002/07/owl)#$|urn:activitystreams-owl:map$"
    r"|urn:core:services:sparql$|http://(localuriqaserver|localhost(:\d+)?)/(sparql|DAV/?)$"
)
_UNSEARCHED = """SELECT ?s WHERE {
  { SELECT ?s ?p ?o WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1000 } FILTER NOT EXISTS { ?s ?p ?o }
} LIMIT 1"""


class Dataset(NamedTuple):
    """What each request asks the server to search. With no graphs, that is its default graph."""

    graphs: tuple[str, ...] = ()
    union: bool = False  # Oxigraph's switch that adds the named graphs to the default one

    @property
    def parameters(self) -> Parameters:
        named = [("default-graph-uri", graph) for graph in self.graphs if graph != DEFAULT_GRAPH]
        return [*named, *[("union-default-graph", "")] * self.union]


def list_graphs(query: Callable[[str], Result]) -> tuple[str, ...] | None:
    """The named graphs that hold the user's data, or None where there are too many to name."""
    result = query(f"SELECT DISTINCT ?g WHERE {{ GRAPH ?g {{ ?s ?p ?o }} }} LIMIT {MAX_GRAPHS + 1}")
    if result.complete is False or len(result.rows) > MAX_GRAPHS:
        return None
    return tuple(sorted(g.value for (g,) in result.rows if g and g.type == "uri" and not _SYSTEM_GRAPH.match(g.value)))


def whole_dataset(query: Callable[..., Result], server: Callable[[], str], name: str) -> Dataset:
    """How to search all of an endpoint's data. `query` takes the SPARQL and, optionally, a dataset."""
    try:
        some_unsearched = bool(query(_UNSEARCHED).rows)
    except QueryRefusedError:  # a store of triples only, such as Wikidata's
        return Dataset()
    if "virtuoso" in server().lower():
        try:
            return Dataset(list_graphs(query) or ())
        except (QueryRefusedError, StoreTimeoutError):  # too large to list, and its default graph has them all
            return Dataset()
    if not some_unsearched:
        return Dataset()
    if query("SELECT ?s WHERE { ?s ?p ?o } LIMIT 1").rows:
        with suppress(QueryRefusedError):
            if not query(_UNSEARCHED, Dataset(union=True)).rows:
                return Dataset(union=True)
        raise StoreError(
            f"{name} has separate data in its default graph and its named graphs, and cannot search them together. "
            "Set the server to use their union, or index with `--named-graph IRI` for each graph to search, "
            f"or with `--named-graph {DEFAULT_GRAPH}` for the default graph alone"
        )
    graphs = list_graphs(query)
    if graphs is None:
        raise StoreError(f"{name} has over {MAX_GRAPHS} named graphs; name some, or set the server to use their union")
    return Dataset(graphs)
