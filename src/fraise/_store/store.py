"""A store: its transactions, and the operations that span all of its graphs."""

import logging
import os
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

from .._core import forks
from .._core.background import Background
from .._core.facts import GraphName
from .._core.installing import extra_repair
from .._core.interrupts import contextmanager
from .._core.user_files import replacing
from ..errors import FraiseAPIError
from . import derived, embedded, rows, schema
from .database import LOCK_SECONDS, Database, Locked, Sql, notices, unavailable
from .reader import Reader
from .sqlite import MEMORY, SQLite
from .writer import Writer

# A sweep erases this many facts at a time, and pauses so that a waiting write gets the lock.
_SWEPT_FACTS, _SWEEP_PAUSE_SECONDS = 64, 0.005
_SWEPT_AT_ONCE = 50_000
# How long closing waits for a sweep. What is left is found by the next write or sweep.
_CLOSE_SECONDS = 0.5
# This selects the graphs that have something to erase by a time, which is bound twice.
_GRAPHS_DUE = f"""SELECT graph FROM facts WHERE {rows.DUE}
    UNION ALL SELECT graph FROM claims WHERE erase_after <= ?"""

# This log names keys and graphs, but never a fact's text.
erasures = logging.getLogger("fraise.erasures")

# How long an upgrade goes on before it says so, and how long it waits for another process's.
_QUIET_SECONDS, _UPGRADE_SECONDS = 1.0, 3600
_UPGRADING = (
    "rebuilding the search terms of %s for this release. It is done once, and takes about a minute "
    "for a million short facts; stopping it loses nothing"
)


