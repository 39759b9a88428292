"""Delimited files as graphs: tables of triples, and ordinary tables in which a row is an entity."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from pyoxigraph import Quad

from kbqa.graph.tables.triples import triple_quads
from kbqa.textfiles import read_rows

TableKind = Literal["triples", "rows"]
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", ".txt")


def read_tables(paths: list[Path], kind: TableKind | None, exclude: Collection[str] = ()) -> Iterator[Quad]:
    yield from triple_quads({path: read_rows(path) for path in paths})
