"""Serve the tools through the official SDK, over HTTP or on standard input and output.

Agent frameworks pin `mcp` at 1.x or at an early 2.x, and Fraise has to work beside them. All that
differs between the SDK's releases is in this file.
"""

import io
import json
import logging
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib import metadata
from inspect import signature
from typing import Any, cast

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.message import SessionMessage
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from .._core.strings import plain
from .._version import __version__
from ..errors import FraiseAPIError, FraiseError
from . import definitions
from .calls import Reply, Tools
from .definitions import Connection

# Calls `Tools.call` with a tool's name and arguments, off the event loop.
Caller = Callable[[str, Mapping[str, Any]], Awaitable[Reply]]

_SDK_VERSION = tuple(map(int, metadata.version("mcp").split(".")[:2]))
_IS_SDK_1 = "on_call_tool" not in signature(Server.__init__).parameters
_LIMITS_BODIES = "max_request_body_size" in signature(StreamableHTTPSessionManager).parameters
_UNREADABLE = "this is not a JSON-RPC request; send JSON in UTF-8, with no half of a surrogate pair"
# How long the requests that came before the end of the input may take to be answered.
_LAST_CALL_SECONDS = 2

log = logging.getLogger("fraise")


def build_server(call: Caller, connection: Connection) -> Server[Any]:
    # Results are built from their JSON, which every release of the SDK reads.
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": definitions.listed(connection)})

    async def call_tool(
        context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, body = await call(params.name, params.arguments or {})
        except Exception as error:
            return _result(plain(_error_text(error)), isError=True)
        return _result(text) if connection.text_only else _result(text, structuredContent=body)

    about: dict[str, Any] = {"version": __version__, "instructions": definitions.INSTRUCTIONS}
    if _IS_SDK_1:
        old: Any = Server("fraise", **about)
        old.request_handlers[types.ListToolsRequest] = _for_sdk_1(list_tools)
        old.request_handlers[types.CallToolRequest] = _for_sdk_1(call_tool)
        return cast("Server[Any]", old)
    server: Server[Any] = Server(
        "fraise", on_list_tools=list_tools, on_call_tool=call_tool, **about
    )
    server.middleware.clear()  # By default it traces every call with OpenTelemetry.
    return server


def _for_sdk_1(handler: Callable[[None, Any], Awaitable[object]]) -> Callable[[Any], object]:
    async def handle(request: Any) -> object:
        wrapped: Any = types.ServerResult
        return wrapped(await handler(None, request.params))

    return handle


def _result(text: str, **more: object) -> types.CallToolResult:
    return types.CallToolResult.model_validate({"content": [{"type": "text", "text": text}]} | more)


def _error_text(error: Exception) -> str:
    if isinstance(error, FraiseError):
        return error.message if isinstance(error, FraiseAPIError) else str(error)
    log.error("a tool call failed", exc_info=error)
    return "internal error; Fraise's log has the detail"


async def answer_http(
    server: Server[Any], body: bytes, body_limit: int, scope: Scope, receive: Receive, send: Send
) -> None:
    """Answer one request. There is no session, so any of several servers can take the next."""
    if scope["method"] == "GET":
        # Older SDKs would hold a stream open for good, with nothing to send on it.
        error = _error_body(None, types.INVALID_REQUEST, "/mcp offers no stream; use POST")
        await JSONResponse(error, 405, {"Allow": "POST"})(scope, receive, send)
        return
    if _IS_SDK_1 and scope["method"] == "POST":
        try:
            json.loads(body)
        except (ValueError, RecursionError):  # SDK 1 would answer some of these with a 500.
            error = _error_body(None, types.PARSE_ERROR, _UNREADABLE)
            await JSONResponse(error, 400)(scope, receive, send)
            return
        scope = _with_types_accepted(scope)
    limit: dict[str, Any] = {"max_request_body_size": body_limit} if _LIMITS_BODIES else {}
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True, **limit)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _error_body(id: object, code: int, message: str) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}


def _with_types_accepted(scope: Scope) -> Scope:
    """Spell out `Accept: */*`, which curl sends and SDK 1 does not understand."""
    if dict(scope["headers"]).get(b"accept", b"*/*") != b"*/*":
        return scope
    others = [header for header in scope["headers"] if header[0] != b"accept"]
    return {**scope, "headers": [*others, (b"accept", b"application/json, text/event-stream")]}


def serve_stdio(tools: Tools) -> None:
    """Serve the tools until standard input ends."""

    async def call(tool: str, arguments: Mapping[str, Any]) -> Reply:
        return await anyio.to_thread.run_sync(tools.call, tool, arguments, abandon_on_cancel=True)

    try:
        anyio.run(_run_stdio, build_server(call, tools.connection))
    except* BrokenPipeError:
        pass  # The client has gone without reading its answer.


async def _run_stdio(server: Server[Any]) -> None:
    """Relay messages between the standard streams and the SDK's server.

    The SDK drops unanswered requests when the input ends, so the relay holds the end back.
    """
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
                    # The error quotes the line and SDK 1 would log it, so it is not passed on.
                    # Before 2.4 the SDK does not answer such a line, and the client waits for good.
                    if _SDK_VERSION < (2, 4) and (refusal := _answer_unreadable(item)):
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
            if unanswered:  # SDK 1 would wait for them without end.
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
    return getattr(message, "root", message)  # SDK 1 wraps it once more.


def _answer_unreadable(problem: Any) -> SessionMessage | None:
    """Refuse a request that Python can read and the SDK cannot, as one with half of an emoji."""
    with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
        given = problem.errors()[0]["input"]
        request = json.loads(given) if isinstance(given, str) else given
        if "method" in request:
            error: Any = types.JSONRPCError.model_validate(
                _error_body(request["id"], types.PARSE_ERROR, _UNREADABLE)
            )
            wrapper: Any = types.JSONRPCMessage
            return SessionMessage(wrapper(error) if _IS_SDK_1 else error)
    return None


def _lenient_input() -> anyio.AsyncFile[str] | None:
    """Return a reader for SDK 1, whose own ends the process at a byte that is not UTF-8."""
    if not _IS_SDK_1:
        return None
    return anyio.wrap_file(io.TextIOWrapper(sys.stdin.buffer, "utf-8", "replace"))
