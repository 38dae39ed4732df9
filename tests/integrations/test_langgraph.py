import asyncio
import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore
from support import eventually

from fraise import FraiseError
from fraise.integrations import langgraph as ours
from fraise.integrations.langgraph import FraiseStore

NOTES = ("notes", "ilse")


@pytest.fixture
def store(memory):
    return FraiseStore(memory)


def keys(items):
    return [item.key for item in items]


def test_a_graphs_nodes_remember_and_recall(memories):
    from langgraph.graph import START, StateGraph

    def keep(state, runtime):
        runtime.store.put(NOTES, "bees", {"text": "Ilse keeps bees"})
        runtime.store.put(NOTES, "boat", {"text": "Ilse has a boat"})

    async def find(state, runtime):
        return {"found": keys(await runtime.store.asearch(NOTES, query="who keeps a bee?"))}

    memory, plain = memories
    builder = StateGraph(dict).add_sequence([keep, find]).add_edge(START, "keep")
    assert asyncio.run(builder.compile(store=FraiseStore(memory)).ainvoke({})) == {
        "found": ["bees"]
    }
    assert plain.recall("boat")[0].meta["value"] == {"text": "Ilse has a boat"}


FILTERS = [
    None,
    {"kind": "a"},
    {"kind": {"$ne": "a"}, "size": {"$gt": 1}},
    {"size": {"$gte": 1, "$lt": 3}},
    {"size": {"$lte": 0}},
    {"inner": {"tags": ["a", "b"]}},
    {"absent": None, "kind": {"$eq": "b"}},
]
LISTINGS = [
    {},
    {"max_depth": 1},
    {"prefix": ("a",)},
    {"prefix": ("*", "b")},
    {"suffix": ("a", "*"), "max_depth": 2},
    {"limit": 2, "offset": 1},
]


def test_it_behaves_as_langgraphs_own_store(store, monkeypatch):
    monkeypatch.setattr(ours, "_PAGE", 4)
    theirs, chance = InMemoryStore(), random.Random(5)
    places = [
        (tuple(chance.choices(["a", "A", "b", "a b", "it's"], k=chance.randint(1, 3))), key)
        for key in ["k", "K", "", "雪'"] * 8
    ]
    for _ in range(80):
        value = {"kind": chance.choice("ab"), "size": chance.randrange(4)}
        value["inner"] = {"tags": chance.choices("ab", k=2)}
        put = PutOp(*chance.choice(places), value if chance.random() < 0.8 else None)
        store.batch([put])
        theirs.batch([put])

    def view(one):
        held = [getattr(one.get(*place), "value", None) for place in places]
        found = [
            {(item.namespace, item.key) for item in one.search(prefix, filter=filter, limit=99)}
            for prefix in [(), ("a",), ("a", "b"), ("none",)]
            for filter in FILTERS
        ]
        return held, found

    assert view(store) == view(theirs)
    # Theirs goes on listing a namespace that was emptied, or only looked in.
    kept = InMemoryStore()
    kept.batch([PutOp(item.namespace, item.key, {}) for item in theirs.search((), limit=99)])
    for listing in LISTINGS:
        assert store.list_namespaces(**listing) == kept.list_namespaces(**listing)


NUMBERS = [9, 10, 9.5, -1, True, "9", "10", " 1e1 ", "-0.5", "inf", "nan", 2**53 + 1]


