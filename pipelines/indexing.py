"""Indexing with a user's files. It loads no model, unless definitions have to be read."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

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
    check = None if directory is None else _check_definitions
    return Workspace.build(source, directory, linker=_linker, check=check, **settings)


def _linker(names: Names, language: str) -> Linker:
    from kbqa.linkers import NameLinker

    return NameLinker(names, language)


def _check_definitions(draft: Workspace) -> None:
    """An index in which a definition cannot be read would answer nothing, so it never replaces a working one."""
    if draft.report.facts and Vocabulary.of(draft).definitions:
        graph_stages(draft)
