"""The bodies and statuses of the HTTP API, exactly. Batches, stats and graphs are only here."""

import json
from contextlib import closing

import pytest
from support import Server

import fraise


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def running(request, tmp_path_factory):
    db = tmp_path_factory.mktemp("http") / "memory.db"
    if request.param == "postgres":
        db = request.getfixturevalue("postgres").new_database()
    with closing(Server(db)) as started:
        yield started


@pytest.fixture
def server(running):
    """Empty, so that its stats and its list of graphs are the test's own."""
    for row in running.request("GET", "/api/v1/graphs").body["graphs"]:
        running.q(f"forget@{row['id']} all:true")
    return running


def batch(server, *queries, path="/api/v1/batch"):
    return server.request("POST", path, {"queries": [{"query": query} for query in queries]})


def test_the_root_gives_the_protocol_level_and_the_server(server):
    assert server.request("GET", "/").body == {
        "status": "ok",
        "version": "0.3.4",
        "server": f"fraisedb {fraise.__version__}",
        "embedder": "off",
    }


def test_the_bodies_hold_nothing_that_is_not_set(server):
    assert server.q("recall parrot")[:2] == (204, b"")
    stored = server.q("remember 'the parrot is turquoise' said:2025-01-01").body
    assert stored == {"status": "ok", "id": stored["id"], "created": True}
    found = server.q("recall parrot").body
    hit = {"id": stored["id"], "value": "the parrot is turquoise"}
    hit |= {"timestamp": "2025-01-01T00:00:00Z", "score": found["results"]["hits"][0]["score"]}
    assert found == {"results": {"count": 1, "hits": [hit]}}
    assert list(server.q("recall the parrot").body) == ["results", "warnings"]
    assert server.q("describe").body["results"] == {
        **{"facts": 1, "pending": 0, "start": hit["timestamp"], "end": hit["timestamp"]},
        **{"topics": [], "entities": [], "threads": []},
    }
    assert server.q(f"forget id:{hit['id']}").body == {"status": "ok", "forgotten": 1}
    assert server.q("recall parrot").status == 204


def test_the_explain_route_gives_what_explain_recall_does_and_runs_nothing_else(server):
    server.q("remember 'the parrot is turquoise' said:2025-01-01 topic:pets")
    query = "recall parrot asof:2025-06-01"
    explained = server.request("POST", "/api/v1/explain", {"query": query}).body
    assert explained == server.q(f"explain {query}").body
    assert "background" in explained["results"]
    for part in explained["results"]["hits"][0]["contributions"]:
        assert (type(part["rank"]), type(part["count"]), part["rank"]) == (int, int, 0)
    for write in ("remember 'x'", "forget topic:pets"):
        assert server.request("POST", "/api/v1/explain", {"query": write}).status == 400
    assert server.q("describe").body["results"]["facts"] == 1


def test_a_batch_runs_in_order_across_graphs(server):
    queries = "remember 'a'", "remember@2 'a'", "remember 'a' topic:x", "forget topic:x"
    body = batch(server, *queries, path="/api/v1/batch?graph=alice").body
    assert body["status"] == "ok"
    assert [result.get("created") for result in body["results"]] == [True, True, False, None]
    assert body["results"][3]["forgotten"] == 1
    assert server.request("GET", "/api/v1/graphs").body == {"graphs": [{"id": 2, "facts": 1}]}


@pytest.mark.parametrize("bad", ["remember", "recall a1", "remember 'c' replaces:aaaaaaaaaa"])
def test_a_batch_is_all_or_nothing_and_its_error_names_the_index(server, bad):
    server.q("remember 'kept' topic:x")
    reply = batch(server, "forget topic:x", "remember@other 'b'", bad)
    assert reply.status == 400
    assert "index 2" in reply.body["error"]
    assert server.request("GET", "/api/v1/graphs").body == {"graphs": [{"id": 0, "facts": 1}]}
    assert server.q("recall kept").body["results"]["count"] == 1


def test_a_batch_holds_up_to_a_thousand(server):
    queries = [f"remember 'fact {n}'" for n in range(1001)]
    assert "at most 1000" in batch(server, *queries).body["error"]
    assert len(batch(server, *queries[:1000]).body["results"]) == 1000
    assert batch(server).body == {"status": "ok", "results": []}


def test_stats_has_a_row_for_each_numbered_graph(server):
    server.q("remember@1 'a' topic:x entity:x vec:$v", v=[1])
    batch(server, "remember@1 'b' topic:x", "remember@1 'c' topic:gone", "remember@alice 'd'")
    server.q("forget@1 topic:gone")
    rows = server.request("GET", "/api/v1/stats").body["graphs"]
    counts = {"order": 4, "size": 3, "nodes": 7, "vectors": 1, "forest_entries": 1}
    assert rows == [
        {"id": n, "relevance": "bm25", **(counts if n == 1 else dict.fromkeys(counts, 0))}
        for n in range(8)
    ]
    with fraise.open(server.db) as local, fraise.FraiseClient(server.url) as remote:
        assert local.stats() == remote.stats()
        assert (local.stats()[1].vertices, local.stats()[1].edges) == (4, 3)


def test_graphs_are_listed_a_page_at_a_time(server):
    batch(server, *[f"remember@{name} 'a'" for name in ("bo", "3", "al", "0", "cy")])
    pages = [server.request("GET", "/api/v1/graphs?limit=2").body]
    while pages[-1].get("truncated"):
        after = pages[-1]["graphs"][-1]["id"]
        pages.append(server.request("GET", f"/api/v1/graphs?limit=2&after={after}").body)
    names = [[row["id"] for row in page["graphs"]] for page in pages]
    assert names == [[0, 3], ["al", "bo"], ["cy"]]


def test_an_export_has_the_history_and_reads_bare_digits_as_a_number(server):
    first = server.q("remember@3 'one'").body["id"]
    server.q(f"remember@3 'two' replaces:{first}")
    lines = map(json.loads, server.request("GET", "/api/v1/export?graph=3").body.splitlines())
    assert [line["text"] for line in lines if "text" in line] == ["one", "two"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/api/v1/q", b'{"query": ', 400),
        ("POST", "/api/v1/q", b'{"query": 7}', 400),
        ("POST", "/api/v1/q", b"{}", 400),
        ("POST", "/api/v1/q", rb"""{"query": "remember 'heron \ud83e'"}""", 400),
        ("POST", "/api/v1/q?graph=8", {"query": "remember 'x'"}, 400),
        ("GET", "/api/v1/graphs?limit=0", None, 400),
        ("GET", "/api/v1/q", None, 404),
        ("POST", "/api/v1/stats", {}, 404),
        ("GET", "/api/v2/q", None, 404),
    ],
)
def test_a_refusal_is_json_stores_nothing_and_the_next_call_works(
    server, method, path, body, status
):
    reply = server.request(method, path, body)
    assert (reply.status, list(reply.body)) == (status, ["error"])
    assert server.request("GET", "/api/v1/graphs").body == {"graphs": []}
