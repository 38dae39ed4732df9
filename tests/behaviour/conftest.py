"""Every way into a store, each behind the methods of `fraise.Memory`.

A test's `memory` is one of these doors, with a graph of its own as the default. Its `beside` is
another handle on the same graph, which fills it quickly and shows what other processes would see.
"""

import json
import os
import re
import uuid
from contextlib import ExitStack, closing, nullcontext
from functools import cache, partial
from typing import NamedTuple

import pytest
from anyio.from_thread import start_blocking_portal
from support import FRAISE, Server, cli_here

import fraise
from fraise._core.answers import Written, decode
from fraise._core.facts import write_graph_name
from fraise._fql import render_graph

DOORS = ["python", "async", "http", "cli", "mcp", "python-postgres", "http-pgbouncer"]
PHRASE = r"'(?:[^']|'')*'"
HEAD = re.compile(rf"(explain )?(\w+)(?:@({PHRASE}|\S+))?")


def unquoted(text):
    return re.sub(PHRASE, lambda phrase: phrase[0][1:-1].replace("''", "'"), text)


class InText:
    """The base of the transports that have no batch."""

    def run(self, request, **options):
        return decode(self.query(request, **options))

    def batch_size(self, requests):
        return 1

    def batch(self, requests, timeout=None):
        return Written("ok", [self.run(request) for request in requests])


class CommandLine(InText):
    """Types a statement as a person would: the verb as the command, and the shell's quoting."""

    def __init__(self, db):
        self.db = db

    def query(self, request, *, graph=None, explain=False, timeout=None):
        head = HEAD.match(request.query)
        command = ["explain", head[2]] if explain or head[1] else [head[2]]
        command += ["--similar"] * request.similar
        graph = head[3] or write_graph_name(graph or 0)
        words = re.findall(rf"(?:^|(?<= ))(?:\w+:)?{PHRASE}|\S+", request.query[head.end() :])
        typed = [self.typed(word, request.parameters) for word in words]
        done = cli_here(*command, "--db", self.db, "--graph", graph, "--json", "--", *typed)
        if done.returncode:
            raise fraise.FraiseAPIError({2: 400}.get(done.returncode, 500), done.stderr)
        return json.loads(done.stdout)

    def typed(self, word, parameters):
        if bound := re.fullmatch(r"(vec|meta):\$(\w+)", word):
            return f"{bound[1]}:{json.dumps(parameters[bound[2]])}"
        return unquoted(word)


class Tools(InText):
    """Calls the tools of a `fraise mcp` process, through the official client."""

    def __init__(self, db, portal, stack):
        import mcp
        from mcp_client import connected

        arguments = [*FRAISE[1:], "mcp", "--db", db]
        process = mcp.StdioServerParameters(command=FRAISE[0], args=arguments, env=dict(os.environ))
        client = stack.enter_context(portal.wrap_async_context_manager(connected(process)))
        self.call = partial(portal.call, client.call)

    def query(self, request, *, graph=None, explain=False, timeout=None):
        head = HEAD.match(request.query)
        selector = "" if head[3] or graph is None else render_graph(graph)
        query = "explain " * explain + head[0] + selector + request.query[head.end() :]
        tool = head[2] if head[2] in ("remember", "forget") and not head[1] else "recall"
        result = self.call(tool, {"query": query, "parameters": request.parameters or {}})
        if result["isError"]:
            raise fraise.FraiseAPIError(400, result["content"][0]["text"])
        return {key: value for key, value in result["structuredContent"].items() if key != "hints"}


class Awaited:
    """An async memory, called from a test that is not."""

    def __init__(self, portal, memory):
        self.portal, self.memory = portal, memory

    def __getattr__(self, name):
        method = getattr(self.memory, name)
        return lambda *args, **kwargs: self.portal.call(partial(method, *args, **kwargs))


class Door(NamedTuple):
    db: str
    # Takes the default graph, and gives a memory for a `with` block.
    open: object


def opened_door(name, db, request, stack):
    way, _, variant = name.partition("-")
    if variant in ("postgres", "pgbouncer"):
        db = request.getfixturevalue(variant).new_database()
    portal = stack.enter_context(start_blocking_portal())
    if way == "async":
        return Door(db, lambda graph: closing(Awaited(portal, fraise.open_async(db, graph=graph))))
    if way == "python":
        model = request.getfixturevalue("model") if variant == "model" else None
        transport = stack.enter_context(fraise.open(db, model=model))._transport
    elif way == "http":
        url = stack.enter_context(closing(Server(db))).url
        transport = stack.enter_context(fraise.FraiseClient(url))._transport
    else:
        transport = CommandLine(db) if way == "cli" else Tools(db, portal, stack)
    return Door(db, lambda graph: nullcontext(fraise.Memory(transport, graph=graph)))


@pytest.fixture(scope="session")
def doors(request, tmp_path_factory):
    """Each is opened when first asked for, and stays open, since some take a second to start."""

    @cache
    def door(name):
        return opened_door(name, str(tmp_path_factory.mktemp(name) / "memory.db"), request, stack)

    with ExitStack() as stack:
        yield door


@pytest.fixture(params=DOORS)
def door(request, doors):
    return doors(request.param)


@pytest.fixture
def graph():
    return f"g{uuid.uuid4().hex}"


@pytest.fixture
def memory(door, graph):
    with door.open(graph) as opened:
        yield opened


@pytest.fixture
def beside(door, graph):
    with fraise.open(door.db, graph=graph) as opened:
        yield opened
