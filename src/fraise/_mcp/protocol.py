"""Offer the tools through the official SDK, whatever carries its messages."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from .._facts import GraphName
from .._plain import plain
from .._version import __version__
from ..errors import FraiseAPIError, FraiseError
from . import definitions
from .tools import Answer

# Takes a tool's name and arguments to `Tools.call`, off the event loop.
Caller = Callable[[str, Mapping[str, Any]], Awaitable[Answer]]

log = logging.getLogger("fraise")


def server(call: Caller, graph: GraphName | None) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(tool) for tool in definitions.listed(graph)]
        )

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, body = await call(params.name, params.arguments or {})
        except Exception as error:
            return types.CallToolResult(content=[_text(plain(_message(error)))], is_error=True)
        return types.CallToolResult(content=[_text(text)], structured_content=body)

    offered: Server[Any] = Server(
        "fraise",
        version=__version__,
        instructions=definitions.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    offered.middleware.clear()  # By default it traces every call with OpenTelemetry.
    return offered


async def answer_http(
    offered: Server[Any], body_limit: int, scope: Scope, receive: Receive, send: Send
) -> None:
    """One request, with no session, so any of several servers can take the next."""
    manager = StreamableHTTPSessionManager(
        offered, json_response=True, stateless=True, max_request_body_size=body_limit
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)


def _message(error: Exception) -> str:
    if isinstance(error, FraiseError):
        return error.message if isinstance(error, FraiseAPIError) else str(error)
    log.error("a tool call failed", exc_info=error)
    return "internal error; Fraise's log has the detail"
