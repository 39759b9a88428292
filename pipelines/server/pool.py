"""Sharing replaceable workers among concurrent requests."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from kbqa.errors import KbqaError, StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.pipelines.server import limits
from kbqa.pipelines.server.tasks import Ask, Reply, Task
from kbqa.pipelines.server.worker import Worker, WorkerError
from kbqa.workspace import Workspace

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 5


class QueueFullError(KbqaError):
    """More questions are waiting than the server will hold."""


@dataclass(eq=False)
class _Job:
    task: Task
    reply: asyncio.Future[Reply | KbqaError]
    alone: bool = False  # once its batch has failed, to find the question at fault


@dataclass(eq=False)
class _Seat:
    """A place for one worker. A new one takes it between two batches."""

    worker: Worker
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pool:
    """Whatever is waiting when a worker comes free is its next batch, so batching adds no delay of its own."""

    def __init__(self, directory: Path, workers: int, timeout: float) -> None:
        self.workspace = Workspace.open(directory)
        self.events: Counter[str] = Counter()
        self._directory, self._size, self._timeout = self.workspace.directory, workers, timeout
        self._waiting: deque[_Job] = deque()
        self._arrived = asyncio.Event()
        self._seats: list[_Seat] = []
        self._workers: set[Worker] = set()  # those that are starting, too
        self._threads = ThreadPoolExecutor(2 * workers)  # one for each seat, and one for its successor
        self._loops: list[asyncio.Task[None]] = []
        self._starting: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        """Start loading. Requests wait until that is done."""
        self._starting = asyncio.create_task(self._start())
        return self

    async def __aexit__(self, *_: object) -> None:
        tasks = [*self._loops, *filter(None, [self._starting])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        self.workspace.close()

    async def loaded(self) -> None:
        """Wait for the workers' first start, and raise what stopped it."""
        assert self._starting, "use the pool in `async with`"
        await asyncio.shield(self._starting)

    @property
    def ready_workers(self) -> int:
        return sum(seat.worker.ready for seat in self._seats)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def perform(self, tasks: Sequence[Task]) -> list[Reply]:
        """The reply to each task, or the first failure."""
        await self.loaded()
        if len(self._waiting) + len(tasks) > limits.MAX_WAITING_QUESTIONS:
            self._waiting = deque(job for job in self._waiting if not job.reply.done())
            if len(self._waiting) + len(tasks) > limits.MAX_WAITING_QUESTIONS:
                raise QueueFullError(f"{len(self._waiting):,} questions are waiting; try again in a moment")
        jobs = [_Job(task, asyncio.get_running_loop().create_future()) for task in tasks]
        self._waiting.extend(jobs)
        self._arrived.set()
        seconds = limits.TIMEOUTS_PER_REQUEST * self._timeout
        try:
            async with asyncio.timeout(seconds):
                return [await self._reply_to(job) for job in jobs]
        except TimeoutError:
            raise self._naming_endpoint(f"no worker could answer within {seconds:g} seconds") from None
        finally:
            for job in jobs:
                job.reply.cancel()

    async def _reply_to(self, job: _Job) -> Reply:
        reply = await job.reply
        if isinstance(reply, KbqaError):
            raise reply
        return reply

    async def _blocking(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    async def _start(self) -> None:
        self._seats = [_Seat(worker) for worker in await self._new_workers(self._size)]
        self._loops = [asyncio.create_task(loop) for loop in (self._watch(), *map(self._serve, self._seats))]

    async def _new_workers(self, count: int) -> list[Worker]:
        # One core is left for the process that talks to the clients.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = [Worker(self._directory, max(1, (cores - 1) // self._size)) for _ in range(count)]
        self._workers.update(workers)
        try:
            for worker in workers:  # in turn, so that the first fills the caches for the rest
                await self._blocking(worker.start)
        except Exception:
            await asyncio.gather(*map(self._retire, workers))
            raise
        return workers

    async def _retire(self, worker: Worker) -> None:
        await self._blocking(worker.stop)
        self._workers.discard(worker)

    async def _serve(self, seat: _Seat) -> None:
        while True:
            async with seat.turn:
                if not seat.worker.alive:
                    await self._revive(seat)
                elif batch := self._next_batch():
                    await self._run(seat.worker, batch)
                else:
                    self._arrived.clear()
            if seat.worker.ready and not self._waiting:
                await self._arrived.wait()

    def _next_batch(self) -> list[_Job]:
        batch: list[_Job] = []
        size = min(limits.MAX_BATCH, -(-len(self._waiting) // max(1, self._free_seats())))
        while self._waiting and len(batch) < size:
            job = self._waiting[0]
            shares = isinstance(job.task, Ask) and not job.alone
            if batch and not shares:
                break
            self._waiting.popleft()
            if not job.reply.done():
                batch.append(job)
                if not shares:
                    break
        return batch

    def _free_seats(self) -> int:
        return 1 + sum(not seat.turn.locked() for seat in self._seats)

    async def _run(self, worker: Worker, batch: list[_Job]) -> None:
        self.events.update(batches=1, batched_tasks=len(batch))
        replies: Sequence[Reply | KbqaError]
        try:
            replies = await self._blocking(worker.perform, [job.task for job in batch], self._timeout)
        except KbqaError as error:
            if len(batch) > 1 or (isinstance(error, WorkerError) and not worker.ready and not batch[0].alone):
                self._waiting.extendleft(_Job(job.task, job.reply, alone=True) for job in reversed(batch))
                self._arrived.set()
                return
            overran = isinstance(error, StoreTimeoutError) and not worker.ready
            replies = [self._naming_endpoint(str(error)) if overran else error]
        for job, reply in zip(batch, replies, strict=True):
            if not job.reply.done():
                job.reply.set_result(reply)

    def _naming_endpoint(self, cause: str) -> StoreTimeoutError:
        if isinstance(graph := self.workspace.graph, EndpointGraph):
            cause += f"; the endpoint {graph.url.partition('?')[0]} may be slow or down"  # the rest may hold a key
        return StoreTimeoutError(cause)

    async def _revive(self, seat: _Seat) -> None:
        self.events["worker_restarts"] += 1
        await self._retire(seat.worker)
        try:
            [seat.worker] = await self._new_workers(1)
        except (KbqaError, OSError) as error:
            log.error("A worker could not be replaced: %s", error)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _watch(self) -> None:
        """Switch to a new index or model once its workers are ready, and serve the old one until then."""
        while True:
            await asyncio.sleep(limits.RELOAD_CHECK_SECONDS)
            self._arrived.set()  # lets idle seats notice a worker that died
            try:
                if await asyncio.to_thread(self.workspace.is_stale):
                    await self._reload()
            except (KbqaError, OSError) as error:
                log.error("Still serving the earlier workspace: %s", error)
                self.events["failed_reloads"] += 1
                await asyncio.sleep(_RETRY_SECONDS)

    async def _reload(self) -> None:
        # Opened first: if the folder changes again while the workers load, this is stale and they load once more.
        workspace = await asyncio.to_thread(Workspace.open, self._directory)
        workers = await self._new_workers(self._size)
        for seat, worker in zip(self._seats, workers, strict=True):
            async with seat.turn:
                previous, seat.worker = seat.worker, worker
            await self._retire(previous)
        self.workspace = workspace  # the old one closes itself when the last request lets go of it
        self.events["reloads"] += 1
        log.info("Now serving the new index or model")
