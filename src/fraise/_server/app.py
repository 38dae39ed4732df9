"""Put the routes together behind the guard."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import Route, Router

from . import explorer, openapi
from .api import Api
from .guard import Guard
from .mcp import Mcp
from .metrics import Metrics
from .service import Service
from .uploads import Uploads


def create_app(service: Service, on_loopback: bool) -> Guard:
    metrics = Metrics(service)
    routes = [
        *Api(service).routes(),
        *Uploads(service).routes(),
        *explorer.routes(),
        Route("/mcp", Mcp(service)),
        Route("/metrics", metrics.endpoint),
        Route("/openapi.json", openapi.endpoint),
    ]

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        housekeeping = asyncio.create_task(service.keep_house())
        try:
            yield
        finally:
            housekeeping.cancel()
            service.stop()

    router = Router(routes, redirect_slashes=False, lifespan=lifespan)
    return Guard(router, service.settings, metrics, on_loopback)
