"""What every request passes: the checks that keep web pages out, error answers, and counting."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable
from ipaddress import ip_address

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Router
from starlette.types import Message, Receive, Scope, Send

from .._config import Settings
from ..errors import FraiseAPIError
from . import wire
from .metrics import Metrics

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([^:/@\[\]]+))(?::[0-9]*)?")

log = logging.getLogger("fraise")


class Guard:
    def __init__(
        self, router: Router, settings: Settings, metrics: Metrics, on_loopback: bool
    ) -> None:
        self._router = router
        self._settings = settings
        self._metrics = metrics
        self._checks_host = on_loopback or bool(settings.allowed_hosts)
        self._allowed = {_host_name(host) for host in settings.allowed_hosts} - {""}
        self._usual_host = b""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With an app in the scope the router raises for an unknown path, instead of answering.
        scope["app"] = self
        if scope["type"] != "http":
            await self._router(scope, receive, send)
            return
        started, status = time.perf_counter(), 0

        def noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            self._check_headers(scope)
            await self._router(scope, receive, noting_status)
        except ClientDisconnect:
            return
        except (Exception, asyncio.CancelledError) as error:
            if status:  # Part of the answer has gone, so all that is left is to cut it short.
                raise
            await _answer_for(error)(scope, receive, noting_status)
        seconds = time.perf_counter() - started
        route = self._metrics.count(scope["path"], status, seconds)
        if log.isEnabledFor(logging.DEBUG):
            details = {"route": route, "status": status, "ms": round(seconds * 1000, 2)}
            log.debug("request", extra={"details": details})

    def _check_headers(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        # Health checks may send no Host. A browser always does.
        if host != self._usual_host and host and self._checks_host:
            # A page can point its own name at 127.0.0.1, and is then its own origin here.
            name = _host_name(host.decode("latin-1"))
            if not (_is_own(name) or name in self._allowed):
                raise FraiseAPIError(
                    403,
                    "the Host header names another machine; use localhost, or add a reverse "
                    "proxy's name to server.allowed-hosts",
                )
            self._usual_host = host
        if b"origin" in headers:
            self._check_origin(headers[b"origin"].decode("latin-1"), host.decode("latin-1"))
        # Not int(), which raises for a length written with thousands of leading zeros.
        if float(headers.get(b"content-length", 0)) > self._settings.max_body_bytes:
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


def _is_own(name: str) -> bool:
    """Whether no one else's DNS could have led here under this name."""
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
