"""LanceDB with each of two vector indexes, a full-text index, and a bitmap for the filter."""

from collections.abc import Iterator

import lancedb
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfHnswSq, IvfRq
from lancedb.query import LanceQueryBuilder

from .. import embedded
from ..data import Turn
from ..embedded import Read
from ..workload import TOP, Query
from . import VectorStore

# A smaller table has too few vectors to train an index on, and is scanned exactly.
_INDEXED_FROM = 5000


class _Lance(VectorStore):
    index: IvfRq | IvfHnswSq

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        vectors = embedded.vectors(reads)
        columns = {
            "text": [turn.text for turn in turns],
            "topic": [turn.topic for turn in turns],
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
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

    def search(self, query: Query) -> list[str]:
        search = self._table.search(
            query_type="hybrid", vector_column_name="vector", fts_columns="text"
        )
        search = search.vector(query.vector).text(query.text)
        return self._run(search.select(["text"]), query, False)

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
