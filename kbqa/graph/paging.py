"""Reading every solution of a pattern from a store that cuts long results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kbqa.errors import StoreError
from kbqa.graph.protocol import Graph
from kbqa.graph.terms import Term
from kbqa.graph.writer import write_string

PAGE_ROWS = 10_000  # Virtuoso refuses to sort for more

Rows = list[tuple[Term | None, ...]]


class Cursor(NamedTuple):
    """How far a harvest has come. It saves as a JSON list and comes back with `Cursor(*saved)`."""

    key: str
    seen: int
    total: int


class Page(NamedTuple):
    rows: Rows
    cursor: Cursor


class CountMismatchError(StoreError):
    """Pages that do not add up to the count. Resuming cannot help: the harvest has to start again."""


def count_solutions(graph: Graph, variables: Sequence[str], pattern: str) -> int:
    result = graph.query(f"SELECT (COUNT(*) AS ?solutions) WHERE {_solutions(variables, pattern)}")
    count = result.rows[0][0] if len(result.rows) == 1 else None
    if result.complete is False or count is None or not count.value.isdecimal():
        raise StoreError(f"the store gave no whole count of {{ {pattern} }}")
    return int(count.value)


def pages(
    graph: Graph, variables: Sequence[str], pattern: str, after: Cursor | None = None, page_rows: int = PAGE_ROWS
) -> Iterator[Page]:
    """Each distinct binding of `variables` (names without `?`) in `pattern`, once, whatever the store's row cap.

    Pass a page's cursor as `after` to go on behind it. Every page scans the pattern, so several narrow patterns are
    cheaper than one wide one. A blank node keeps its label between pages only if the store's labels are stable.
    """
    key, seen, total = after or Cursor("", 0, count_solutions(graph, variables, pattern))
    projection = _projection(variables)
    # Stores disagree with themselves on how to compare non-ASCII text, but not hexadecimal digits.
    texts = ', " ", '.join(f'COALESCE(STR(?{name}), "")' for name in variables)
    # Without the subquery, Virtuoso lets rows through the filter on the key that do not pass it.
    solutions = _solutions(variables, pattern)
    keyed = f"SELECT {projection} ?page_key WHERE {{ {solutions} BIND(MD5(CONCAT({texts})) AS ?page_key)"

    def rows_with_key(tied: str) -> Rows:
        rows: Rows = []
        select = f"{keyed} FILTER(?page_key = {write_string(tied)}) }} ORDER BY {projection} LIMIT {page_rows}"
        while len(rows) <= total and (more := graph.query(f"{select} OFFSET {len(rows)}").rows):
            rows += more
        return list(dict.fromkeys(rows))

    while seen < total:
        select = f"{keyed} FILTER(?page_key > {write_string(key)}) }} ORDER BY ?page_key LIMIT {page_rows}"
        rows = graph.query(select).rows
        if rows and seen + len(rows) < total:
            # Blank nodes and translations can share a key, and the page may have ended among them.
            last = _key(rows[-1])
            rows = [row for row in rows if _key(row) != last] or rows_with_key(last)
        seen += len(rows)
        if not rows or seen > total or _key(rows[-1]) <= key:
            raise CountMismatchError(
                f"the store counted {total:,} solutions of {{ {pattern} }} but its pages held {seen:,}: "
                "it changed meanwhile, or cuts results without saying so; index it again"
            )
        key = _key(rows[-1])
        yield Page([row[:-1] for row in rows], Cursor(key, seen, total))


def _solutions(variables: Sequence[str], pattern: str) -> str:
    return f"{{ SELECT DISTINCT {_projection(variables)} WHERE {{ {pattern} }} }}"


def _projection(variables: Sequence[str]) -> str:
    return " ".join(f"?{name}" for name in variables)


def _key(row: tuple[Term | None, ...]) -> str:
    return row[-1].value if row[-1] else ""
