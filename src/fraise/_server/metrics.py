"""Prometheus metrics. No label holds a graph's name, or anything else that a caller chose."""

import asyncio

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.requests import Request
from starlette.responses import Response

from ..errors import FraiseAPIError
from .service import Service

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_UPDATE_SECONDS = 1


class Metrics:
    """One process's metrics. With several processes, any of them reports the totals of all."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = prometheus.CollectorRegistry()
        self._last_authorization: str | None = None
        # The metrics join this registry. With several processes they join none.
        own: prometheus.CollectorRegistry | None = None
        if service.settings.processes > 1:
            # The library then keeps each process's values in files, which this collector reads.
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        else:
            own = self._registry
            prometheus.ProcessCollector(registry=own)
        self._requests = prometheus.Counter(
            "fraise_requests", "Requests answered.", ["route", "status"], registry=own
        )
        self._seconds = prometheus.Histogram(
            "fraise_request_seconds", "Time to answer.", ["route"], registry=own, buckets=_BUCKETS
        )
        self._in_progress, self._graphs, self._index_bytes = (
            prometheus.Gauge(name, meaning, registry=own, multiprocess_mode="livesum")
            for name, meaning in (
                ("fraise_requests_in_progress", "Requests running or queued."),
                ("fraise_graphs_cached", "Graphs with an index in memory."),
                ("fraise_index_bytes", "Memory that those indexes hold."),
            )
        )
        self._ready = prometheus.Gauge(
            "fraise_embedder_ready",
            "1 if the model is loaded.",
            registry=own,
            multiprocess_mode="livemin",
        )

    def count(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    async def update_periodically(self) -> None:
        """Keep this process's gauges current, since another process may be the one scraped."""
        while self._service.settings.processes > 1:
            self._update_gauges()
            await asyncio.sleep(_UPDATE_SECONDS)

    async def endpoint(self, request: Request) -> Response:
        authorization = request.headers.get("authorization", "")
        try:
            await self._service.run(request.scope, lambda engine: None)
            self._last_authorization = authorization
        except FraiseAPIError as error:
            # Metrics matter most when the store is down or busy, and then keys cannot be checked.
            # So the key that was last accepted stays good until the store rejects it.
            if authorization != self._last_authorization:
                raise
            if error.status_code == 401:
                self._last_authorization = None
                raise
        self._update_gauges()
        return Response(prometheus.generate_latest(self._registry), media_type=_FORMAT)

    def _update_gauges(self) -> None:
        engine = self._service.engine
        self._in_progress.set(self._service.admitted)
        self._graphs.set(len(engine.cache))
        self._index_bytes.set(engine.cache.nbytes)
        self._ready.set(engine.embeddings.loader.model is not None)
