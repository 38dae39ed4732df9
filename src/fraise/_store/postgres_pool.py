"""Connections to PostgreSQL, in a bounded pool that follows the primary when it moves.

psycopg_pool is not used, because Ctrl-C can make it lose a connection for good, and a pool that
has lost them all refuses every call.
"""

import math
import os
import queue
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg

from .._core import forks
from .._core.interrupts import contextmanager
from ..errors import FraiseAPIError
from .database import LOCK_SECONDS, closed

# Reads may use this many, and writes as many again, so that neither can starve the other.
CONNECTIONS = 8
_OUTAGE_SECONDS = 2
_RETRY_SECONDS = 0.1
# A connection to a read-only node is dropped this soon, to look for the primary again.
_READ_ONLY_SECONDS = 1
_IDLE_SECONDS = 600
# Every setting is local to the transaction, because a pooler such as PgBouncer gives the session
# to another client afterwards. A commit is made durable whatever the database's default is.
# The first value changes when the server restarts, fails over, or has a dump restored into it.
_BEGIN = """BEGIN ISOLATION LEVEL {};
    SELECT concat(pg_postmaster_start_time(), pg_relation_filenode(to_regclass('fraise.graphs'))),
    set_config('search_path', 'fraise', true),
    set_config('jit', 'off', true),
    set_config('enable_seqscan', 'off', true),
    set_config('lock_timeout', '{}', true),
    set_config('idle_in_transaction_session_timeout', '10min', true),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""
_BEGIN_READ = _BEGIN.format("REPEATABLE READ READ ONLY", f"{LOCK_SECONDS}s").encode()
# A write that meets a locked graph soon gives up and tries again later. Otherwise it would keep
# its connection, and the locks of its other graphs, from writes that could use them.
_BEGIN_WRITE = _BEGIN.format("READ COMMITTED", "100ms").encode()


@lru_cache(maxsize=256)
def _translate(sql: str) -> bytes:
    """Rewrite SQL from SQLite's spelling, which `database` describes, into PostgreSQL's."""
    sql = sql.replace("IN carray(?)", "= ANY(?)")
    if "carray(?) AS wanted" in sql:
        listed = "unnest(?::bigint[]) WITH ORDINALITY AS wanted (value, turn)"
        sql = sql.replace("carray(?) AS wanted", listed) + " ORDER BY wanted.turn"
    return sql.replace("instr(anchors, ?)", "position(? IN anchors)").replace("?", "%s").encode()


class PostgresConnection:
    def __init__(self, options: dict[str, Any]) -> None:
        self.driver = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        self._cursor = self.driver.cursor(binary=True)
        self.timeline: object = None
        [(pid, read_only)] = self.rows(
            "SELECT pg_backend_pid(), current_setting('transaction_read_only')"
        )
        # Prepared statements and the application's name belong to a session, so they are used only
        # on a direct connection. A pooler announces a process id of its own making.
        if pid == self.driver.info.backend_pid:
            self.driver.prepare_threshold = 5
            if not self.driver.info.parameter_status("application_name"):
                self.rows("SET application_name = fraise")
        self.read_only = read_only == "on"
        self.opened_at = self.used_at = time.monotonic()

    def begin(self, writes: bool) -> None:
        """Start a transaction and apply its settings, in one round trip."""
        results = self.driver.execute(_BEGIN_WRITE if writes else _BEGIN_READ, prepare=False)
        results.nextset()
        self.timeline = results.fetchall()[0][0]

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        self._cursor.execute(_translate(sql), values)
        return [] if self._cursor.rownumber is None else self._cursor.fetchall()

    def pack(self, address: int) -> bytes | None:
        found = self.rows("SELECT pack FROM packs WHERE address = ?", (address,))
        return found[0][0] if found else None

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if len(rows := list(rows)) < 2:  # The driver's pipeline would save no round trip.
            for values in rows:
                self.rows(sql, values)
            return
        already_handling = sys.exception()
        try:
            self._cursor.executemany(_translate(sql), rows)
        except psycopg.Error as error:
            # After Ctrl-C the driver may fail to leave its pipeline, and raise that instead.
            cause = error.__context__
            if isinstance(cause, KeyboardInterrupt) and cause is not already_handling:
                raise cause from None
            raise

    @staticmethod
    def array(items: Sequence[int] | Sequence[str]) -> object:
        # A literal takes the column's type, and is far quicker to adapt than a list.
        # The only strings are ids, which need no escaping.
        return "{" + ",".join(map(str, items)) + "}"

    def exclude_writers(self) -> None:
        self.rows("LOCK TABLE graphs IN EXCLUSIVE MODE")

    def wait_for_locks(self, seconds: float) -> None:
        self.rows(f"SET LOCAL lock_timeout = {math.ceil(seconds * 1000)}")

    @property
    def is_stale(self) -> bool:
        if self.read_only:
            return time.monotonic() > self.opened_at + _READ_ONLY_SECONDS
        return time.monotonic() > self.used_at + _IDLE_SECONDS


class _Slot:
    """One caller's place in the pool, and the connection that it has checked out."""

    connection: PostgresConnection | None = None


