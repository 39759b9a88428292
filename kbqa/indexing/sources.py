"""Telling documents from graphs among the sources that a user names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.graph.rdf_files import FORMATS
from kbqa.graph.sources import graph_files_in
from kbqa.graph.tables import TABLE_SUFFIXES
from kbqa.text.documents import JSON_LINES_SUFFIXES, UNREAD_SUFFIXES, files_under, is_document
from kbqa.textfiles import SPREADSHEET_SUFFIXES, Row, file_suffix, read_json_lines, read_lines, table_of

URL = re.compile(r"https?://", re.IGNORECASE)

_SAMPLED_LINES, _MOST_NAMED = 200, 5
_SENTENCE_END = re.compile(r"""[^\W\d]{2}[.!?。]["'”’)]?$""")
_ITEM_MARK = re.compile(r"[-*•–·]|\(?\w{1,4}[.)]|\d+(\.\d+)+|.{1,30}:")  # or a speaker's name
_RDF_START = re.compile(r"\s*(@?(?i:prefix)\s+[\w.-]*:\s*<|@base\s+<|<\S+>\s+<\S+>\s.*\.\s*$|<\?xml\s)")
_WORDS_OF_A_CELL = 3


class Sources(NamedTuple):
    graph: Any  # an rdflib graph, or a list of files or of one URL, which may be empty
    documents: list[Path]
    notes: list[str]


def sorted_sources(source: Any, as_tables: bool) -> Sources:
    """With `as_tables`, the user has said how to read tables, so a named .txt file is one."""
    listed = [source] if isinstance(source, str | PathLike) else source
    if hasattr(source, "triples") or not isinstance(listed, Iterable):
        return Sources(source, [], [])
    found, passed_over = Sources([], [], []), []
    for each in listed:
        if isinstance(each, str) and URL.match(each):
            found.graph.append(each)
        elif (path := Path(each)).is_dir():
            graphs, files = graph_files_in(path), list(files_under(path))
            documents = [file for file in files if _is_prose(file)]
            if not graphs and not documents:
                cause = "this folder holds no RDF file, no CSV or TSV table and no document"
                raise InputError(". ".join([cause, *_notes(files)]), path)
            found.graph.extend(graphs)
            found.documents.extend(documents)
            passed_over += files
        elif file_suffix(path) in UNREAD_SUFFIXES:
            found.documents.append(path)  # whose reader says how to save it
        elif _is_rdf(path):
            raise InputError("holds RDF; give it the suffix of its syntax, such as .ttl, .nt or .rdf", path)
        else:
            is_table = (as_tables and file_suffix(path) == ".txt") or _is_table(path)
            (found.documents if is_document(path) and not is_table else found.graph).append(path)
    read = {*found.graph, *found.documents}
    return found._replace(notes=_notes([file for file in passed_over if file not in read]))


def _notes(unread: list[Path]) -> list[str]:
    notes = []
    for suffixes, why in (
        (UNREAD_SUFFIXES, "since they are not text or Markdown"),
        (SPREADSHEET_SUFFIXES, "until they are saved as CSV"),
        (JSON_LINES_SUFFIXES, "since they hold questions"),
        ((*FORMATS, *TABLE_SUFFIXES), "unless each is named as a source"),
    ):
        if names := [file.name for file in unread if file_suffix(file) in suffixes]:
            notes.append(f"Not read, {why}: {', '.join(names[:_MOST_NAMED])}")
            notes[-1] += f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return notes


def _is_prose(path: Path) -> bool:
    return is_document(path) and not (_is_rdf(path) or _is_table(path) or _asks(path))


def _is_rdf(path: Path) -> bool:
    """Browsers and editors add .txt to the names of such files."""
    return bool(_RDF_START.match(next((line for line in _sample(path) if not line.startswith("#")), "")))


def _sample(path: Path) -> list[str]:
    """The first lines of a .txt file. Whatever reads it later says what is wrong with it."""
    if file_suffix(path) == ".txt":
        with suppress(InputError):
            return [line for _, line in islice(read_lines(path), _SAMPLED_LINES)]
    return []


def _asks(path: Path) -> bool:
    """Whether these are JSON lines of questions or examples, which people keep beside their data."""
    with suppress(InputError):
        for _, record in read_json_lines(path) if file_suffix(path) in JSON_LINES_SUFFIXES else ():
            return isinstance(record, dict) and "question" in (key.strip().lower() for key in record)
    return False


def _is_table(path: Path) -> bool:
    """A .txt file is a table when its lines have as many cells as each other, and these are not parts of sentences."""
    if not (lines := _sample(path)):
        return False
    try:
        # Without its quotes, a sample that ends inside a cell can still be split.
        separator, rows = table_of([re.sub(r'"[^"]*("|$)', "cell", line) for line in lines], path)
    except InputError:
        return False
    width, count = max(Counter(len(row.cells) for row in rows).items(), key=lambda pair: pair[1], default=(0, 0))
    regular = [row for row in rows if len(row.cells) == width]
    if width < 2:
        return False
    if separator not in ",;":
        is_prose = _mostly(regular, 0, _ITEM_MARK.fullmatch) or (width == 2 and _mostly(regular, 1, _reads_as_prose))
        return 2 * count >= len(rows) and not is_prose
    if count < max(2, 0.8 * len(rows)):
        return False
    # In prose a space follows each comma, unless it groups digits.
    if 2 * sum(bool(re.search(rf"{separator}(?!\s|\d{{3}}\b|$)", line)) for line in lines) > count:
        return True
    words = sum(len(cell.split()) for row in regular for cell in row.cells)
    return words <= (_WORDS_OF_A_CELL * width - 2) * count and not _mostly(regular, -1, _SENTENCE_END.search)


def _mostly(rows: list[Row], column: int, test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(row.cells[column])) for row in rows) >= len(rows)


def _reads_as_prose(cell: str) -> bool:
    return len(cell.split()) > 4 * _WORDS_OF_A_CELL or (" " in cell and bool(_SENTENCE_END.search(cell)))
