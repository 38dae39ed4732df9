"""SQLite's FTS5 with Porter stemming, merged into one segment and ranked by BM25."""

import apsw

from ..data import Facts
from ..workload import TOP, Query
from . import System

_CREATE = """CREATE VIRTUAL TABLE facts
    USING fts5(text, topic UNINDEXED, entities UNINDEXED, tokenize = porter)"""
_SEARCH = f"SELECT text FROM facts WHERE facts MATCH ? ORDER BY rank LIMIT {TOP}"


class Fts5(System):
    def fill(self, facts: Facts, vectors: None) -> None:
        self.open()
        rows = zip(facts.texts, facts.topics, map(" ".join, facts.entities), strict=True)
        with self._connection as sql:
            sql.execute(_CREATE)
            sql.executemany("INSERT INTO facts VALUES (?, ?, ?)", rows)
            sql.execute("INSERT INTO facts (facts) VALUES ('optimize')")
        self._connection.execute("VACUUM")

    def open(self) -> None:
        self._connection = apsw.Connection(str(self.folder / "fts5.db"))
        self._connection.pragma("mmap_size", 1 << 30)

    def text(self, query: Query) -> list[str]:
        rows = self._connection.execute(_SEARCH, (query.words.replace(" ", " OR "),))
        return [text for (text,) in rows]
