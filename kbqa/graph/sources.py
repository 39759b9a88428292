"""The one reader of the graphs that users bring: RDF files and tables."""

from collections.abc import Collection, Iterable, Iterator
from os import PathLike
from pathlib import Path

from pyoxigraph import Quad

from kbqa.errors import InputError
from kbqa.graph.exclusion import without_excluded
from kbqa.graph.rdf_files import FORMATS, read_rdf
from kbqa.graph.tables import TABLE_SUFFIXES, TableKind, read_tables
from kbqa.textfiles import FilePath, file_suffix

Paths = FilePath | Iterable[FilePath]


def read_quads(paths: Paths, table: TableKind | None = None, exclude: Collection[str] = ()) -> Iterator[Quad]:
    """The facts of some files, or of the graph files in a folder. A fact that is stated twice comes twice.

    `table` settles whether three-column tables hold triples or rows. `exclude` is as in `without_excluded`.
    """
    rdf_files, tables = find_sources(paths)

    def quads() -> Iterator[Quad]:
        for path in rdf_files:
            yield from read_rdf(path)
        yield from read_tables(tables, table, exclude)

    return without_excluded(quads(), exclude) if exclude else quads()


def find_sources(paths: Paths) -> tuple[list[Path], list[Path]]:
    """The RDF files and the tables among `paths`, each once."""
    files: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        for file in _files_in(path) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    for file in files.values():
        if not file.exists():
            raise InputError("no such file", file)
        if file_suffix(file) not in (*FORMATS, *TABLE_SUFFIXES):
            known = ", ".join([*FORMATS, *TABLE_SUFFIXES])
            raise InputError(f"unknown format; save it as RDF or a table, named with one of {known}", file)
    rdf_files = [file for file in files.values() if file_suffix(file) in FORMATS]
    return rdf_files, [file for file in files.values() if file_suffix(file) in TABLE_SUFFIXES]


def graph_files_in(folder: Path) -> list[Path]:
    # Beside a graph, these suffixes are more often notes and settings, so such files must be named one by one.
    suffixes = {*FORMATS, *TABLE_SUFFIXES} - {".txt", ".json", ".xml"}
    return sorted(file for file in folder.glob("[!.]*") if file.is_file() and file_suffix(file) in suffixes)


def _files_in(folder: Path) -> list[Path]:
    if not (files := graph_files_in(folder)):
        raise InputError("this folder holds no RDF file and no CSV or TSV table", folder)
    return files
