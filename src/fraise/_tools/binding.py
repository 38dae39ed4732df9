"""A memory of any kind, held to one graph and to those that it may `also` read."""

from collections.abc import Sequence
from typing import Any

from .. import _arguments
from ..client import AsyncMemory, Memory
from ..client._providers import Providers, Wanted
from ..providers import Embedder, EmbedderLike


class Binding:
    """Its calls block, whatever the memory: an integration runs them on a thread."""

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        graph: int | str | None,
        embedder: Embedder | EmbedderLike | None,
        also: Sequence[int | str] | None = None,
    ) -> None:
        self._memory = memory
        self.graph = None if graph is None else _arguments.graph_name(graph)
        self.also = _arguments.statement("brief", None, {"also": also}).also
        self._providers = None if embedder is None else Providers(embedder)

    @property
    def memory(self) -> Memory:
        return self._memory._blocking() if isinstance(self._memory, AsyncMemory) else self._memory

    def embedding(self, text: str) -> dict[str, Any]:
        """The arguments that bring the text's vector, if this has an embedder of its own."""
        if self._providers is None:
            return {}
        (vector,) = self._providers.vectors([Wanted(text)])
        return {"vector": vector, "embed": False}
