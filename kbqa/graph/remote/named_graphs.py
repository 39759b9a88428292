"""Making an endpoint search its named graphs, which some do unasked and others do not."""

import logging
import re
from collections.abc import Callable

from kbqa.errors import StoreError, StoreTimeoutError
from kbqa.graph.protocol import Result
from kbqa.graph.remote.transport import QueryRefusedError

MAX_GRAPHS = 200  # each is named in every request

# Virtuoso's default graph takes in its own settings and service description.
_SYSTEM_GRAPH = re.compile(
    r"http://www\.openlinksw\.com/schemas/|http://www\.w3\.org/(ns/ldp|2002/07/owl)#$|urn:activitystreams-owl:map$"
    r"|urn:core:services:sparql$|http://(localuriqaserver|localhost(:\d+)?)/(sparql|DAV/?)$"
)
_UNSEARCHED = """SELECT ?s WHERE {
  { SELECT ?s ?p ?o WHERE { GRAPH ?g { ?s ?p ?o } } LIMIT 1000 } FILTER NOT EXISTS { ?s ?p ?o }
} LIMIT 1"""

logger = logging.getLogger(__name__)


def list_graphs(query: Callable[[str], Result]) -> tuple[str, ...] | None:
    """The named graphs that hold the user's data, or None where there are too many to name."""
    result = query(f"SELECT DISTINCT ?g WHERE {{ GRAPH ?g {{ ?s ?p ?o }} }} LIMIT {MAX_GRAPHS + 1}")
    if result.complete is False or len(result.rows) > MAX_GRAPHS:
        return None
    return tuple(sorted(g.value for (g,) in result.rows if g and g.type == "uri" and not _SYSTEM_GRAPH.match(g.value)))


def graphs_to_search(query: Callable[[str], Result], server: Callable[[], str], name: str) -> tuple[str, ...]:
    """The graphs to name in each request; none where the endpoint's default graph is right as it is."""
    try:
        some_unsearched = bool(query(_UNSEARCHED).rows)
    except QueryRefusedError:  # a store of triples only, such as Wikidata's
        return ()
    if "virtuoso" in server().lower():
        try:
            return list_graphs(query) or ()
        except (QueryRefusedError, StoreTimeoutError):  # too large to list, and its default graph has them all
            return ()
    if not some_unsearched:
        return ()
    if query("SELECT ?s WHERE { ?s ?p ?o } LIMIT 1").rows:
        logger.warning(
            "Only the default graph of %s is searched: SPARQL cannot add its named graphs to it. "
            "Name the graphs to search, or set the server to use their union.",
            name,
        )
        return ()
    graphs = list_graphs(query)
    if graphs is None:
        raise StoreError(f"{name} has over {MAX_GRAPHS} named graphs; name some, or set the server to use their union")
    return graphs
