"""A workspace: an indexed graph and documents, their catalog, and the models trained on them."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from kbqa.catalog import Catalog
from kbqa.catalog.names import NameIndex, Names
from kbqa.collector import collector_paused
from kbqa.errors import InputError, WorkspaceError
from kbqa.graph.embedded import EmbeddedGraph
from kbqa.graph.protocol import Graph
from kbqa.graph.schema import Schema
from kbqa.indexing.folder import MANIFEST, Folder, Manifest, new_id
from kbqa.indexing.generations import DOCUMENTS, Draft, drafting, open_catalog, prune
from kbqa.indexing.report import Report
from kbqa.indexing.settings import Settings

if TYPE_CHECKING:
    import rdflib

    from kbqa.catalog.catalog import TextNames
    from kbqa.graph.sources import Paths
    from kbqa.state import Linker

__all__ = ["Report", "Settings", "Workspace"]

_publishing: ContextVar[tuple[Workspace, dict[str, str]] | None] = ContextVar("publishing", default=None)


class Workspace:
    """One generation of an index, which stays as it is however the folder is indexed again. Threads can share it."""

    def __init__(
        self, folder: Folder, manifest: Manifest, catalog: Catalog, graph: Graph, resources: ExitStack
    ) -> None:
        """Use `build` or `open`."""
        self.directory, self.catalog, self.graph = folder.path, catalog, graph
        self.settings = Settings().updated(**manifest.settings)
        self._folder, self._manifest, self._generation = folder, manifest, str(manifest.generation)
        self._resources = resources
        self._finalizer = weakref.finalize(self, _close_in_owner, resources, os.getpid())

    @classmethod
    def build(
        cls,
        source: Paths | rdflib.Graph,
        directory: str | PathLike[str] | None = None,
        *,
        text: Paths = (),
        linker: Callable[[Names, str], Linker] | None = None,
        check: Callable[[Workspace], None] | None = None,
        **settings: Any,
    ) -> Self:
        """Index files, an endpoint's URL or an rdflib graph. Without a directory, the workspace is temporary.

        `text` names documents besides any among the sources. With a `linker`, made from names and a language, what they
        state about the graph is indexed too. `check` sees the new index before any reader does, and may refuse it.
        The other keywords are the fields of `Settings`. One that is left out, or None, keeps its earlier value.
        """
        from kbqa.indexing.documents import index_documents, read_collection
        from kbqa.indexing.indexer import index_source
        from kbqa.indexing.sources import sorted_sources

        sources = sorted_sources(source, bool(settings.get("table")))
        with ExitStack() as resources:
            if directory is None:
                temporary = resources.enter_context(tempfile.TemporaryDirectory(prefix="kbqa-"))
                folder = Folder(Path(temporary), durable=False)
            else:
                folder = Folder(Path(directory).expanduser().resolve())
            with collector_paused(), drafting(folder, settings, resources) as draft:
                collection, documents = read_collection(sources.documents, text)
                index = index_source(sources.graph, draft)
                resources.callback(index.graph.close)
                notes, paragraphs = (*index.report.notes, *sources.notes), len(collection)
                report = replace(index.report, notes=notes, documents=documents, paragraphs=paragraphs)
                if not (report.facts or paragraphs) and draft.previous.generation:
                    raise InputError(f"the source holds no facts, so {folder.path} keeps its earlier index")
                draft.catalog.add_generation(draft.generation, index.schema, asdict(report), index.nodes)
                if paragraphs:
                    index_documents(collection, draft, index.schema, linker if report.facts else None)
                if check:
                    unseen = Manifest(draft.previous.id, draft.generation, {}, asdict(draft.settings), index.endpoint)
                    with cls(folder, unseen, draft.catalog, index.graph, ExitStack()) as trial:
                        check(trial)
                manifest = draft.switch(index.endpoint)
            workspace = cls(folder, manifest, draft.catalog, index.graph, resources.pop_all())
        workspace.schema, workspace.report = index.schema, report
        return workspace

    @classmethod
    def open(cls, directory: str | PathLike[str]) -> Self:
        folder = Folder(Path(directory).expanduser().resolve())
        while True:
            manifest = folder.read()
            if manifest.generation is None:
                raise WorkspaceError(f"the first indexing of {folder.path} did not finish. Run `kbqa index` again")
            with ExitStack() as resources:
                for part in manifest.parts:
                    resources.callback(folder.lease(part).release)
                if folder.read() != manifest:  # a writer may have deleted a part before the lease was taken
                    continue
                catalog = resources.enter_context(open_catalog(folder, manifest.id, manifest.settings["catalog_url"]))
                graph = _open_graph(folder, manifest)
                resources.callback(graph.close)
                return cls(folder, manifest, catalog, graph, resources.pop_all())

    @classmethod
    def open_or_create(cls, directory: str | PathLike[str]) -> Self:
        """A new workspace has no facts or documents: it is a place for models."""
        exists = (Path(directory).expanduser() / MANIFEST).exists()
        return cls.open(directory) if exists else cls.build([], directory)

    @cached_property
    def schema(self) -> Schema:
        return self.catalog.schema(self._generation)

    @cached_property
    def report(self) -> Report:
        return Report.from_json(self.catalog.report(self._generation))

    @cached_property
    def names(self) -> Names:
        stored = NameIndex(self.catalog.engine, self._generation)
        if self._manifest.endpoint and self._manifest.endpoint["sampled"]:
            from kbqa.indexing.endpoint_names import EndpointNames

            return EndpointNames(self.graph, self.schema, stored, self.settings.language)
        return stored

    @property
    def documents_path(self) -> Path | None:
        """The folder of its collection, if it holds documents."""
        return self._folder.part(self._generation) / DOCUMENTS if self.report.paragraphs else None

    def text_names(self, kind: TextNames) -> Names:
        return self.catalog.text_names(self._generation, kind)

    @cached_property
    def cache_directory(self) -> Path:
        """A folder for what can be derived again from this generation, such as its relations' vectors."""
        path = self._folder.part(self._generation) / "cache"
        with suppress(OSError):
            path.mkdir(exist_ok=True)
        if os.access(path, os.W_OK):
            return path
        return Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="kbqa-")))

    @property
    def has_graph(self) -> bool:
        return bool(self.report.facts or self.schema.relations)

    @property
    def has_models(self) -> bool:
        return bool(self._manifest.models)

    def model_path(self, name: str) -> Path | None:
        part = self._manifest.models.get(name)
        return self._folder.part(part) if part else None

    @contextmanager
    def publish_model(self, name: str) -> Iterator[Path]:
        """Give an empty folder, which becomes the model of this name if the block ends without an error.

        Models that are published inside the block become current with it, or not at all.
        """
        folder, part, outer = self._folder, new_id(), _publishing.get()
        parts = {name: part}
        with folder.training(name):
            self._resources.callback(folder.lease(part).release)
            entered = _publishing.set((self, parts))
            try:
                folder.part(part).mkdir(parents=True)
                yield folder.part(part)
                folder.flush_part(part)
                if outer and outer[0] is self:
                    outer[1].update(parts)
                    return
                for each in parts.items():
                    self.catalog.record_model(*each)
            except BaseException:
                for unfinished in parts.values():
                    shutil.rmtree(folder.part(unfinished), ignore_errors=True)
                raise
            finally:
                _publishing.reset(entered)
            with folder.switching():
                current = folder.read()
                folder.write(replace(current, models=current.models | parts))
                self._manifest = replace(self._manifest, models=self._manifest.models | parts)
                prune(folder, self.catalog)

    def is_stale(self) -> bool:
        """Whether opening the directory again would give a newer index or model."""
        return self._folder.read().parts != self._manifest.parts

    def save(self, directory: str | PathLike[str]) -> None:
        """Copy the index, the models, the runs and the feedback. An endpoint's facts stay on the endpoint."""
        folder = Folder(Path(directory).expanduser().resolve())
        if folder.path == self.directory:
            return
        settings = {name: "" if value is None else value for name, value in asdict(self.settings).items()}
        if self.settings.catalog_url:
            settings["catalog_url"] = self.catalog.url.render_as_string(hide_password=False)
        with ExitStack() as resources, drafting(folder, settings, resources) as draft:
            if dropped := set(draft.previous.settings.get("exclude", ())) - set(self.settings.exclude):
                raise WorkspaceError(
                    f"{folder.path} excludes {', '.join(sorted(dropped))} and this workspace does not. "
                    "Save it to another folder"
                )
            self._copy_graph(draft)
            draft.catalog.copy_generation(self.catalog, self._generation, draft.generation)
            draft.catalog.copy_records(self.catalog)
            models = {name: draft.copy_part(self._folder.part(part)) for name, part in self._manifest.models.items()}
            draft.switch(self._manifest.endpoint, models)

    def _copy_graph(self, draft: Draft) -> None:
        shutil.copytree(self._folder.part(self._generation), draft.path, dirs_exist_ok=True)
        if not self._manifest.endpoint and not (draft.path / "graph").exists():
            EmbeddedGraph.from_quads(self.graph.quads(), draft.path / "graph").close()  # type: ignore[attr-defined]

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _open_graph(folder: Folder, manifest: Manifest) -> Graph:
    if manifest.endpoint:
        from kbqa.graph.endpoint import EndpointGraph

        return EndpointGraph(manifest.endpoint["url"], manifest.endpoint["graphs"])
    return EmbeddedGraph.open(folder.part(str(manifest.generation)) / "graph")


def _close_in_owner(resources: ExitStack, owner: int) -> None:
    # A forked worker that ends must not delete its parent's temporary folder.
    if os.getpid() == owner:
        resources.close()
