"""Delimited files as graphs: tables of triples, and ordinary tables in which a row is an entity."""

from collections.abc import Collection, Iterator
from pathlib import Path

from pyoxigraph import Quad

from kbqa.errors import InputError
from kbqa.graph.tables.kinds import TableKind, table_kind
from kbqa.graph.tables.naming import as_it_looks
from kbqa.graph.tables.rows import row_quads
from kbqa.graph.tables.triples import triple_quads
from kbqa.textfiles import Table, read_table

__all__ = ["TABLE_SUFFIXES", "TableKind", "read_tables"]

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".txt")


def read_tables(paths: list[Path], kind: TableKind | None, exclude: Collection[str] = ()) -> Iterator[Quad]:
    """Tables are read together, since the cells of one can name the entities of another."""
    tables: dict[TableKind, dict[Path, Table]] = {"triples": {}, "rows": {}}
    if kind not in (None, *tables):
        raise InputError(f"a table holds triples or rows, not {kind!r}")
    for path in paths:
        table = _as_it_looks(read_table(path))
        if not table.rows:
            raise InputError("the table is empty", path)
        tables[kind or table_kind(table, path)][path] = table
    yield from triple_quads(tables["triples"], exclude)
    yield from row_quads(tables["rows"], exclude)


def _as_it_looks(table: Table) -> Table:
    for row in table.rows:
        row.cells[:] = map(as_it_looks, row.cells)
    return table._replace(rows=[row for row in table.rows if any(row.cells)])
