"""Rare orders of events, forced."""

import threading

import pytest
from support import engine_on, eventually

import fraise
from fraise._core import times
from fraise._core.facts import Fact
from fraise._store import derived
from fraise._store.rows import BLOCK


def test_a_repair_holds_off_even_the_writers_of_new_graphs(any_db):
    with engine_on(any_db) as engine, fraise.open(any_db) as other:
        writer = threading.Thread(target=other.remember, args=["one"], kwargs={"graph": "new"})
        with engine.store.database.writing() as sql:
            derived.renew_epochs(sql)
            writer.start()
            writer.join(0.5)
            assert writer.is_alive()
        writer.join()
        assert other.describe(graph="new").facts == 1


def test_a_wrong_count_never_erases_a_graph(db):
    with engine_on(db) as engine, fraise.open(db) as memory:
        memory.remember_many(["one", "two", "three"])
        with engine.store.database.writing() as sql:
            sql.rows("UPDATE graphs SET facts = 1")
        assert memory.forget("one") == 1
        assert [fact.text for fact in engine.export(0)] == ["two", "three"]


def test_a_refresh_just_before_expiry_keeps_the_history_that_a_reader_had_hidden(db):
    now = [times.now()]
    with engine_on(db, lambda: now[0]) as engine:
        old = engine.q("remember 'v1'")["id"]
        new = engine.q(f"remember 'v2' replaces:{old} ttl:10s")["id"]
        now[0] += 11 * times.SECOND
        assert engine.q("recall v2") is None
        now[0] -= 2 * times.SECOND
        engine.q("remember 'v2'")
        assert engine.q(f"recall id:{new}")["results"]["count"] == 2


def test_a_read_does_not_wait_to_repack_and_the_pack_comes_back(db):
    with engine_on(db) as writer, fraise.open(db) as reader:

        def pack():
            with writer.store.reading_graph(0) as graph:
                return graph.pack(0)

        list(writer.load(0, [Fact(f"note {n}") for n in range(BLOCK)]))
        writer.q("forget 'note 7'")
        assert pack() is None
        with writer.store.database.writing():
            assert len(reader.recall("note")) == 10
        assert eventually(pack)


@pytest.mark.parametrize(
    "text",
    ["1" * 300_000 + ".a", "a" + "\u0315" * 99_000 + "\u0316" * 99_000],
    ids=["digits", "marks"],
)
def test_texts_that_would_take_quadratic_time_are_stored(memory, text):
    fact_id = memory.remember(text)
    assert memory.recall(id=fact_id)[0].value == text
