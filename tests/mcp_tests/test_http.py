"""/mcp stands behind the keys and limits of every other route."""

import http.client
import json
import subprocess
import sys
from contextlib import closing

import pytest
from support import Server, cli

LIMIT = 4096
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    db = tmp_path_factory.mktemp("keyed") / "memory.db"
    with closing(Server(db, f"--max-body-bytes={LIMIT}")) as server:
        server.q("remember@bob 'the code of the safe is 1234'")
        server.key = add_key(server, "alice", "--graph=alice")
        yield server


def add_key(server, *arguments):
    return cli("keys", "add", *arguments, f"--db={server.db}").stdout.strip()


def post(server, key, method, params=None, path="/mcp", **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers |= {"Authorization": f"Bearer {key}"} if key else {}
    return server.request("POST", path, message, HEADERS | headers)


def text(server, key, tool, query, path="/mcp"):
    reply = post(server, key, "tools/call", {"name": tool, "arguments": {"query": query}}, path)
    return reply.body["result"]["content"][0]["text"]


@pytest.mark.parametrize("key", [None, "not-a-key"])
def test_every_request_needs_a_key(keyed, key):
    for method in ("initialize", "server/discover", "ping", "tools/list", "tools/call"):
        reply = post(keyed, key, method)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert keyed.request("GET", "/mcp").status == 401


def test_each_call_has_the_access_of_its_own_key(keyed):
    reader = add_key(keyed, "reader", "--read-only")
    assert "1234" in text(keyed, reader, "recall", "recall@bob safe")
    assert "does not open that graph" in text(keyed, keyed.key, "recall", "recall@bob safe")
    assert "read-only" in text(keyed, reader, "forget", "forget@bob all:true")
    assert "would erase 1" in text(keyed, reader, "forget", "explain forget@bob all:true")
    assert "1234" not in text(keyed, keyed.key, "remember", "remember@alice 'the code of the safe'")
    assert "kept to the graph" in text(keyed, reader, "recall", "recall@bob x", "/mcp?graph=alice")
    cli("keys", "revoke", "reader", f"--db={keyed.db}")
    assert post(keyed, reader, "tools/list").status == 401


def test_a_key_reads_no_other_graph_through_also_or_brief_and_learns_no_name(keyed):
    key = add_key(keyed, "narrow", "--graph=0", "--graph=carol")
    keyed.q("remember@carol 'the safe is green'", key)
    for query in (
        "recall@carol safe also:bob",
        "explain recall@carol safe also:0 also:bob",
        "recall@carol safe also:nobody",
        "brief@carol also:bob",
        "brief@carol safe also:bob",
        "brief@bob also:carol",
    ):
        assert keyed.q(query, key).status == 403, query
        assert "does not open that graph" in text(keyed, key, "recall", query), query
    for answer in (lambda q: str(keyed.q(q, key).body), lambda q: text(keyed, key, "recall", q)):
        assert "green" in answer("brief also:carol")
        assert "facts in @carol (1). Try: describe@carol" in answer("describe")
    assert "carol" not in text(keyed, key, "recall", "describe", "/mcp?graph=0")
    assert "kept to the graph" in text(keyed, key, "recall", "brief also:carol", "/mcp?graph=0")


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("graph=alice", 200),
        ("graph=alice&text-only=true", 200),
        ("graph=alice&text-only=maybe", 400),
        ("graph=bob", 403),
        ("graph=", 400),
        ("graph=99", 400),
        ("grpah=alice", 400),
        ("graph=alice&graph=bob", 400),
    ],
)
def test_the_graph_in_the_address_is_checked_at_once(keyed, query, status):
    assert post(keyed, keyed.key, "tools/list", path=f"/mcp?{query}").status == status


def test_a_bridge_brings_its_key(keyed, start_mcp):
    agent = start_mcp(f"--addr={keyed.url}", env={"FRAISE_API_KEY": keyed.key})
    assert agent.text("remember@alice 'Ilse keeps bees'").startswith("remembered")
    assert "does not open that graph" in agent.text("recall@bob safe")
    assert keyed.key not in agent.log() + keyed.log()


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(LIMIT, 200), (LIMIT + 1, 400)])
def test_the_body_limit_holds(keyed, chunked, size, status):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}).ljust(size).encode()
    headers = HEADERS | {"Authorization": f"Bearer {keyed.key}"}
    with closing(http.client.HTTPConnection("127.0.0.1", keyed.port, timeout=60)) as connection:
        connection.request("POST", "/mcp", [body[:2000], body[2000:]] if chunked else body, headers)
        reply = connection.getresponse()
        assert (reply.status, b"too large" in reply.read()) == (status, status == 400)


def test_what_is_not_an_mcp_call_is_refused(keyed):
    headers = HEADERS | {"Authorization": f"Bearer {keyed.key}"}
    assert post(keyed, keyed.key, "tools/list", Origin="https://pages.example").status == 403
    assert keyed.request("GET", "/mcp", None, headers).status == 405
    for body in (b"", b"{", b"\xff", b"[]", b"[" * 4000):
        assert keyed.request("POST", "/mcp", body, headers).status == 400


def test_a_client_that_accepts_anything_is_answered(keyed):
    assert post(keyed, keyed.key, "tools/list", Accept="*/*").body["result"]["tools"]


def test_the_server_starts_without_the_sdk():
    code = "import sys, fraise._server.app; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
