"""Overload, slow clients, and stopping with work in hand."""

import json
import resource
import select
import signal
import time
from contextlib import ExitStack

import pytest
from server.talking import connect, is_closed, metric, post, reply_on, rest_of, write_lock
from support import Server, eventually

import fraise

EXPORT = b"GET /api/v1/export HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    """Its graph 0 is larger than the kernel's buffers, so an unread export of it stalls."""
    db = tmp_path_factory.mktemp("impatient") / "memory.db"
    with fraise.open(db) as memory:
        memory.remember_many(f"{number}{' ' * 1_000_000}parrot" for number in range(12))
    deadlines = ("read-header-timeout", "read-timeout", "write-timeout", "idle-timeout")
    server = Server(db, *(f"--{deadline}=1s" for deadline in deadlines))
    yield server
    server.close()


def sent_at_once(server, request):
    """Connect and send while the server is paused, so that no deadline can pass between the two."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        return connect(server, request)
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_overload_is_a_429_that_ran_nothing(start_server):
    server = start_server("--workers=2", "--buffer-size=2", "--enqueue-timeout=200ms")
    with ExitStack() as stack:
        with write_lock(server.db):
            waiting = [
                stack.enter_context(connect(server, post(f"remember@busy 'fact {number}'")))
                for number in range(12)
            ]
            eventually(lambda: len(select.select(waiting, [], [], 0)[0]) == 8)
            assert server.request("GET", "/").status == 200
        replies = [reply_on(connection) for connection in waiting]
    outcomes = sorted((reply.status, reply.headers["Retry-After"]) for reply in replies)
    assert outcomes == [(200, None)] * 4 + [(429, "1")] * 8
    assert server.q("describe@busy").body["results"]["facts"] == 4


def test_slow_clients_are_dropped_and_hold_up_nobody(impatient):
    whole = post("remember@slow 'half sent'")
    stalled = [sent_at_once(impatient, part) for part in (b"", whole[:20], whole[:-5]) * 10]
    idle, unread = sent_at_once(impatient, post("describe")), sent_at_once(impatient, EXPORT)
    assert reply_on(idle).status == 200
    with sent_at_once(impatient, post("remember@slow 'sent whole'")) as prompt:
        assert reply_on(prompt).status == 200
    dripping = sent_at_once(impatient, b"GET / HTTP/1.1\r\nX: ")
    with dripping, pytest.raises(ConnectionError):
        for _ in range(300):
            dripping.send(b"x")
            time.sleep(0.1)
    assert {rest_of(connection) for connection in (*stalled, idle)} == {b""}
    eventually(lambda: _is_reset(unread))
    assert b"fraise_end" not in rest_of(unread)
    with sent_at_once(impatient, post("describe@slow")) as prompt:
        assert reply_on(prompt).body["results"]["facts"] == 1
    assert "ERROR" not in impatient.log()


def test_a_request_that_waits_on_the_store_outlives_the_read_deadline(impatient):
    with write_lock(impatient.db):
        patient = sent_at_once(impatient, post("remember@patient 'worth the wait'"))
        assert rest_of(connect(impatient)) == b""
    with patient:
        assert reply_on(patient).status == 200


def test_a_head_that_is_arriving_is_not_idleness(start_server):
    server = start_server("--idle-timeout=1s", "--read-header-timeout=10m", "--read-timeout=10m")
    request = post("describe")
    with connect(server, request[:20]) as slow:
        # This returns once the server has dropped a connection that became idle later.
        assert rest_of(connect(server, request)).startswith(b"HTTP/1.1 200")
        slow.sendall(request[20:])
        assert reply_on(slow).status == 200


def test_a_late_head_does_not_cost_the_request_before_it_its_answer(impatient):
    with write_lock(impatient.db):
        patient = sent_at_once(impatient, post("remember@patient 'first in line'") + b"GET / HT")
        assert [rest_of(connect(impatient)) for _ in range(2)] == [b"", b""]
    assert rest_of(patient).startswith(b"HTTP/1.1 200")


def test_connections_past_the_limit_get_a_429_even_with_few_files_allowed(start_server):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    server = start_server(
        "--max-connections=100",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, most)),
    )
    with ExitStack() as stack:
        for _ in range(100):
            held = stack.enter_context(connect(server, post("describe")))
            assert reply_on(held).status == 200
        refusal = server.q("describe")
        assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")
    eventually(lambda: server.q("describe").status == 200)


def test_sigterm_finishes_what_was_begun_and_takes_nothing_new(db, start_server):
    server = start_server("--read-timeout=10m", "--read-header-timeout=10m", "--shutdown-grace=10m")
    stalled = [connect(server, part) for part in (b"", b"GET / HT", post("describe")[:-5])]
    with write_lock(db):
        begun = connect(server, post("remember 'the parrot is turquoise'"))
        eventually(lambda: metric(server, "fraise_requests_in_progress") == 1)
        server.process.terminate()
        eventually(lambda: is_closed(server))
    with begun:
        assert reply_on(begun).status == 200
    assert server.process.wait(30) == 0
    assert {rest_of(connection) for connection in stalled} == {b""}
    with fraise.open(db) as memory:
        assert memory.recall("parrot").count == 1


def test_a_request_that_outlasts_the_grace_gets_a_503_and_the_server_exits(db, start_server):
    server = start_server("--shutdown-grace=200ms", "--log-format=json")
    with write_lock(db), connect(server, post("remember 'too late'")) as stuck:
        eventually(lambda: metric(server, "fraise_requests_in_progress") == 1)
        assert server.stop() == 1
        refusal = reply_on(stuck)
    assert (refusal.status, "stopping" in refusal.body["error"]) == (503, True)
    assert "unfinished" in json.loads(server.log().splitlines()[-1])["msg"]


def _is_reset(connection):
    """Whether the other end has gone, found out without reading what it had sent."""
    try:
        connection.send(b"\r\n")
    except ConnectionError:
        return True
    return False
