"""Facts that wait for the model: newest first, on every core, and each read once."""

import re
import subprocess
import sys
import threading
from contextlib import closing
from itertools import islice

import pytest
from support import cli_here, eventually

import fraise
from fraise._core.config import Settings
from fraise._core.facts import Request
from fraise._embedding.embedder import Embedder
from fraise._engine import Engine, backlog, embeddings
from fraise._store import embedded, schema

# The number of facts in a packed block, made small so that a test fills one quickly.
BLOCK = 512


def fill(db, count, graph=0):
    with fraise.open(db, model="none") as memory:
        memory.remember_many({"value": f"note {n}", "graph": graph} for n in range(count))


@pytest.fixture
def engine(any_db, model):
    with closing(Engine(Settings(db=any_db, embedder=model), background=False)) as opened:
        yield opened


@pytest.fixture
def read(engine, monkeypatch):
    """The texts that the model is given, with the thread of each. It really reads only one."""
    given, same = [], engine.embeddings.required_model().embed_fact("a note")
    monkeypatch.setattr(
        Embedder, "embed_fact", lambda _, text: given.append((text, threading.get_ident())) or same
    )
    return given


def test_the_newest_come_first_and_a_small_backlog_before_a_large(
    any_db, engine, read, monkeypatch
):
    monkeypatch.setattr(backlog, "_cores", lambda: 1)
    fill(any_db, 200, "large")
    fill(any_db, 2, "small")
    assert sum(engine.embeddings.finish()) == 202
    assert [text for text, _ in read] == [f"note {n}" for n in (1, 0, *range(199, -1, -1))]
    assert [name for name in schema.settings(engine.store.database) if "backlog" in name] == []


def test_threads_share_it_and_a_finished_block_is_packed(any_db, engine, read, monkeypatch):
    monkeypatch.setattr(backlog, "_cores", lambda: 3)
    for module in ("derived", "embedded", "reader", "writer"):
        monkeypatch.setattr(f"fraise._store.{module}.BLOCK", BLOCK)
    fill(any_db, BLOCK + 10)
    # The first three texts are embedded only once three threads have taken one each.
    together, embed = threading.Barrier(3), Embedder.embed_fact

    def embed_together(model, text):
        if int(text.split()[1]) >= BLOCK + 7:
            together.wait(60)
        return embed(model, text)

    monkeypatch.setattr(Embedder, "embed_fact", embed_together)
    assert sum(engine.embeddings.finish()) == BLOCK + 10
    assert len({text for text, _ in read}) == len(read) == BLOCK + 10
    assert len({thread for _, thread in read}) > 1
    with engine.store.reading_graph(0) as reader:
        assert reader.pack(0)
    assert "ok" in cli_here("check", "--db", any_db).stdout


def test_what_is_written_or_erased_meanwhile_is_followed(any_db, engine, read, monkeypatch):
    monkeypatch.setattr(backlog, "_BATCH_FACTS", 10)
    fill(any_db, 300)
    batches = engine.embeddings.finish()
    assert any(batches)
    engine.run(Request("remember 'read at once'"))
    engine.batch([Request("remember 'read later'"), Request("forget 'note 0'")])
    sum(batches)
    texts = [text for text, _ in read]
    assert (texts.count("read at once"), texts.count("read later")) == (1, 1)
    assert engine.embeddings.pending() == 0


def test_the_lease_of_a_worker_that_died_is_taken_over(any_db, engine, read, monkeypatch):
    monkeypatch.setattr(embedded, "_LEASE_SECONDS", 3600)
    fill(any_db, 100)
    with engine.store.writing(0, engine.clock()) as writer:
        embedded.take_lease(writer)
    batches = engine.embeddings.finish()
    assert (list(islice(batches, 3)), read) == ([0, 0, 0], [])
    monkeypatch.setattr(embedded, "_LEASE_SECONDS", 0.01)
    assert sum(batches) == 100
    assert engine.embeddings.pending() == 0


# No lease runs out here, however slow the machine is.
EMBEDDER = """import runpy
from fraise._store import embedded
embedded._LEASE_SECONDS = 3600
runpy.run_module("fraise", run_name="__main__")"""


def test_processes_do_not_repeat_each_other(any_db, model):
    fill(any_db, 500)
    command = [sys.executable, "-c", EMBEDDER, "embed", "--db", any_db, "--embedder", model]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    counts = [re.search(r"embedded (\d+)", process.communicate()[0])[1] for process in running]
    assert sum(map(int, counts)) == 500


def test_no_recall_waits_for_the_end_of_a_backlog_that_was_too_long(db, model, monkeypatch):
    monkeypatch.setattr(embeddings, "_AWAITED_FACTS", 10)
    with closing(Engine(Settings(db=db, embedder=model))) as engine:
        assert [engine.embeddings.embed_few(0, pending) for pending in (11, 5)] == [False, False]
        engine.embeddings.wake()
        eventually(lambda: engine.embeddings.embed_few(0, 5))


SLOW_AT_EXIT = """
import threading, time
from fraise._core import background, forks
def step():
    with forks.unforked():
        began.set()
        time.sleep(1)
        print("finished")
began, background._STOP_SECONDS = threading.Event(), 0
background.Background("embedding", step).wake()
began.wait()
"""


def test_exit_waits_for_the_model_however_slow_it_is():
    assert subprocess.check_output([sys.executable, "-c", SLOW_AT_EXIT], text=True) == "finished\n"
