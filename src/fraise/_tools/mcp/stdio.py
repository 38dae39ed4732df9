"""Serve the tools on standard input and output, until the input ends."""

import io
import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from . import protocol
from .calls import Reply, Tools

# How long the requests that came before the end of the input may take to be answered.
_LAST_CALL_SECONDS = 2
# Before 2.4 it does not answer a request that it cannot read, and the client waits for good.
_SDK_REFUSES = tuple(map(int, metadata.version("mcp").split(".")[:2])) >= (2, 4)


def serve(tools: Tools) -> None:
    async def call(tool: str, arguments: Mapping[str, Any]) -> Reply:
        return await anyio.to_thread.run_sync(tools.call, tool, arguments, abandon_on_cancel=True)

    try:
        anyio.run(_serve, protocol.server(call, tools.connection))
    except* BrokenPipeError:
        pass  # The client has gone without reading its answer.


async def _serve(server: Server[Any]) -> None:
    """The SDK drops unanswered requests when the input ends, so the end is held back for them."""
    unanswered: set[object] = set()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    def connect() -> MemoryObjectSendStream[SessionMessage | Exception]:
        to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

        async def run(answers: MemoryObjectSendStream[SessionMessage]) -> None:
            async with answers:
                await server.run(incoming, answers, server.create_initialization_options())

        tasks.start_soon(run, outgoing.clone())
        return to_server

    async def pass_requests() -> None:
        to_server, methods = connect(), set[str]()
        async with outgoing:
            async for item in stdin:
                if isinstance(item, Exception):
                    # It is not passed on, since the first SDK would log it, and it quotes the line.
                    if not _SDK_REFUSES and (refusal := _refusal(item)):
                        await stdout.send(refusal)
                    continue
                if isinstance(message := _message(item), types.JSONRPCRequest):
                    # A client whose probe timed out while we started falls back on the handshake,
                    # which the SDK refuses on a connection that has seen the probe.
                    if message.method == "initialize" and methods == {"server/discover"}:
                        to_server.close()
                        to_server = connect()
                        unanswered.clear()
                    methods.add(message.method)
                    unanswered.add(message.id)
                await to_server.send(item)
            with anyio.move_on_after(_LAST_CALL_SECONDS):
                while unanswered:
                    await anyio.sleep(0.005)
            if unanswered:  # The first SDK would wait for them without end.
                tasks.cancel_scope.cancel()
            to_server.close()

    async def pass_answers() -> None:
        async with stdout, from_server:
            async for item in from_server:
                await stdout.send(item)
                unanswered.discard(getattr(_message(item), "id", None))

    async with (
        stdio_server(_lenient_input()) as (stdin, stdout),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_answers)


def _message(item: object) -> object:
    message = getattr(item, "message", None)
    return getattr(message, "root", message)  # The first SDK wraps it once more.


def _refusal(problem: Any) -> SessionMessage | None:
    """For a line that Python can read and the SDK cannot, such as one with half of an emoji."""
    with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        given = problem.errors()[0]["input"]
        request = json.loads(given) if isinstance(given, str) else given
        if "method" in request:
            error: Any = types.JSONRPCError.model_validate(
                protocol.refusal(request["id"], types.PARSE_ERROR, protocol.UNREADABLE)
            )
            wrapper: Any = types.JSONRPCMessage
            return SessionMessage(wrapper(error) if protocol.FIRST_SDK else error)
    return None


def _lenient_input() -> anyio.AsyncFile[str] | None:
    """The first SDK's own reader ends the process at a byte that is not UTF-8."""
    if not protocol.FIRST_SDK:
        return None
    return anyio.wrap_file(io.TextIOWrapper(sys.stdin.buffer, "utf-8", "replace"))
