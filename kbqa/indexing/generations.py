"""Write a new generation beside the current one, and switch to it only when it is whole."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from kbqa.catalog import Catalog
from kbqa.catalog.database import without_secrets
from kbqa.errors import KbqaError
from kbqa.indexing.folder import Folder, Manifest, new_id
from kbqa.indexing.settings import Settings

DOCUMENTS = "documents"  # the folder of a generation's collection


@dataclass
class Draft:
    """A generation that no reader sees yet."""

    folder: Folder
    previous: Manifest
    settings: Settings
    catalog: Catalog
    leases: ExitStack
    generation: str = field(default_factory=new_id)

    @property
    def path(self) -> Path:
        return self.folder.part(self.generation)

    @property
    def pages(self) -> Path:
        """Where an endpoint's harvest keeps what it has fetched, for the next run if this one fails."""
        return self.folder.path / "harvest"

    def copy_part(self, source: Path) -> str:
        part = new_id()
        self.leases.callback(self.folder.lease(part).release)
        shutil.copytree(source, self.folder.part(part))
        self.folder.flush_part(part)
        return part

    def switch(self, endpoint: dict[str, Any] | None, models: dict[str, str] | None = None) -> Manifest:
        """Make this the current generation. The workspace keeps its models unless others are given."""
        folder, earlier_url = self.folder, self.previous.settings.get("catalog_url")
        folder.flush_part(self.generation)
        url = self.settings.catalog_url and without_secrets(self.catalog.url)
        if self.previous.generation and url != earlier_url:
            with open_catalog(folder, self.previous.id, earlier_url) as earlier:
                self.catalog.copy_records(earlier)
        with folder.switching():
            current = folder.read()
            models = current.models if models is None else models
            manifest = Manifest(
                current.id, self.generation, models, asdict(replace(self.settings, catalog_url=url)), endpoint
            )
            for part in models.values():
                self.leases.callback(folder.lease(part).release)
            folder.write(manifest)
            prune(folder, self.catalog)
        shutil.rmtree(self.pages, ignore_errors=True)
        return manifest


@contextmanager
def drafting(folder: Folder, changes: Mapping[str, Any], resources: ExitStack) -> Iterator[Draft]:
    """Start a generation as the folder's only indexer. A failure leaves the folder as it was.

    The catalog and the leases stay open until `resources` closes.
    """
    existed = folder.path.exists()
    with folder.indexing():
        previous = folder.read()
        try:
            with ExitStack() as held:
                settings = Settings().updated(**previous.settings).updated(**changes)
                catalog = held.enter_context(open_catalog(folder, previous.id, settings.catalog_url))
                if settings.catalog_url and not folder.durable:
                    held.callback(_forget, catalog)
                with _pruned_on_failure(folder, catalog), ExitStack() as leases:
                    draft = Draft(folder, previous, settings, catalog, leases)
                    leases.callback(folder.lease(draft.generation).release)
                    draft.path.mkdir(parents=True)
                    yield draft
                    held.push(leases.pop_all())
                resources.push(held.pop_all())
        except BaseException:
            with suppress(OSError):
                if folder.read().generation is None and not any(folder.path.glob("harvest/*")):
                    folder.remove(keep_folder=existed)
            raise


@contextmanager
def _pruned_on_failure(folder: Folder, catalog: Catalog) -> Iterator[None]:
    with folder.switching():
        prune(folder, catalog)  # makes room after a run that was killed
    try:
        yield
    except BaseException:
        with folder.switching():
            prune(folder, catalog)
        raise


def open_catalog(folder: Folder, workspace: str, url: str | None) -> Catalog:
    return Catalog.open(url, workspace) if url else Catalog.open(folder.path / "catalog.sqlite", "", folder.durable)


def prune(folder: Folder, catalog: Catalog) -> None:
    """Delete the parts that nobody uses; what cannot be deleted waits for the next time. Hold `folder.switching`."""
    with suppress(OSError, KbqaError):
        # Listed before the leases are read, since a writer takes its lease before it makes a part.
        on_disk, generations = folder.parts_on_disk(), set(catalog.generations())
        used = folder.parts_in_use()
        for part in on_disk - used:
            shutil.rmtree(folder.part(part), ignore_errors=True)
        for generation in generations - used:
            catalog.delete_generation(generation)


def _forget(catalog: Catalog) -> None:
    """A temporary workspace leaves no index behind in a shared database."""
    with suppress(KbqaError):
        for generation in catalog.generations():
            catalog.delete_generation(generation)
