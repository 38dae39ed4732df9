"""Memory tools for the Claude Agent SDK. Needs `fraisedb[claude-agent-sdk]`.

    options = ClaudeAgentOptions(
        mcp_servers={"fraise_memory": memory_server(memory)}, allowed_tools=allowed_tools()
    )

`client` is any memory. The tools keep to `graph`, by default the memory's own, and can read but
not write the graphs in `also`. `embedder` takes the place of the memory's.
"""

from collections.abc import Sequence
from typing import Any

from .._core.installing import needing
from ..client import AsyncMemory, Memory
from ..constants import DEFAULT_SERVER_NAME
from ..providers import Embedder, EmbedderLike
from ._tools import RECALL, REMEMBER, Binding, Tool

with needing("claude-agent-sdk"):
    from claude_agent_sdk import McpSdkServerConfig, SdkMcpTool, create_sdk_mcp_server

__all__ = ["allowed_tools", "memory_server", "memory_tools", "recall_tool", "remember_tool"]


def recall_tool(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
) -> SdkMcpTool[Any]:
    """Return the tool that searches the memory."""
    return _tool(RECALL, Binding(client, graph, embedder, also))


def remember_tool(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    embedder: Embedder | EmbedderLike | None = None,
) -> SdkMcpTool[Any]:
    """Return the tool that stores or supersedes a fact."""
    return _tool(REMEMBER, Binding(client, graph, embedder))


def memory_tools(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
) -> list[SdkMcpTool[Any]]:
    """Return the recall and remember tools, for a server of your own."""
    return [_tool(tool, Binding(client, graph, embedder, also)) for tool in (RECALL, REMEMBER)]


def memory_server(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
    name: str = DEFAULT_SERVER_NAME,
    version: str = "0.0.1",
) -> McpSdkServerConfig:
    """Return both tools as an in-process server, to list in `mcp_servers` under `name`."""
    tools = memory_tools(client, graph=graph, also=also, embedder=embedder)
    return create_sdk_mcp_server(name, version, tools)


def allowed_tools(server_name: str = DEFAULT_SERVER_NAME) -> list[str]:
    """Return the tools' full names, which let the agent call them without asking."""
    return [f"mcp__{server_name}__{tool.name}" for tool in (RECALL, REMEMBER)]


def _tool(tool: Tool, binding: Binding) -> SdkMcpTool[Any]:
    async def handle(arguments: dict[str, Any]) -> dict[str, Any]:
        answer = await tool.call(binding, arguments)
        result: dict[str, Any] = {"content": [{"type": "text", "text": answer.text}]}
        return result | {"is_error": True} if answer.failed else result

    return SdkMcpTool(tool.name, tool.description, tool.schema(), handle)
