"""What kbqa needs from a store."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from kbqa.graph.terms import Term


class Result(NamedTuple):
    """A query's solutions. An ASK query gives one row that holds an xsd:boolean."""

    columns: tuple[str, ...]
    rows: list[tuple[Term | None, ...]]
    complete: bool | None  # None where the store cannot tell


class Graph(Protocol):
    """A read-only store, safe to query from several threads. Its default graph includes its named graphs."""

    def query(self, sparql: str) -> Result:
        """Run one SELECT or ASK query."""

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        """Run several queries in as few round trips as the store allows."""

    def close(self) -> None: ...
