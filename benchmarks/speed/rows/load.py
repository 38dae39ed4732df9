"""A closed-loop HTTP client on bare sockets, light enough to share two cores with a server."""

import json
import re
import selectors
import socket
import time
from collections.abc import Iterable
from contextlib import ExitStack

from .. import timing

PATH = "/api/v1/q"

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
_PATIENCE_SECONDS = 120


def drive(
    work: str, port: int, statements: Iterable[str], clients: int, seconds: float
) -> timing.Line:
    """Send each statement once, until they or the seconds run out. Every answer must be a 200."""
    requests = (_request(port, statement) for statement in statements)
    sent: dict[socket.socket, float] = {}
    times = []
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        idle = [stack.enter_context(_connect(port)) for _ in range(clients)]
        for connection in idle:
            selector.register(connection, selectors.EVENT_READ, bytearray())
        start, cpu_start = time.perf_counter(), time.process_time()
        while True:
            in_time = not times or time.perf_counter() < start + seconds
            while idle and in_time and (data := next(requests, None)):
                sent[connection := idle.pop()] = time.perf_counter()
                connection.sendall(data)
            if not sent:
                break
            if not (ready := selector.select(_PATIENCE_SECONDS)):
                raise TimeoutError("the server stopped answering")
            for key, _ in ready:
                if _receive(key.fileobj, key.data):
                    times.append(time.perf_counter() - sent.pop(key.fileobj))
                    idle.append(key.fileobj)
        elapsed, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    rates = {"per_second": len(times) / elapsed, "client_cores": cpu / elapsed}
    return timing.latencies(work, times) | rates


def _connect(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def _request(port: int, statement: str) -> bytes:
    body = json.dumps({"query": statement})
    return (
        f"POST {PATH} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def _receive(connection: socket.socket, answer: bytearray) -> bool:
    """Read what has come. True, and `answer` is emptied, once that is all of it."""
    if not (data := connection.recv(65_536)):
        raise ConnectionError("the server closed a connection")
    answer += data
    if (head := answer.find(b"\r\n\r\n")) < 0:
        return False
    if not answer.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"the server answered {bytes(answer[:300])!r}")
    if len(answer) < head + 4 + int(_LENGTH.search(answer, 0, head)[1]):
        return False
    answer.clear()
    return True
