"""Deadlines and caps on each connection, which uvicorn leaves to a proxy that may not be there."""

import asyncio
import math
from http import HTTPStatus

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .. import _limits
from .._config import Settings

_CHECK_SECONDS = 0.25
# At shutdown, how long a request that is still arriving may take.
_LAST_CALL_SECONDS = 2
# A body that is refused is still read for a while, or its sender would never see the refusal.
_DISCARDED_BYTES = 64 << 20
_NOT_HTTP = "this is not an HTTP/1.1 request; the server speaks plain HTTP, not TLS"


class Connection(HttpToolsProtocol):
    settings: Settings

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._began = self.loop.time()
        self._read_by = self._began + self.settings.read_header_timeout
        self._write_by = math.inf
        self._received = self._unsent = 0
        self._in_body = self._refused = False
        self._surplus = len(self.connections) > self.settings.max_connections
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_deadlines)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._surplus:
            self._refuse(429, "the server has too many connections; try again in a moment")
        if self._refused:
            return
        if self._read_by == math.inf:
            self._start_clock()
        self._received += len(data)
        self._parse(data)
        if not self._in_body and self._received > _limits.HEADER_BYTES:
            self._refuse_headers()
        elif self._received > self.settings.max_body_bytes + _DISCARDED_BYTES:
            self.transport.abort()

    def _parse(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data and not self._refused:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade() + data[offer.args[0] :]
            except httptools.HttpParserError:
                self._refuse(400, _NOT_HTTP)

    def _decline_upgrade(self) -> bytes:
        """The head again, less its offer of HTTP/2, at which the parser skips the body."""
        method, version = self.parser.get_method(), self.parser.get_http_version()
        if method == b"CONNECT":
            self._refuse(400, _NOT_HTTP)
        self.parser = httptools.HttpRequestParser(self)
        lines = [b"%b %b HTTP/%b" % (method, self.url, version.encode())]
        lines += [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def _start_clock(self) -> None:
        self._began = self.loop.time()
        self._read_by = self._began + self.settings.read_header_timeout

    def on_message_begin(self) -> None:
        super().on_message_begin()
        if self._read_by == math.inf:  # It came in the same packet as the request before it.
            self._start_clock()

    def on_headers_complete(self) -> None:
        if self._received > _limits.HEADER_BYTES:
            size = len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
            if size > _limits.HEADER_BYTES:
                self._refuse_headers()
        if self._refused:
            raise ConnectionAbortedError  # Stops the parser.
        if self.parser.should_upgrade():
            return
        self._in_body = True
        self._read_by = self._began + self.settings.read_timeout
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self._in_body:  # It offered an upgrade, and is about to be parsed again.
            return
        self._in_body, self._received, self._read_by = False, 0, math.inf
        super().on_message_complete()

    def shutdown(self) -> None:
        self._read_by = min(self._read_by, self.loop.time() + _LAST_CALL_SECONDS)
        super().shutdown()

    def _check_deadlines(self) -> None:
        now, unsent = self.loop.time(), self.transport.get_write_buffer_size()
        if unsent != self._unsent:
            self._unsent = unsent
            self._write_by = now + self.settings.write_timeout if unsent else math.inf
        arriving = self._in_body or self._refused or not self.cycle or self.cycle.response_complete
        if now > self._write_by or (now > self._read_by and arriving):
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_deadlines)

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
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        # Closing with input unread would reset the connection, and the answer could be lost.
        self.transport.write(head.encode() + body)
        self.transport.write_eof()
        self._read_by = self.loop.time() + _LAST_CALL_SECONDS


def connection_class(settings: Settings) -> type[Connection]:
    return type("Connection", (Connection,), {"settings": settings})
