"""Runs compiled queries where they come out right.

Virtuoso 7 drops filters, mixes up cells or even stops on some valid queries, and says nothing of it. So it gets only
the shapes that it is known to run well. For the others it is asked for the facts, and the query runs on those here.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeGuard

from kbqa.graph.excerpt import ExcerptTooLargeError
from kbqa.graph.protocol import Graph, Result
from kbqa.graph.remote.transport import QueryRefusedError
from kbqa.graph.schema import Schema
from kbqa.programs.gathering import gather
from kbqa.programs.language import Program

if TYPE_CHECKING:
    from kbqa.graph.endpoint import EndpointGraph

_MOST_SELECTS = 5
_NEVER = re.compile(r"sameAs|(MINUS|UNION) \{|ASK \{.*VALUES|!BOUND\(|OPTIONAL \{[\s{]*SELECT", re.DOTALL)
_BRANCHING = re.compile(r"OPTIONAL \{|>\|")


def run_queries(graph: Graph, schema: Schema, queries: Sequence[tuple[Program, str]]) -> list[Result]:
    """Each query comes with a program that touches all the facts it reads."""
    if not queries:
        return []
    if not is_virtuoso(graph):
        return graph.query_many([query for _, query in queries])
    results: dict[str, Result] = {}
    with suppress(QueryRefusedError):  # its compiler fails on a few of these as well
        easy = [query for _, query in queries if suits_virtuoso(query)]
        results.update(zip(easy, graph.query_each(easy), strict=True))  # joined, some come out wrong
    if hard := [(program, query) for program, query in queries if query not in results]:
        results.update(zip([query for _, query in hard], run_on_excerpt(graph, schema, hard), strict=True))
    return [results[query] for _, query in queries]


def run_on_excerpt(graph: Graph, schema: Schema, queries: Sequence[tuple[Program, str]]) -> list[Result]:
    try:
        return gather((program for program, _ in queries), graph, schema).query_many([query for _, query in queries])
    except ExcerptTooLargeError:
        if len(queries) == 1:
            raise
    return [result for query in queries for result in run_on_excerpt(graph, schema, [query])]


def is_virtuoso(graph: Graph) -> TypeGuard[EndpointGraph]:
    return getattr(graph, "is_virtuoso", False)


def suits_virtuoso(query: str) -> bool:
    """Text that only looks like a hard shape, in an IRI or a string, costs time and nothing else."""
    selects = query.count("SELECT ")
    if selects > _MOST_SELECTS or _NEVER.search(query):
        return False
    if selects > 1 and (query.count("FILTER(REGEX(") > 1 or (">|" in query and "FILTER" in query)):
        return False  # it mixes up rows
    if " IN (" in query and query.count(" IN (") + query.count("VALUES ") > 1:
        return False  # lists of nodes that contradict each other crash it
    return "EXISTS {" not in query or (selects <= 1 and not _BRANCHING.search(query))
