"""Serve the tools on standard input and output, until the input ends."""

from collections.abc import Mapping
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from . import protocol
from .tools import Answer, Tools

# How long the requests that came before the end of the input may take to be answered.
_LAST_CALL_SECONDS = 2


def serve(tools: Tools) -> None:
    async def call(tool: str, arguments: Mapping[str, Any]) -> Answer:
        return await anyio.to_thread.run_sync(tools.call, tool, arguments, abandon_on_cancel=True)

    try:
        anyio.run(_serve, protocol.server(call, tools.graph))
    except* BrokenPipeError:
        pass  # The client has gone without reading its answer.


async def _serve(server: Server[Any]) -> None:
    """The SDK drops unanswered requests when the input ends, so the end is held back for them."""
    unanswered: set[object] = set()
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_requests() -> None:
        async with to_server:
            async for item in stdin:
                if isinstance(message := getattr(item, "message", None), types.JSONRPCRequest):
                    unanswered.add(message.id)
                await to_server.send(item)
            with anyio.move_on_after(_LAST_CALL_SECONDS):
                while unanswered:
                    await anyio.sleep(0.005)

    async def pass_answers() -> None:
        async with stdout, from_server:
            async for item in from_server:
                await stdout.send(item)
                unanswered.discard(getattr(item.message, "id", None))

    async with stdio_server() as (stdin, stdout), anyio.create_task_group() as tasks:
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_answers)
        async with outgoing:
            await server.run(incoming, outgoing, server.create_initialization_options())
