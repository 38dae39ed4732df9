"""The systems under test. Each is imported only in the process that measures it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ..data import Turn
from ..embedded import Read
from ..workload import Query

_CLASSES = {
    "fraise": "ours.Default",
    "fraise-turns": "ours.Turns",
    "fraise-text": "ours.Text",
    "fraise-text-turns": "ours.TextTurns",
    "fraise-vectors": "ours.Vectors",
    "fraise-graphs": "ours.Graphs",
    "tantivy": "tantivy.Tantivy",
    "tantivy-stop-words": "tantivy.WithStopWords",
    "fts5": "fts5.Fts5",
    "lancedb-rq": "lancedb.Quantised",
    "lancedb-hnsw": "lancedb.Hnsw",
    "chroma": "chroma.Chroma",
    "mem0": "mem0.Mem0",
}
NAMES = tuple(_CLASSES)
PEERS = tuple(name for name in NAMES if not name.startswith("fraise"))


class System(ABC):
    """A store in a folder. Its searches return the text of their ten best hits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        """Create it, durable and fully indexed."""

    def preload(self) -> None:  # noqa: B027
        """Load what does not depend on the store, beyond the imports."""

    @abstractmethod
    def open(self) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Most have nothing to finish."""

    @abstractmethod
    def answer(self, query: Query) -> list[str]:
        """From the question's text alone, with default settings."""


class VectorStore(System):
    """One that is handed vectors, which the bare model makes."""

    # Settings of an approximate index, from the quickest to the most thorough.
    efforts: tuple[dict[str, Any], ...] = ({},)
    effort: dict[str, Any] = {}  # noqa: RUF012

    @cached_property
    def _model(self) -> Any:
        from ..model import Bare, paths

        return Bare(*paths())

    def preload(self) -> None:
        self._model.embed("The model is loaded.")

    def answer(self, query: Query) -> list[str]:
        return self.search(replace(query, vector=self._model.embed(query.text).tolist()))

    def search(self, query: Query) -> list[str]:
        """The answer, once the question has been embedded."""
        return self.vector(query, False)

    @abstractmethod
    def vector(self, query: Query, filtered: bool) -> list[str]: ...

    def set_effort(self, effort: dict[str, Any]) -> None:
        self.effort = effort


def find(name: str) -> type[System]:
    module, _, kind = _CLASSES[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)
