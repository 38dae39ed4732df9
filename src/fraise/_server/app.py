"""The ASGI app: every route, behind a guard that checks each request and reports its outcome."""

import asyncio
import logging
import os
import re
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from ipaddress import ip_address
from itertools import chain

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from .._core import limits
from .._core.config import Settings
from ..errors import FraiseAPIError
from . import api, explorer, wire
from .connection import HEADERS_TOO_LARGE
from .mcp import McpEndpoint
from .metrics import Metrics
from .service import Service

# A process exits with this status if it stops while a request is still running.
UNFINISHED_STATUS = 1
_LAST_REQUEST_SECONDS = 1
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:/@\[\]]+))(?::[0-9]*)?")

log = logging.getLogger("fraise")


def create_app(service: Service, on_loopback: bool) -> "Guard":
    """Return the app. It closes the service's engine when it shuts down."""
    metrics = Metrics(service)
    routes = [
        *api.routes(service),
        *explorer.routes(service, on_loopback),
        Route("/mcp", McpEndpoint(service)),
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


class Guard:
    """Middleware that keeps other sites' pages out, turns errors into JSON and counts requests."""

    def __init__(
        self, router: Router, settings: Settings, metrics: Metrics, on_loopback: bool
    ) -> None:
        self._router = router
        self._settings = settings
        self._metrics = metrics
        self._checks_host = on_loopback or bool(settings.allowed_hosts)
        self._allowed = {_host_name(host) for host in settings.allowed_hosts} - {""}
        self._paths = {route.path for route in router.routes if isinstance(route, Route)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With an app in the scope the router raises for an unknown path, instead of answering.
        scope["app"] = self
        if scope["type"] != "http":
            await self._router(scope, receive, send)
            return
        started, status = time.perf_counter(), 0

        def send_and_record(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            self._check_headers(scope)
            await self._router(scope, receive, send_and_record)
        except ClientDisconnect:
            return
        except (Exception, asyncio.CancelledError) as error:
            if status:  # The answer has begun, so the only way to signal failure is to cut it off.
                raise
            await _answer_for(error)(scope, receive, send_and_record)
        seconds = time.perf_counter() - started
        route = scope["path"] if scope["path"] in self._paths else "other"
        self._metrics.count(route, status, seconds)
        if log.isEnabledFor(logging.DEBUG):
            details = {"route": route, "status": status, "ms": round(seconds * 1000, 2)}
            log.debug("request", extra={"details": details})

    def _check_headers(self, scope: Scope) -> None:
        # h11 limits only headers that are still arriving, and not those that came in one piece.
        fields = [scope["raw_path"], scope["query_string"], *chain(*scope["headers"])]
        if sum(map(len, fields)) > limits.HEADER_BYTES:
            raise FraiseAPIError(431, HEADERS_TOO_LARGE)
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        # Health checks may send no Host. A browser always does.
        if host and self._checks_host:
            # This stops DNS rebinding, in which a site points its own name at 127.0.0.1.
            name = _host_name(host.decode("latin-1"))
            if not (_is_local(name) or name in self._allowed):
                raise FraiseAPIError(
                    403,
                    "the Host header names another machine; use localhost, or add a reverse "
                    "proxy's name to server.allowed-hosts",
                )
        if b"origin" in headers:
            self._check_origin(headers[b"origin"].decode("latin-1"), host.decode("latin-1"))
        if int(headers.get(b"content-length", 0)) > self._settings.max_body_bytes:
            raise wire.too_large(self._settings.max_body_bytes)

    def _check_origin(self, origin: str, host: str) -> None:
        scheme, _, authority = origin.lower().partition("://")
        port = self._settings.port
        own = (host.lower(), f"localhost:{port}", f"127.0.0.1:{port}", f"[::1]:{port}")
        if scheme not in ("http", "https") or not (
            authority in own or _host_name(authority) in self._allowed
        ):
            raise FraiseAPIError(
                403,
                "requests from another Origin are refused; call from a program, or add the "
                "page's host to server.allowed-hosts",
            )


def _host_name(authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else ""


def _is_local(name: str) -> bool:
    """Return whether the name means this machine whatever anyone's DNS says."""
    try:
        address = ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _answer_for(error: BaseException) -> Response:
    if isinstance(error, asyncio.CancelledError):
        return wire.refusal(
            503, "the server is stopping, and this may or may not have run; check, then try again"
        )
    if isinstance(error, FraiseAPIError):
        if error.status_code >= 500:
            log.warning("%s", error.message)
        return wire.refusal(error.status_code, error.message)
    if isinstance(error, HTTPException):
        return wire.refusal(404, "no such path or method; /openapi.json lists the routes")
    log.error("a request failed", exc_info=error)
    return wire.refusal(500, "internal error; the server's log has the detail")
