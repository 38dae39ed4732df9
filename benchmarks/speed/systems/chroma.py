"""Chroma, embedded and persistent. It has no ranked text search locally, so no hybrid one."""

from collections.abc import Iterator
from typing import Any

import chromadb

from .. import embedded
from ..data import Turn
from ..embedded import Read
from ..workload import TOP, Query
from . import VectorStore

_DEFAULT_EFFORT = {"ef_search": 100}


class Chroma(VectorStore):
    efforts = tuple({"ef_search": ef} for ef in (25, 50, 100, 200, 400, 800, 3200))

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        vectors = embedded.vectors(reads)
        self.open()
        step = self._client.get_max_batch_size()
        for start in range(0, len(vectors), step):
            rows = range(start, min(start + step, len(vectors)))
            self._collection.add(
                ids=[str(row) for row in rows],
                embeddings=vectors[start : rows.stop],
                documents=[turns[row].text for row in rows],
                metadatas=[{"topic": turns[row].topic} for row in rows],
            )

    def open(self) -> None:
        settings = chromadb.Settings(anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(self.folder, settings)
        self._collection = self._client.get_or_create_collection("facts", embedding_function=None)

    def close(self) -> None:
        if self.effort:
            # The setting is stored, and would outlive this run.
            self._collection.modify(configuration={"hnsw": _DEFAULT_EFFORT})
        self._client.close()

    def set_effort(self, effort: dict[str, Any]) -> None:
        super().set_effort(effort)
        self._collection.modify(configuration={"hnsw": effort})
        # An index that is already loaded keeps the setting it was loaded with.
        self._client.close()
        self.open()

    def vector(self, query: Query, filtered: bool) -> list[str]:
        found = self._collection.query(
            query_embeddings=[query.vector],
            n_results=TOP,
            where={"topic": query.topic} if filtered else None,
            include=["documents"],
        )
        return found["documents"][0]
