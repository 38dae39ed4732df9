"""Prometheus metrics. No label holds a graph's name, or anything else that a caller chose."""

import asyncio
import mmap
import os
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.samples import Sample
from starlette.requests import Request
from starlette.responses import Response

from ..errors import FraiseAPIError
from .service import Service

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)
_FORMAT = "text/plain; version=0.0.4; charset=utf-8"
_MOST_ROUTES, _STATUSES = 64, 600
_PUBLISH_SECONDS = 1
# What each means, and how those of several processes make one.
_GAUGES: dict[str, tuple[str, Callable[[Iterable[int]], int]]] = {
    "requests_in_progress": ("Requests running or queued.", sum),
    "graphs_cached": ("Graphs with an index in memory.", sum),
    "index_bytes": ("Memory that those indexes hold.", sum),
    "embedder_ready": ("1 if the model is loaded.", min),
}
_ROW = np.dtype(
    [
        ("pid", "i8"),
        ("connections", "i8"),
        ("gauges", "i8", len(_GAUGES)),
        ("seconds", "f8", _MOST_ROUTES),
        ("buckets", "i8", (_MOST_ROUTES, len(_BUCKETS) + 1)),
        ("statuses", "i8", (_MOST_ROUTES, _STATUSES)),
    ]
)


class Tally:
    """A row of figures for each process, in memory that forks share. Each writes only its own.

    The library's own way to share them needs a folder, and a variable set before its import.
    """

    def __init__(self, processes: int) -> None:
        self.rows = np.frombuffer(mmap.mmap(-1, processes * _ROW.itemsize), _ROW)
        self.started = time.time()


class Metrics:
    """Any one process answers for all. One that replaces another goes on with its counts."""

    def __init__(self, service: Service, tally: Tally, process: int, paths: list[str]) -> None:
        self._service, self._tally = service, tally
        self._routes = {path: at for at, path in enumerate([*paths, "other"])}
        self._own = {name: tally.rows[name][process] for name in _ROW.names or ()}
        tally.rows["pid"][process] = os.getpid()
        self._scraper: str | None = None

    def count(self, path: str, status: int, seconds: float) -> str:
        """Returns the route under which it is counted."""
        route = path if path in self._routes else "other"
        at, own = self._routes[route], self._own
        own["statuses"][at, status] += 1
        own["buckets"][at, bisect_left(_BUCKETS, seconds)] += 1
        own["seconds"][at] += seconds
        self._publish()
        return route

    async def keep_current(self) -> None:
        """For the other processes to read, also while no request of this one ends."""
        while len(self._tally.rows) > 1:
            self._publish()
            await asyncio.sleep(_PUBLISH_SECONDS)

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
        self._publish()
        return Response(prometheus.generate_latest(self), media_type=_FORMAT)

    def collect(self) -> Iterator[prometheus.Metric]:
        rows, started = self._tally.rows.copy(), self._tally.started
        yield from _of_processes(rows["pid"].tolist())
        requests = CounterMetricFamily(
            "fraise_requests", "Requests answered.", labels=("route", "status")
        )
        times = HistogramMetricFamily("fraise_request_seconds", "Time to answer.", labels=["route"])
        for route, at in self._routes.items():
            statuses, within = (rows[name][:, at].sum(axis=0) for name in ("statuses", "buckets"))
            for status in statuses.nonzero()[0]:
                requests.add_metric((route, str(status)), statuses[status], started)
            if within.any():
                buckets = list(zip([*map(str, _BUCKETS), "+Inf"], within.cumsum(), strict=True))
                times.add_metric([route], buckets, rows["seconds"][:, at].sum())
                times.samples.append(Sample(f"{times.name}_created", {"route": route}, started))
        yield from (requests, times)
        for (name, (meaning, join)), values in zip(_GAUGES.items(), rows["gauges"].T, strict=True):
            yield GaugeMetricFamily(f"fraise_{name}", meaning, join(values))

    def _publish(self) -> None:
        service, cache = self._service, self._service.engine.cache
        is_ready = service.engine.embeddings.loader.model is not None
        self._own["gauges"][:] = service.admitted, len(cache), cache.nbytes, is_ready


def _of_processes(pids: list[int]) -> Iterator[prometheus.Metric]:
    """The usual figures of a process, for all of them together."""
    found: dict[str, list[prometheus.Metric]] = {}
    for pid in pids:
        for family in prometheus.ProcessCollector(pid=pid.__int__, registry=None).collect():
            found.setdefault(family.name, []).append(family)
    for name, (first, *rest) in found.items():
        join = min if name == "process_start_time_seconds" else sum
        total = join(family.samples[0].value for family in (first, *rest))
        first.samples[0] = first.samples[0]._replace(value=total)
        yield first
