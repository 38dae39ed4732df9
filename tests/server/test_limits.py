"""Each limit takes what is at it and refuses what is past it, under a cap on memory."""

import re
import resource
import socket
import sys
import time
from functools import reduce

import pytest
from server.talking import connect, post, reply_on, rest_of
from support import ROOT, Server, lacking

from fraise._core import limits
from fraise._core.limits import ANCHORS, BATCH, HEADER_BYTES

BODY_BYTES = 4 << 20
MEMORY_BYTES = 256 << 20


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Its body limit is raised, since the usual one would hide the limits on a fact and a query."""
    if sys.platform != "linux":
        lacking("Linux's prlimit")
    server = Server(
        tmp_path_factory.mktemp("capped") / "memory.db",
        *(f"--max-body-bytes={BODY_BYTES}", "--workers=2"),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    assert server.q("remember 'the parrot is turquoise'").status == 200
    yield server
    server.close()


def q(query, **parameters):
    return "/api/v1/q", {"query": query, "parameters": parameters}


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def clauses(name, count):
    return " ".join(f"{name}:a{number}" for number in range(count))


# For each limit, its value and a request of any size.
LIMITS = {
    "body": (BODY_BYTES, lambda n: ("/api/v1/q", b'{"query":"describe"}'.ljust(n))),
    "statement": (limits.STATEMENT_CHARACTERS, lambda n: q("describe".ljust(n))),
    "fact": (limits.FACT_BYTES, lambda n: q(f"remember@1 '{('word ' * n)[:n]}'")),
    "search": (limits.SEARCH_CHARACTERS, lambda n: q("recall " + "x" * n)),
    "terms": (limits.TERMS, lambda n: q("recall" + " x" * n)),
    "topics": (ANCHORS, lambda n: q("remember@2 'topics' " + clauses("topic", n))),
    "entities": (ANCHORS, lambda n: q("recall " + clauses("entity", n))),
    "label": (limits.LABEL_CHARACTERS, lambda n: q("remember@2 'a' source:" + "x" * n)),
    "graph": (limits.GRAPH_NAME_CHARACTERS, lambda n: q("describe@" + "x" * n)),
    "meta": (limits.META_BYTES, lambda n: q("remember@2 'b' meta:$m", m={"a": "x" * (n - 8)})),
    "depth": (limits.META_DEPTH, lambda n: q("remember@2 'c' meta:$m", m=nested(n))),
    "vector": (4096, lambda n: q("remember@3 'a' vec:$v", v=[1] * n)),
    "batch": (BATCH, lambda n: ("/api/v1/batch", {"queries": [{"query": "remember@4 'a'"}] * n})),
    "top": (1000, lambda n: q(f"recall parrot top:{n}")),
    "budget": (limits.BUDGET_TOKENS, lambda n: q(f"recall parrot budget:{n}")),
    "duration": (limits.DURATION_DAYS, lambda n: q(f"recall parrot since:{n}d")),
    "page": (limits.GRAPHS_PAGE, lambda n: (f"/api/v1/graphs?limit={n}", None)),
}
FLOODS = {
    "terms": q("recall" + " x" * 1_500_000),
    "marks": q("recall " + ":" * 3_000_000),
    "quotes": q("recall " + "'" * 3_000_001),
    "anchors": q("recall" + " topic:a" * 350_000),
    "vector": q("remember@3 'a' vec:$v", v=[1] * 1_000_000),
    "meta": q("remember 'a' meta:$m", m={"a": [[]] * 1_000_000}),
    "nesting": ("/api/v1/q", b'{"query":"describe","parameters":{"m":' + b"[" * 4_000_000),
    "batch": ("/api/v1/batch", {"queries": [{"query": ""}] * 250_000}),
    "body": ("/api/v1/q", b" " * (40 << 20)),
}


def send(server, path, body):
    return server.request("POST" if body else "GET", path, body)


def assert_still_works(server):
    assert server.q("recall parrot").body["results"]["count"] == 1


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_exact_and_its_refusal_names_it(capped, name):
    limit, request = LIMITS[name]
    refusal = send(capped, *request(limit + 1))
    assert refusal.status == 400
    assert str(limit) in refusal.body["error"]
    assert send(capped, *request(limit)).status == 200


@pytest.mark.parametrize("name", FLOODS)
def test_far_past_a_limit_is_refused_briefly(capped, name):
    refusal = send(capped, *FLOODS[name])
    assert refusal.status == 400
    assert len(refusal.body["error"]) < 1000
    assert_still_works(capped)


def test_a_body_of_no_declared_length_is_refused_before_it_ends(capped):
    head = b"POST /api/v1/q HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunk = b"%x\r\n%b\r\n" % (1 << 20, b" " * (1 << 20))
    with connect(capped, head + chunk * 5) as connection:
        assert str(BODY_BYTES) in reply_on(connection).body["error"]
    assert_still_works(capped)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nX: %b\r\n\r\n" % (b"x" * (HEADER_BYTES - 99)), 200),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nX: %b\r\n\r\n" % (b"x" * HEADER_BYTES), 431),
        (b"GET / HTTP/1.1\r\nX: " + b"x" * (8 << 20), 431),
        (b"GET / HTTP/1.1\r\n" + b"X: y\r\n" * 100_000, 431),
        (b"GET /" + b"x" * 100_000, 431),
        (b"\x16\x03\x01\x02\x00\x01", 400),
        (b"POST /api/v1/q HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1\r\n\r\n", 400),
        (
            b"POST /api/v1/q HTTP/1.1\r\nHost: localhost\r\nContent-Length: %b1\r\n\r\n?"
            % (b"0" * 5000),
            400,
        ),
        (b"GET /%ff%00?%ff=\xff HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
        (b"CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\n\r\n", 404),
        (b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n", 200),
    ],
    ids="fits long endless many url tls negative zeros bytes connect upgrade".split(),  # noqa: SIM905
)
def test_odd_and_oversized_heads(capped, sent, status):
    with connect(capped, sent) as connection:
        reply = reply_on(connection)
    assert (reply.status, "error" in reply.body) == (status, status != 200)
    assert_still_works(capped)


def test_a_malformed_chunk_is_refused(capped):
    head = b"POST /api/v1/q HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
    with connect(capped, head + b"not a size\r\n") as connection:
        assert "chunked" in reply_on(connection).body["error"]
    assert_still_works(capped)
    assert "ERROR" not in capped.log()


def test_a_client_that_offers_http2_is_answered_in_http1(capped):
    """`curl --http2` makes this offer on every plain connection."""
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
    }
    reply = capped.request("POST", "/api/v1/q", {"query": "recall parrot"}, offer)
    assert (reply.status, reply.body.get("error")) == (200, None)
    in_one_packet = post("recall parrot").replace(
        b"Host:", b"Connection: Upgrade\r\nUpgrade: h2c\r\nHost:"
    )
    with connect(capped) as connection:
        for _ in range(2):
            connection.sendall(in_one_packet)
            assert reply_on(connection).body["results"]["count"] == 1


def test_requests_arrive_whole_however_they_are_cut_or_joined(capped):
    chunked = (
        b"POST /api/v1/q HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        b'9;note=x\r\n{"query":\r\n10\r\n"recall parrot"}\r\n0\r\nTrailer: y\r\n\r\n'
    )
    last = post("recall parrot").replace(b"Host:", b"Connection: close\r\nHost:")
    sent = chunked + post("recall parrot") + last
    for size in (1, 7, len(sent)):
        connection = connect(capped)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(sent), size):
            connection.sendall(sent[start : start + size])
            time.sleep(0.001)
        assert rest_of(connection).count(b"the parrot is turquoise") == 3


def test_a_client_that_asks_before_sending_its_body_is_told_to_go_on(capped):
    head, _, body = post("recall parrot").partition(b"\r\n\r\n")
    with connect(capped, head + b"\r\nExpect: 100-continue\r\n\r\n") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100 ")
        connection.sendall(body)
        assert reply_on(connection).body["results"]["count"] == 1


def test_the_table_of_limits_is_the_codes():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| [^|]+ \| (\d[\w,]*)[^|]* \| `([\w.-]+)` \|", page, re.MULTILINE)
    documented = {name: value.replace(",", "") for value, name in rows}
    fixed = {name: value for name, value in vars(limits).items() if name.isupper()}
    names = list(fixed)
    of_import = [fixed.pop(name) for name in names[names.index("IMPORT_FILES") :]]
    assert documented == {name: str(int(value)) for name, value in fixed.items()}
    table = (ROOT / "docs" / "import.md").read_text(encoding="utf-8").partition("## Limits")[2]
    units = {"": 1, " MiB": 1 << 20, " GiB": 1 << 30}
    sizes = re.findall(r"(\d[\d,]*)( [MG]iB)?", table)
    assert set(of_import) <= {int(number.replace(",", "")) * units[unit] for number, unit in sizes}