class Pool:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._closed = False
        self._reset()
        forks.in_child(self, Pool._drop_inherited)

    @contextmanager
    def transaction(self, writes: bool, since: float) -> Iterator[PostgresConnection]:
        """Check out a connection and begin a transaction, which the caller must commit.

        `since` is when the caller began to wait. A connection is reused only if its state is
        known, so an interrupt closes it, and the server then rolls back.
        """
        slot, taken, freed = _Slot(), self._taken[writes], self._freed[writes]
        try:
            self._wait_for_slot(slot, writes, since)
            connection = self._begin(slot, writes, since)
            try:
                yield connection
            except (FraiseAPIError, psycopg.errors.LockNotAvailable):
                with suppress(psycopg.Error):
                    connection.driver.rollback()
                    self._check_in(slot, connection)
                raise
            self._check_in(slot, connection)
        finally:
            # Free the slot before calling any Python function, where Ctrl-C could be raised.
            taken.discard(slot)
            if slot.connection is not None:
                slot.connection.driver.close()
            if freed.empty():
                freed.put(None)

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().driver.close()

    def close(self) -> None:
        self._closed = True
        self.close_idle()

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[PostgresConnection] = []
        # Reads and writes each have a set of slots in use, and a queue that wakes one waiter.
        # Both pairs are indexed by `writes`.
        self._taken: tuple[set[_Slot], ...] = (set(), set())
        self._freed: tuple[queue.SimpleQueue[None], ...] = queue.SimpleQueue(), queue.SimpleQueue()
        # When connecting last failed, and why.
        self._outage: tuple[float, psycopg.Error] | None = None

    def _drop_inherited(self) -> None:
        """Drop the parent's sockets without sending anything, so that its locks end with it."""
        in_use = [slot.connection for slots in self._taken for slot in slots]
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            for connection in filter(None, self._idle + in_use):
                with suppress(psycopg.Error, OSError):
                    os.dup2(nothing.fileno(), connection.driver.fileno(), inheritable=False)
                _inherited.append(connection)
        self._reset()

    def _wait_for_slot(self, slot: _Slot, writes: bool, since: float) -> None:
        taken = self._taken[writes]
        while True:
            with self._lock:
                if len(taken) < CONNECTIONS:
                    taken.add(slot)
                    return
            if time.monotonic() > since + LOCK_SECONDS:
                raise psycopg.OperationalError("every connection to it is busy")
            with suppress(queue.Empty):
                self._freed[writes].get(timeout=_RETRY_SECONDS)

    def _begin(self, slot: _Slot, writes: bool, since: float) -> PostgresConnection:
        """Begin on the first idle connection that still works, or else on a new one."""
        while not self._closed:
            try:
                connection = slot.connection = self._idle.pop()
            except IndexError:
                connection = slot.connection = self._reconnect(since)
                connection.begin(writes)
                return connection
            if not (connection.is_stale or (writes and connection.read_only)):
                with suppress(psycopg.OperationalError):  # A restart leaves them all dead.
                    connection.begin(writes)
                    return connection
            connection.driver.close()
        raise closed()

    def _reconnect(self, since: float) -> PostgresConnection:
        """Retry through a short outage. In a long one, callers that queued share one failure."""
        while True:
            failed_at, error = self._outage or (0, None)
            if error and failed_at > since and time.monotonic() > since + _OUTAGE_SECONDS:
                raise error.with_traceback(None)
            try:
                return connect(self._options)
            except psycopg.OperationalError as failure:
                self._outage = time.monotonic(), failure
            time.sleep(_RETRY_SECONDS)

    def _check_in(self, slot: _Slot, connection: PostgresConnection) -> None:
        if not self._closed:
            connection.used_at = time.monotonic()
            slot.connection = None
            self._idle.append(connection)


def connect(options: dict[str, Any]) -> PostgresConnection:
    """Connect to the node that takes writes. A lone read-only host is accepted, for reads."""
    connection = PostgresConnection(options)
    if not connection.read_only or "target_session_attrs" in options:
        return connection
    several = "," in str(options.get("host") or os.environ.get("PGHOST"))
    try:
        primary = PostgresConnection(options | {"target_session_attrs": "read-write"})
    except psycopg.OperationalError:
        if not several:
            return connection
        # A standby may lag, so it must not answer for a primary that has gone for a moment.
        connection.driver.close()
        raise psycopg.OperationalError("none of its hosts takes writes") from None
    connection.driver.close()
    return primary


# These are kept so that they are never closed. A thread of the parent may have been using them.
_inherited: list[PostgresConnection] = []
