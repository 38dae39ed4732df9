"""Clients that write over HTTP while something is done to a server or its store."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException

from faults.ledger import Ledger
from support import eventually


class Unanswered(Exception):
    """The server is gone, or says that its store is."""


class Client:
    """Writes through one server, and at once looks for each write through another."""

    def __init__(self, name, writes_to, reads_from):
        self.ledger = Ledger(name)
        self.unanswered = 0
        self._writes_to, self._reads_from = writes_to, reads_from

    def write(self):
        [step] = self.ledger.plan(1)
        try:
            _send(self._writes_to, step.queries)
        except Unanswered:
            self.unanswered += 1
            self.settle(step)
            return
        self.ledger.acknowledge(step)
        with suppress(Unanswered):
            self._see(step)

    def settle(self, unanswered=None):
        def read():
            with suppress(Unanswered):
                _send(self._writes_to, self.ledger.barriers())
                return [[fact for graph in self.ledger.graphs for fact in self._export(graph)]]

        self.ledger.settle(*eventually(read, 60), unanswered)

    def _see(self, step):
        for graph in self.ledger.graphs:
            described = _ask(self._reads_from, "/api/v1/q", {"query": f"describe@{graph} top:1"})
            expected = sum(name == graph for name, _ in self.ledger.held)
            assert described["results"]["facts"] == expected, "a stale read"
        for graph, text in step.added[:1]:
            query = f"recall@{graph} {text.split()[0]} top:50"
            hits = _ask(self._reads_from, "/api/v1/q", {"query": query})["results"]["hits"]
            assert text in [hit["value"] for hit in hits], "a stale read"

    def _export(self, graph):
        lines = _ask(self._writes_to, f"/api/v1/export?graph={graph}").splitlines()
        return [(graph, json.loads(line)["text"]) for line in lines[1:-1]]


class Load:
    def __init__(self, clients, threads):
        self._clients = clients
        self.stop = threading.Event()
        self.running = [threads.submit(self._run, client) for client in clients]

    def progress(self, writes=2):
        """Wait until every client has had that many more writes acknowledged."""
        goals = [(client.ledger, client.ledger.acknowledged + writes) for client in self._clients]

        def reached():
            for future in self.running:
                assert not future.done(), future.result()
            return all(ledger.acknowledged >= goal for ledger, goal in goals)

        eventually(reached, 120)

    def _run(self, client):
        while not self.stop.wait(0.01):
            client.write()
        client.settle()


@contextmanager
def under_load(*clients):
    with ThreadPoolExecutor(len(clients)) as threads:
        load = Load(clients, threads)
        try:
            yield load
        finally:
            load.stop.set()
        for future in load.running:
            future.result()


def totals(*clients):
    acknowledged = sum(client.ledger.acknowledged for client in clients)
    return f"{acknowledged} acknowledged, {sum(c.unanswered for c in clients)} unanswered"


def _send(server, queries):
    bodies = [{"query": query} for query in queries]
    if len(bodies) == 1:
        return _ask(server, "/api/v1/q", bodies[0])
    return _ask(server, "/api/v1/batch", {"queries": bodies})


def _ask(server, path, body=None):
    try:
        reply = server.request("POST" if body else "GET", path, body)
    except (OSError, HTTPException):
        raise Unanswered from None
    if reply.status == 503:
        raise Unanswered
    assert reply.status == 200, reply.body
    return reply.body