@pytest.mark.parametrize("name", ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"])
def test_operators_compare_as_langgraphs_own_store_does(store, name):
    theirs = InMemoryStore()
    for one in (store, theirs):
        one.batch([PutOp(NOTES, repr(n), {"n": n, "in": {"n": n}}) for n in NUMBERS])
    for operand in [*NUMBERS, 2**53]:
        for filter in ({"n": {name: operand}}, {"in": {"n": {name: operand}}}):
            found = [
                set(keys(one.search(NOTES, filter=filter, limit=99))) for one in (store, theirs)
            ]
            assert found[0] == found[1], filter


@pytest.mark.parametrize("filter", [{"$ref": "a"}, {"inner": {}}])
def test_odd_filters_match_as_in_langgraphs_own_store(store, filter):
    for one in (store, InMemoryStore()):
        one.put(NOTES, "yes", {"$ref": "a", "inner": {"n": 1}})
        one.put(NOTES, "no", {"$ref": "b", "inner": 1})
        assert keys(one.search(NOTES, filter=filter)) == ["yes"]


def test_what_is_no_number_keeps_its_own_order_or_does_not_match(store):
    for key, at in [("may", "2025-05-01"), ("june", "2025-06-01"), ("no", None), ("big", 10**400)]:
        store.put(NOTES, key, {"at": at})
    assert keys(store.search(NOTES, filter={"at": {"$gt": "2025-05-20"}})) == ["june"]
    assert keys(store.search(NOTES, filter={"at": {"$gt": 5}})) == ["big"]


@pytest.mark.parametrize(
    "filler",
    [" ".join(f"w{n}" for n in range(20_000)), "'" * 20_000, "雪" * 400_000, " " * 40_000],
    ids=["words", "apostrophes", "one word", "spaces"],
)
@pytest.mark.parametrize("memories", ["in process", "async remote"], indirect=True)
def test_all_of_a_long_query_is_searched_for(memories, filler):
    store = FraiseStore(memories[0])
    for text in ("heron", "lantern", "heron lantern", "gravel"):
        store.put(NOTES, text, {"text": text})
    found = store.search(NOTES, query=f"heron {filler} lantern")
    assert sorted(keys(found)) == ["heron", "heron lantern", "lantern"]
    scores = [round(item.score, 6) for item in found]
    assert scores == sorted(scores, reverse=True)
    second = store.search(NOTES, query=f"heron {filler} lantern", offset=1, limit=1)
    assert keys(second) == keys(found)[1:2]


def test_a_put_leaves_one_item_and_keeps_when_it_was_created(store, memory):
    store.put(NOTES, "k", {"text": "Mondays"})
    first = store.get(NOTES, "k")
    before, _ = store.batch([GetOp(NOTES, "k"), PutOp(NOTES, "k", {"text": "Fridays"})])
    second = store.get(NOTES, "k")
    assert before == first
    assert first.created_at == second.created_at < second.updated_at
    assert (store.search(NOTES, query="Mondays"), memory.describe().facts) == ([], 1)


def test_racing_puts_leave_one_item(store):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: store.put(NOTES, "k", {"n": number}), range(16)))
    assert keys(store.search(())) == ["k"]


def test_pages_follow_on_though_an_item_is_erased_between_them(store, monkeypatch):
    monkeypatch.setattr(ours, "_PAGE", 3)
    for number in range(7):
        store.put(NOTES, str(number), {})
    assert keys(store.search(NOTES, offset=2, limit=3)) == ["4", "3", "2"]
    listed = []
    for hit in store._list_items(NOTES, 3):
        listed.append(hit.meta["key"])
        if listed[-1] == "4":
            store.delete(NOTES, "4")
    assert listed == list("6543210")


def test_a_query_reads_only_the_indexed_fields(store):
    value = {"title": "heron", "body": {"lines": ["gravel"]}}
    for key, index in [("all", None), ("title", ["title"]), ("none", False)]:
        store.put(NOTES, key, value, index=index)
    store.put(("elsewhere",), "all", value)
    assert sorted(keys(store.search(NOTES, query="heron"))) == ["all", "title"]
    (found,) = store.search(NOTES, query="gravel")
    assert (found.key, found.score > 0, len(store.search(NOTES))) == ("all", True, 3)


WANTED = {"text": "the shed has a cracked lantern", "month": "June", "n": 1, "x": 0.5, "no": None}
USUAL = {"text": "lantern check", "month": "January", "n": 2, "x": 1.5, "no": 0}
EQUALITIES = [{"month": "June"}, {"n": True}, {"n": {"$eq": 1.0}, "x": 0.5}]


def crowd(store):
    store.batch([PutOp(NOTES, str(number), USUAL) for number in range(9)])


