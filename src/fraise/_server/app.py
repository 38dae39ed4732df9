"""Build the ASGI app: every route, behind the guard."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import Route, Router

from . import api
from .explorer import Explorer
from .guard import Guard
from .mcp import Mcp
from .metrics import Metrics
from .service import Service

# A process exits with this status if it stops while a request is still running.
UNFINISHED_STATUS = 1
_LAST_REQUEST_SECONDS = 1

log = logging.getLogger("fraise")


def create_app(service: Service, on_loopback: bool) -> Guard:
    """Return the app. It closes the service's engine when it shuts down."""
    metrics = Metrics(service)
    routes = [
        *api.routes(service),
        *Explorer(service, on_loopback).routes(),
        Route("/mcp", Mcp(service)),
        Route("/metrics", metrics.endpoint),
    ]

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        jobs = (service.maintain_periodically(), metrics.update_periodically())
        tasks = [asyncio.create_task(job) for job in jobs]
        yield
        for task in tasks:
            task.cancel()
        if not await asyncio.to_thread(service.stop, _LAST_REQUEST_SECONDS):
            log.warning("stopped with work unfinished; each write is stored whole or not at all")
            # A normal exit would wait for the threads. The store survives this as it does a kill.
            os._exit(UNFINISHED_STATUS)
        service.engine.close()

    router = Router(routes, redirect_slashes=False, lifespan=lifespan)
    return Guard(router, service.settings, metrics, on_loopback)
