"""One graph's locks, queues and expiries hold up no other graph.

Nothing here is timed: the lock is held until the other graph has answered, or the test hangs.
"""

import select
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager

import apsw
import psycopg
import pytest
from server.talking import connect, metric, post, reply_on, write_lock
from support import engine_on, eventually

import fraise
from fraise._core import times
from fraise._store import sqlite
from fraise._store.rows import stored_name

FEW_PLACES = ("--workers=2", "--buffer-size=4")


@contextmanager
def locked(url, *graphs):
    with closing(psycopg.connect(url)) as other:
        names = list(map(stored_name, graphs))
        held = other.execute("SELECT 1 FROM fraise.graphs WHERE name = ANY(%s) FOR UPDATE", [names])
        assert held.rowcount == len(graphs)
        yield


def flood(stack, server, graph):
    """Send twice as many writes as may wait, and see the surplus turned away."""
    waiting = [
        stack.enter_context(connect(server, post(f"remember@{graph} 'note {number}'")))
        for number in range(12)
    ]
    eventually(lambda: len(select.select(waiting, [], [], 0)[0]) == 6)
    assert metric(server, "fraise_requests_in_progress") == 6
    return waiting


def test_waiting_writers_take_no_readers_place(db, memory, start_server):
    memory.remember("the parrot is turquoise", graph="reader")
    server = start_server(*FEW_PLACES)
    with ExitStack() as stack:
        with write_lock(db):
            waiting = flood(stack, server, "writer")
            for query in ("recall@reader parrot", "describe@reader", "describe@writer"):
                assert server.q(query).status == 200
            for path in ("/api/v1/graphs", "/api/v1/export?graph=reader"):
                assert server.request("GET", path).status == 200
        assert sorted(reply_on(one).status for one in waiting) == [200] * 6 + [429] * 6


def test_a_server_serves_other_graphs_while_one_is_locked_and_flooded(postgres, start_server):
    server = start_server(*FEW_PLACES, db=postgres.new_database())
    assert server.q("remember@busy 'first'").status == 200
    with ExitStack() as stack:
        with locked(server.db, "busy"):
            waiting = flood(stack, server, "busy")
            assert server.q("remember@free 'the parrot is turquoise'").status == 200
            assert server.q("recall@free parrot").body["results"]["count"] == 1
            assert server.q("recall@busy first").body["results"]["count"] == 1
        assert sorted(reply_on(one).status for one in waiting) == [200] * 6 + [429] * 6


def test_more_locked_graphs_than_connections_hold_up_no_other(postgres):
    url, busy = postgres.new_database(), [f"tenant{number}" for number in range(20)]
    with fraise.open(url) as memory, ThreadPoolExecutor(50) as threads:
        memory.remember_many({"value": "first", "graph": graph} for graph in ["free", *busy])
        with locked(url, *busy):
            writes = [threads.submit(memory.remember, "second", graph=graph) for graph in busy * 2]
            # It has locked `free` by the time it meets the other's lock.
            across = [{"value": "across", "graph": graph} for graph in ("free", busy[0])]
            writes.append(threads.submit(memory.remember_many, across))
            assert not wait(writes, 0.5).done
            memory.remember("second", graph="free")
            assert memory.describe(graph="free").facts == 2
            assert not any(write.done() for write in writes)
        assert all(write.result() for write in writes)
        assert memory.describe(graph=busy[0]).facts == 3


def test_a_locked_graphs_expiry_holds_up_no_write_and_no_sweep(postgres):
    url = postgres.new_database()
    with fraise.open(url) as memory:
        for graph in ("busy", "idle"):
            memory.remember("short lived", graph=graph, ttl="1h")
    with engine_on(url, lambda: times.now() + times.DAY) as tomorrow, locked(url, "busy"):
        assert tomorrow.q("remember@free 'a fact'")["created"]
        assert [(graph.id, graph.facts) for graph in tomorrow.graphs().graphs] == [("free", 1)]
        eventually(lambda: [name for name, _ in tomorrow.store.graphs()] == ["busy", "free"])


@pytest.mark.parametrize("graph", ["cache", "other"])
def test_no_write_waits_to_clear_the_bytes_of_expired_facts(db, memory, monkeypatch, graph):
    monkeypatch.setattr(sqlite, "_SCRUB_SECONDS", 10_000)
    memory.remember_many({"value": f"note {n}", "graph": "cache", "ttl": "1h"} for n in range(200))
    with closing(apsw.Connection(db)) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM facts").fetchall()
        with engine_on(db, lambda: times.now() + times.DAY) as tomorrow:
            assert tomorrow.q(f"remember@{graph} 'a fact'")["created"]
            eventually(lambda: list(tomorrow.store.graphs()) == [(graph, 1)])
