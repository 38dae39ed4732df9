"""PostgreSQL, shared by any number of stateless servers. The tables live in the schema `fraise`."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import psycopg
import psycopg_pool
from psycopg.conninfo import conninfo_to_dict

from ..errors import FraiseAPIError
from . import schema
from .database import Sql, T, disk_full, unavailable

_DIALECT = schema.Dialect("BIGINT", "BYTEA", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "")
_SET_UP_LOCK = int.from_bytes(b"FRSE")
_CONNECTIONS = 16
_WAIT_SECONDS = 2
_BUSY_SECONDS = 60
# Without these, a host that vanishes holds a request for as long as the kernel keeps trying.
_DEFAULTS = {
    "application_name": "fraise",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# A write is acknowledged only once it is durable, whatever the database's default.
_SESSION = """SELECT set_config('search_path', 'fraise', false),
    set_config('jit', 'off', false),
    set_config('enable_seqscan', 'off', false),
    set_config('lock_timeout', '60s', false),
    set_config('idle_in_transaction_session_timeout', '10min', false),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END"""

# The pool warns with the driver's own words, which can quote the URL.
logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)


@lru_cache(maxsize=256)
def _translate(sql: str) -> bytes:
    sql = sql.replace("IN carray(?)", "= ANY(?)")
    if "carray(?) AS wanted" in sql:
        listed = "unnest(?::bigint[]) WITH ORDINALITY AS wanted (value, turn)"
        sql = sql.replace("carray(?) AS wanted", listed) + " ORDER BY wanted.turn"
    return sql.replace("instr(anchors, ?)", "position(? IN anchors)").replace("?", "%s").encode()


class _Connection:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._cursor = connection.cursor(binary=True)

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        self._cursor.execute(_translate(sql), values)
        return [] if self._cursor.rownumber is None else self._cursor.fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._cursor.executemany(_translate(sql), rows)

    @staticmethod
    def array(items: Sequence[int] | Sequence[str]) -> object:
        # As a literal, which takes the column's type and is far quicker to adapt than a list.
        # The only strings are ids, which need no escaping.
        return "{" + ",".join(map(str, items)) + "}"

    def exclude_writers(self) -> None:
        self.rows("LOCK TABLE graphs IN EXCLUSIVE MODE")


class PostgreSQL:
    local = False
    array = staticmethod(_Connection.array)

    def __init__(self, url: str) -> None:
        options = _options(url)
        self._password = str(options.get("password") or "")
        host = ":".join(str(options[part]) for part in ("host", "port") if part in options)
        self.location = f"postgresql://{host}/{options.get('dbname', '')}"
        try:
            with psycopg.connect(**options) as connection:
                self._set_up(_Connection(connection))
        except psycopg.Error as error:
            raise self._translated(error) from None
        self._options = options
        self._in_use: set[psycopg.Connection[Any]] = set()
        self._pools = {os.getpid(): self._new_pool()}

    @property
    def _pool(self) -> psycopg_pool.ConnectionPool:
        """This process's own. After a fork the parent is still talking on the inherited one."""
        if (pid := os.getpid()) not in self._pools:
            pool = self._new_pool()
            if self._pools.setdefault(pid, pool) is not pool:  # Another thread was quicker.
                pool.close()
        return self._pools[pid]

    def _new_pool(self) -> psycopg_pool.ConnectionPool:
        return psycopg_pool.ConnectionPool(
            kwargs=self._options | {"autocommit": True},
            configure=_configure,
            min_size=1,
            max_size=_CONNECTIONS,
            timeout=_WAIT_SECONDS,
            # Giving up soon makes the next request try afresh, instead of after a long back-off.
            reconnect_timeout=1,
            open=True,
        )

    def read(self) -> Any:
        return self._transaction(b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            connection, cursor = self._first(_translate(sql), values)
            try:
                return cursor.fetchall()
            finally:
                self._pool.putconn(connection)
        except psycopg.Error as error:
            raise self._translated(error) from None

    def transact(self, job: Callable[[Sql], T]) -> T:
        committing = False
        try:
            with self._transaction(b"BEGIN ISOLATION LEVEL READ COMMITTED") as sql:
                result = job(sql)
                committing = True
        except FraiseAPIError as error:
            if committing and error.status_code == 503:
                raise unavailable(
                    f"{error.message}. It failed while committing, so the write may be stored"
                ) from None
            raise
        return result

    def scrub(self) -> bool:
        return True

    def faults(self) -> list[str]:
        return []

    def copy_to(self, path: Path) -> None:
        raise FraiseAPIError(
            400,
            "a PostgreSQL store is backed up with PostgreSQL's own tools: "
            "pg_dump --schema=fraise. `fraise export` writes a portable copy",
        )

    def close(self) -> None:
        self._pool.close()

    def _set_up(self, sql: Sql) -> None:
        sql.rows(_SESSION)
        sql.rows("SELECT pg_advisory_xact_lock(?)", (_SET_UP_LOCK,))
        tables = sql.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'fraise'")
        if tables and not {("settings",), ("graphs",)} <= set(tables):
            raise unavailable(
                f"the schema fraise of {self.location} holds other tables, and was left "
                "untouched; use another database"
            )
        current = schema.format_of(sql, self.location) if tables else 0
        if current < len(schema.MIGRATIONS):
            if not sql.rows("SELECT 1 FROM pg_namespace WHERE nspname = 'fraise'"):
                sql.rows("CREATE SCHEMA fraise")
            schema.migrate(sql, _DIALECT, current)

    @contextmanager
    def _transaction(self, begin: bytes) -> Iterator[Sql]:
        try:
            connection, _ = self._first(begin)
            try:
                self._in_use.add(connection)
                yield _Connection(connection)
                connection.commit()
            except BaseException:
                with suppress(psycopg.Error):
                    connection.rollback()
                raise
            finally:
                self._in_use.discard(connection)
                self._pool.putconn(connection)
        except psycopg.Error as error:
            raise self._translated(error) from None

    def _first(
        self, sql: bytes, values: Sequence[object] | None = None
    ) -> tuple[psycopg.Connection[Any], psycopg.Cursor[Any]]:
        """Borrow a connection and run a statement that changes nothing on it.

        A restart leaves the pool full of dead connections, and this is what skips them.
        """
        for _ in range(_CONNECTIONS + 1):
            connection = self._borrow()
            try:
                prepare = values is not None
                return connection, connection.execute(sql, values, prepare=prepare, binary=prepare)
            except psycopg.Error:
                connection.close()
                self._pool.putconn(connection)
        raise psycopg.OperationalError("it closes every connection")

    def _borrow(self) -> psycopg.Connection[Any]:
        """While others are using connections, the database is busy, not down, so keep waiting."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return self._pool.getconn()
            except psycopg_pool.PoolTimeout:
                if not self._in_use or time.monotonic() > deadline:
                    raise

    def _translated(self, error: psycopg.Error) -> FraiseAPIError:
        if isinstance(error, psycopg.errors.DiskFull):
            return disk_full()
        # Only the first line: the detail below it may quote a fact.
        reason = str(error).partition("\n")[0]
        if self._password:
            reason = reason.replace(self._password, "***")
        return unavailable(
            f"cannot use {self.location} ({reason}); check the URL and that PostgreSQL is up, "
            "then try again"
        )


def _options(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        options = None
    # An unescaped @ or / in a password spills the rest of it into the host or the database name.
    if options is None or any("@" in str(options.get(key)) for key in ("host", "port", "dbname")):
        raise unavailable(
            "the PostgreSQL URL cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with any @ : / or % in the password percent-encoded"
        )
    return _DEFAULTS | options


def _configure(connection: psycopg.Connection[Any]) -> None:
    connection.execute(_SESSION)
