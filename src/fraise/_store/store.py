"""A store: its transactions, and what concerns all of its graphs at once."""

import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import cast

from .. import _forks
from .._background import Background
from .._facts import GraphName
from .._installing import extra_repair
from ..errors import FraiseAPIError
from . import derived, embedded, rows, schema, transaction
from .database import LOCK_SECONDS, Database, Locked, Sql, T, notices, unavailable
from .group_commit import GroupCommit
from .reader import Reader
from .sqlite import MEMORY, SQLite
from .transaction import Write, Writers

# A sweep erases this many facts at a time, and pauses so that a waiting write gets the lock.
_SWEPT_FACTS, _SWEEP_PAUSE_SECONDS = 64, 0.005
_SWEPT_AT_ONCE = 50_000
# How long closing waits for a sweep. What is left is found by the next write or sweep.
_LAST_SECONDS = 0.5

# It names keys and graphs, never text.
erasures = logging.getLogger("fraise.erasures")

# How long an upgrade goes on before it says so, and how long it waits for another process's.
_QUIET_SECONDS, _UPGRADE_SECONDS = 1.0, 3600
_UPGRADING = (
    "rebuilding the search terms of %s for this release. It is done once, and takes about a minute "
    "for a million short facts; stopping it loses nothing"
)


class Store:
    def __init__(self, url: str) -> None:
        """Open or create it. Raises FraiseAPIError, having changed nothing, if it is not usable."""
        self.database = _connect(url)
        self.read = self.database.read
        # Called before a wait that other tenants need not share, with what is waited for. A server
        # uses it to give the worker's place to another request.
        self.before_wait: Callable[[Hashable], None] = lambda lock: None
        # Whether erased bytes are waiting for a reader to let go of the log.
        self._unscrubbed = False
        self._latest = 0
        self._sweeper = Background("erasing expired facts", lambda: self.sweep(self._latest))
        self._start_commits()
        _forks.in_child(self, Store._start_commits)
        try:
            if derived.is_outdated(self.database):
                self._analyse_again()
        except BaseException:
            self.database.close()
            raise

    def write(
        self,
        names: Iterable[GraphName],
        now: int,
        job: Callable[[Writers], T],
        model: str | None = None,
        *,
        alone: bool = False,
    ) -> T:
        """Run the job in one durable transaction, with the graphs locked and rid of expired facts.

        `model` is the tag of the model whose passages the job brings. The first becomes the
        store's, and a writer's `keeps_passages` says whether this one is. A job that may erase
        many facts should run `alone`.
        """
        write = Write(names, now, job, model, alone)
        lock = write.graphs if self.database.locks_by_graph else None
        self.before_wait(lock)
        self._commits(lock).run(write)
        for name, count in write.expired.items():
            _log_expiry(name, count)
        self._unscrubbed |= bool(write.expired)
        if write.others_due or self._unscrubbed:
            self._latest = now
            self._sweeper.wake()
        if write.error is not None:
            raise write.error
        return cast(T, write.result)

    def scrub(self, urgent: bool = True) -> bool:
        """Clear erased bytes from the files. Returns False, and notes it, if that has to wait."""
        self._unscrubbed = False
        if not (done := self.database.scrub(urgent)):
            self._unscrubbed = True
        return done

    def sweep(self, now: int, thorough: bool = False) -> None:
        """Erase what has expired, and finish any scrubbing. Only a thorough one holds up writes."""
        most, seconds = (_SWEPT_AT_ONCE, LOCK_SECONDS) if thorough else (_SWEPT_FACTS, 0.05)
        for name in self.with_expired_facts(now):
            step, erased = partial(transaction.sweep, name, now, most), 0
            # Whoever has the graph's lock erases them, or else the next sweep does.
            with suppress(Locked):
                while not self._sweeper.stopping:
                    erased += (count := self.database.transact(step, seconds))
                    self._unscrubbed = True
                    time.sleep(_SWEEP_PAUSE_SECONDS)
                    if count < most:
                        break
            if erased:
                _log_expiry(name, erased)
        if self._unscrubbed:
            self.scrub(urgent=False)

    def repack(self, name: GraphName, start: int, now: int) -> None:
        """Pack a block again. Packs only save time, so failing costs nothing more."""
        with suppress(FraiseAPIError):
            self.write([name], now, lambda writers: writers[name].put_pack(start))

    def graphs(self, after: GraphName | None = None) -> Iterator[tuple[GraphName, int]]:
        """Names and how many facts each stores, history included: numbers first, then names."""
        last = b"" if after is None else rows.stored_name(after)
        query = "SELECT name, facts FROM graphs WHERE name > ? ORDER BY name LIMIT 256"
        while page := self.database.rows(query, (last,)):
            yield from ((rows.graph_name(name), facts) for name, facts in page)
            last = page[-1][0]

    def expired_count(self, name: GraphName, now: int) -> int:
        """How many of the graph's facts wait for a sweep."""

        def count(sql: Sql) -> int:
            reader = Reader.of(sql, name)
            return 0 if reader is None else len(reader.expired(now))

        return self.read(count)

    def with_expired_facts(self, now: int) -> list[GraphName]:
        query = "SELECT name FROM graphs WHERE id IN (SELECT graph FROM facts WHERE expires <= ?)"
        return [rows.graph_name(name) for (name,) in self.database.rows(query, (now,))]

    def unembedded_graphs(self, model: str, among: list[GraphName] | None) -> list[GraphName]:
        """Those with facts that wait for this model, the smallest backlog first."""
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
        handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        os.close(handle)
        unfinished = Path(name)
        try:
            self.database.copy_to(unfinished)
            copy = SQLite(unfinished)
            try:
                # A restored graph goes back in time, so no index of the original may follow it.
                copy.transact(derived.renew_epochs)
                if not copy.scrub(urgent=True):
                    raise unavailable(f"cannot finish writing {path}; check its disk")
            finally:
                copy.close()
            unfinished.replace(path)
        finally:
            for suffix in ("", "-wal", "-shm", "-owner", "-journal"):
                Path(name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        self._sweeper.stop(_LAST_SECONDS)
        if self._unscrubbed:
            self.scrub(urgent=False)
        self.database.close()

    def _analyse_again(self) -> None:
        """In one transaction, so that a kill leaves the store as the earlier release left it."""
        notice = threading.Timer(
            _QUIET_SECONDS, notices.warning, [_UPGRADING, self.database.location]
        )
        notice.daemon = True
        notice.start()
        try:
            self.database.transact(derived.bring_up_to_date, _UPGRADE_SECONDS)
        finally:
            notice.cancel()

    def _start_commits(self) -> None:
        """Writes that need the same lock share commits, and so only one of them waits for it."""

        def commit(writes: list[Write]) -> None:
            database.transact(partial(transaction.run, writes))

        database = self.database
        self._commits = lru_cache(maxsize=1024)(lambda lock: GroupCommit(commit))


def _log_expiry(name: GraphName, count: int) -> None:
    erasures.info("expired", extra={"details": {"graph": name, "count": count}})


def is_new(url: str) -> bool:
    """Whether opening it would create the store."""
    if "://" not in url:
        path = os.path.expanduser(url)  # noqa: PTH111
        return url == MEMORY or not (os.path.exists(path) and Path(path).stat().st_size)  # noqa: PTH110
    with suppress(ImportError):
        with _forks.unforked():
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
        with _forks.unforked():  # A child could not finish another thread's import.
            from .postgres import PostgreSQL
    except ImportError:
        raise unavailable(f"PostgreSQL needs a driver; {extra_repair('postgres')}") from None
    return PostgreSQL(url)
