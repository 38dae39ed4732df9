"""Writes, and the one transaction that several of them may share."""

from collections.abc import Callable, Iterable
from typing import Any

from .._facts import GraphName
from . import embedded, rows, schema
from .database import Queries, Sql
from .writer import Writer

Writers = dict[GraphName, Writer]


class Write:
    """A job for the writers of some graphs, and then what came of it."""

    def __init__(
        self,
        graphs: Iterable[GraphName],
        now: int,
        job: Callable[[Writers], Any],
        model: str | None,
        alone: bool,
    ) -> None:
        self.graphs, self.now, self.job, self.model = frozenset(graphs), now, job, model
        # Whether it shares no transaction. In a shared one, every page that it changed would be
        # kept in memory, in case it had to be undone by itself.
        self.alone = alone
        self.result: Any = None
        self.error: Exception | None = None
        # How many expired facts the transaction erased from each of its graphs, and whether other
        # graphs have some. Only the first write of a transaction is told.
        self.expired: dict[GraphName, int] = {}
        self.others_due = False


def run(writes: list[Write], sql: Sql) -> None:
    """Lock each graph once, rid it of expired facts, and do the writes in order."""
    now = max([write.now for write in writes])
    graphs = frozenset[GraphName]().union(*[write.graphs for write in writes])
    # In one order everywhere, so that two batches cannot each wait for the other.
    writers = {name: Writer(sql, name, now) for name in sorted(graphs, key=rows.stored_name)}
    model = schema.current_settings(sql).get("model")
    sql.never_restart()
    if _any_due(sql, now):
        for name, writer in writers.items():
            if count := writer.erase(writer.expired(now)):
                writes[0].expired[name] = count
        writes[0].others_due = _any_due(sql, now)
    for write in writes:
        (_do if len(writes) == 1 else _attempt)(write, sql, writers, model)
    for writer in writers.values():
        writer.finish()


def sweep(name: GraphName, now: int, most: int, sql: Sql) -> int:
    """Erase about `most` of a graph's expired facts. Returns how many."""
    writer = Writer(sql, name, now)
    schema.current_settings(sql)
    count = writer.erase(writer.expired(now, most))
    writer.finish()
    return count


def _any_due(sql: Queries, now: int) -> bool:
    return bool(sql.rows("SELECT 1 FROM facts WHERE expires <= ? LIMIT 1", (now,)))


def _do(write: Write, sql: Sql, writers: Writers, store_model: str | None) -> None:
    ours = write.model is not None and embedded.same_model(
        store_model or embedded.adopt(sql, write.model), write.model
    )
    own = {name: writers[name] for name in write.graphs}
    for writer in own.values():
        writer.now, writer.keeps_passages = write.now, ours
    write.result = write.job(own)


def _attempt(write: Write, sql: Sql, writers: Writers, store_model: str | None) -> None:
    """If it fails it is undone alone. If the database does, the whole transaction is over."""
    before = {name: writers[name].copy() for name in write.graphs}
    sql.rows("SAVEPOINT write")
    try:
        _do(write, sql, writers, store_model)
    except sql.failure:
        raise
    except Exception as error:
        write.error = error
        sql.rows("ROLLBACK TO write")
        writers.update(before)
    sql.rows("RELEASE write")
