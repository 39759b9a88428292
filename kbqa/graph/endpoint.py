"""A SPARQL endpoint as a store."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from kbqa.errors import InputError
from kbqa.graph.protocol import Result
from kbqa.graph.remote.batching import MAX_BATCH_QUERIES, batchable_columns, merge_queries, split_result
from kbqa.graph.remote.named_graphs import graphs_to_search, list_graphs
from kbqa.graph.remote.replies import read_reply
from kbqa.graph.remote.transport import QueryRefusedError, Transport
from kbqa.graph.writer import write_iri

TIMEOUT_SECONDS = 60
MAX_PARALLEL = 4  # Wikidata allows five


class EndpointGraph:
    """Searches `graphs`, or else all of the endpoint's data. Credentials come from the environment.

    `timeout` is the deadline of one query, retries included. It and `max_parallel` default to KBQA_ENDPOINT_TIMEOUT
    and KBQA_ENDPOINT_PARALLEL.
    """

    def __init__(
        self, url: str, graphs: Sequence[str] = (), *, timeout: float | None = None, max_parallel: int | None = None
    ) -> None:
        for graph in graphs:
            write_iri(graph)
        self.url = url
        self._max_parallel = max_parallel or math.ceil(_setting("KBQA_ENDPOINT_PARALLEL", MAX_PARALLEL))
        timeout = timeout or _setting("KBQA_ENDPOINT_TIMEOUT", TIMEOUT_SECONDS)
        self._transport = Transport(url, timeout, self._max_parallel)
        self._graphs = tuple(graphs) or (() if "default-graph-uri=" in url else None)
        self._server = ""

    @property
    def round_trips(self) -> int:
        """The requests sent so far, retries and redirects included."""
        return self._transport.round_trips

    @property
    def graphs(self) -> tuple[str, ...]:
        """The graphs named in each request: those given, or else found on first use. Empty for the default graph."""
        if self._graphs is None:
            # No waiting behind another thread's search, which would stack their deadlines.
            self._graphs = graphs_to_search(self._run, lambda: self._server, self._transport.name)
        return self._graphs

    def named_graphs(self) -> tuple[str, ...] | None:
        """All of the endpoint's named graphs but the server's own, or None where there are too many to name."""
        try:
            return list_graphs(self._run)
        except QueryRefusedError:
            return ()

    def query(self, sparql: str) -> Result:
        return self._run(sparql, self.graphs)

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        """Unordered SELECT queries share requests; the others, and a batch that fails or is cut, go one by one."""
        columns = {sparql: batchable_columns(sparql) for sparql in queries}
        batchable = {sparql: names for sparql, names in columns.items() if names}
        if not columns:
            return []
        graphs, pending, results = self.graphs, list(batchable), {}

        def run_batch(batch: list[str]) -> dict[str, Result]:
            with suppress(QueryRefusedError):
                if len(batch) > 1 and (merged := self._run(merge_queries(batch), graphs)).complete is not False:
                    return dict(zip(batch, split_result(merged, [batchable[sparql] for sparql in batch]), strict=True))
            return {}

        batches = [pending[start : start + MAX_BATCH_QUERIES] for start in range(0, len(pending), MAX_BATCH_QUERIES)]
        with ThreadPoolExecutor(self._max_parallel) as pool:  # after a failure, map cancels what has not started
            for answered in pool.map(run_batch, batches):
                results.update(answered)
            rest = [sparql for sparql in columns if sparql not in results]
            results.update(zip(rest, pool.map(self.query, rest), strict=True))
        return [results[sparql] for sparql in queries]

    def close(self) -> None:
        """No connection outlives its query."""

    def _run(self, sparql: str, graphs: Sequence[str] = ()) -> Result:
        reply = self._transport.send(sparql, [("default-graph-uri", graph) for graph in graphs])
        self._server = reply.headers.get("Server", "")
        return read_reply(reply, sparql, self._transport)


def _setting(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(os.environ.get(name) or default)) < 1e6:
            return value
    raise InputError(f"{name} must be a positive number, not {os.environ[name]!r}")
