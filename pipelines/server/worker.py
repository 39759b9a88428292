"""One pipeline in a process of its own. A query cannot be cancelled from Python, but a process can be ended."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from kbqa.errors import KbqaError, ModelError, StoreTimeoutError
from kbqa.pipelines.server.limits import LOADING_SECONDS
from kbqa.pipelines.server.roles import Role
from kbqa.pipelines.server.tasks import Reply, Task
from kbqa.workspace import Workspace

log = logging.getLogger(__name__)

_STOP_SECONDS = 2
# oneDNN keeps a kernel for each shape of batch. Its default of 1,024 adds 200 MB over the first minutes of traffic.
_KERNELS_KEPT = 64


class WorkerError(KbqaError):
    """A worker that died, or met a fault in kbqa itself."""


class _Notice(Enum):
    LOADING = 1
    LOADED = 2


class Worker:
    """Its methods block, and one thread at a time may call them. Any thread may call `kill`."""

    def __init__(self, directory: Path, role: type[Role], threads: int) -> None:
        # A fork server imports torch once, so that workers share its memory and a replacement starts quickly.
        context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        context.set_forkserver_preload(["torch", __name__])
        self._connection, self._theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(self._theirs, directory, role, threads), daemon=True)
        self._killed = False
        self.ready = self.loading = False

    def start(self) -> None:
        """Return once the pipeline has loaded, or raise what stopped it."""
        with self._theirs:
            self._process.start()
        if self._killed:
            self.kill()
        self._reply(None)
        self.ready = True

    @property
    def alive(self) -> bool:
        # An idle worker sends nothing, so anything to read is the end of its pipe.
        return self.ready and not self._connection.poll()

    def perform(self, tasks: Sequence[Task], seconds: float) -> list[Reply | KbqaError]:
        """The reply to each task. A worker that overruns is killed; the seconds start again after it loads a model."""
        with self._watchdog(seconds), suppress(OSError):  # receiving reports the death
            self._connection.send(tasks)
        return self._reply(seconds)

    def stop(self) -> None:
        self.ready = False
        self._connection.close()
        if self._process.pid:
            self._process.join(_STOP_SECONDS)
            self.kill()
            self._process.join()

    def kill(self) -> None:
        self.ready, self._killed = False, True
        if self._process.pid:
            self._process.kill()

    @contextmanager
    def _watchdog(self, seconds: float) -> Iterator[None]:
        """A worker that is frozen would block a long message for ever."""
        timer = threading.Timer(seconds + _STOP_SECONDS, self.kill)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _reply(self, seconds: float | None) -> Any:
        """With no `seconds`, it is all loading."""
        try:
            while isinstance(message := self._receive(None if self.loading else seconds), _Notice):
                self.loading = message is _Notice.LOADING
        finally:
            self.loading = False
        if isinstance(message, KbqaError):
            raise message
        return message

    def _receive(self, seconds: float | None) -> Any:
        try:
            with self._watchdog(seconds or LOADING_SECONDS):
                if self._connection.poll(seconds or LOADING_SECONDS):
                    return self._connection.recv()
        except (EOFError, OSError):
            self.ready = False
            raise WorkerError("the worker process died; it may have run out of memory") from None
        self.kill()
        if seconds:
            raise StoreTimeoutError(f"the question was stopped after {seconds:g} seconds")
        raise ModelError(f"the models did not load in {LOADING_SECONDS} seconds. Fetch them first with `kbqa ask`")


def _work(connection: Connection, directory: Path, role: type[Role], threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the server stops its workers
    os.dup2(2, 1)  # standard output may be carrying a protocol
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(_KERNELS_KEPT))
    import torch

    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(threads)
    with suppress(EOFError, ConnectionError):
        try:
            workspace = Workspace.open(directory)
            player = role(workspace, partial(_loading, connection))
        except Exception as error:
            connection.send(_reportable(error))
            return
        with workspace:
            gc.freeze()  # a full collection would walk all that torch and spaCy hold, and stall a batch
            connection.send(None)
            while True:
                tasks = connection.recv()
                try:
                    replies: object = player.perform(tasks)
                except Exception as error:
                    replies = _reportable(error)
                connection.send(replies)


@contextmanager
def _loading(connection: Connection) -> Iterator[None]:
    connection.send(_Notice.LOADING)
    try:
        yield
    finally:
        connection.send(_Notice.LOADED)


def _reportable(error: Exception) -> KbqaError:
    if isinstance(error, KbqaError):
        return error
    log.error("a worker met an unexpected fault", exc_info=error)
    return WorkerError(f"unexpected {type(error).__name__}; the server's log has the details")


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
