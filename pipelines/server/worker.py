"""One pipeline in a process of its own. A query cannot be cancelled from Python, but a process can be ended."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from kbqa.errors import KbqaError, StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.pipelines.pipeline import Pipeline
from kbqa.pipelines.server.limits import WORKER_START_SECONDS
from kbqa.pipelines.server.tasks import Ask, Reply, Task, perform
from kbqa.state import Question

log = logging.getLogger(__name__)

_STOP_SECONDS = 2
# oneDNN keeps a kernel for each shape of batch. Its default of 1,024 adds 200 MB over the first minutes of traffic.
_KERNELS_KEPT = 64


class WorkerError(KbqaError):
    """A worker that died, or met a fault in kbqa itself."""


class Worker:
    """Its methods block, and one thread at a time may call them. Any thread may call `kill`."""

    def __init__(self, directory: Path, threads: int) -> None:
        # A fork server imports torch once, so that workers share its memory and a replacement starts quickly.
        context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        context.set_forkserver_preload(["torch", "kbqa.workspace", __name__])
        self._connection, self._theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(self._theirs, directory, threads), daemon=True)
        self._killed = False
        self.ready = False

    def start(self) -> None:
        """Return once the pipeline has loaded, or raise what stopped it."""
        with self._theirs:
            self._process.start()
        if self._killed:
            self.kill()
        self._receive(WORKER_START_SECONDS)
        self.ready = True

    @property
    def alive(self) -> bool:
        # An idle worker sends nothing, so anything to read is the end of its pipe.
        return self.ready and not self._connection.poll()

    def perform(self, tasks: Sequence[Task], seconds: float) -> list[Reply | KbqaError]:
        """The reply to each task. A worker that overruns is killed."""
        # A worker that is frozen would block a long send for ever.
        watchdog = threading.Timer(seconds + _STOP_SECONDS, self.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            with suppress(OSError):  # receiving reports the death
                self._connection.send(tasks)
            return self._receive(seconds)
        finally:
            watchdog.cancel()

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

    def _receive(self, seconds: float) -> Any:
        try:
            if not self._connection.poll(seconds):
                self.kill()
                raise StoreTimeoutError(f"the question was stopped after {seconds:g} seconds")
            message = self._connection.recv()
        except (EOFError, OSError):
            self.ready = False
            raise WorkerError("the worker process died; it may have run out of memory") from None
        if isinstance(message, KbqaError):
            raise message
        return message


def _work(connection: Connection, directory: Path, threads: int) -> None:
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
            pipeline = Pipeline.load(directory)
        except Exception as error:
            connection.send(_reportable(error))
            return
        with closing(pipeline):
            _warm_up(pipeline)
            gc.freeze()  # a full collection would walk all that torch and spaCy hold, and stall a batch
            connection.send(None)
            while True:
                tasks = connection.recv()
                try:
                    replies: object = perform(pipeline, tasks)
                except Exception as error:
                    replies = _reportable(error)
                connection.send(replies)


def _warm_up(pipeline: Pipeline) -> None:
    """Load what loads lazily, so that the first client does not wait for it. An endpoint that is down is no bar."""
    if not isinstance(pipeline.workspace.graph, EndpointGraph):
        perform(pipeline, [Ask(Question(text)) for text in pipeline.workspace.report.examples[:1]])


def _reportable(error: Exception) -> KbqaError:
    if isinstance(error, KbqaError):
        return error
    log.error("a worker met an unexpected fault", exc_info=error)
    return WorkerError(f"unexpected {type(error).__name__}; the server's log has the details")


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
