"""Replacing, looking back, forgetting and expiry."""

from datetime import timedelta

import pytest
from support import engine_on

import fraise
from fraise import FraiseAPIError
from fraise._core import times

MONDAYS, FRIDAYS, SUNDAYS = (f"choir meets {day}" for day in ("Mondays", "Fridays", "Sundays"))


def values(hits):
    return [hit.value for hit in hits]


@pytest.fixture
def versions(memory):
    anchors = {"topics": ["music"], "entities": ["ilse"]}
    first = memory.remember(MONDAYS, said="2025-01-01", meta={"room": 2}, **anchors)
    second = memory.remember(FRIDAYS, said="2025-03-01", replaces=first, entities=["noor"])
    return first, second


@pytest.mark.filterwarnings("ignore:nothing current matches")
def test_a_replacement_inherits_meta_and_each_kind_of_anchor_that_it_lacks(memory, versions):
    [hit] = memory.recall("choir", "Mondays")
    assert (hit.id, hit.value, hit.meta) == (versions[1], FRIDAYS, {"room": 2})
    assert (hit.topics, hit.entities) == (["music"], ["noor"])
    assert values(memory.recall(entities=["ilse"])) == []
    assert memory.describe().facts == 1


def test_a_replacement_takes_a_turns_place(memory, door, graph):
    ids = [memory.remember(text, thread="chat") for text in ("one", "tow", "three")]
    memory.remember("two", replaces=ids[1])
    with engine_on(door.db) as engine:
        turns = sorted((f.place, f.thread, f.text) for f in engine.export(graph) if not f.valid_to)
    assert turns == [(0, "chat", "one"), (1, "chat", "two"), (2, "chat", "three")]


def test_asof_answers_from_the_facts_current_then(memory, versions):
    for asof, expected in [
        ("2024-12-31T23:59:59Z", []),
        ("2025-01-01", [MONDAYS]),
        ("2025-02-28T23:59:59Z", [MONDAYS]),
        ("2025-03-01", [FRIDAYS]),
    ]:
        assert values(memory.recall("choir", asof=asof)) == expected, asof
        assert values(memory.recall(topics=["music"], asof=asof)) == expected, asof


def test_a_fact_is_current_from_its_earliest_said(memory):
    for said in ("2025-03-01", "2025-01-01", "2025-06-01"):
        memory.remember(MONDAYS, said=said)
    assert values(memory.recall("choir", asof="2025-02-01")) == [MONDAYS]


def test_an_id_gives_the_fact_and_its_earlier_versions(memory, versions):
    first, second = versions
    history = [(hit.id, hit.replaced_by) for hit in memory.recall(id=second)]
    assert history == [(second, None), (first, second)]
    assert [(hit.id, hit.replaced_by) for hit in memory.recall(id=first)] == [(first, second)]


def test_a_replacement_that_cannot_be_made_stores_nothing(memory, versions):
    first, second = versions
    other = memory.remember("band meets Tuesdays")
    for text, arguments, mention in [
        (SUNDAYS, {"replaces": "aaaaaaaaaa"}, "unknown id"),
        (SUNDAYS, {"replaces": first}, f"already replaced by {second}"),
        (SUNDAYS, {"replaces": [other, first]}, f"already replaced by {second}"),
        ("band meets Tuesdays", {"replaces": [second, "aaaaaaaaaa"]}, "unknown id"),
        (SUNDAYS, {"replaces": second, "said": "2025-02-01"}, "before"),
    ]:
        with pytest.raises(FraiseAPIError, match=mention):
            memory.remember(text, **arguments)
    assert values(memory.recall("meets")) == ["band meets Tuesdays", FRIDAYS]


def test_a_stored_fact_takes_over_and_then_is_refiled(memory):
    old = memory.remember(MONDAYS, said="2025", topics=["music"], pin=True)
    new = memory.remember(FRIDAYS, said="2025-03", entities=["noor"], source="mail", meta={"a": 1})
    assert memory.remember(FRIDAYS, replaces=old) == new
    [hit] = memory.recall("choir")
    assert (hit.id, hit.timestamp, hit.pinned) == (new, "2025-03-01T00:00:00Z", True)
    assert (hit.topics, hit.entities) == (["music"], ["noor"])
    assert values(memory.recall("choir", asof="2025-02")) == [MONDAYS]
    assert values(memory.recall("choir", asof="2025-03")) == [FRIDAYS]

    refiled = memory.remember(FRIDAYS, replaces=new, topics=["song"])
    [now] = memory.recall("choir")
    assert (now.id, now.topics, now.entities) == (refiled, ["song"], [])
    assert (now.timestamp, now.source, now.meta) == (hit.timestamp, "mail", {"a": 1})
    assert [hit.id for hit in memory.recall(id=refiled)] == [refiled, new, old]


