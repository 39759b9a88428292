"""Telling documents from graphs among the sources that a user names."""

import re
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.errors import InputError
from kbqa.graph.sources import graph_files_in
from kbqa.text.documents import DOCUMENT_SUFFIXES, files_under, is_document
from kbqa.textfiles import file_suffix, read_table

URL = re.compile(r"https?://", re.IGNORECASE)

_UNREAD_DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".html", ".htm", ".pptx", ".rst")
_SAMPLED_ROWS, _MOST_NAMED = 200, 5
_PROSE = re.compile(r"[^\W\d]{2}[.!?。]")


class Sources(NamedTuple):
    graph: Any  # an rdflib graph, or a list of files or of one URL, which may be empty
    documents: list[Path]
    notes: list[str]


def sorted_sources(source: Any, as_tables: bool) -> Sources:
    """With `as_tables`, the user has said how to read tables, so a named .txt file is one."""
    listed = [source] if isinstance(source, str | PathLike) else source
    if hasattr(source, "triples") or not isinstance(listed, Iterable):
        return Sources(source, [], [])
    found, left_out = Sources([], [], []), []
    for each in listed:
        if isinstance(each, str) and URL.match(each):
            found.graph.append(each)
        elif (path := Path(each)).is_dir():
            graphs, files = graph_files_in(path), list(files_under(path))
            documents = [file for file in files if is_document(file) and not (graphs and _is_table(file))]
            if not graphs and not documents:
                raise InputError("this folder holds no RDF file, no CSV or TSV table and no document", path)
            found.graph.extend(graphs)
            found.documents.extend(documents)
            left_out += [file for file in files if file_suffix(file) in _UNREAD_DOCUMENTS]
        elif file_suffix(path) in _UNREAD_DOCUMENTS:
            raise InputError(f"cannot be read; save it as one of {', '.join(DOCUMENT_SUFFIXES)}", path)
        else:
            is_table = (as_tables and file_suffix(path) == ".txt") or _is_table(path)
            (found.documents if is_document(path) and not is_table else found.graph).append(path)
    if left_out:
        named = ", ".join(file.name for file in left_out[:_MOST_NAMED]) + ", …" * (len(left_out) > _MOST_NAMED)
        found.notes.append(f"Not read, since they are not text or Markdown: {len(left_out):,} files ({named})")
    return found


def _is_table(path: Path) -> bool:
    """A .txt file is a table when its lines have as many cells as each other and do not end as sentences do."""
    if file_suffix(path) != ".txt":
        return False
    try:
        separator, rows = read_table(path)
    except InputError:
        return False
    rows = rows[:_SAMPLED_ROWS]
    width, count = max(Counter(len(row.cells) for row in rows).items(), key=lambda pair: pair[1], default=(0, 0))
    regular = width > 1 and count >= 0.8 * len(rows)
    if separator in ",;":
        return regular and count > 1 and 4 * sum(bool(_PROSE.fullmatch(row.cells[-1][-3:])) for row in rows) < count
    return regular or (width > 1 and 2 * count >= len(rows))
