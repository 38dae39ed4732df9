"""LanceDB with each of two vector indexes, a full-text index, and a bitmap for the filter."""

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfHnswSq, IvfRq
from lancedb.query import LanceQueryBuilder

from ..data import DIMENSION, Facts
from ..workload import TOP, Query
from . import System

# A smaller table has too few vectors to train an index on, and is scanned exactly.
_INDEXED_FROM = 5000


class _Lance(System):
    takes_vectors = True
    index: IvfRq | IvfHnswSq

    def fill(self, facts: Facts, vectors: np.ndarray) -> None:
        columns = {
            **{"text": facts.texts, "topic": facts.topics, "entities": facts.entities},
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSION),
        }
        table = lancedb.connect(self.folder).create_table("facts", pa.table(columns))
        table.create_index("text", config=FTS())
        table.create_index("topic", config=Bitmap())
        if len(vectors) >= _INDEXED_FROM:
            table.create_index("vector", config=self.index)

    def open(self) -> None:
        self._table = lancedb.connect(self.folder).open_table("facts")

    def vector(self, query: Query, filtered: bool) -> list[str]:
        search = self._table.search(query.vector, vector_column_name="vector")
        return self._run(search.select(["text", "_distance"]), query, filtered)

    def hybrid(self, query: Query, filtered: bool) -> list[str]:
        search = self._table.search(
            query_type="hybrid", vector_column_name="vector", fts_columns="text"
        )
        search = search.vector(query.vector).text(query.words)
        return self._run(search.select(["text"]), query, filtered)

    def _run(self, search: LanceQueryBuilder, query: Query, filtered: bool) -> list[str]:
        if filtered:
            search = search.where(f"topic = '{query.topic}'", prefilter=True)
        for setting, value in self.effort.items():
            search = getattr(search, setting)(value)
        return search.limit(TOP).to_arrow()["text"].to_pylist()


class Quantised(_Lance):
    index = IvfRq()
    efforts = (
        {"search_effort": 0.25},
        {"search_effort": 0.5},
        {"search_effort": 0.5, "refine_factor": 2},
        {"search_effort": 0.65, "refine_factor": 2},
        {"search_effort": 0.8, "refine_factor": 2},
        {"search_effort": 0.9, "refine_factor": 2},
        {"search_effort": 1.0, "refine_factor": 4},
    )


class Hnsw(_Lance):
    index = IvfHnswSq()
    efforts = (
        *({"ef": ef} for ef in (25, 50, 100)),
        *({"ef": ef, "refine_factor": 2} for ef in (200, 400, 800, 3200)),
    )
