"""`fraise mcp`: the tools on standard input and output, on the store or bridged to a server."""

import logging
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from .._core import projects
from .._core.config import Settings
from ..constants import MAX_GRAPH
from ..errors import FraiseQueryError
from .command import Command, add_graph, connect

if TYPE_CHECKING:
    from .._tools.mcp import Connection
    from .._tools.mcp.calls import Tools

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}

log = logging.getLogger("fraise")


def _run(args: Namespace, settings: Settings) -> NoReturn:
    from .._core import logs

    logs.configure(settings)
    # A thread that is reading the input cannot be interrupted, and what was answered is durable.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Only the flag bridges: server.port in a config file is there for `fraise serve`.
    if args.port is not None and not args.addr:
        host = _EVERY_ADDRESS.get(settings.host, settings.host)
        settings.addr = f"[{host}]:{settings.port}" if ":" in host else f"{host}:{settings.port}"
    with (_bridged if settings.addr else _on_store)(args, settings) as tools:
        from .._tools.mcp import stdio

        stdio.serve(tools)
    # An ordinary exit would wait for a download, or for a call to a server that hangs.
    sys.stderr.flush()
    os._exit(0)


@contextmanager
def _on_store(args: Namespace, settings: Settings) -> Iterator["Tools"]:
    from .._engine import Engine
    from .._tools.mcp.calls import Tools

    connection = _connection(args, settings.num_graphs)
    # It starts the model loading, which is usually done by the time the SDK has been imported.
    engine = Engine(settings, waits=False)
    try:
        log.info("MCP on stdio, on the store %s", engine.store.database.location)
        yield Tools(engine.for_this_user(), connection, settings)
    finally:
        if engine.embeddings.loader.state == "loading":
            engine.store.close()
        else:
            engine.close()


@contextmanager
def _bridged(args: Namespace, settings: Settings) -> Iterator["Tools"]:
    from .._tools.mcp.calls import Tools

    connection = _connection(args, MAX_GRAPH + 1)
    with connect(args, settings) as transport:
        log.info("MCP on stdio, bridged to %s", getattr(transport, "base_url", ""))
        yield Tools(transport, connection, settings)


def _connection(args: Namespace, numbered: int) -> "Connection":
    from .._core.checks import checked_graph
    from .._tools.mcp import Connection

    if args.project and args.folder and (folder := Path(args.folder).expanduser()).is_dir():
        args.graph = projects.graph_of(folder)
    is_kept = args.named_graph is not None
    try:
        graph = checked_graph(0 if args.graph is None else args.graph, numbered)
    except ValueError as problem:
        raise FraiseQueryError(f"{'--graph' if is_kept else 'FRAISE_GRAPH'}: {problem}") from None
    return Connection(graph, is_kept, args.project, args.text_only)


def _add_arguments(parser: ArgumentParser) -> None:
    add_graph(
        parser,
        "use this graph, and refuse every other",
        "use the graph of the project that this folder is in, with `me`, and refuse every other",
    )
    parser.add_argument("--folder", help="for --project, if this starts outside the project")
    parser.add_argument(
        "--text-only", action="store_true", help="leave out structured content and output schemas"
    )


COMMANDS = (
    Command(
        "mcp",
        "serve MCP on standard input and output, with no server needed",
        (
            "claude mcp add fraise -- fraise mcp",
            "fraise mcp --project --text-only",
            "fraise mcp --graph acme/site",
            "fraise mcp --addr localhost:9876",
        ),
        _run,
        _add_arguments,
    ),
)
