"""Several processes on one port act as one server."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from server.talking import connect, is_closed, metric, post, reply_on, write_lock
from support import cli, cli_here, eventually

import fraise

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")
HEALTH = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
ANSWERED = 'fraise_requests_total{route="/api/v1/q",status="200"}'


def children(server):
    pid = server.process.pid
    found = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    # multiprocessing also starts a resource tracker.
    return [child for child in found if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text()]


def on_each(server, stack, request):
    """A connection to each process, made while the others are paused."""
    connections = []
    eventually(lambda: len(children(server)) == 2)
    for chosen in children(server):
        others = set(children(server)) - {chosen}
        for other in others:
            os.kill(other, signal.SIGSTOP)
        try:
            connections.append(one := stack.enter_context(connect(server, HEALTH)))
            assert reply_on(one).status == 200
        finally:
            for other in others:
                os.kill(other, signal.SIGCONT)
    for one in connections:
        one.sendall(request)
    return connections


def test_each_sees_every_write_and_any_counts_for_all(any_db, start_server):
    server = start_server("--processes=2", db=any_db)

    def write_and_find(number):
        assert server.q(f"remember 'note {number}'").status == 200
        return server.q(f"recall {number}").body["results"]["count"]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(write_and_find, range(20))) == [1] * 20
    with ExitStack() as stack:
        replies = map(reply_on, on_each(server, stack, post("describe")))
        assert [reply.body["results"]["facts"] for reply in replies] == [20] * 2
    eventually(lambda: metric(server, ANSWERED) == 42)
    assert metric(server, 'fraise_request_seconds_count{route="/api/v1/q"}') == 42
    eventually(lambda: metric(server, "fraise_graphs_cached") == 2)
    assert server.stop() == 0
    assert server.log().count("is serving") == server.log().count("stopped") == 1


def test_sigterm_lets_each_finish_what_it_began(db, start_server):
    server = start_server("--processes=2", "--shutdown-grace=10m")
    with ExitStack() as stack:
        begun = on_each(server, stack, b"")
        with write_lock(db):
            for number, connection in enumerate(begun):
                connection.sendall(post(f"remember 'parrot {number}'"))
            eventually(lambda: metric(server, "fraise_requests_in_progress") == 2)
            server.process.terminate()
            eventually(lambda: is_closed(server))
        assert [reply_on(connection).status for connection in begun] == [200, 200]
    assert server.process.wait(30) == 0
    with fraise.open(db) as memory:
        assert memory.recall("parrot").count == 2


def test_one_that_dies_is_replaced_and_all_stop_if_their_parent_is_killed(start_server):
    server = start_server("--processes=2")
    eventually(lambda: len(children(server)) == 2)
    with ExitStack() as stack:
        assert [reply_on(c).status for c in on_each(server, stack, post("describe"))] == [200, 200]
    eventually(lambda: metric(server, ANSWERED) == 2)
    os.kill(first := children(server)[0], signal.SIGKILL)
    eventually(lambda: len(now := children(server)) == 2 and first not in now)
    assert metric(server, ANSWERED) == 2
    server.kill()
    eventually(lambda: is_closed(server))


def test_a_replacement_never_serves_a_new_store_without_the_keys(db, start_server):
    cli_here("keys", "add", "agent", "--db", db)
    server = start_server("--processes=2")
    with ExitStack() as stack:
        assert [reply_on(c).status for c in on_each(server, stack, post("describe"))] == [401, 401]
    Path(db).rename(f"{db}.moved")
    os.kill(children(server)[0], signal.SIGKILL)
    eventually(lambda: "the store is gone" in server.log())
    assert not Path(db).exists()
    assert server.q("remember 'a parrot'").status == 503


def test_workers_are_threads_of_one_process(start_server):
    assert children(start_server("--workers=4")) == []


def test_a_store_that_cannot_be_shared_is_refused():
    refused = cli("serve", "--processes=2", "--db=:memory:")
    assert (refused.returncode, "leave out --processes" in refused.stderr) == (2, True)
