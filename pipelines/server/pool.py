"""Sending each task to a worker of the right kind, and keeping the workers on the newest workspace."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from kbqa.errors import KbqaError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.pipelines.server import limits
from kbqa.pipelines.server.lane import RETRY_SECONDS, DeadlineError, Lane
from kbqa.pipelines.server.roles import GraphRole, NeedsReaderError, ReaderRole
from kbqa.pipelines.server.tasks import Ask, Reply, Task
from kbqa.pipelines.server.worker import Worker
from kbqa.workspace import Workspace

log = logging.getLogger(__name__)


class NoGraphError(KbqaError):
    """A request that only a graph can serve."""


class Pool:
    """The graph's workers share a queue. Each reader has its own, so that a picture finds the one that has seen it."""

    def __init__(self, directory: Path, workers: int, readers: int, timeout: float) -> None:
        self.workspace = Workspace.open(directory)
        self.events: Counter[str] = Counter()
        self._directory = self.workspace.directory
        for_graph = partial(Worker, self._directory, GraphRole, _threads_of_each(workers))
        for_reading = partial(Worker, self._directory, ReaderRole, _threads_of_each(readers))
        self._graph = Lane(for_graph, workers, limits.MAX_BATCH, timeout, self.events)
        self._readers = [Lane(for_reading, 1, limits.MAX_READING_BATCH, timeout, self.events) for _ in range(readers)]
        self._lanes = [self._graph, *self._readers]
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
        for lane in self._lanes:
            lane.close()
        self.workspace.close()

    async def loaded(self) -> None:
        """Wait for the workers' first start, and raise what stopped it."""
        assert self._starting, "use the pool in `async with`"
        await asyncio.shield(self._starting)

    @property
    def ready_workers(self) -> int:
        """Those that a plain question goes to first."""
        return self._graph.ready_workers if self.workspace.has_graph else self.ready_readers

    @property
    def ready_readers(self) -> int:
        return sum(lane.ready_workers for lane in self._readers)

    @property
    def loading_workers(self) -> int:
        return sum(lane.loading_workers for lane in self._lanes)

    @property
    def waiting(self) -> int:
        return sum(lane.waiting for lane in self._lanes)

    def with_graph(self) -> Workspace:
        """The workspace, for a use that needs a graph."""
        workspace = self.workspace
        if not workspace.has_graph:
            advice = "about its documents" if workspace.documents_path else "that bring passages, an image or a scene"
            raise NoGraphError(f"this needs a graph, and the workspace holds none. It answers questions {advice}")
        return workspace

    async def perform(self, tasks: Sequence[Task]) -> list[Reply]:
        """The reply to each task, or the first failure."""
        await self.loaded()
        if not all(isinstance(task, Ask) for task in tasks):
            self.with_graph()
        plain = [at for at, task in enumerate(tasks) if not (isinstance(task, Ask) and task.for_reasoner)]
        replies = await self._in_lanes(tasks, {self._graph: plain}) if plain and self.workspace.has_graph else {}
        if rest := [at for at in range(len(tasks)) if at not in replies]:
            replies |= await self._in_lanes(tasks, self._by_reader(tasks, rest))
        return [replies[at] for at in range(len(tasks))]

    def _by_reader(self, tasks: Sequence[Task], positions: Iterable[int]) -> dict[Lane, list[int]]:
        shares: dict[Lane, list[int]] = defaultdict(list)
        loads = {lane: lane.load for lane in self._readers}
        for position in positions:
            task = tasks[position]
            image = task.question.image if isinstance(task, Ask) else None
            lane = min(loads, key=loads.__getitem__)
            if isinstance(image, bytes):  # its size spreads pictures as well as a hash would, and costs nothing
                lane = self._readers[len(image) % len(loads)]
            shares[lane].append(position)
            loads[lane] += 1
        return shares

    async def _in_lanes(self, tasks: Sequence[Task], shares: Mapping[Lane, Sequence[int]]) -> dict[int, Reply]:
        """By position, without the questions that the graph leaves to a reader."""
        replies = {}
        with ExitStack() as submitted:
            jobs = {}
            for lane, positions in shares.items():
                jobs[lane] = lane.submit([tasks[position] for position in positions])
                submitted.callback(lane.withdraw, jobs[lane])
            for lane, positions in shares.items():
                for position, job in zip(positions, jobs[lane], strict=True):
                    reply = await lane.reply_to(job)
                    if isinstance(reply, Reply):
                        replies[position] = reply
                    elif isinstance(reply, DeadlineError):
                        raise self._with_likely_cause(reply, job.task)
                    elif not isinstance(reply, NeedsReaderError):
                        raise reply
        return replies

    def _with_likely_cause(self, error: DeadlineError, task: Task) -> DeadlineError:
        if isinstance(task, Ask) and task.for_reasoner:
            return DeadlineError(f"{error}; a shorter text is read sooner") if task.characters else error
        if isinstance(graph := self.workspace.graph, EndpointGraph):
            url = graph.url.partition("?")[0]  # the rest may hold a key
            return DeadlineError(f"{error}; the endpoint {url} may be slow or down")
        return error

    async def _start(self) -> None:
        await self._renew(self.workspace)
        self._loops = [asyncio.create_task(loop) for loop in (self._watch(), *(lane.serve() for lane in self._lanes))]

    async def _renew(self, workspace: Workspace) -> None:
        """New workers for the lanes that are in use or that plain questions need. If one fails, no lane changes."""
        reads = bool(workspace.documents_path) or not workspace.has_graph
        needed = {self._graph: workspace.has_graph, self._readers[0]: reads}
        async with AsyncExitStack() as renewals:
            for lane in reversed(self._lanes):  # so that the graph's switch does not wait for a reader's batch
                if lane.in_use or needed.get(lane):
                    await renewals.enter_async_context(lane.renewing())

    async def _watch(self) -> None:
        """Switch to a new index or model once its workers are ready, and serve the old one until then."""
        while True:
            await asyncio.sleep(limits.RELOAD_CHECK_SECONDS)
            try:
                if await asyncio.to_thread(self.workspace.is_stale):
                    await self._reload()
            except (KbqaError, OSError) as error:
                log.error("Still serving the earlier workspace: %s", error)
                self.events["failed_reloads"] += 1
                await asyncio.sleep(RETRY_SECONDS)

    async def _reload(self) -> None:
        # Opened first: if the folder changes again while the workers load, this is stale and they load once more.
        workspace = await asyncio.to_thread(Workspace.open, self._directory)
        await self._renew(workspace)
        self.workspace = workspace  # the old one closes itself when the last request lets go of it
        self.events["reloads"] += 1
        log.info("Now serving the new index or model")


def _threads_of_each(workers: int) -> int:
    """One core is left for the process that talks to the clients."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, (cores - 1) // workers)
