"""Prometheus metrics. No label holds a graph's name, or anything else that a caller chose."""

import prometheus_client as prometheus
from starlette.requests import Request
from starlette.responses import Response

from ..errors import FraiseAPIError
from .service import Service

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self._requests = prometheus.Counter(
            "fraise_requests", "Requests answered.", ("route", "status"), registry=registry
        )
        self._seconds = prometheus.Histogram(
            "fraise_request_seconds",
            "Time to answer.",
            ("route",),
            registry=registry,
            buckets=_BUCKETS,
        )
        self._series: dict[tuple[str, int], tuple[prometheus.Counter, prometheus.Histogram]] = {}
        self._scraper: str | None = None
        engine = service.engine
        for name, meaning, read in (
            ("requests_in_progress", "Requests running or queued.", lambda: service.admitted),
            ("graphs_cached", "Graphs with an index in memory.", lambda: len(engine.cache)),
            ("index_bytes", "Memory that those indexes hold.", lambda: engine.cache.nbytes),
            (
                "embedder_ready",
                "1 if the model is loaded.",
                lambda: bool(engine.embeddings.loader.model),
            ),
        ):
            prometheus.Gauge(f"fraise_{name}", meaning, registry=registry).set_function(read)

    def count(self, route: str, status: int, seconds: float) -> None:
        if (series := self._series.get((route, status))) is None:
            series = self._requests.labels(route, status), self._seconds.labels(route)
            self._series[route, status] = series
        series[0].inc()
        series[1].observe(seconds)

    async def endpoint(self, request: Request) -> Response:
        scraper = request.headers.get("authorization", "")
        try:
            await self._service.run(request.scope, lambda access: None)
            self._scraper = scraper
        except FraiseAPIError as error:
            # Metrics matter most when the store is down or busy, and keys cannot be checked.
            if scraper != self._scraper:
                raise
            if error.status_code == 401:
                self._scraper = None
                raise
        body = prometheus.generate_latest(self._registry)
        return Response(body, media_type=_FORMAT)
