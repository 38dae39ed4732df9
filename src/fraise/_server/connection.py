"""uvicorn's HTTP/1.1 protocol, with deadlines for slow clients and refusals in JSON.

uvicorn has no deadline for reading a request or writing an answer, and a proxy may not be there.
This uses h11 because httptools has no limit on headers, and drops the body of a request that
offers HTTP/2, as those of Java's client and `curl --http2` do.
"""

import asyncio
import math
from http import HTTPStatus
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from .._core import limits
from .._core.config import Settings
from . import wire

HEADERS_TOO_LARGE = f"the headers are over {limits.HEADER_BYTES} bytes; send fewer"
_CHECK_SECONDS = 0.25
# How long a client may go on sending after a refusal, or once the server is stopping.
_LINGER_SECONDS = 2


class HttpProtocol(H11Protocol):
    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings
        self._refused = self._stopping = False
        self._last_stage: object = None
        self._waited = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # uvicorn's own limit answers 503, which would tell a client that its write may have run.
        self._over_limit = len(self.connections) > self._settings.max_connections
        self._check_deadline()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        if self._over_limit:
            self._refuse(429, "the server has too many connections; try again in a moment")
        else:
            super().data_received(data)

    def send_400_response(self, msg: str) -> None:
        if self.conn.our_state is not h11.IDLE:  # The fault is in a body that the app is reading.
            if self.conn.our_state is h11.SEND_RESPONSE:
                self._refuse(400, "the body's chunked encoding is malformed")
            self.transport.abort()
        elif len(self.conn.trailing_data[0]) > limits.HEADER_BYTES:
            self._refuse(431, HEADERS_TOO_LARGE)
        else:
            self._refuse(400, "this is not an HTTP/1.1 request; the server does not speak TLS")

    def shutdown(self) -> None:
        self._stopping = True
        super().shutdown()

    def _refuse(self, status: int, message: str) -> None:
        self._refused = True
        answer = wire.refusal(status, message)
        status_line = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}".encode()
        headers = [b": ".join(header) for header in answer.raw_headers]
        self.transport.write(
            b"\r\n".join([status_line, *headers, b"connection: close", b"", answer.body])
        )
        # Closing with input unread would reset the connection, and the answer could be lost.
        self.transport.write_eof()

    def _stage(self) -> tuple[object, float]:
        """Return what the connection is waiting for, and how many seconds that may take."""
        settings = self._settings
        if self._refused:
            return "close", _LINGER_SECONDS
        if unsent := self.transport.get_write_buffer_size():
            return unsent, settings.write_timeout  # Any progress starts a new stage.
        if self.conn.their_state is h11.SEND_BODY:
            return "body", _LINGER_SECONDS if self._stopping else settings.read_timeout
        if self.conn.their_state is not h11.IDLE:
            return "answer", math.inf
        if self.cycle is None or self.conn.trailing_data[0]:
            return "headers", settings.read_header_timeout
        return "next request", settings.idle_timeout

    def _check_deadline(self) -> None:
        stage, seconds = self._stage()
        # Counting checks, and not reading the clock, spares clients when the server itself stalls.
        self._waited += _CHECK_SECONDS
        if (self.cycle, stage) != self._last_stage:  # uvicorn makes a new cycle for each request.
            self._last_stage, self._waited = (self.cycle, stage), 0.0
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_deadline)
        if self._waited >= seconds:
            self.transport.abort()
