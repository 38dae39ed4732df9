"""A memory toolset for Pydantic AI. Needs `fraisedb[pydantic-ai]`."""

from collections.abc import Sequence
from typing import Any

from .._core.installing import needing
from ..client import AsyncMemory, Memory
from ..providers import Embedder, EmbedderLike
from . import _tools
from ._tools import Binding

with needing("pydantic-ai"):
    from pydantic_ai import FunctionToolset, ModelRetry, Tool

__all__ = ["memory_toolset"]

_RETRIES = 3


def memory_toolset(
    client: Memory | AsyncMemory,
    *,
    graph: int | str | None = None,
    also: Sequence[int | str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
) -> FunctionToolset[Any]:
    """Return the recall and remember tools, for an agent's `toolsets`.

    They keep to `graph`, by default the memory's own, and can read but not write the graphs in
    `also`. `embedder` takes the place of the memory's.
    """
    binding = Binding(client, graph, embedder, also)
    tools = [_tool(tool, binding) for tool in (_tools.RECALL, _tools.REMEMBER)]
    return FunctionToolset(tools, max_retries=_RETRIES)


def _tool(tool: _tools.Tool, binding: Binding) -> Tool[Any]:
    async def call(**arguments: Any) -> str:
        answer = await tool.call(binding, arguments)
        if answer.retryable:
            raise ModelRetry(answer.text)
        return answer.text

    return Tool.from_schema(call, tool.name, tool.description, tool.schema())
