"""Memory tools for the OpenAI Agents SDK. Needs `fraisedb[openai-agents]`.

    agent = Agent(name="Assistant", tools=memory_tools(memory))

`client` is any memory. The tools keep to `graph`, by default the memory's own, and can read but
not write the graphs in `also`. `embedder` takes the place of the memory's.
"""

from collections.abc import Sequence
from typing import Any

from .._core.installing import needing
from ..client import AsyncMemory, Memory
from ..constants import RECALL_TOOL, REMEMBER_TOOL
from ..providers import Embedder, EmbedderLike
from ._tools import RECALL, REMEMBER, Binding, Tool

with needing("openai-agents"):
    from agents import FunctionTool

__all__ = ["memory_tools", "recall_tool", "remember_tool"]


def recall_tool(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
    name: str = RECALL_TOOL,
) -> FunctionTool:
    """Return the tool that searches the memory. A second memory's tool needs another `name`."""
    return _tool(RECALL._replace(name=name), Binding(client, graph, embedder, also))


def remember_tool(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    embedder: Embedder | EmbedderLike | None = None,
    name: str = REMEMBER_TOOL,
) -> FunctionTool:
    """Return the tool that stores or supersedes a fact."""
    return _tool(REMEMBER._replace(name=name), Binding(client, graph, embedder))


def memory_tools(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
) -> list[FunctionTool]:
    """Return the recall and remember tools, for an agent's `tools`."""
    binding = Binding(client, graph, embedder, also)
    return [_tool(RECALL, binding), _tool(REMEMBER, binding)]


def _tool(tool: Tool, binding: Binding) -> FunctionTool:
    async def invoke(_context: object, arguments: str) -> str:
        return (await tool.call(binding, arguments)).text

    return FunctionTool(tool.name, tool.description, _strict(tool.schema()), invoke)


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    """Strict mode requires every argument, so an optional one is spelled as nullable."""
    for name, argument in schema["properties"].items():
        if name not in schema["required"]:
            argument["type"] = [argument["type"], "null"]
    return schema | {"required": list(schema["properties"])}
