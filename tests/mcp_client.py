"""The official MCP client, of whichever release is installed, with answers as they are sent."""

from contextlib import AsyncExitStack, asynccontextmanager

import mcp

# Each way to connect, with the protocol version that it comes to. Release 1 knows only the first.
MODES = {"legacy": "2025-11-25"} | ({"auto": "2026-07-28"} if hasattr(mcp, "Client") else {})


class Client:
    def __init__(self, session, version):
        self._session, self.version = session, version

    async def tools(self):
        return _as_sent(await self._session.list_tools())["tools"]

    async def call(self, tool, arguments):
        return _as_sent(await self._session.call_tool(tool, arguments))


@asynccontextmanager
async def connected(target, mode="auto"):
    """`target` is a URL, a command's StdioServerParameters, or a server in this process."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if "auto" in MODES:
            session = await enter(mcp.Client(target, mode=mode))
            version = session.protocol_version
        elif isinstance(target, str | mcp.StdioServerParameters):
            from mcp.client.streamable_http import streamablehttp_client

            carrier = streamablehttp_client if isinstance(target, str) else mcp.stdio_client
            session = await enter(mcp.ClientSession(*(await enter(carrier(target)))[:2]))
            version = (await session.initialize()).protocolVersion
        else:
            from mcp.shared.memory import create_connected_server_and_client_session

            session, version = await enter(create_connected_server_and_client_session(target)), None
        yield Client(session, version)


def _as_sent(result):
    return result.model_dump(mode="json", by_alias=True)
