"""Indexing documents into a generation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from kbqa.catalog.names import NameIndex, Names
from kbqa.errors import InputError
from kbqa.graph.schema import Schema
from kbqa.indexing.generations import DOCUMENTS, Draft
from kbqa.state import Linker, Passage
from kbqa.text.collection import Collection
from kbqa.text.documents import read_documents

if TYPE_CHECKING:
    from kbqa.graph.sources import Paths


def read_collection(found: Sequence[Path], named: Paths) -> tuple[Collection, int]:
    """With the number of its documents."""
    paths = [*found, *([named] if isinstance(named, str | PathLike) else named)]
    count = 0

    def sections() -> Iterator[Passage]:
        nonlocal count
        from kbqa.text.markdown import sections_of

        for document in read_documents(paths):
            count += 1
            yield from sections_of(document)

    collection = Collection.of(sections() if paths else ())
    if paths and not collection:
        raise InputError("holds no text besides markup", paths[0])
    return collection, count


def index_documents(
    collection: Collection, draft: Draft, schema: Schema, linker: Callable[[Names, str], Linker] | None
) -> None:
    with draft.folder.disk_errors():
        collection.save(draft.path / DOCUMENTS)
        draft.catalog.add_text_names(draft.generation, "titles", collection.title_nodes())
        if linker:
            from kbqa.text.statements import Statements

            names = NameIndex(draft.catalog.engine, draft.generation)
            statements = Statements.of(collection.paragraphs, linker(names, draft.settings.language), schema)
            statements.save(draft.path / DOCUMENTS)
            draft.catalog.add_text_names(draft.generation, "stated", statements.new_nodes())
