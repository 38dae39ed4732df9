"""The systems under test. Each is imported only in the process that measures it."""

from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Facts
from ..timing import Line
from ..workload import Query

_CLASSES = {
    "fraise-text": "ours.Text",
    "fraise-vectors": "ours.Vectors",
    "fraise-model": "ours.Model",
    "fraise-graphs": "ours.Graphs",
    "tantivy": "tantivy.Tantivy",
    "fts5": "fts5.Fts5",
    "lancedb-rq": "lancedb.Quantised",
    "lancedb-hnsw": "lancedb.Hnsw",
    "chroma": "chroma.Chroma",
    "mem0": "mem0.Mem0",
}
NAMES = tuple(_CLASSES)
PEERS = tuple(name for name in NAMES if not name.startswith("fraise"))


class System(ABC):
    """A store in a folder. Its searches return the text of their ten best hits.

    It has those of `text(query)`, `vector(query, filtered)` and `hybrid(query, filtered)` that
    it can answer.
    """

    takes_vectors = False
    # Settings of an approximate index, from the quickest to the most thorough.
    efforts: tuple[dict[str, Any], ...] = ({},)

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.effort: dict[str, Any] = {}

    @abstractmethod
    def fill(self, facts: Facts, vectors: np.ndarray | None) -> Line | None:
        """Create it, durable and fully indexed. May return figures that correct the caller's."""

    def preload(self) -> None:  # noqa: B027
        """Load what does not depend on the store, beyond the imports."""

    @abstractmethod
    def open(self) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Most have nothing to finish."""

    def set_effort(self, effort: dict[str, Any]) -> None:
        self.effort = effort

    def ask(self, query: Query) -> list[str]:
        """The search that it was built for, with its default settings."""
        return self.vector(query, False) if self.takes_vectors else self.text(query)


def find(name: str) -> type[System]:
    module, _, kind = _CLASSES[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)
