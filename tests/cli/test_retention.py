"""`fraise retention`: turns expire a set time after they were said."""

import json
import sys
from io import StringIO
from types import SimpleNamespace

import pytest
from support import cli_here, engine_on

import fraise
from fraise._core import times
from fraise._engine import Access
from fraise._store import Rights
from fraise._store.retention import overdue

CHAT = [{"role": "user", "content": "my card was refused"}, {"role": "assistant", "content": "ok"}]


@pytest.fixture
def shop(any_db):
    """A memory whose clock runs `days` ahead, and the command line on the same store."""

    def run(*arguments):
        return cli_here(*arguments, "--db", any_db, "--embedder", "none")

    shop = SimpleNamespace(days=0, run=run)
    with engine_on(any_db, lambda: times.now() + shop.days * times.DAY) as shop.engine:
        shop.memory = fraise.Memory(shop.engine, graph="shop/ann")
        shop.texts = lambda **given: sorted(h.value for h in shop.memory.recall(all=True, **given))
        yield shop


def test_a_policy_holds_for_turns_before_and_after_it_and_leaves_the_rest(shop):
    memory = shop.memory
    memory.remember("old turn", thread="t", said="200d")
    memory.remember("recent turn", thread="t", said="100d")
    memory.remember("pinned turn", thread="t", said="200d", pin=True)
    memory.remember("plain fact", said="200d")
    memory.remember("other shop", thread="t", said="200d", graph="other")
    assert len(shop.texts()) == 4
    done = shop.run("retention", "set", "shop/*", "120d", "--yes")
    assert "erased 1 turn" in done.stdout
    assert shop.run("retention", "list").stdout == "shop/*\t120d\n"
    memory.remember("later turn", thread="t")
    memory.remember("new customer", thread="t", graph="shop/bo")
    assert shop.texts() == ["later turn", "pinned turn", "plain fact", "recent turn"]
    assert {hit.value for hit in memory.recall(all=True) if hit.expires} == {
        "later turn",
        "recent turn",
    }
    shop.days = 121
    assert shop.texts() == ["pinned turn", "plain fact"]
    assert len(list(shop.engine.export("shop/ann"))) == memory.describe().facts == 2
    assert (shop.texts(graph="shop/bo"), shop.texts(graph="other")) == ([], ["other shop"])
    shop.engine.sweep(thorough=True)
    assert dict(shop.engine.store.graphs()) == {"other": 1, "shop/ann": 2}
    assert shop.run("check").returncode == 0


@pytest.mark.parametrize("change", [("remove", "shop/*"), ("set", "shop/*", "365d")])
def test_removing_or_lengthening_a_policy_leaves_each_turn_its_own_ttl(shop, change):
    shop.run("retention", "set", "shop/*", "10d")
    shop.memory.remember("corrected", replaces=shop.memory.remember("typo", thread="t"))
    shop.memory.remember("has a ttl", thread="t", ttl="30d")
    assert shop.texts() == ["corrected", "has a ttl"]
    assert [fact.text for fact in shop.engine.export("shop/ann") if fact.expires] == ["has a ttl"]
    assert shop.run("retention", *change).returncode == 0
    shop.days = 20
    assert shop.texts() == ["corrected", "has a ttl"]
    shop.days = 31
    assert shop.texts() == ["corrected"]


def test_the_shortest_policy_wins_and_a_pin_or_a_plain_fact_outlasts_it(shop):
    turn = {"value": "call me Ann", "thread": "t", "said": times.moment(times.now())}
    shop.memory.remember(**turn)
    shop.run("retention", "set", "shop/*", "10d")
    assert "shorter" in shop.run("retention", "set", "shop/ann", "50d").stderr
    shop.memory.remember(**turn, pin=True)
    with pytest.raises(fraise.FraiseAPIError, match="plain fact"):
        shop.memory.remember("a turn", thread="t", replaces=shop.memory.remember("lasting"))
    shop.days = 11
    assert shop.texts() == ["call me Ann", "lasting"]
    shop.memory.remember(**turn, pin=False)
    assert shop.texts() == ["lasting"]


def test_a_key_that_may_not_erase_cannot_unpin_a_turn(shop):
    turn = {"value": "I consent", "thread": "t", "said": "2020-01-01"}
    pinned = shop.memory.remember(**turn, pin=True)
    shop.memory.remember("a rule", pin=True)
    shop.run("retention", "set", "shop/*", "10d")
    access = Access(rights=Rights.NO_FORGET)
    agent = fraise.Memory(shop.engine.for_caller(access), graph="shop/ann")
    for unpinning in (turn, *({"value": v, "replaces": pinned} for v in ("I consent", "No"))):
        with pytest.raises(fraise.FraiseAPIError, match="403"):
            agent.remember(**unpinning, pin=False)
    agent.remember("a rule", pin=False)
    agent.remember("I do consent", replaces=pinned)
    assert shop.texts() == ["I do consent", "a rule"]


def test_langgraphs_items_are_no_turns(shop):
    from fraise.integrations.langgraph import FraiseStore

    store = FraiseStore(shop.memory)
    store.put(("notes",), "before", {"text": "keeps bees"})
    shop.memory.remember("a turn", thread="t")
    shop.run("retention", "set", "shop/*", "10d")
    store.put(("notes",), "after", {"text": "has a van"})
    shop.days = 11
    assert shop.texts() == ["has a van", "keeps bees"]
    with shop.engine.store.reading() as sql:
        assert overdue(sql, "*", times.DAY, times.now() + 2 * times.DAY) == 1


def test_expired_turns_do_not_come_back(shop, tmp_path):
    file = tmp_path / "chat.json"
    file.write_text(json.dumps({"id": "imported", "messages": CHAT}))
    importing = "import", file, "--graph", "shop/ann"
    shop.run("retention", "set", "*", "10d")
    shop.run(*importing)
    shop.memory.add(CHAT, thread="added")
    assert len(shop.texts()) == 4
    shop.days = 11
    assert shop.memory.add(CHAT, thread="added") == []
    shop.memory.remember("dated", thread="sent", said="2020")
    shop.days = 0
    assert shop.run(*importing).returncode == 0
    assert list(shop.engine.store.graphs()) == []
    file.write_text(
        json.dumps({"id": "imported", "messages": [{"role": "user", "content": "new"}]})
    )
    shop.run(*importing)
    assert shop.texts() == ["User: new"]


@pytest.mark.parametrize(("answer", "left"), [(None, 1), ("n\n", 1), ("y\n", 0)])
def test_it_asks_before_erasing(memory, db, monkeypatch, answer, left):
    memory.remember("old turn", thread="t", said="2020")
    typed = StringIO(answer)
    typed.isatty = lambda: answer is not None
    monkeypatch.setattr(sys, "stdin", typed)
    done = cli_here("retention", "set", "*", "120d", "--db", db)
    assert "1 turn now" in done.stderr
    assert (bool(done.returncode), len(memory.recall(all=True))) == (left, left)
    assert bool(cli_here("retention", "list", "--db", db).stdout) != left


@pytest.mark.parametrize(
    "words", [("set", "a"), ("set", "a", "3months"), ("set", " ", "1d"), ("remove", "a")]
)
def test_a_wrong_call_is_refused(memory, db, words):
    assert cli_here("retention", *words, "--db", db).returncode == 2
