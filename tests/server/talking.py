"""What the server's tests share: its routes, keys, and HTTP sent by hand."""

import http.client
import json
import socket
from contextlib import closing, contextmanager, suppress

import apsw
from support import Reply

from fraise._core.config import Settings
from fraise._engine import Engine
from fraise._server.app import create_app
from fraise._server.service import Service
from fraise._store import Key, Rights, Store, keys


def routes():
    """Every (method, path) of the app. A route that takes any method is listed with three."""
    with closing(Engine(Settings(db=":memory:", embedder="none"))) as engine:
        found = create_app(Service(engine), True)._router.routes
    return sorted(
        (method, route.path)
        for route in found
        for method in (route.methods or {"GET", "POST", "DELETE"}) - {"HEAD"}
    )


def add_key(db, name, *patterns, rights=Rights.READ_WRITE):
    with closing(Store(str(db))) as store, store.database.writing() as sql:
        return keys.add(sql, Key(name, patterns, rights, 0))


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def metric(server, name):
    lines = server.request("GET", "/metrics").body.decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name + " "))


@contextmanager
def write_lock(db):
    """Keep every write waiting, as another process's long transaction would."""
    with closing(apsw.Connection(str(db))) as connection:
        connection.set_busy_timeout(10_000)
        connection.execute("BEGIN IMMEDIATE")
        yield


def post(query, path="/api/v1/q"):
    body = json.dumps({"query": query}).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(sent)
    return connection


def reply_on(connection):
    with closing(http.client.HTTPResponse(connection)) as reply:
        reply.begin()
        return Reply(reply.status, json.loads(reply.read() or "null"), reply.headers)


def rest_of(connection):
    """All that arrives until the server closes the connection."""
    received = bytearray()
    with connection:
        try:
            while piece := connection.recv(1 << 20):
                received += piece
        except ConnectionResetError:
            pass
    return bytes(received)


def is_closed(server):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", server.port)):
        return False
    return True
