"""A fork at any moment loses nothing and hangs nothing, in the parent or in the child."""

import json
import signal
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from faults.ledger import assert_sound, rounds
from server.talking import write_lock
from support import eventually, free_port

import fraise

FORKING = Path(__file__).with_name("forking.py")


def python(*arguments, seconds=120):
    command = [sys.executable, "-Wignore", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def fork_under_load(db, model, forks, place=None):
    acknowledged = json.loads(python(FORKING, place or db, model, forks, seconds=120 + 3 * forks))
    with fraise.open(db) as memory:
        assert {graph: memory.describe(graph=graph).facts for graph in acknowledged} == acknowledged
    assert_sound(db)
    print(f"{forks} forks, acknowledged: {acknowledged}")


def test_forks_under_load(any_db):
    fork_under_load(any_db, "none", rounds(8, 500))


def test_forks_under_load_with_the_model(db, model):
    fork_under_load(db, model, rounds(4, 500))


def test_forks_of_a_client_under_load(db, start_server):
    fork_under_load(db, "none", rounds(4, 100), start_server().url)


def test_a_fork_does_not_wait_for_a_write_that_waits_for_another_process(db, memory):
    program = """import os, sys, threading, time, fraise
memory = fraise.open(sys.argv[1])
threading.Thread(target=memory.remember, args=["it waits"], daemon=True).start()
time.sleep(0.2)
if not os.fork():
    print(memory.recall("parrot").count, flush=True)
    os._exit(0)
os.wait()
os._exit(0)"""
    memory.remember("the parrot is turquoise")
    with write_lock(db):
        assert python("-c", program, db, seconds=45) == "1\n"


def test_a_fork_that_waits_for_one_long_call_holds_up_no_other_thread(db):
    program = """import os, sys, threading, time, fraise
slow, other = fraise.open(sys.argv[1]), fraise.open(":memory:")
inside, done = threading.Event(), threading.Event()
def long_read():
    with slow._transport.store.reading():
        inside.set()
        done.wait()
def quick_calls():
    for number in range(20):
        time.sleep(0.01)
        other.remember(f"fact {number}")
    done.set()
for work in (long_read, quick_calls):
    threading.Thread(target=work).start()
inside.wait()
if not os.fork():
    print(slow.describe().facts, other.describe().facts, flush=True)
    os._exit(0)
os.wait()"""
    assert python("-c", program, db) == "0 20\n"


def test_a_store_in_memory_is_copied_whole():
    program = """import os, sys, threading, fraise
memory = fraise.open(":memory:")
def write():
    for number in range(10**9):
        memory.remember_many([f"left {number}", f"right {number}"])
threading.Thread(target=write, daemon=True).start()
for _ in range(10):
    if not os.fork():
        memory.remember("the child's")
        os._exit(memory.describe().facts % 2)
    print(os.waitstatus_to_exitcode(os.wait()[1]), end="", flush=True)
os._exit(0)"""
    assert python("-c", program) == "1" * 10


def test_a_child_forked_by_a_signal_handler_inside_a_write_is_refused_and_harms_nothing(db):
    program = """import os, signal, sys, fraise
memory = fraise.open(sys.argv[1])
def fork(*_):
    if not os.fork():
        try:
            fraise.open(sys.argv[1])
        except fraise.FraiseAPIError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
signal.signal(signal.SIGUSR1, fork)
with memory._transport.store.database.writing():
    signal.raise_signal(signal.SIGUSR1)
memory.remember("the parent goes on")"""
    assert "fork outside the handler" in python("-c", program, db)
    assert_sound(db)


APP = """import fraise
memory = fraise.open({db!r}, model={model!r})
memory.remember("the parrot is turquoise")

def app(request, start):
    found = memory.recall(query="what colour is the bird?")
    assert found[0].value == "the parrot is turquoise" and not found.degraded
    stored = memory.remember("a visit to " + request["PATH_INFO"], graph="visits")
    start("200 OK", [])
    return [stored.encode()]
"""


@pytest.mark.parametrize("threads", [1, 3] if rounds(False, True) else [3])
def test_gunicorn_recycles_preloaded_workers_with_the_model_on(db, model, tmp_path, threads):
    (tmp_path / "site_app.py").write_text(APP.format(db=db, model=model))
    address, log = f"127.0.0.1:{free_port()}", tmp_path / "log"
    options = ["--preload", "-w2", f"--threads={threads}", "--max-requests=3", f"-b{address}"]
    with log.open("w") as errors:
        command = [sys.executable, "-m", "gunicorn", *options, "site_app:app"]
        master = subprocess.Popen(command, cwd=tmp_path, stderr=errors)

    def visit(number):
        # A worker that is being recycled may drop a connection that it has not yet read.
        with suppress(OSError), urllib.request.urlopen(f"http://{address}/{number}") as reply:
            return reply.read().decode()

    try:
        with ThreadPoolExecutor(3) as clients:
            visits = range(rounds(12, 200))
            acknowledged = set(clients.map(lambda n: eventually(lambda: visit(n)), visits))
        master.send_signal(signal.SIGTERM)
        assert master.wait(60) == 0
    finally:
        master.kill()
    said = log.read_text()
    assert said.count("Booting worker") > 2
    assert not any(sign in said for sign in ("TIMEOUT", "SIGKILL", "SIGABRT", "Traceback")), said
    with fraise.open(db) as memory:
        assert {
            hit.id for hit in memory.recall(graph="visits", since="1d", top=1000)
        } == acknowledged
