"""Writes, and the one transaction that several of them may share."""

from collections.abc import Callable, Iterable
from typing import Any

import apsw

from .._facts import GraphName
from . import embedded, rows, schema
from .database import Queries, Sql
from .writer import Writer

Writers = dict[GraphName, Writer]

# A transaction also sweeps expired facts from this many graphs besides its own.
SWEPT_GRAPHS = 8


class Write:
    """A job for the writers of some graphs, and then what came of it."""

    __slots__ = ("erased", "error", "graphs", "job", "model", "now", "result")

    def __init__(
        self,
        graphs: Iterable[GraphName],
        now: int,
        job: Callable[[Writers], Any],
        model: str | None,
    ) -> None:
        self.graphs, self.now, self.job, self.model = set(graphs), now, job, model
        self.result: Any = None
        self.error: Exception | None = None
        self.erased = False


def with_expired_facts(sql: Queries, now: int) -> list[GraphName]:
    # Nearly always there are none, and this finds that out without a subquery to set up.
    if not sql.rows("SELECT 1 FROM facts WHERE expires <= ? LIMIT 1", (now,)):
        return []
    query = "SELECT name FROM graphs WHERE id IN (SELECT graph FROM facts WHERE expires <= ?)"
    return [rows.graph_name(name) for (name,) in sql.rows(query, (now,))]


def run(writes: list[Write], sql: Sql) -> None:
    """Lock each graph once, rid it of expired facts, and do the writes in order."""
    now = max([write.now for write in writes])
    own = set().union(*[write.graphs for write in writes])
    due = set(with_expired_facts(sql, now))
    graphs = own.union(list(due - own)[:SWEPT_GRAPHS])
    # In one order everywhere, so that two batches cannot each wait for the other.
    writers = {name: Writer(sql, name, now) for name in sorted(graphs, key=rows.stored_name)}
    model = schema.current_settings(sql).get("model")
    for name in due & graphs:
        writes[0].erased |= writers[name].erase(writers[name].expired(now)) > 0
    for write in writes:
        (_do if len(writes) == 1 else _attempt)(write, sql, writers, model)
    for writer in writers.values():
        writer.finish()


def _do(write: Write, sql: Sql, writers: Writers, store_model: str | None) -> None:
    ours = write.model is not None and embedded.same_model(
        store_model or embedded.adopt(sql, write.model), write.model
    )
    own = {name: writers[name] for name in write.graphs}
    for writer in own.values():
        writer.now, writer.keeps_passages, writer.erased = write.now, ours, False
    write.result = write.job(own)
    write.erased |= any(writer.erased for writer in own.values())


def _attempt(write: Write, sql: Sql, writers: Writers, store_model: str | None) -> None:
    """If it fails it is undone alone. If SQLite does, the whole transaction is over."""
    before = {name: writers[name].copy() for name in write.graphs}
    sql.rows("SAVEPOINT write")
    try:
        _do(write, sql, writers, store_model)
    except apsw.Error:
        raise
    except Exception as error:
        write.error = error
        sql.rows("ROLLBACK TO write")
        writers.update(before)
    sql.rows("RELEASE write")
