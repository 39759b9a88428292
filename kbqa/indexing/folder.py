"""A workspace's folder: its manifest, its locks, and the parts that are still in use.

A *part* is a generation or a model: a folder under `parts/` that never changes once the manifest names it. Replacing
the manifest switches parts atomically. Whoever reads or is writing a part holds a lease on it, and parts that are
neither current nor leased are deleted.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from kbqa.errors import WorkspaceError

FORMAT = 1
MANIFEST = "workspace.json"

_DRAFT = MANIFEST + ".new"
_LOCKS = ".kbqa-locks"
_HARMLESS = {_DRAFT, _LOCKS, ".DS_Store", "Thumbs.db", "desktop.ini", "lost+found", ".gitkeep"}


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Manifest:
    id: str = field(default_factory=new_id)
    generation: str | None = None  # None until the first index is complete
    models: dict[str, str] = field(default_factory=dict)  # name -> part
    settings: dict[str, Any] = field(default_factory=dict)
    endpoint: dict[str, Any] | None = None

    @property
    def parts(self) -> set[str]:
        return {*self.models.values(), *filter(None, [self.generation])}


class Lease:
    """Keeps a part from being deleted. It ends with its process, however that ends."""

    def __init__(self, locks: Path, part: str) -> None:
        self._path = locks / f"{part}.{new_id()}.lease"
        self._lock = FileLock(self._path, thread_local=False)
        self._owner = os.getpid()
        with suppress(OSError):  # on a read-only volume
            self._lock.acquire()

    def release(self) -> None:
        if os.getpid() == self._owner:
            self._lock.release()
            with suppress(OSError):
                self._path.unlink()


class Folder:
    def __init__(self, path: Path, durable: bool = True) -> None:
        self.path, self.durable = path, durable

    def part(self, part: str) -> Path:
        return self.path / "parts" / part

    def lease(self, part: str) -> Lease:
        return Lease(self.path / _LOCKS, part)

    def read(self) -> Manifest:
        try:
            content = json.loads((self.path / MANIFEST).read_text(encoding="utf-8-sig"))
            if (found := content.pop("format")) > FORMAT:
                raise WorkspaceError(
                    f"{self.path} has workspace format {found}, and this kbqa reads up to {FORMAT}. Upgrade kbqa"
                )
            return Manifest(**content)
        except (FileNotFoundError, NotADirectoryError):
            raise WorkspaceError(
                f"{self.path} is not a workspace. Make one with `kbqa index SOURCE -w {self.path}`"
            ) from None
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise WorkspaceError(f"{self.path / MANIFEST} is damaged or not kbqa's ({error!r})") from None

    @contextmanager
    def indexing(self) -> Iterator[None]:
        """Be the only indexer of this workspace, which is created if the folder is missing or empty."""
        self._refuse_if_foreign()
        with self._alone("index", "indexing"):
            if not (self.path / MANIFEST).exists():
                self.write(Manifest())
            yield

    def training(self, model: str) -> AbstractContextManager[None]:
        """Be the only trainer of this model: of two, the later would undo the other's work."""
        return self._alone(f"train-{quote(model, safe='')}", f"training `{model}` in")

    @contextmanager
    def _alone(self, job: str, doing: str) -> Iterator[None]:
        with self.disk_errors():
            lock = FileLock(self.path / _LOCKS / f"{job}.lock", timeout=0)
            try:
                lock.acquire()
            except Timeout:
                raise WorkspaceError(f"another process is {doing} {self.path}. Try again when it is done") from None
            try:
                yield
            finally:
                lock.release()

    def _refuse_if_foreign(self) -> None:
        if (self.path / MANIFEST).exists():
            self.read()
        elif self.path.exists() and (not self.path.is_dir() or {p.name for p in self.path.iterdir()} - _HARMLESS):
            raise WorkspaceError(f"{self.path} holds other files and is not a workspace. Name a new or empty folder")

    def switching(self) -> FileLock:
        """Held briefly, from reading the manifest to writing it and deleting what it no longer needs."""
        return FileLock(self.path / _LOCKS / "switch.lock")

    def write(self, manifest: Manifest) -> None:
        draft = self.path / _DRAFT
        draft.write_text(json.dumps({"format": FORMAT, **asdict(manifest)}, indent=1) + "\n", encoding="utf-8")
        self._flush(draft)
        draft.replace(self.path / MANIFEST)
        self._flush(self.path)

    def flush_part(self, part: str) -> None:
        for path in [*self.part(part).rglob("*"), self.part(part), self.part(part).parent]:
            self._flush(path)

    def _flush(self, path: Path) -> None:
        if self.durable and (os.name == "posix" or path.is_file()):
            descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def parts_on_disk(self) -> set[str]:
        return {path.name for path in self.path.glob("parts/*")}

    def parts_in_use(self) -> set[str]:
        used = self.read().parts
        for path in self.path.glob(f"{_LOCKS}/*.lease"):
            try:
                with FileLock(path, timeout=0):
                    pass
                path.unlink(missing_ok=True)
            except (Timeout, PermissionError):
                used.add(path.name.partition(".")[0])
        return used

    def remove(self, keep_folder: bool) -> None:
        """Undo the making of a workspace."""
        ours = [
            path for path in self.path.iterdir() if path.name in ("parts", _LOCKS) or path.name.startswith("catalog.")
        ]
        for path in [*ours, self.path / MANIFEST]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if not keep_folder:
            self.path.rmdir()

    @contextmanager
    def disk_errors(self) -> Iterator[None]:
        try:
            yield
        except shutil.Error as error:  # it lists each file that a copy failed on
            raise WorkspaceError(f"cannot write to {self.path}: {error.args[0][0][-1]}") from error
        except OSError as error:
            raise WorkspaceError(f"cannot write to {self.path}: {error.strerror or error}") from error
