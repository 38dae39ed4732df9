"""Keys are enforced on every route, and what they refuse reveals nothing."""

import stat
from pathlib import Path

import pytest
from server.talking import add_key, bearer, routes
from support import Server, cli, eventually

import fraise
from fraise._cli.main import run
from fraise._engine import Access
from fraise._store import Rights

GRAPH, FACT = "rival-corp", "the merger is on tuesday"
# A route that is added later is a data route until it is named here.
NO_DATA = {"/", "/openapi.json", "/ui", "/ui/", "/ui/{name}", "/ui/grammar.js"}
NO_GRAPH = {"/api/v1/stats", "/api/v1/graphs", "/metrics", "/ui/api/markdown"}
READS = ["recall{} merger", "explain recall{} merger", "describe{}", "explain forget{} topic:deal"]
READS += ["brief{}"]
WRITES = ["remember{} 'planted'", "forget{} topic:deal"]
# These take no statement.
BODIES = {
    "/ui/api/markdown": {"texts": ["a"]},
    "/api/v1/context": {"occasion": "prompt", "prompt": "when is the merger?"},
    "/api/v1/told": {"thread": "s1", "occasion": "start", "at": 0, "items": []},
}
POSTED_READS = {"/ui/api/markdown", "/api/v1/context"}
MCP_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    db = tmp_path_factory.mktemp("keyed") / "memory.db"
    with fraise.open(db) as memory:
        for graph in (GRAPH, 0):
            memory.remember(FACT, graph=graph, topics=["deal"])
        memory.remember("the parrot is turquoise", graph="acme/site")
    server = Server(db)
    server.keys = {
        "admin": add_key(db, "admin"),
        "read-only": add_key(db, "reader", rights=Rights.READ_ONLY),
        "acme": add_key(db, "acme", "acme/*"),
        "wrong": "fraise_" + "x" * 43,
        "none": None,
    }
    yield server
    server.close()


def body_for(path, query):
    if path == "/api/v1/batch":
        return {"queries": [{"query": query}]}
    if path == "/mcp":
        tool = query.startswith(("remember", "forget")) and query.split()[0].partition("@")[0]
        call = {"name": tool or "recall", "arguments": {"query": query}}
        return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    return BODIES.get(path, {"query": query})


def walk(server, key, method, path, statements):
    """The route's answers, with the graph named in the statement, in the URL, and not at all."""
    headers, url = MCP_HEADERS | bearer(server.keys[key]), path.replace("{name}", "icon.svg")
    return [
        server.request(
            method, url + search, template and body_for(path, template.format(at)), headers
        )
        for template in (statements if method == "POST" else [None])
        for at, search in ((f"@{GRAPH}", ""), ("", f"?graph={GRAPH}"), ("", ""))
    ]


def was_refused(reply):
    result = isinstance(reply.body, dict) and reply.body.get("result")
    return reply.status >= 400 or bool(result and result.get("isError"))


def assert_silent(replies):
    shown = str([(reply.body, reply.headers.items()) for reply in replies])
    assert GRAPH not in shown
    assert "tuesday" not in shown


def assert_unchanged(server):
    for graph in (GRAPH, 0):
        hits = server.q(f"recall@{graph} since:1d", server.keys["admin"]).body["results"]["hits"]
        assert [hit["value"] for hit in hits] == [FACT]


@pytest.mark.parametrize(("method", "path"), routes())
class TestEveryRoute:
    @pytest.mark.parametrize("key", ["none", "wrong"])
    def test_without_a_good_key(self, keyed, key, method, path):
        replies = walk(keyed, key, method, path, READS + WRITES)
        assert_silent(replies)
        assert_unchanged(keyed)
        if path in NO_DATA:
            assert all(reply.status < 400 for reply in replies)
        else:
            assert {(r.status, r.headers["WWW-Authenticate"]) for r in replies} == {(401, "Bearer")}

    def test_with_another_graphs_key(self, keyed, method, path):
        replies = walk(keyed, "acme", method, path, READS + WRITES)
        assert_silent(replies)
        assert_unchanged(keyed)
        if path == "/mcp":
            assert all(map(was_refused, replies))
        else:
            assert {r.status == 403 for r in replies} == {path not in NO_DATA | NO_GRAPH}

    def test_with_a_read_only_key(self, keyed, method, path):
        replies = walk(keyed, "read-only", method, path, WRITES)
        assert_unchanged(keyed)
        if method == "POST" and path not in POSTED_READS:
            assert all(was_refused(reply) and "read-only" in str(reply.body) for reply in replies)
        elif path != "/mcp":
            assert all(reply.status < 400 for reply in replies)

    def test_from_a_foreign_page(self, keyed, method, path):
        for foreign in ({"Origin": "http://evil.example"}, {"Host": "evil.example"}):
            reply = keyed.request(method, path, None, bearer(keyed.keys["admin"]) | foreign)
            assert reply.status == 403
            assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize("path", ["/api/v1/q", "/api/v1/explain", "/api/v1/export", "/mcp"])
def test_the_same_walk_finds_the_fact_with_a_key_that_may(keyed, path):
    method = "GET" if path.endswith("export") else "POST"
    assert all(FACT in str(r.body) for r in walk(keyed, "read-only", method, path, READS[:2]))


