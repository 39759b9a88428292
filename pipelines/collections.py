"""Collections of documents with a linker for their titles."""

import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path

from kbqa.catalog import Catalog
from kbqa.catalog.names import NameIndex, write_names
from kbqa.linkers import NameLinker
from kbqa.text.collection import Collection
from kbqa.workspace import Workspace


def open_collection(workspace: Workspace) -> Collection | None:
    if workspace.documents_path is None:
        return None
    return Collection.open(
        workspace.documents_path, NameLinker(workspace.text_names("titles"), workspace.settings.language)
    )


def linked_in_memory(collection: Collection) -> Collection:
    """For a collection that no workspace holds."""
    resources = ExitStack()
    folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="kbqa-"))
    catalog = resources.enter_context(Catalog.open(Path(folder) / "titles.sqlite", durable=False))
    write_names(catalog.engine, "titles", collection.title_nodes())
    collection.linker = NameLinker(NameIndex(catalog.engine, "titles"))
    weakref.finalize(collection, resources.close)
    return collection
