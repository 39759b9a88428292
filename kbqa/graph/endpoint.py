"""A SPARQL endpoint as a store."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import TypeVar

from kbqa.errors import InputError
from kbqa.graph.protocol import Result
from kbqa.graph.remote.batching import MAX_BATCH_QUERIES, batchable_columns, merge_queries, split_result
from kbqa.graph.remote.named_graphs import DEFAULT_GRAPH, Dataset, list_graphs, whole_dataset
from kbqa.graph.remote.replies import read_reply
from kbqa.graph.remote.transport import QueryRefusedError, Transport
from kbqa.graph.remote.virtuoso import has_floating_point, is_virtuoso, with_all_digits
from kbqa.graph.writer import write_iri

TIMEOUT_SECONDS = 60
MAX_PARALLEL = 4  # Wikidata allows five

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class EndpointGraph:
    """Searches `graphs`, or else all of the endpoint's data. Credentials come from the environment.

    `timeout` is the deadline of one query, retries included. It and `max_parallel` default to KBQA_ENDPOINT_TIMEOUT
    and KBQA_ENDPOINT_PARALLEL.
    """

    def __init__(
        self, url: str, graphs: Sequence[str] = (), *, timeout: float | None = None, max_parallel: int | None = None
    ) -> None:
        if DEFAULT_GRAPH not in graphs:
            for graph in graphs:
                write_iri(graph)
        elif len(graphs) > 1:
            raise InputError(f"the graph {DEFAULT_GRAPH!r} is searched alone: SPARQL cannot add named graphs to it")
        self.url = url
        self._max_parallel = max_parallel or math.ceil(_setting("KBQA_ENDPOINT_PARALLEL", MAX_PARALLEL))
        timeout = timeout or _setting("KBQA_ENDPOINT_TIMEOUT", TIMEOUT_SECONDS)
        self._transport = Transport(url, timeout, self._max_parallel)
        self._dataset = Dataset(tuple(graphs)) if graphs or "default-graph-uri=" in url else None
        self._server = ""
        self._is_virtuoso: bool | None = None

    @property
    def round_trips(self) -> int:
        """The requests sent so far, retries and redirects included."""
        return self._transport.round_trips

    @property
    def graphs(self) -> tuple[str, ...]:
        """The graphs named in each request: those given, or else found on first use. Empty for the default graph."""
        return self._searched().graphs

    @property
    def searches_union(self) -> bool:
        """Whether the server is asked to add all its named graphs to a default graph with data of its own."""
        return self._searched().union

    @property
    def is_virtuoso(self) -> bool:
        if self._is_virtuoso is None:
            self._is_virtuoso = is_virtuoso(self._server, self._send)
        return self._is_virtuoso

    def named_graphs(self) -> tuple[str, ...] | None:
        """All of the endpoint's named graphs but the server's own, or None where there are too many to name."""
        try:
            return list_graphs(self._send)
        except QueryRefusedError:
            return ()

    def query(self, sparql: str) -> Result:
        result = self._send(sparql, self._searched())
        if has_floating_point(result) and self.is_virtuoso:
            return with_all_digits(sparql, result.columns, partial(self._send, dataset=self._searched()))
        return result

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        """Unordered SELECT queries share requests; the others, and a batch that fails or is cut, go one by one."""
        columns = {sparql: batchable_columns(sparql) for sparql in queries}
        batchable = {sparql: names for sparql, names in columns.items() if names}
        pending, results = list(batchable), {}

        def run_batch(batch: list[str]) -> dict[str, Result]:
            with suppress(QueryRefusedError):
                if len(batch) > 1 and (merged := self.query(merge_queries(batch))).complete is not False:
                    return dict(zip(batch, split_result(merged, [batchable[sparql] for sparql in batch]), strict=True))
            return {}

        batches = [pending[start : start + MAX_BATCH_QUERIES] for start in range(0, len(pending), MAX_BATCH_QUERIES)]
        for answered in self._in_parallel(run_batch, batches):
            results.update(answered)
        rest = [sparql for sparql in columns if sparql not in results]
        results.update(zip(rest, self.query_each(rest), strict=True))
        return [results[sparql] for sparql in queries]

    def query_each(self, queries: Sequence[str]) -> list[Result]:
        """A request for each query."""
        return self._in_parallel(self.query, queries)

    def close(self) -> None:
        """No connection outlives its query."""

    def _in_parallel(self, run: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        if len(items) < 2:
            return list(map(run, items))
        self._searched()  # once, before the threads start
        with ThreadPoolExecutor(self._max_parallel) as pool:  # after a failure, map cancels what has not started
            return list(pool.map(run, items))

    def _searched(self) -> Dataset:
        if self._dataset is None:
            # No waiting behind another thread's search, which would stack their deadlines.
            self._dataset = whole_dataset(self._send, lambda: self._server, self._transport.name)
        return self._dataset

    def _send(self, sparql: str, dataset: Dataset | None = None) -> Result:
        reply = self._transport.send(sparql, dataset.parameters if dataset else ())
        self._server = reply.headers.get("Server", "")
        return read_reply(reply, sparql, self._transport)


def _setting(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(os.environ.get(name) or default)) < 1e6:
            return value
    raise InputError(f"{name} must be a positive number, not {os.environ[name]!r}")
