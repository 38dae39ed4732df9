"""A ttl counts from the last access, and restarting it changes nothing else."""

import asyncio

import pytest
from langgraph.store.base import PutOp
from server.talking import add_key
from support import engine_on

import fraise
from fraise import FraiseAPIError, FraiseWarning
from fraise._core import times
from fraise._store import Rights
from fraise.integrations.langgraph import FraiseStore

NOTES = ("notes", "ilse")
BEES = {"text": "Ilse keeps bees"}


def expiries(db, graph=0):
    """When each stored item expires, by its key."""
    with engine_on(db) as engine:
        return {fact.meta["key"]: fact.expires for fact in engine.export(graph)}


def renewed(db, read, graph=0):
    before = expiries(db, graph)
    read()
    return {key for key, expires in expiries(db, graph).items() if expires != before[key]}


def test_an_item_in_use_outlives_its_ttl_and_then_expires(any_db):
    with fraise.open(any_db) as memory:
        store, now = FraiseStore(memory), times.now()
        memory._transport.clock = lambda: now
        store.put(NOTES, "used", BEES, ttl=60)
        store.put(NOTES, "idle", BEES, ttl=60)
        first = store.get(NOTES, "used")
        for _ in range(3):
            now += 59 * 60 * times.SECOND
            assert store.get(NOTES, "used") == first
        assert store.search(NOTES, query="bees") == [first]
        now += 61 * 60 * times.SECOND
        assert store.get(NOTES, "used") is None


def test_every_kind_of_memory_renews_in_its_graph(memories, request, db):
    memory, plain = memories
    if "remote" in request.node.name:
        db = request.getfixturevalue("server").db
    store = FraiseStore(memory)
    store.put(NOTES, "k", BEES, ttl=60)
    assert renewed(db, lambda: asyncio.run(store.aget(NOTES, "k")), plain._graph) == {"k"}


def test_only_what_a_read_returns_is_renewed(memory, db):
    store = FraiseStore(memory, graph="own")
    for key in ("hen", "cod", "owl"):
        store.put(NOTES, key, {"text": key}, ttl=60)
    store.put(NOTES, "lasting", BEES)
    for read, wanted in [
        (lambda: store.search(NOTES), {"hen", "cod", "owl"}),
        (lambda: store.search(NOTES, query="hen"), {"hen"}),
        (lambda: store.search(NOTES, filter={"text": "owl"}), {"owl"}),
        (lambda: store.search(NOTES, offset=2, limit=1), {"cod"}),
        (lambda: store.search(NOTES, refresh_ttl=False), set()),
        (lambda: store.get(NOTES, "hen", refresh_ttl=False), set()),
        (store.list_namespaces, set()),
    ]:
        assert renewed(db, read, "own") == wanted


def test_ttl_config_gives_the_defaults(memory, db):
    store = FraiseStore(memory)
    store.ttl_config = {"default_ttl": 60, "refresh_on_read": False}
    store.put(NOTES, "brief", BEES)
    store.put(NOTES, "lasting", BEES, ttl=None)
    assert renewed(db, lambda: store.search(NOTES)) == set()
    assert renewed(db, lambda: store.search(NOTES, refresh_ttl=True)) == {"brief"}


def test_a_renewal_changes_nothing_else_and_calls_no_provider(db):
    asked = []

    def embed(text):
        asked.append(text)
        return [1.0, 2.0]

    def stored():
        with engine_on(db) as engine:
            facts = list(engine.export(0))
        for fact in facts:
            fact.expires = fact.written = None
        return facts

    with fraise.open(db, embedder=embed, extractor=lambda text, _: asked.append(text)) as memory:
        store = FraiseStore(memory)
        store.put(NOTES, "small", BEES, ttl=60)
        store.put(NOTES, "large", {"text": "it's " * 30_000}, ttl=60)
        store.put(NOTES, "hidden", BEES, index=False, ttl=60)
        before = stored()
        asked.clear()
        assert renewed(db, lambda: store.search(NOTES)) == {"small", "large", "hidden"}
    assert (stored(), asked) == (before, [])


def test_more_than_one_request_can_hold_is_renewed(server):
    with fraise.FraiseClient(server.url, graph="many-renewed") as memory:
        store = FraiseStore(memory)
        store.batch([PutOp(NOTES, str(n), {"text": "bees " * 80_000}, ttl=60) for n in range(4)])
        assert renewed(server.db, lambda: store.search(NOTES), "many-renewed") == set("0123")


@pytest.mark.parametrize("value", [None, BEES, {"text": "Ilse has a boat"}])
def test_a_write_between_the_read_and_the_renewal_stands(memory, db, monkeypatch, value):
    store, renew, forget = FraiseStore(memory), FraiseStore._restart_ttls, memory.forget
    store.put(NOTES, "k", BEES, ttl=60)
    seen = []

    def look():
        items = [store.get(NOTES, "k", refresh_ttl=False), *store.search((), refresh_ttl=False)]
        seen.append([item.value for item in items if item])

    def write_then_renew(*arguments):
        store.batch([PutOp(NOTES, "k", value)])
        monkeypatch.setattr(memory, "forget", lambda **what: (look(), forget(**what)))
        renew(*arguments)

    monkeypatch.setattr(FraiseStore, "_restart_ttls", write_then_renew)
    assert store.get(NOTES, "k").value == BEES
    look()
    assert seen == [[value, value] if value else []] * 2
    assert expiries(db) == ({"k": None} if value else {})


def test_a_read_only_key_reads_without_renewing(memory, db, start_server):
    FraiseStore(memory).put(NOTES, "k", BEES, ttl=60)
    before, key = expiries(db), add_key(db, "reader", rights=Rights.READ_ONLY)
    with fraise.FraiseClient(start_server().url, api_key=key) as reader:
        store = FraiseStore(reader)
        assert store.get(NOTES, "k").value == store.search(NOTES, query="bees")[0].value == BEES
    assert expiries(db) == before


def test_a_failed_renewal_warns_and_the_read_succeeds(memory, monkeypatch):
    def full(*arguments, **options):
        raise FraiseAPIError(507, "the disk is full")

    store = FraiseStore(memory)
    store.put(NOTES, "k", BEES, ttl=60)
    monkeypatch.setattr(memory._transport, "batch", full)
    with pytest.warns(FraiseWarning, match="may expire while in use.*the disk is full"):
        assert store.get(NOTES, "k").value == BEES
