"""mem0 on its default local store, with no LLM, and handed its vectors."""

import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data import Turn
from ..embedded import Read
from ..workload import TOP, Query
from . import VectorStore

_USER, _DIMENSION = "benchmark", 384


class _Given:
    """In the place of mem0's embedder, since mem0 takes no vector from its caller."""

    vector: list[float]

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.vector


class Mem0(VectorStore):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # Importing it writes a settings file, by default in the home folder.
        os.environ["MEM0_DIR"] = str(folder)
        from mem0 import Memory

        self._create = Memory.from_config
        # It warns that its optional keyword search is not installed, which only saves it time.
        logging.getLogger("mem0").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", "Payload indexes|Local mode")

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        self.open()
        for turn, read in zip(turns, reads, strict=True):
            self._given.vector = np.frombuffer(read.vector, np.float32).tolist()
            self._memory.add(turn.text, user_id=_USER, metadata={"topic": turn.topic}, infer=False)

    def open(self) -> None:
        store = {"path": str(self.folder / "qdrant"), "embedding_model_dims": _DIMENSION}
        # It makes clients for both, which are never called.
        unused = {"provider": "openai", "config": {"api_key": "unused"}}
        self._memory = self._create(
            {
                "vector_store": {"provider": "qdrant", "config": store | {"on_disk": True}},
                "history_db_path": str(self.folder / "history.db"),
                "llm": unused,
                "embedder": unused,
            }
        )
        self._memory.embedding_model = self._given = _Given()

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()

    def vector(self, query: Query, filtered: bool) -> list[str]:
        self._given.vector = query.vector
        filters = {"user_id": _USER} | ({"topic": query.topic} if filtered else {})
        found = self._memory.search(query.text, top_k=TOP, filters=filters, threshold=0)
        return [hit["memory"] for hit in found["results"]]
