"""Put the routes together behind the guard."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import Route, Router

from . import explorer, openapi
from .api import Api
from .guard import Guard
from .mcp import Mcp
from .metrics import Metrics, Tally
from .service import Service
from .uploads import Uploads


def create_app(service: Service, on_loopback: bool, tally: Tally, process: int) -> Guard:
    routes = [
        *Api(service).routes(),
        *Uploads(service).routes(),
        *explorer.routes(),
        Route("/mcp", Mcp(service)),
        Route("/openapi.json", openapi.endpoint),
    ]
    metrics = Metrics(service, tally, process, [*[route.path for route in routes], "/metrics"])
    routes.append(Route("/metrics", metrics.endpoint))

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        housekeeping = [*map(asyncio.create_task, (service.keep_house(), metrics.keep_current()))]
        try:
            yield
        finally:
            for task in housekeeping:
                task.cancel()
            service.stop()

    router = Router(routes, redirect_slashes=False, lifespan=lifespan)
    return Guard(router, service.settings, metrics, on_loopback)