class Store:
    def __init__(self, url: str) -> None:
        """Open or create the store. If it is unusable, raise FraiseAPIError and change nothing."""
        self.database = _connect(url)
        self.reading = self.database.reading
        # Whether the store is in a database server, which several people may use.
        self.is_shared = "://" in url
        # This is called with the name of a lock before a thread waits for that lock. A server uses
        # it to give the worker's place to another request.
        self.before_wait: Callable[[Hashable], None] = lambda lock: None
        # This is set while the log may still hold erased bytes.
        self._unscrubbed = False
        self._sweep_time = 0
        self._sweeper = Background("erasing expired facts", lambda: self.sweep(self._sweep_time))
        self._new_queues()
        forks.in_child(self, Store._new_queues)
        try:
            if derived.is_outdated(self.database):
                self._rebuild_terms()
        except BaseException:
            self.database.close()
            raise

    @contextmanager
    def reading_graph(self, name: GraphName) -> Iterator[Reader | None]:
        """Open a snapshot of one graph. The reader is None if the graph holds nothing."""
        with self.reading() as sql:
            yield Reader.of(sql, name)

    @contextmanager
    def writing(self, name: GraphName, now: int, model: str | None = None) -> Iterator[Writer]:
        """Open a transaction on one graph, as `writing_graphs` does on several."""
        with self.writing_graphs([name], now, model) as writers:
            yield writers[name]

    @contextmanager
    def writing_graphs(
        self, names: Iterable[GraphName], now: int, model: str | None = None
    ) -> Iterator[dict[GraphName, Writer]]:
        """Lock the graphs, erase their expired facts, and yield a writer for each.

        The transaction commits durably when the block ends, and rolls back if the block raises.
        `model` is the tag of the model whose passages the block will store. The first such model
        becomes the store's, and `Writer.keeps_passages` says whether this one is the store's.
        """
        # Graphs are locked in one order everywhere, so that two batches cannot deadlock.
        ordered = tuple(sorted(set(names), key=rows.stored_name))
        writers: dict[GraphName, Writer] = {}

        def lock_graphs(sql: Sql) -> None:
            writers.update({name: Writer(sql, name, now) for name in ordered})

        needed = ordered if self.database.locks_by_graph else None
        self.before_wait(needed)
        since = time.monotonic()
        with self._queue(needed), self.database.writing(LOCK_SECONDS, lock_graphs, since) as sql:
            stored_model = schema.current_settings(sql).get("model")
            keeps_passages = model is not None and embedded.same_model(
                stored_model or embedded.adopt(sql, model), model
            )
            expired, others_expired = {}, False
            if _any_expired(sql, now):
                expired = {name: one.erase_due() for name, one in writers.items()}
                others_expired = _any_expired(sql, now)
            for writer in writers.values():
                writer.keeps_passages = keeps_passages
            yield writers
            for name, writer in writers.items():
                if writer.has_overdue:
                    expired[name] = expired.get(name, 0) + writer.erase_due()
                writer.finish()
        for name, count in expired.items():
            _log_expiry(name, count)
        self._unscrubbed |= any(expired.values())
        if others_expired or self._unscrubbed:
            self._sweep_time = now
            self._sweeper.wake()

    def scrub(self, urgent: bool = True) -> bool:
        """Clear erased bytes from the files. Return False if that is left for a later sweep."""
        self._unscrubbed = False
        if not (done := self.database.scrub(urgent)):
            self._unscrubbed = True
        return done

    def sweep(self, now: int, thorough: bool = False) -> None:
        """Erase what has expired, and finish any scrubbing. A thorough sweep delays writes."""
        most, seconds = (_SWEPT_AT_ONCE, LOCK_SECONDS) if thorough else (_SWEPT_FACTS, 0.05)
        query = f"SELECT name FROM graphs WHERE id IN ({_GRAPHS_DUE})"
        for name in [rows.graph_name(name) for (name,) in self.database.rows(query, (now, now))]:
            erased = 0
            # If the graph is locked, the lock's holder or the next sweep erases its facts.
            with suppress(Locked):
                while not self._sweeper.stopping:
                    erased += (count := self._erase_expired(name, now, most, seconds))
                    self._unscrubbed = True
                    time.sleep(_SWEEP_PAUSE_SECONDS)
                    if count < most:
                        break
            _log_expiry(name, erased)
        if self._unscrubbed:
            self.scrub(urgent=False)

    def repack(self, name: GraphName, start: int, now: int) -> None:
        """Pack a block again. Packs only save time, so failing costs nothing more."""
        with suppress(FraiseAPIError), self.writing(name, now) as writer:
            writer.put_pack(start)

    def graphs(self, after: GraphName | None = None) -> Iterator[tuple[GraphName, int]]:
        """Yield each graph's name and its count of facts with history, numbered graphs first."""
        last = b"" if after is None else rows.stored_name(after)
        query = "SELECT name, facts FROM graphs WHERE name > ? ORDER BY name LIMIT 256"
        while page := self.database.rows(query, (last,)):
            yield from ((rows.graph_name(name), facts) for name, facts in page)
            last = page[-1][0]

    def expired_count(self, name: GraphName, now: int) -> int:
        """Count the graph's facts that have expired but are not erased yet."""
        with self.reading_graph(name) as reader:
            return 0 if reader is None else len(reader.expired(now))

    def with_expired_facts(self, now: int) -> list[GraphName]:
        query = "SELECT name FROM graphs WHERE id IN (SELECT graph FROM facts WHERE expires <= ?)"
        return [rows.graph_name(name) for (name,) in self.database.rows(query, (now,))]

    def unembedded_graphs(self, model: str, among: list[GraphName] | None) -> list[GraphName]:
        """List the graphs whose facts wait for this model, the smallest backlog first."""
        if not embedded.same_model(self.model() or model, model):
            return []
        query = "SELECT next_key - embedded_to, name FROM graphs WHERE embedded_to < next_key"
        if among is None:
            found = self.database.rows(query)
        else:
            named = ((rows.stored_name(name),) for name in among)
            found = [
                row for one in named for row in self.database.rows(f"{query} AND name = ?", one)
            ]
        return [rows.graph_name(name) for _, name in sorted(found)]

    def model(self) -> str | None:
        return schema.settings(self.database).get("model")

    def backup(self, path: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole."""
        with replacing(path) as draft:
            try:
                self.database.copy_to(draft)
                with closing(SQLite(draft)) as copy:
                    # A restored graph goes back in time, so no index of the original may follow it.
                    with copy.writing() as sql:
                        derived.renew_epochs(sql)
                    if not copy.scrub(urgent=True):
                        raise unavailable(f"cannot finish writing {path}; check its disk")
            finally:
                for suffix in ("-wal", "-shm", "-owner", "-journal"):
                    Path(f"{draft}{suffix}").unlink(missing_ok=True)

    def close(self) -> None:
        self._sweeper.stop(_CLOSE_SECONDS)
        if self._unscrubbed:
            self.scrub(urgent=False)
        self.database.close()

    def _rebuild_terms(self) -> None:
        """Rebuild the search terms in one transaction, so that a kill changes nothing."""
        notice = threading.Timer(
            _QUIET_SECONDS, notices.warning, [_UPGRADING, self.database.location]
        )
        notice.daemon = True
        notice.start()
        try:
            with self.database.writing(_UPGRADE_SECONDS) as sql:
                derived.bring_up_to_date(sql)
        finally:
            notice.cancel()

    def _erase_expired(self, name: GraphName, now: int, most: int, seconds: float) -> int:
        """Erase about `most` of a graph's expired facts in one transaction. Return how many."""
        with self.database.writing(seconds) as sql:
            writer = Writer(sql, name, now)
            schema.current_settings(sql)
            count = writer.erase_due(most)
            writer.finish()
        return count

    def _new_queues(self) -> None:
        """Make a thread lock for each database lock, so that only one thread polls for it."""
        self._queue = lru_cache(maxsize=1024)(lambda needed: threading.Lock())


def _any_expired(sql: Sql, now: int) -> bool:
    return bool(sql.rows(f"{_GRAPHS_DUE} LIMIT 1", (now, now)))


def _log_expiry(name: GraphName, count: int) -> None:
    if count:
        erasures.info("expired", extra={"details": {"graph": name, "count": count}})


def is_new(url: str) -> bool:
    """Return whether opening this path or URL would create a store."""
    if "://" not in url:
        path = os.path.expanduser(url)  # noqa: PTH111
        return url == MEMORY or not (os.path.exists(path) and Path(path).stat().st_size)  # noqa: PTH110
    with suppress(ImportError):
        with forks.unforked():
            from .postgres import is_unused

        return url.startswith(("postgresql://", "postgres://")) and is_unused(url)
    return False


def _connect(url: str) -> Database:
    scheme, is_url, _ = url.partition("://")
    if not is_url:
        return SQLite(None if url == MEMORY else Path(os.path.expanduser(url)).absolute())  # noqa: PTH111
    if scheme not in ("postgresql", "postgres"):
        raise unavailable(
            f"{scheme[:40]}:// is not a kind of store; give a file's path, :memory: or a "
            "postgresql:// URL. For a running Fraise server, use --addr or FraiseClient"
        )
    try:
        with forks.unforked():  # A child could not finish another thread's import.
            from .postgres import PostgreSQL
    except ImportError:
        raise unavailable(f"PostgreSQL needs a driver; {extra_repair('postgres')}") from None
    return PostgreSQL(url)