def test_a_merge_keeps_every_history_and_forgetting_it_erases_them_all(memory, beside, versions):
    draft = memory.remember("choir: Friday?", topics=["diary"])
    copy = memory.remember("choir is on Fridays", replaces=draft)
    merged = memory.remember("choir sings Fridays", replaces=[versions[1], copy])
    [hit] = beside.recall("choir")
    assert (hit.id, sorted(hit.topics)) == (merged, ["diary", "music"])
    assert {hit.id for hit in memory.recall(id=merged)} == {merged, copy, draft, *versions}
    assert memory.forget(id=merged) == 5
    assert beside.recall("choir", asof="2025-02").empty


@pytest.mark.filterwarnings("ignore:nothing current matches")
def test_a_match_that_was_only_replaced_does_not_look_erased(memory, versions):
    [warning] = memory.recall("Mondays").warnings
    assert f"forget id:{versions[0]}" in warning
    memory.forget(id=versions[0])
    assert not memory.recall("Mondays").warnings


def test_a_superseded_text_remembered_again_is_a_new_current_fact(memory, versions):
    assert memory.remember(MONDAYS) not in versions
    assert sorted(values(memory.recall("choir"))) == [FRIDAYS, MONDAYS]


def test_erasing_a_version_erases_those_before_it_and_revives_nothing(memory, versions):
    third = memory.remember(SUNDAYS, replaces=versions[1], topics=["song"])
    assert memory.forget(FRIDAYS) == 2
    assert values(memory.recall(id=third)) == [SUNDAYS]
    assert values(memory.recall("choir", asof="2025-02-01")) == []
    memory.remember(MONDAYS, replaces=third)
    assert memory.forget(MONDAYS) == 2
    assert values(memory.recall("choir")) == []


def test_selectors_combine_as_filters_and_a_preview_erases_nothing(memory, beside):
    facts = [
        {"value": "a", "topics": ["x"], "entities": ["p"], "said": "2025-01-01"},
        {"value": "b", "topics": ["y"], "entities": ["p"], "said": "2025-02-01", "source": "s"},
        {"value": "c", "topics": ["x"], "said": "2025-03-01", "source": "s"},
        {"value": "a", "thread": "t", "said": "2025-04-01"},
        {"value": "a b", "thread": "t", "said": "2025-05-01"},
    ]
    for selector, erased in [
        ("'a'", ["a", "a"]),
        ("'a' thread:t", ["a"]),
        ("topic:X topic:y entity:p", ["a", "b"]),
        ("source:s until:2025-03-01", ["b"]),
        ("thread:t since:2025-05-01", ["a b"]),
        ("'a  b'", []),
    ]:
        beside.remember_many(facts)
        preview = memory.query(f"explain forget {selector}")["results"]
        assert sorted(hit["value"] for hit in preview["hits"]) == erased, selector
        assert (preview["total"], beside.describe().facts) == (len(erased), 5)
        assert memory.query(f"forget {selector}") == {"status": "ok", "forgotten": len(erased)}
        assert beside.describe().facts == 5 - len(erased)


def test_a_term_or_a_time_alone_erases_nothing(memory):
    memory.remember("the parrot is turquoise")
    for query in ("forget", "forget parrot", "forget since:30d"):
        with pytest.raises(FraiseAPIError, match="selects by"):
            memory.query(query)
    assert memory.describe().facts == 1


@pytest.mark.filterwarnings("ignore:.* is no entity of this graph")
def test_a_forgotten_fact_leaves_no_trace_and_can_be_stored_again(memory, door, graph):
    memory.remember("the gate is green", entities=["gate"], vector=[9, 9])
    secret = memory.remember("the safe opens with 4711", entities=["safe"], vector=[1, 1])
    assert memory.recall("safe").count == 1
    assert (memory.forget(id=secret), memory.forget(id=secret)) == (1, 0)
    with fraise.open(door.db, graph=graph) as restarted:
        for handle in (memory, restarted):
            assert not (handle.recall("4711") or handle.recall(entities=["safe"]))
            assert values(handle.recall(vector=[1, 1])) == ["the gate is green"]
            assert [tally.value for tally in handle.describe().entities] == ["gate"]
    memory.remember("the safe opens with 4711")
    assert memory.recall("safe").count == 1


def test_forgetting_a_graph_erases_all_of_it_and_nothing_else(memory, beside, graph):
    beside.remember_many({"value": f"red {n}", "vector": [n]} for n in range(260))
    beside.remember_many(["green 1", "green 2"], graph=f"{graph}-green")
    assert memory.forget(all=True, graph=graph) == 260
    assert (memory.describe().facts, memory.describe(graph=f"{graph}-green").facts) == (0, 2)
    assert memory.remember("a new start", vector=[1, 2])


def test_a_fact_vanishes_its_ttl_after_the_write_unless_remembered_without(memory, door, graph):
    memory.remember("code one", ttl="30d", said="2020-01-01")
    memory.remember("code two", ttl=timedelta(days=30))
    memory.remember("code two")

    def after(days):
        with engine_on(door.db, lambda: times.now() + days * times.DAY) as engine:
            hits = engine.q("recall code", graph=graph)["results"]["hits"]
        return sorted(hit["value"] for hit in hits)

    assert (after(29), after(30)) == (["code one", "code two"], ["code two"])
