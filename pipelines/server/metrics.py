"""Prometheus metrics. No label holds text from a request."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbqa.pipelines.server.pool import Pool

_EVENTS = {
    "batches": "Batches given to workers.",
    "batched_tasks": "Questions and programs in those batches.",
    "worker_restarts": "Workers replaced after they overran or died.",
    "reloads": "Switches to a new index or model.",
    "failed_reloads": "New indexes or models that could not be loaded.",
}


class Metrics(Collector):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.registry = registry = CollectorRegistry()
        self.requests = Counter("kbqa_requests", "HTTP requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram("kbqa_request_seconds", "Time to respond.", ["route"], registry=registry)
        self.answers = Counter("kbqa_answers", "Answers given.", ["status"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("kbqa_waiting_questions", "Questions waiting for a worker.", self._pool.waiting)
        yield GaugeMetricFamily("kbqa_ready_workers", "Workers that have loaded.", self._pool.ready_workers)
        yield GaugeMetricFamily("kbqa_ready_readers", "Readers that have started.", self._pool.ready_readers)
        yield GaugeMetricFamily("kbqa_loading_workers", "Those that are loading models.", self._pool.loading_workers)
        for event, meaning in _EVENTS.items():
            yield CounterMetricFamily(f"kbqa_{event}", meaning, self._pool.events[event])


class Measured:
    """Middleware that counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
