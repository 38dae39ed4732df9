"""`key:`: a graph has one current fact for each key."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

import fraise
from fraise import FraiseAPIError

on_both_databases = pytest.mark.parametrize("door", ["python", "python-postgres"], indirect=True)


def texts(memory, **clauses):
    return [hit.value for hit in memory.recall(**clauses)]


def test_a_key_has_one_current_value_which_may_return(memory):
    first = memory.remember("Basic", key="plan", said="2025-01-01", topics=["billing"])
    memory.remember("Pro", key="plan", said="2025-02-01")
    last = memory.remember("Basic", key="plan")
    assert last != first
    assert memory.remember("Basic", key="plan") == last
    [hit] = memory.recall("plan")
    assert (hit.id, hit.key, hit.topics, hit.author) == (last, "plan", ["billing"], None)
    assert texts(memory, id=last) == ["Basic", "Pro", "Basic"]
    assert texts(memory, key="plan", asof="2025-02-10") == ["Pro"]
    assert memory.forget(key="plan") == 3


def test_one_text_under_two_keys_and_none_is_three_facts(memory):
    ids = [memory.remember("yes", key=key) for key in ("sms", "email", None)]
    assert len(set(ids)) == 3
    brief = memory.brief().text
    assert (brief.count("] yes"), brief.count("key:sms] yes")) == (3, 1)
    memory.remember("no", key="sms")
    current = {hit.key: hit.value for hit in memory.recall(all=True)}
    assert current == {"sms": "no", "email": "yes", None: "yes"}
    assert memory.describe(key="email").facts == 1
    assert memory.forget("yes") == 3


@on_both_databases
@pytest.mark.parametrize("order", ["1234", "4321", "1432", "4132", "2413", "3142", "14321234"])
def test_values_take_their_places_in_history_in_any_order(memory, order):
    plans = {"1": "Basic", "2": "Pro", "3": "Team", "4": "Basic"}
    for month in order:
        memory.remember(plans[month], key="plan", said=f"2025-0{month}-01")
    for month, plan in plans.items():
        assert texts(memory, key="plan", asof=f"2025-0{month}-15") == [plan]
    [current] = memory.recall(key="plan")
    assert current.timestamp == "2025-04-01T00:00:00Z"
    assert memory.forget(id=current.id) == 4


@on_both_databases
def test_replaces_keeps_the_key_and_can_give_one(memory):
    turn = memory.remember("User: I'm on Pro", thread="chat")
    old = memory.remember("Basci", key="plan")
    memory.remember("Basic", replaces=old)
    assert texts(memory, key="plan") == ["Basic"]
    pro = memory.remember("Pro", key="plan", replaces=turn)
    assert [(hit.id, hit.thread) for hit in memory.recall(all=True)] == [(pro, None)]
    for wrong in ({"key": "tier", "replaces": pro}, {"key": "plan", "thread": "chat"}):
        with pytest.raises(FraiseAPIError, match="thread:"):
            memory.remember("Team", **wrong)


def test_a_new_value_does_not_inherit_an_expiry(memory):
    memory.remember("on trial", key="plan", ttl="14d")
    assert memory.recall(key="plan")[0].expires.endswith("Z")
    memory.remember("Pro", key="plan")
    assert memory.recall(key="plan")[0].expires is None


def set_plan(db, graph, writer):
    with fraise.open(db, graph=graph, model=None) as memory:
        for number in range(25):
            memory.remember(f"plan {writer} {number}", key="plan")
            assert len(memory.recall(key="plan")) == 1


@on_both_databases
def test_two_processes_leave_one_current_fact(door, memory, graph):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(set_plan, [door.db] * 2, [graph] * 2, "ab"))
    [current] = memory.recall(all=True)
    assert current.value.endswith(" 24")
    assert memory.forget(id=current.id) == 50
