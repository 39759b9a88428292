"""The default store: Oxigraph, on disk or in memory."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from pyoxigraph import DefaultGraph, Quad, QueryBoolean, QuerySolutions, Store

from kbqa.errors import StoreError
from kbqa.graph.conversion import boolean_result, to_term
from kbqa.graph.protocol import Result


class EmbeddedGraph:
    """Named graphs are merged into the default graph on loading, so a triple that is in two of them counts once."""

    def __init__(self, store: Store) -> None:
        self._store: Store | None = store

    @classmethod
    def open(cls, directory: Path) -> Self:
        """Open a loaded store read-only. Any number of processes can do so at once."""
        try:
            return cls(Store.read_only(str(directory)))
        except (OSError, RuntimeError) as error:
            raise StoreError(f"cannot open the store in {directory} ({error}); index the graph again") from None

    @classmethod
    def from_quads(cls, quads: Iterable[Quad], directory: Path | None) -> Self:
        """Store the quads in an empty `directory`, or in memory for None."""
        try:
            if directory is not None:
                directory.mkdir(parents=True, exist_ok=True)
                if any(directory.iterdir()):
                    raise StoreError(f"cannot load a graph into {directory}, which is not empty")
            store = Store(directory)
            store.bulk_extend(_merged(quads))
            store.flush()
            store.optimize()  # merges the batches of a large load, which every read would otherwise search in turn
        except OSError as error:
            raise StoreError(f"cannot write the store in {directory}: {error}") from None
        if directory is None:
            return cls(store)
        del store  # closes it: a store cannot be read safely while it is open for writing
        return cls.open(directory)

    def query(self, sparql: str) -> Result:
        try:
            solutions = self._open_store().query(sparql)
            if isinstance(solutions, QuerySolutions):
                columns = tuple([variable.value for variable in solutions.variables])
                if len(columns) == 1:
                    return Result(columns, [(to_term(solution[0]),) for solution in solutions], True)
                return Result(columns, [tuple(map(to_term, solution)) for solution in solutions], True)
        except (SyntaxError, OSError, RuntimeError) as error:
            raise StoreError(f"the embedded store could not run a query: {error}") from None
        if isinstance(solutions, QueryBoolean):
            return boolean_result(bool(solutions))
        raise StoreError("only SELECT and ASK queries can be run")

    def query_many(self, queries: Sequence[str]) -> list[Result]:
        return [self.query(sparql) for sparql in queries]

    def quads(self) -> Iterator[Quad]:
        """Every fact once. Consume it in the thread that asked for it."""
        return self._open_store().quads_for_pattern(None, None, None, DefaultGraph())

    def close(self) -> None:
        self._store = None

    def _open_store(self) -> Store:
        if self._store is None:
            raise StoreError("the store is closed")
        return self._store


def _merged(quads: Iterable[Quad]) -> Iterator[Quad]:
    for quad in quads:
        yield quad if type(quad.graph_name) is DefaultGraph else Quad(quad.subject, quad.predicate, quad.object)
