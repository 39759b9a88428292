"""A queue, and the replaceable workers that take batches from it."""

from __future__ import annotations

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kbqa.errors import KbqaError, StoreTimeoutError
from kbqa.pipelines.server import limits
from kbqa.pipelines.server.tasks import Ask, Reply, Task
from kbqa.pipelines.server.worker import Worker, WorkerError

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 5
_TICK_SECONDS = 0.5


class QueueFullError(KbqaError):
    """More questions are waiting than the server will hold."""


class DeadlineError(StoreTimeoutError):
    """The server's own deadline, rather than a store's."""


@dataclass(eq=False)
class Job:
    task: Task
    reply: asyncio.Future[Reply | KbqaError]
    alone: bool
    retried: bool = False  # alone, after its batch failed, to find the question at fault


@dataclass(eq=False)
class _Seat:
    """A place for one worker. A new one takes it between two batches."""

    worker: Worker | None = None
    starting: bool = False
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def ready(self) -> bool:
        return self.worker is not None and self.worker.ready

    @property
    def loading(self) -> bool:
        return self.starting or (self.worker is not None and self.worker.loading)


class Lane:
    """Whatever is waiting when a worker comes free is its next batch, so batching adds no delay of its own.

    Requests take turns, a question each, so that a long one does not hold up a short one. Workers start with the first
    question, unless `renewing` has started them.
    """

    def __init__(self, hire: Callable[[], Worker], size: int, batch: int, timeout: float, events: Counter[str]) -> None:
        self._hire, self._batch, self._timeout, self._events = hire, batch, timeout, events
        self._requests: deque[deque[Job]] = deque()
        self._arrived = asyncio.Event()
        self._seats = [_Seat() for _ in range(size)]
        self._workers: set[Worker] = set()  # those that are starting, too
        self._threads = ThreadPoolExecutor(2 * size)  # one for each seat, and one for its successor
        self.in_use = False

    async def serve(self) -> None:
        """Until it is cancelled."""
        await asyncio.gather(*map(self._serve, self._seats), self._nudge())

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()

    @property
    def ready_workers(self) -> int:
        return sum(seat.ready for seat in self._seats)

    @property
    def loading_workers(self) -> int:
        return sum(seat.loading for seat in self._seats)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._requests))

    @property
    def load(self) -> int:
        return self.waiting + sum(seat.turn.locked() for seat in self._seats)

    def submit(self, tasks: Sequence[Task]) -> list[Job]:
        """The tasks of one request. Call `withdraw` when it ends."""
        if self.waiting + len(tasks) > limits.MAX_WAITING_QUESTIONS:
            raise QueueFullError(f"{self.waiting:,} questions are waiting; try again in a moment")
        future = asyncio.get_running_loop().create_future
        jobs = [Job(task, future(), not (isinstance(task, Ask) and task.is_light)) for task in tasks]
        self._requests.append(deque(jobs))
        self._arrived.set()
        self.in_use = True
        return jobs

    def withdraw(self, jobs: Sequence[Job]) -> None:
        """Lets go of those that have no reply yet, and so of their pictures."""
        if sum(job.reply.cancel() for job in jobs):
            wanted = (deque(job for job in request if not job.reply.done()) for request in self._requests)
            self._requests = deque(filter(None, wanted))

    async def reply_to(self, job: Job) -> Reply | KbqaError:
        """The time that the lane spends loading models does not count as waiting."""
        seconds, waited, loading = limits.TIMEOUTS_PER_QUESTION * self._timeout, 0.0, 0.0
        while not job.reply.done():
            if waited >= seconds or loading > limits.LOADING_SECONDS:
                return DeadlineError(f"no worker could answer within {waited + loading:g} seconds")
            await asyncio.wait([job.reply], timeout=_TICK_SECONDS)
            if self.loading_workers:
                loading += _TICK_SECONDS
            else:
                waited += _TICK_SECONDS
        return job.reply.result()

    @asynccontextmanager
    async def renewing(self) -> AsyncIterator[None]:
        """Starts new workers, which take the seats if the block ends without an error."""
        workers = await self._new_workers(len(self._seats))
        try:
            yield
        except Exception:
            await asyncio.gather(*map(self._retire, workers))
            raise
        for seat, worker in zip(self._seats, workers, strict=True):
            async with seat.turn:
                previous, seat.worker = seat.worker, worker
            await self._retire(previous)
        self.in_use = True

    async def _blocking(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    async def _new_workers(self, count: int) -> list[Worker]:
        workers = [self._hire() for _ in range(count)]
        self._workers.update(workers)
        try:
            for worker in workers:  # in turn, so that the first fills the caches for the rest
                await self._blocking(worker.start)
        except Exception:
            await asyncio.gather(*map(self._retire, workers))
            raise
        return workers

    async def _retire(self, worker: Worker | None) -> None:
        if worker:
            await self._blocking(worker.stop)
            self._workers.discard(worker)

    async def _nudge(self) -> None:
        """Lets idle seats notice a worker that died."""
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._arrived.set()

    async def _serve(self, seat: _Seat) -> None:
        while True:
            await self._arrived.wait()
            async with seat.turn:
                if seat.worker and seat.worker.alive:
                    if batch := self._next_batch():
                        await self._run(seat.worker, batch)
                        continue
                elif seat.worker or self._requests:
                    await self._revive(seat)
                    continue
                self._arrived.clear()

    def _next_batch(self) -> list[Job]:
        batch: list[Job] = []
        free = 1 + sum(not seat.turn.locked() for seat in self._seats)
        size = min(self._batch, -(-self.waiting // free))
        while self._requests and len(batch) < size:
            if batch and (batch[0].alone or self._requests[0][0].alone):
                break
            request = self._requests.popleft()
            batch.append(request.popleft())
            if request:
                self._requests.append(request)
        return batch

    async def _run(self, worker: Worker, batch: list[Job]) -> None:
        self._events.update(batches=1, batched_tasks=len(batch))
        replies: Sequence[Reply | KbqaError]
        try:
            replies = await self._blocking(worker.perform, [job.task for job in batch], self._timeout)
        except KbqaError as error:
            if len(batch) > 1 or (isinstance(error, WorkerError) and not worker.ready and not batch[0].retried):
                again = [Job(job.task, job.reply, alone=True, retried=True) for job in batch if not job.reply.done()]
                self._requests.extendleft(deque([job]) for job in reversed(again))
                self._arrived.set()
                return
            overran = isinstance(error, StoreTimeoutError) and not worker.ready
            replies = [DeadlineError(str(error)) if overran else error]
        for job, reply in zip(batch, replies, strict=True):
            if not job.reply.done():
                job.reply.set_result(reply)

    async def _revive(self, seat: _Seat) -> None:
        self._events["worker_restarts"] += seat.worker is not None
        seat.starting = True
        try:
            await self._retire(seat.worker)
            [seat.worker] = await self._new_workers(1)
        except (KbqaError, OSError) as error:
            log.error("A worker could not be started: %s", error)
            seat.starting = False
            if not self.ready_workers:
                self._fail_all(error if isinstance(error, KbqaError) else WorkerError(f"no worker can start: {error}"))
            await asyncio.sleep(RETRY_SECONDS)
        seat.starting = False
        self._arrived.set()

    def _fail_all(self, error: KbqaError) -> None:
        while self._requests:
            for job in self._requests.popleft():
                job.reply.set_result(error)
