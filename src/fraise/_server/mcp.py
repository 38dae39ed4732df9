"""MCP over streamable HTTP, behind the same keys, limits and workers as every other route."""

import asyncio
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any

from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from .._core.facts import read_graph_name
from .._engine import Engine
from .._mcp.calls import Reply, Tools
from .._mcp.definitions import Connection
from ..errors import FraiseAPIError
from . import wire
from .service import Service


class McpEndpoint:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._has_sdk = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, limit = Request(scope, receive), self._service.settings.max_body_bytes
        connection = await self._service.run(scope, partial(self._connection, request))
        unread = [await wire.read_body(request, limit)]

        async def replay() -> Message:
            """Give the SDK the body, which was read here so that our limit applies."""
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        if not self._has_sdk:
            # Importing the SDK takes about a second, so it is done late and off the event loop.
            await asyncio.to_thread(import_module, ".._mcp.protocol", __package__)
            self._has_sdk = True
        from .._mcp import protocol

        server = protocol.build_server(partial(self._call, scope, connection), connection)
        await protocol.answer_http(server, unread[0], limit, scope, replay, send)

    def _connection(self, request: Request, engine: Engine) -> Connection:
        given = request.query_params
        # Ignoring a misspelt name would open every graph to a client meant to have one.
        if given.keys() - {"graph", "text-only"} or len(given.multi_items()) > len(given):
            raise FraiseAPIError(
                400, "/mcp takes two parameters, once each, as in /mcp?graph=alice&text-only=true"
            )
        if (switch := given.get("text-only", "false")) not in ("", "true", "false"):
            raise FraiseAPIError(400, "text-only takes true or false")
        connection = Connection(text_only=switch != "false")
        if "graph" not in given:
            return connection
        graph = read_graph_name(given["graph"])
        engine.open_graph(graph)
        return connection._replace(graph=graph, is_restricted=True)

    async def _call(
        self, scope: Scope, connection: Connection, tool: str, arguments: Mapping[str, Any]
    ) -> Reply:
        def call(engine: Engine) -> Reply:
            return Tools(engine, connection, engine.settings).call(tool, arguments)

        return await self._service.run(scope, call)
