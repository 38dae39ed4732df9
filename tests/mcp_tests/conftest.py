import json
import os
import subprocess
import tempfile
from contextlib import closing

import pytest
from support import FRAISE

from fraise._core import config
from fraise._engine import Engine
from fraise._mcp.calls import Tools
from fraise._mcp.definitions import Connection

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


@pytest.fixture
def open_tools(db):
    """Open the tools in this process, where a call costs no start-up."""
    opened = []

    def open_tools(graph=None, embedder="none", **more):
        settings = config.load({"db": db, "embedder": embedder}, None, print)
        opened.append(Engine(settings))
        return Tools(opened[-1], Connection(graph or 0, graph is not None, **more), settings)

    yield open_tools
    for transport in opened:
        transport.close()


class Stdio:
    """`fraise mcp`, spoken to by hand, so that every byte it writes is seen."""

    def __init__(self, *arguments, env=None, probes=False):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*FRAISE, "mcp", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | (env or {}),
        )
        self._sent, self._answers = 0, {}
        if probes:
            about = {"protocolVersion": "2026-07-28", "clientCapabilities": {}}
            meta = {f"io.modelcontextprotocol/{key}": value for key, value in about.items()}
            self.send("server/discover", {"_meta": meta})
        self.send("initialize", HELLO)
        self.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}')

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, params):
        self._sent += 1
        message = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": params}
        self.write(json.dumps(message, ensure_ascii=False).encode(errors="backslashreplace"))
        return self._sent

    def answer(self, id):
        while id not in self._answers:
            line = self.process.stdout.readline()
            assert line, self.log()
            message = json.loads(line.decode())
            self._answers[message["id"]] = message
        return self._answers[id]

    def begin(self, query):
        tool = query.split()[0].partition("@")[0]
        name = tool if tool in ("remember", "forget") else "recall"
        return self.send("tools/call", {"name": name, "arguments": {"query": query}})

    def call(self, query):
        return self.answer(self.begin(query))["result"]

    def text(self, query):
        return self.call(query)["content"][0]["text"]

    def end(self):
        """Close its input, and return its exit status."""
        self.process.stdin.close()
        return self.process.wait(20)

    def log(self):
        self._log.seek(0)
        return self._log.read().decode()

    def close(self):
        with self.process, closing(self._log):
            self.process.kill()


@pytest.fixture
def start_mcp(db, monkeypatch):
    """Start `fraise mcp` processes, by default on the test's store. They end with the test."""
    monkeypatch.setenv("FRAISE_DB", db)
    started = []

    def start(*arguments, **options):
        started.append(Stdio(*arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.close()
