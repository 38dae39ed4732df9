"""The record of what the hooks told each session.

It is keyed by a hash of the graph's name, since a session can be told `me` while its project's
graph is still empty.
"""

import msgspec

from .._core import times
from .._core.context import Telling
from .._core.facts import GraphName, digest, thread_digest
from .database import Queries, Sql

_KEPT = 365 * times.DAY


def add(sql: Sql, graph: GraphName, telling: Telling, now: int) -> None:
    sql.rows("DELETE FROM told WHERE graph = ? AND at < ?", (_hash(graph), now - _KEPT))
    sql.rows(
        "INSERT INTO told VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
        (_hash(graph), telling.at, thread_digest(telling.thread), msgspec.json.encode(telling)),
    )


def of_thread(sql: Queries, graph: GraphName, thread: str) -> list[Telling]:
    query = "SELECT telling FROM told WHERE graph = ? AND thread = ? ORDER BY at"
    found = sql.rows(query, (_hash(graph), thread_digest(thread)))
    return [msgspec.json.decode(data, type=Telling) for (data,) in found]


def latest(sql: Queries, graph: GraphName) -> Telling | None:
    found = sql.rows(
        "SELECT telling FROM told WHERE graph = ? ORDER BY at DESC LIMIT 1", (_hash(graph),)
    )
    return msgspec.json.decode(found[0][0], type=Telling) if found else None


def erase(sql: Sql, graph: GraphName, thread: str | None = None) -> None:
    """Erase the record of one thread, or of the whole graph."""
    if thread is None:
        sql.rows("DELETE FROM told WHERE graph = ?", (_hash(graph),))
    else:
        sql.rows(
            "DELETE FROM told WHERE graph = ? AND thread = ?", (_hash(graph), thread_digest(thread))
        )


def _hash(graph: GraphName) -> int:
    return digest(repr(graph))