def test_a_key_sees_and_writes_only_its_own_graphs(keyed):
    def send(path, body=None):
        return keyed.request("POST" if body else "GET", path, body, bearer(keyed.keys["acme"]))

    mixed = [{"query": "remember@'acme/new' 'ours'"}, {"query": f"forget@{GRAPH} all:true"}]
    assert send("/api/v1/batch", {"queries": mixed}).status == 403
    assert send("/api/v1/graphs?limit=1").body == {"graphs": [{"id": "acme/site", "facts": 1}]}
    assert send("/api/v1/stats").body == {"graphs": []}
    assert send("/api/v1/batch", {"queries": mixed[:1]}).status == 200
    assert send("/api/v1/q", {"query": "forget@'acme/new' all:true"}).body["forgotten"] == 1
    present, absent = (send("/api/v1/q", {"query": f"describe@{g}"}) for g in (GRAPH, "nobody"))
    assert present[:2] == absent[:2]


@pytest.mark.parametrize(
    ("pattern", "opens", "not_these"),
    [
        ("acme/*", ["acme/", "acme/a/b", "acme/\n"], ["acme", "Acme/a", "xacme/a", 0]),
        ("acme", ["acme"], ["acme/a", "acme\n"]),
        ("7", [7], ["7"]),
        ("'7'", ["7"], [7]),
        ("1*", ["1", "12"], [1, 12]),
        ("a?[b]*", ["a?[b]c"], ["axbc", "a?bc"]),
        ("*", [0, "any"], []),
    ],
)
def test_patterns(pattern, opens, not_these):
    assert [*filter(Access((pattern,)).sees, opens + not_these)] == opens


def test_keys_count_at_once_and_revoking_the_last_locks_everyone_out(any_db, start_server, capsys):
    server = start_server(db=any_db)
    assert server.q("remember 'the parrot is turquoise'").status == 200
    assert run(["keys", "add", "bot", "--db", any_db]) == 0
    key = capsys.readouterr().out.strip()
    assert [server.q("recall parrot", sent).status for sent in (key, key, None)] == [200, 200, 401]
    assert server.request("GET", "/metrics", None, bearer(key)).status == 200
    assert run(["keys", "list", "--db", any_db]) == 0
    assert capsys.readouterr().out.split("\t")[:3] == ["bot", "*", "read-write"]
    assert run(["keys", "revoke", "bot", "--db", any_db]) == 0
    assert [server.q("recall parrot", sent).status for sent in (key, None)] == [401, 401]
    assert server.request("GET", "/metrics", None, bearer(key)).status == 401


def test_files_are_private_and_hold_no_key(keyed, tmp_path):
    assert cli("backup", tmp_path / "copy.db", "--db", keyed.db, umask=0).returncode == 0
    assert cli("export", tmp_path / "all.jsonl", "--all", "--db", keyed.db, umask=0).returncode == 0
    files = [*Path(keyed.db).parent.iterdir(), *tmp_path.iterdir()]
    names = ["all.jsonl", "copy.db", *(f"memory.db{end}" for end in ("", "-shm", "-wal", "-owner"))]
    assert {file.name: stat.S_IMODE(file.stat().st_mode) for file in files} == dict.fromkeys(
        names, 0o600
    )
    secret = keyed.keys["admin"].removeprefix("fraise_")
    assert not any(secret.encode() in file.read_bytes() for file in files)
    assert secret not in keyed.log()


def test_a_no_forget_key_corrects_but_cannot_erase(any_db, start_server, capsys):
    assert run(["keys", "add", "agent", "--no-forget", "--db", any_db]) == 0
    key = capsys.readouterr().out.strip()
    server = start_server(db=any_db)
    old = server.q("remember 'the merger is on monday' topic:deal", key).body["id"]
    assert server.q(f"remember '{FACT}' replaces:{old}", key).status == 200
    erasers = ["forget topic:deal", "forget@0 all:true", f"remember '{FACT}' ttl:1s"]
    for path in ("/api/v1/q", "/api/v1/batch", "/mcp"):
        for query in erasers:
            reply = server.request("POST", path, body_for(path, query), MCP_HEADERS | bearer(key))
            assert was_refused(reply)
            assert "may not erase" in str(reply.body)
    assert server.q("explain forget topic:deal", key).body["results"]["total"] == 2
    assert run(["keys", "list", "--db", any_db]) == 0
    assert capsys.readouterr().out.split("\t")[:3] == ["agent", "*", "no-forget"]


def test_each_erasure_is_logged_with_its_key_graph_and_count_and_no_text(db, start_server):
    key, server = add_key(db, "night shift"), start_server("--log-disable-timestamp")
    for path in ("/api/v1/q", "/api/v1/batch", "/mcp"):
        for query in ("remember@'a\nb' 'hush' topic:hushed", *["forget@'a\nb' topic:hushed"] * 2):
            reply = server.request("POST", path, body_for(path, query), MCP_HEADERS | bearer(key))
            assert not was_refused(reply)
    server.q("remember@brief 'hush' ttl:1s", key)
    eventually(lambda: server.q("remember@brief 'stays'", key) and "expired" in server.log())
    assert server.log().splitlines()[1:] == [
        *['INFO erased key="night shift" graph="a\\nb" count=1'] * 3,
        "INFO expired graph=brief count=1",
    ]
