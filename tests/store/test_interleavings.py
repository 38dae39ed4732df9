"""Rare orders of events, forced."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import engine_on, eventually

import fraise
from fraise import _times
from fraise._facts import Fact, Request
from fraise._store import Reader, derived
from fraise._store.rows import BLOCK


def test_a_repair_holds_off_even_the_writers_of_new_graphs(any_db):
    with engine_on(any_db) as engine, fraise.open(any_db) as other:
        writer = threading.Thread(target=other.remember, args=["one"], kwargs={"graph": "new"})

        def repair(sql):
            derived.renew_epochs(sql)
            writer.start()
            writer.join(0.5)
            return writer.is_alive()

        assert engine.store.database.transact(repair)
        writer.join()
        assert other.describe(graph="new").facts == 1


def test_a_wrong_count_never_erases_a_graph(db):
    with engine_on(db) as engine, fraise.open(db) as memory:
        memory.remember_many(["one", "two", "three"])
        engine.store.database.transact(lambda sql: sql.rows("UPDATE graphs SET facts = 1"))
        assert memory.forget("one") == 1
        assert [fact.text for fact in engine.export(0)] == ["two", "three"]


def test_a_refresh_just_before_expiry_keeps_the_history_that_a_reader_had_hidden(db):
    now = [_times.now()]
    with engine_on(db, lambda: now[0]) as engine:
        old = engine.q("remember 'v1'")["id"]
        new = engine.q(f"remember 'v2' replaces:{old} ttl:10s")["id"]
        now[0] += 11 * _times.SECOND
        assert engine.q("recall v2") is None
        now[0] -= 2 * _times.SECOND
        engine.q("remember 'v2'")
        assert engine.q(f"recall id:{new}")["results"]["count"] == 2


def test_a_read_does_not_wait_to_repack_and_the_pack_comes_back(db):
    with engine_on(db) as writer, fraise.open(db) as reader:

        def pack():
            return writer.store.read(lambda sql: Reader.of(sql, 0).pack(0))

        list(writer.load(0, [Fact(f"note {n}") for n in range(BLOCK)]))
        writer.q("forget 'note 7'")
        assert pack() is None
        assert writer.store.database.transact(lambda sql: len(reader.recall("note"))) == 10
        assert eventually(pack)


def test_a_write_that_fails_in_a_shared_commit_is_undone_alone(db):
    vector = {"v": [1.0, 0.0]}
    batches = [
        [Request("remember 'before' vec:$v", vector)],
        [Request("remember 'kept' topic:lost"), Request("remember@new 'lost' replaces:k3x7q2m5ab")],
        [Request("remember 'lost'"), Request("remember 'too long' vec:$v", {"v": [1.0] * 3})],
        [Request("remember 'after'"), Request("remember 'doomed' topic:spared")],
    ]
    with engine_on(db) as engine, ThreadPoolExecutor(len(batches)) as threads:
        engine.batch([Request("remember 'kept'"), Request("remember 'doomed'")])
        assert engine.q("recall doomed")["results"]["count"] == 1
        answers = []

        def gathered():
            group = engine.store._commits(None)._gathering
            return group and len(group.writes)

        def queue_them_up(writers):
            for batch in batches:
                answers.append(threads.submit(engine.batch, batch))
                eventually(lambda: gathered() == len(answers))

        engine.store.write([0], 0, queue_them_up)
        assert [answer.exception() is None for answer in answers] == [True, False, False, True]
        assert engine.q("recall kept doomed lost")["results"]["count"] == 2
        held = [(fact.text, *fact.topics) for fact in engine.export(0)]
        assert held == [("kept",), ("doomed", "spared"), ("before",), ("after",)]
        assert list(engine.graph_names()) == [0]
        assert not engine.store.read(derived.faults)
        # One for the first batch, one to queue the rest, and one that they shared.
        assert Reader.of(engine.store.database, 0).graph.change == 3


@pytest.mark.parametrize(
    "text",
    ["1" * 300_000 + ".a", "a" + "\u0315" * 99_000 + "\u0316" * 99_000],
    ids=["digits", "marks"],
)
def test_texts_that_would_take_quadratic_time_are_stored(memory, text):
    fact_id = memory.remember(text)
    assert memory.recall(id=fact_id)[0].value == text
