"""One store, used by several threads, processes and graphs at once."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from support import engine_on

import fraise
from fraise._core.facts import Fact, Request

# It says how many facts it sees once every writer has finished, which closing its input tells it.
WRITER = """import sys, fraise
with fraise.open(sys.argv[1]) as memory:
    for n in range(40):
        memory.remember(f"fact {n} of {sys.argv[2]}")
        memory.recall("fact")
    print("written", flush=True)
    sys.stdin.read()
    print(memory.recall("fact", top=1000).count)"""

FORKER = """import os, sys, fraise
with fraise.open(sys.argv[1]) as memory:
    memory.remember("fact of before")
    memory.recall("fact")
    child = os.fork()
    for n in range(20):
        memory.remember(f"fact {n} of {child}")
    if not child:
        memory.close()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    print(memory.recall("fact", top=1000).count)"""


def test_three_processes_make_one_new_store_and_each_sees_every_write(any_db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, any_db, n], **pipes) for n in "abc"]
    finished = [writer.stdout.readline() for writer in writers]
    assert [writer.communicate(timeout=60)[0] for writer in writers] == ["120\n"] * 3, finished


def test_eight_threads_that_store_one_text_make_one_fact(any_db):
    together = threading.Barrier(8)

    def remember(memory):
        together.wait()
        return memory.query("remember 'Ilse keeps bees'")

    with fraise.open(any_db) as one, fraise.open(any_db) as two, ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(remember, [one, two] * 4))
        assert one.describe().facts == len({answer["id"] for answer in answers}) == 1
    assert sum(answer["created"] for answer in answers) == 1


def test_a_memory_opened_before_a_fork_works_on_both_sides(any_db):
    command = [sys.executable, "-c", FORKER, any_db]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout == "41\n", done.stderr


def test_idle_graphs_give_way_under_a_memory_budget_and_come_back_current(db, memory):
    graphs = [f"tenant{n}" for n in range(120)]
    memory.remember_many({"value": f"fact of {graph}", "graph": graph} for graph in graphs)
    with engine_on(db, memory_budget_mb=1) as engine:

        def found(graph):
            body = engine.q("recall fact", graph=graph)
            return [hit["value"] for hit in body["results"]["hits"]]

        for graph in graphs:
            assert found(graph) == [f"fact of {graph}"]
            assert engine.cache.nbytes <= 1 << 20
        assert 1 < len(engine.cache) < len(graphs)
        memory.remember("fact anew", graph=graphs[0])
        assert found(graphs[0]) == ["fact anew", "fact of tenant0"]


def test_a_handle_that_has_fallen_far_behind_catches_up(db, memory):
    memory.remember("fact kept")
    with engine_on(db) as other:
        list(other.load(0, (Fact(f"fact {n}", ("bulk",)) for n in range(4200))))
        assert memory.describe().facts == 4201
        assert other.q("forget topic:bulk")["forgotten"] == 4200
    assert [hit.value for hit in memory.recall("fact")] == ["fact kept"]


def test_an_erased_graph_leaves_the_cache(db):
    with engine_on(db) as engine:
        for graph in ("alone", "batched"):
            engine.q(f"remember@{graph} 'a fact'")
            engine.q(f"recall@{graph} fact")
        assert len(engine.cache) == 2
        engine.q("forget@alone all:true")
        engine.batch([Request("forget@batched all:true")])
        assert (len(engine.cache), engine.cache.nbytes) == (0, 0)


def test_a_handle_at_rest_sees_each_kind_of_write_by_another(any_db):
    with fraise.open(any_db) as reader, fraise.open(any_db) as writer:

        def found():
            """Asked until the handle takes the graph to be at rest, and always the same."""
            [hits] = {tuple(hit.value for hit in reader.recall("bees")) for _ in range(3)}
            return hits

        first = writer.remember("Ilse keeps bees")
        assert found() == ("Ilse keeps bees",)
        writer.remember("bees")
        assert found() == ("bees", "Ilse keeps bees")
        writer.remember("Ilse sold her bees", replaces=first)
        assert found() == ("bees", "Ilse sold her bees")
        writer.forget("bees")
        assert found() == ("Ilse sold her bees",)
        writer.query("forget@0 all:true")
        writer.remember("wasps")
        assert found() == ()
        writer.remember("new bees")
        assert found() == ("new bees",)
