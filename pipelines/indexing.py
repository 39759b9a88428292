"""Indexing with a user's files. It loads no model, unless definitions have to be read."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from typing import TYPE_CHECKING, Any

from kbqa.errors import WorkspaceError
from kbqa.pipelines.stages import graph_stages
from kbqa.pipelines.synonyms import Vocabulary, read_synonyms
from kbqa.workspace import Workspace

if TYPE_CHECKING:
    import rdflib

    from kbqa.catalog.names import Names
    from kbqa.graph.sources import Paths
    from kbqa.state import Linker


def index(source: Paths | rdflib.Graph, directory: str | PathLike[str] | None = None, **settings: Any) -> Workspace:
    """`Workspace.build`, where `synonyms` names a file."""
    settings["text"] = settings.get("text") or ()
    if settings.get("synonyms"):
        settings["synonyms"] = [list(entry) for entry in read_synonyms(settings["synonyms"])]
        if directory is not None:
            _try_synonyms(source, directory, settings)
    return Workspace.build(source, directory, linker=_linker, **settings)


def _linker(names: Names, language: str) -> Linker:
    from kbqa.linkers import NameLinker

    return NameLinker(names, language)


def _try_synonyms(source: Paths | rdflib.Graph, directory: str | PathLike[str], settings: dict[str, Any]) -> None:
    """On a throwaway index, so that a definition that cannot be read never replaces a working workspace."""
    trial = {name: value for name, value in settings.items() if value is not None}
    with suppress(WorkspaceError), Workspace.open(directory) as earlier:
        trial = asdict(earlier.settings) | trial
    with Workspace.build(source, None, **(trial | {"catalog_url": None})) as workspace:
        if Vocabulary.of(workspace).definitions:
            graph_stages(workspace)
