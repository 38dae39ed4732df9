"""Deadlines and caps on each connection, which uvicorn leaves to a proxy that may not be there.

A connection reads each request itself, and writes what passes to uvicorn's protocol. It knows that
only as an `asyncio.Protocol`, and the app only as ASGI, so uvicorn's insides are free to change.
"""

import asyncio
import math
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, cast

import httptools
import msgspec
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from .. import _limits
from .._config import Settings
from .._index.arrays import Array

_CHECK_SECONDS = 0.25
# At shutdown, how long a request that is still arriving may take.
_LAST_CALL_SECONDS = 2
# A body that is refused is still read for a while, or its sender would never see the refusal.
_DISCARDED_BYTES = 64 << 20
_NOT_HTTP = "this is not an HTTP/1.1 request; the server speaks plain HTTP, not TLS"


class Connections:
    """What a server's connections share. It wraps the app, to see who waits for an answer."""

    def __init__(
        self, app: ASGIApp, settings: Settings, stopping: Callable[[], bool], count: Array
    ) -> None:
        """`count` is one number, of those that are open. Other processes may read it."""
        self.settings = settings
        self.stopping = stopping
        self.count = count
        count[...] = 0
        # The client's address, once for each request that the app is working on.
        self.waiting: list[object] = []
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.waiting.append(client := scope.get("client"))
        try:
            await self._app(scope, receive, send)
        finally:
            self.waiting.remove(client)

    def protocol(self) -> type[asyncio.Protocol]:
        return type("Connection", (_Connection,), {"_all": self})


class _Connection(asyncio.Protocol):
    _all: Connections

    def __init__(self, *given: Any, **named: Any) -> None:
        self._uvicorn = AutoHTTPProtocol(*given, **named)
        self._settings = self._all.settings
        self._loop = asyncio.get_running_loop()
        self._parser = self._new_parser()
        self._headers: list[bytes] = []
        self._passed: list[bytes] = []
        self._write_by = math.inf
        self._received = self._unsent = 0
        self._in_body = self._refused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._client = tuple(transport.get_extra_info("peername") or ())[:2]
        self._all.count += 1
        self._surplus = self._all.count.item() > self._settings.max_connections
        self._start_clock()
        self._timer = self._loop.call_later(_CHECK_SECONDS, self._check_deadlines)
        self._uvicorn.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._all.count -= 1
        self._timer.cancel()
        del self._parser  # It refers back to this, and would keep it until the next collection.
        if not self._refused:
            self._uvicorn.connection_lost(exc)

    def eof_received(self) -> bool | None:
        return None if self._refused else self._uvicorn.eof_received()

    def pause_writing(self) -> None:
        self._uvicorn.pause_writing()

    def resume_writing(self) -> None:
        self._uvicorn.resume_writing()

    def data_received(self, data: bytes) -> None:
        if self._surplus:
            self._refuse(429, "the server has too many connections; try again in a moment")
        if self._refused:
            return
        if self._read_by == math.inf:
            self._start_clock()
        self._received += len(data)
        self._parse(data)
        passed, self._passed = b"".join(self._passed), []
        if not self._in_body and self._received > _limits.HEADER_BYTES:
            self._refuse_headers()
        elif self._received > self._settings.max_body_bytes + _DISCARDED_BYTES:
            self._transport.abort()
        elif not self._refused and (passed or not self._in_body):
            # While a head arrives, an empty line, which HTTP ignores, shows that it is not idle.
            self._uvicorn.data_received(passed or b"\r\n")

    def _new_parser(self) -> httptools.HttpRequestParser:
        parser = httptools.HttpRequestParser(self)
        # What follows a request to close is dropped, and does not cost that request its answer.
        parser.set_dangerous_leniencies(lenient_data_after_close=True)
        return parser

    def _parse(self, data: bytes) -> None:
        while data and not self._refused:
            try:
                self._parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade() + data[offer.args[0] :]
            except httptools.HttpParserError:
                self._refuse(400, _NOT_HTTP)

    def _decline_upgrade(self) -> bytes:
        """The head again, less its offer of HTTP/2, at which the parser skips the body."""
        if self._parser.get_method() == b"CONNECT":
            self._refuse(400, _NOT_HTTP)
        self._headers = [line for line in self._headers if line[:8].lower() != b"upgrade:"]
        head, self._parser = self._head(), self._new_parser()
        return head

    def _head(self) -> bytes:
        method, version = self._parser.get_method(), self._parser.get_http_version().encode()
        return b"%b %b HTTP/%b\r\n%b\r\n" % (method, self._url, version, b"".join(self._headers))

    def _start_clock(self) -> None:
        self._began = self._loop.time()
        self._read_by = self._began + self._settings.read_header_timeout

    def on_message_begin(self) -> None:
        self._url, self._headers, self._chunked = b"", [], False
        if self._read_by == math.inf:  # It came in the same packet as the request before it.
            self._start_clock()

    def on_url(self, part: bytes) -> None:
        self._url += part

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._in_body:  # Nothing reads a chunked body's trailers.
            self._headers.append(b"%b: %b\r\n" % (name, value))

    def on_headers_complete(self) -> None:
        head = self._head()
        if self._received > _limits.HEADER_BYTES and len(head) > _limits.HEADER_BYTES:
            self._refuse_headers()
            raise ConnectionAbortedError  # Stops the parser.
        if self._parser.should_upgrade():
            return
        # It raises for a target that is no path, which uvicorn would refuse in plain text.
        httptools.parse_url(self._url).path.decode("ascii")
        self._in_body = True
        self._read_by = self._began + self._settings.read_timeout
        self._passed.append(head)

    def on_chunk_header(self) -> None:
        self._chunked = True

    def on_body(self, part: bytes) -> None:
        if part:  # An empty chunk would end the body.
            self._passed.append(b"%x\r\n%b\r\n" % (len(part), part) if self._chunked else part)

    def on_message_complete(self) -> None:
        if not self._in_body:  # It offered an upgrade, and is about to be parsed again.
            return
        if self._chunked:
            self._passed.append(b"0\r\n\r\n")
        self._in_body, self._received, self._read_by = False, 0, math.inf

    def _check_deadlines(self) -> None:
        now, unsent = self._loop.time(), self._transport.get_write_buffer_size()
        if unsent != self._unsent:
            self._unsent = unsent
            self._write_by = now + self._settings.write_timeout if unsent else math.inf
        if self._read_by < math.inf and self._all.stopping():
            self._read_by = min(self._read_by, now + _LAST_CALL_SECONDS)
        late = now > self._read_by and (
            self._in_body or self._refused or self._client not in self._all.waiting
        )
        if late or now > self._write_by:
            self._transport.abort()
        else:
            self._timer = self._loop.call_later(_CHECK_SECONDS, self._check_deadlines)

    def _refuse_headers(self) -> None:
        self._refuse(431, f"the headers are over {_limits.HEADER_BYTES} bytes; send fewer")

    def _refuse(self, status: int, message: str) -> None:
        if self._refused:
            return
        self._refused = True
        body = msgspec.json.encode({"error": message})
        retry = "retry-after: 1\r\n" if status == 429 else ""
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\n{retry}connection: close\r\n\r\n"
        )
        # Closing with input unread would reset the connection, and the answer could be lost.
        self._transport.write(head.encode() + body)
        self._transport.write_eof()
        self._read_by = self._loop.time() + _LAST_CALL_SECONDS
        # To uvicorn the client has gone, so it ends the request in hand and writes no more.
        self._uvicorn.connection_lost(ConnectionAbortedError())