@pytest.mark.parametrize("query", [None, "lantern check"])
def test_equalities_read_only_the_items_that_match(store, memory, monkeypatch, query):
    store.put(NOTES, "small", WANTED)
    store.put(NOTES, "large", WANTED | {"more": "lo ng" * 30_000})
    crowd(store)
    read, recall = [], memory.recall

    def counted(**arguments):
        found = recall(**arguments)
        read.extend(hit.meta["key"] for hit in found)
        return found

    monkeypatch.setattr(memory, "recall", counted)
    for filter in EQUALITIES:
        assert sorted(keys(store.search(NOTES, query=query, filter=filter))) == ["large", "small"]
    assert sorted(read) == ["large"] * 3 + ["small"] * 3


def put_as_first_released(memory, key, value):
    now = "2026-01-01T00:00:00+00:00"
    times = {"created_at": now, "updated_at": now}
    strings = [field for field in value.items() if isinstance(field[1], str)]

    def name(*parts):
        return "lg" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()

    memory.remember(
        value["text"],
        thread=name(NOTES, key),
        topics=[name(NOTES[:size]) for size in range(3)],
        entities=[name("searchable"), *(name(*field) for field in strings)],
        meta={"namespace": list(NOTES), "key": key, "value": value, **times},
    )


@pytest.mark.parametrize("other", ["plain", "wide", "first released"])
def test_no_filter_loses_an_item_to_better_matches(store, memory, monkeypatch, other):
    monkeypatch.setattr(ours, "_MAX_RANKED", 3)
    if other == "first released":
        put_as_first_released(memory, "other", WANTED)
    else:
        extra = {f"field {n}": "x" for n in range(2000 if other == "wide" else 0)}
        store.put(NOTES, "other", WANTED | extra)
    store.put(NOTES, "new", WANTED)
    crowd(store)
    for filter in [*EQUALITIES, {"no": None}, {"n": {"$lt": 2}}]:
        for query in (None, "lantern check"):
            found = store.search(NOTES, query=query, filter=filter, limit=2)
            assert sorted(keys(found)) == ["new", "other"], (filter, query)


@pytest.mark.parametrize("value", [{}, {"a": " ", "b": None}, {"a": "\0"}, {"a": "lo ng" * 30_000}])
def test_odd_and_large_values_come_back_whole(store, value):
    store.put(NOTES, "k", value)
    assert store.get(NOTES, "k").value == value


@pytest.mark.parametrize("value", [{"a": {1}}, {"a": float("nan")}, {"a": "x" * (1 << 20)}])
def test_a_refused_value_leaves_the_old_one(store, value):
    store.put(NOTES, "k", {"a": 1})
    with pytest.raises(FraiseError):
        store.put(NOTES, "k", value)
    assert store.get(NOTES, "k").value == {"a": 1}


def test_an_item_expires(store):
    store.put(NOTES, "brief", {}, ttl=1 / 60)
    store.put(NOTES, "lasting", {}, ttl=60)
    eventually(lambda: store.get(NOTES, "brief", refresh_ttl=False) is None)
    assert keys(store.search(NOTES)) == ["lasting"]


def test_it_keeps_to_its_graph_and_its_own_items(memory):
    memory.remember("Ilse keeps bees", graph="alice")
    alice, bob = (FraiseStore(memory, graph=name) for name in ("alice", "bob"))
    alice.put(NOTES, "k", {"text": "bees"})
    bob.delete(NOTES, "k")
    assert (bob.get(NOTES, "k"), bob.list_namespaces()) == (None, [])
    assert memory.describe(graph=0).facts == 0
    assert keys(alice.search((), query="bees")) == ["k"]


def test_an_embedder_serves_puts_and_queries(memory):
    store = FraiseStore(memory, embedder=lambda text: [float(text in ("hen", "poultry")), 1])
    for word in ("hen", "cod"):
        store.put(NOTES, word, {"text": word})
    assert keys(store.search(NOTES, query="poultry", limit=1)) == ["hen"]
