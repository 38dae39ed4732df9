"""SQLite's FTS5 with Porter stemming, merged into one segment and ranked by BM25."""

import re
from collections.abc import Iterator

import apsw

from ..data import Turn
from ..embedded import Read
from ..workload import TOP, Query
from . import System

_CREATE = "CREATE VIRTUAL TABLE facts USING fts5(text, topic UNINDEXED, tokenize = porter)"
_SEARCH = f"SELECT text FROM facts WHERE facts MATCH ? ORDER BY rank LIMIT {TOP}"


class Fts5(System):
    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        self.open()
        rows = ((turn.text, turn.topic) for turn in turns)
        with self._connection as sql:
            sql.execute(_CREATE)
            sql.executemany("INSERT INTO facts VALUES (?, ?)", rows)
            sql.execute("INSERT INTO facts (facts) VALUES ('optimize')")
        self._connection.execute("VACUUM")

    def open(self) -> None:
        self._connection = apsw.Connection(str(self.folder / "fts5.db"))
        self._connection.pragma("mmap_size", 1 << 30)

    def answer(self, query: Query) -> list[str]:
        either = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query.text))
        rows = self._connection.execute(_SEARCH, (either,))
        return [text for (text,) in rows]
