"""Several SELECT queries as one, to save round trips."""

import re
from collections.abc import Sequence

from kbqa.graph.protocol import Result

MAX_BATCH_QUERIES = 16

_TAG = "kbqa_part"
_OPAQUE = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|<[^<>\s"]*>|#[^\n]*""")
_HEAD = re.compile(r"\s*SELECT\s+(?:DISTINCT\s+|REDUCED\s+)?([^{]*?)(?:\bWHERE\s*)?\{", re.IGNORECASE)
_ALIAS = re.compile(r"\((?:[^()]*\bAS\s+(\?\w+)\s*|[^()]*)\)", re.IGNORECASE)


def batchable_columns(sparql: str) -> tuple[str, ...] | None:
    """The columns of a query that means the same as a subquery, or None: a union need not keep rows in order."""
    outline = _OPAQUE.sub('""', sparql)
    head = _HEAD.match(outline)
    modifiers = outline.rpartition("}")[2].upper()
    if not head or "_:" in outline or ("ORDER" in modifiers and not re.search(r"LIMIT\s+1\b", modifiers)):
        return None
    projection, changed = head[1], 1
    while changed:
        projection, changed = _ALIAS.subn(lambda match: f" {match[1] or ''} ", projection)
    names = projection.split()
    return tuple(name[1:] for name in names) if all(re.fullmatch(r"\?\w+", name) for name in names) else None


def merge_queries(queries: Sequence[str]) -> str:
    parts = (f"{{ {{ {sparql}\n}} BIND({index} AS ?{_TAG}) }}" for index, sparql in enumerate(queries))
    return "SELECT * WHERE {\n" + "\nUNION\n".join(parts) + "\n}"


def split_result(merged: Result, columns: Sequence[tuple[str, ...]]) -> list[Result]:
    results = [Result(names, [], merged.complete) for names in columns]
    for row in merged.rows:
        cells = dict(zip(merged.columns, row, strict=True))
        tag = cells[_TAG]
        assert tag is not None
        result = results[int(tag.value)]
        result.rows.append(tuple(map(cells.get, result.columns)))
    return results
