"""Offer the tools through the official SDK, whatever carries its messages."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from inspect import signature
from typing import Any, cast

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from ..._core.strings import plain
from ..._version import __version__
from ...errors import FraiseAPIError, FraiseError
from . import Connection
from . import definitions as definitions
from .calls import Reply

# Takes a tool's name and arguments to `Tools.call`, off the event loop.
Caller = Callable[[str, Mapping[str, Any]], Awaitable[Reply]]

# Agent frameworks hold `mcp` at 1.x or at an early 2.x, and Fraise has to work beside them.
FIRST_SDK = "on_call_tool" not in signature(Server.__init__).parameters
_LIMITS_BODIES = "max_request_body_size" in signature(StreamableHTTPSessionManager).parameters
UNREADABLE = "this is not a JSON-RPC request; send JSON in UTF-8, with no half of a surrogate pair"

log = logging.getLogger("fraise")


def server(call: Caller, connection: Connection) -> Server[Any]:
    # Results are built from their form on the wire, which every release of the SDK reads.
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": definitions.listed(connection)})

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, body = await call(params.name, params.arguments or {})
        except Exception as error:
            return _result(plain(_message(error)), isError=True)
        return _result(text) if connection.text_only else _result(text, structuredContent=body)

    named: dict[str, Any] = {"version": __version__, "instructions": definitions.INSTRUCTIONS}
    if FIRST_SDK:
        first: Any = Server("fraise", **named)
        first.request_handlers[types.ListToolsRequest] = _for_first_sdk(list_tools)
        first.request_handlers[types.CallToolRequest] = _for_first_sdk(call_tool)
        return cast("Server[Any]", first)
    offered: Server[Any] = Server(
        "fraise", on_list_tools=list_tools, on_call_tool=call_tool, **named
    )
    offered.middleware.clear()  # By default it traces every call with OpenTelemetry.
    return offered


async def answer_http(
    offered: Server[Any], body: bytes, body_limit: int, scope: Scope, receive: Receive, send: Send
) -> None:
    """One request, with no session, so any of several servers can take the next."""
    if scope["method"] == "GET":
        # Older SDKs would hold a stream open for good, with nothing to send on it.
        error = refusal(None, types.INVALID_REQUEST, "/mcp offers no stream; use POST")
        await JSONResponse(error, 405, {"Allow": "POST"})(scope, receive, send)
        return
    if FIRST_SDK and scope["method"] == "POST":
        try:
            json.loads(body)
        except (ValueError, RecursionError):  # It would call some of these its own fault, a 500.
            error = refusal(None, types.PARSE_ERROR, UNREADABLE)
            await JSONResponse(error, 400)(scope, receive, send)
            return
        scope = _with_types_accepted(scope)
    limit: dict[str, Any] = {"max_request_body_size": body_limit} if _LIMITS_BODIES else {}
    manager = StreamableHTTPSessionManager(offered, json_response=True, stateless=True, **limit)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def refusal(id: object, code: int, message: str) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def _with_types_accepted(scope: Scope) -> Scope:
    """The first SDK does not read the wildcard, which is what curl sends."""
    if dict(scope["headers"]).get(b"accept", b"*/*") != b"*/*":
        return scope
    others = [header for header in scope["headers"] if header[0] != b"accept"]
    return {**scope, "headers": [*others, (b"accept", b"application/json, text/event-stream")]}


def _for_first_sdk(handler: Callable[[None, Any], Awaitable[object]]) -> Callable[[Any], object]:
    async def handle(request: Any) -> object:
        wrapped: Any = types.ServerResult
        return wrapped(await handler(None, request.params))

    return handle


def _result(text: str, **more: object) -> types.CallToolResult:
    return types.CallToolResult.model_validate({"content": [{"type": "text", "text": text}]} | more)


def _message(error: Exception) -> str:
    if isinstance(error, FraiseError):
        return error.message if isinstance(error, FraiseAPIError) else str(error)
    log.error("a tool call failed", exc_info=error)
    return "internal error; Fraise's log has the detail"
