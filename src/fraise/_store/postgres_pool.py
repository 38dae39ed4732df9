"""Connections to PostgreSQL: bounded, shared fairly, and following the primary when it moves.

psycopg's own pool cannot do it: an interrupt leaks its connections, and a fork loses its threads.
"""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg

from .. import _forks
from .._interrupts import pass_on, surely
from .database import LOCK_SECONDS, T, closed

# For reads, and as many again for writes, so that neither can take the other's.
CONNECTIONS = 8
_OUTAGE_SECONDS = 2
_RECONNECT_SECONDS = 0.1
# How soon a connection to a read-only node is dropped, to look for the primary again.
_READ_ONLY_SECONDS = 1
_IDLE_SECONDS = 600
# Every setting is local to the transaction, because a pooler such as PgBouncer gives the session
# to another client afterwards. A commit is made durable whatever the database's default is.
_SETTINGS = """SELECT pg_postmaster_start_time()::text,
    set_config('search_path', 'fraise', true),
    set_config('jit', 'off', true),
    set_config('enable_seqscan', 'off', true),
    set_config('lock_timeout', '{}', true),
    set_config('idle_in_transaction_session_timeout', '10min', true),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""


@lru_cache(maxsize=256)
def _translate(sql: str) -> bytes:
    sql = sql.replace("IN carray(?)", "= ANY(?)")
    if "carray(?) AS wanted" in sql:
        listed = "unnest(?::bigint[]) WITH ORDINALITY AS wanted (value, turn)"
        sql = sql.replace("carray(?) AS wanted", listed) + " ORDER BY wanted.turn"
    return sql.replace("instr(anchors, ?)", "position(? IN anchors)").replace("?", "%s").encode()


class _Driver(psycopg.Connection[Any]):
    # Its own only warns, and being Python would swallow an interrupt. A built-in cannot.
    __del__: Any = tuple


class Connection:
    failure = psycopg.Error

    def __init__(self, options: dict[str, Any]) -> None:
        self.driver = _Driver.connect(autocommit=True, prepare_threshold=None, **options)
        self._cursor = self.driver.cursor(binary=True)
        self.origin: object = None
        [(pid, read_only)] = self.rows(
            "SELECT pg_backend_pid(), current_setting('transaction_read_only')"
        )
        # Prepared statements and the application's name belong to a session, so they are used only
        # on a direct connection. A pooler announces a process id of its own making.
        if pid == self.driver.info.backend_pid:
            self.driver.prepare_threshold = 5
            if not self.driver.info.parameter_status("application_name"):
                self.command("SET application_name = fraise")
        self.read_only = read_only == "on"
        self.made = self.used = time.monotonic()

    def begin(self, mode: str, lock_timeout: str = f"{LOCK_SECONDS}s") -> None:
        """Start a transaction and apply its settings, in one round trip."""
        script = f"BEGIN ISOLATION LEVEL {mode}; {_SETTINGS.format(lock_timeout)}"
        results = self.driver.execute(script.encode(), prepare=False)
        results.nextset()
        self.origin = results.fetchall()[0][0]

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
        callers = sys.exception()
        try:
            self._cursor.executemany(_translate(sql), rows)
        except psycopg.Error as error:
            # The driver cannot leave its pipeline after an interrupt, and says so instead. It has
            # also stripped the traceback by which `pass_on` would know the interrupt.
            hidden = error.__context__
            if hidden is None or hidden is callers or isinstance(hidden, psycopg.Error):
                raise
            self.driver.close()
            raise hidden from None

    def command(self, sql: str) -> None:
        """One or more statements that take no values and give no rows."""
        self.driver.execute(sql.encode(), prepare=False)

    @staticmethod
    def array(items: Sequence[int] | Sequence[str]) -> object:
        # As a literal, which takes the column's type and is far quicker to adapt than a list.
        # The only strings are ids, which need no escaping.
        return "{" + ",".join(map(str, items)) + "}"

    def exclude_writers(self) -> None:
        self.rows("LOCK TABLE graphs IN EXCLUSIVE MODE")

    def never_restart(self) -> None:
        self.command(f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'")

    @property
    def is_stale(self) -> bool:
        if self.read_only:
            return time.monotonic() > self.made + _READ_ONLY_SECONDS
        return time.monotonic() > self.used + _IDLE_SECONDS


class _Loan:
    connection: Connection | None = None
    # Whether its work ended in a way that leaves the connection fit for more.
    sound = False


class Pool:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._closed = False
        self._start()
        _forks.in_child(self, Pool._abandon)

    def use(
        self, begin: Callable[[Connection], Any], job: Callable[[Connection, Any], T], writes: bool
    ) -> T:
        """Lend a connection. `begin` must change nothing: it is what finds out a dead one."""
        loan, asked = _Loan(), time.monotonic()

        def work() -> T:
            self._wait_for_place(loan, writes, asked)
            begun = self._borrow(loan, begin, writes, asked)
            assert loan.connection is not None
            try:
                result = job(loan.connection, begun)
            except Exception as error:
                pass_on(error)  # The driver may be halfway through anything, so it is not reused.
                with suppress(psycopg.Error):
                    loan.connection.driver.rollback()
                    loan.sound = True
                raise
            loan.sound = True
            return result

        return surely(work, lambda: self._end(loan, writes))

    def drop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().driver.close()

    def close(self) -> None:
        self._closed = True
        self.drop_idle()

    def _start(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Connection] = []
        # For reads and for writes: the loans that are out, and a bell that rings as one ends.
        self._loans: tuple[set[_Loan], ...] = (set(), set())
        self._bells: tuple[queue.SimpleQueue[None], ...] = queue.SimpleQueue(), queue.SimpleQueue()
        # When connecting last failed, and why.
        self._outage: tuple[float, psycopg.Error] | None = None

    def _abandon(self) -> None:
        """Let go of the parent's sockets unheard. Held here, its locks would outlive its death."""
        lent = [loan.connection for loans in self._loans for loan in loans]
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            for connection in filter(None, self._idle + lent):
                with suppress(psycopg.Error, OSError):
                    os.dup2(nothing.fileno(), connection.driver.fileno(), inheritable=False)
                _abandoned.append(connection)
        self._start()

    def _wait_for_place(self, loan: _Loan, writes: bool, asked: float) -> None:
        loans = self._loans[writes]
        while True:
            with self._lock:
                if len(loans) < CONNECTIONS:
                    loans.add(loan)
                    return
            if time.monotonic() > asked + LOCK_SECONDS:
                raise psycopg.OperationalError("every connection to it is busy")
            with suppress(queue.Empty):
                self._bells[writes].get(timeout=_RECONNECT_SECONDS)

    def _borrow(
        self, loan: _Loan, begin: Callable[[Connection], T], writes: bool, asked: float
    ) -> T:
        while True:
            if self._closed:
                raise closed()
            try:
                connection = loan.connection = self._idle.pop()
            except IndexError:
                loan.connection = self._reconnect(asked)
                return begin(loan.connection)
            if not (connection.is_stale or (writes and connection.read_only)):
                try:
                    return begin(connection)
                except psycopg.OperationalError as error:  # A restart leaves them all dead.
                    pass_on(error)
            connection.driver.close()

    def _reconnect(self, asked: float) -> Connection:
        """Ride out a short outage. In a long one, those who have queued do not each wait again."""
        while True:
            failed, error = self._outage or (0, None)
            if error and failed > asked and time.monotonic() > asked + _OUTAGE_SECONDS:
                raise error.with_traceback(None)
            try:
                return connect(self._options)
            except psycopg.OperationalError as failure:
                pass_on(failure)
                self._outage = time.monotonic(), failure
            time.sleep(_RECONNECT_SECONDS)

    def _end(self, loan: _Loan, writes: bool) -> None:
        if (connection := loan.connection) is not None:
            if loan.sound and not self._closed:
                connection.used = time.monotonic()
                loan.connection = None
                self._idle.append(connection)
            else:
                connection.driver.close()
        self._loans[writes].discard(loan)
        if self._bells[writes].empty():
            self._bells[writes].put(None)


def connect(options: dict[str, Any]) -> Connection:
    """To the node that takes writes. A lone host that takes none is still good for reads."""
    connection = Connection(options)
    if not connection.read_only or "target_session_attrs" in options:
        return connection
    several = "," in str(options.get("host") or os.environ.get("PGHOST"))
    try:
        primary = Connection(options | {"target_session_attrs": "read-write"})
    except psycopg.OperationalError:
        if not several:
            return connection
        # A standby may lag, and must not answer for a primary that has only gone for a moment.
        connection.driver.close()
        raise psycopg.OperationalError("none of its hosts takes writes") from None
    connection.driver.close()
    return primary


# Kept, so that they are never closed.
_abandoned: list[Connection] = []
