"""PostgreSQL, shared by any number of stateless servers. The tables live in the schema `fraise`."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from .._core.interrupts import contextmanager
from ..errors import FraiseAPIError
from . import schema
from .database import LOCK_SECONDS, Database, Sql, disk_full, locked, unavailable
from .postgres_pool import Pool, PostgresConnection, connect

_DIALECT = schema.Dialect("BIGINT", "BYTEA", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "")
_SET_UP_LOCK = int.from_bytes(b"FRSE")
# Without these, a host that vanishes holds a request for as long as the kernel keeps trying.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class PostgreSQL(Database):
    locks_by_graph = True
    retry_seconds = 0.2
    array = staticmethod(PostgresConnection.array)

    def __init__(self, url: str) -> None:
        options = _options(url)
        self._password = str(options.get("password") or "")
        host = ":".join(str(options[part]) for part in ("host", "port") if part in options)
        self.location = f"postgresql://{host}/{options.get('dbname', '')}"
        try:
            connection = connect(options)
            with connection.driver:
                connection.begin(writes=True)
                connection.wait_for_locks(LOCK_SECONDS)
                self._set_up(connection)
        except psycopg.Error as error:
            raise self._translated(error) from None
        self._pool = Pool(options)

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        try:
            with self._pool.transaction(writes=False, since=time.monotonic()) as connection:
                yield connection
                connection.driver.commit()
        except psycopg.Error as error:
            raise self._translated(error) from None

    def scrub(self, urgent: bool) -> bool:
        """Do nothing, because only PostgreSQL's own vacuum can clear its files."""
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

    @contextmanager
    def _try_writing(self, since: float) -> Iterator[Sql]:
        is_committing = False
        try:
            with self._pool.transaction(writes=True, since=since) as connection:
                yield connection
                is_committing = True
                connection.driver.commit()
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self._pool.close_idle()  # The next attempt looks for the new primary.
            refusal = self._translated(error)
            if is_committing and refusal.status_code == 503:
                refusal = unavailable(
                    f"{refusal.message}. It failed while committing, so the write may be stored"
                )
            raise refusal from None

    def _set_up(self, sql: Sql) -> None:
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

    def _translated(self, error: psycopg.Error) -> FraiseAPIError:
        match error:
            case psycopg.errors.DiskFull():
                return disk_full()
            case psycopg.errors.LockNotAvailable():
                return locked(f"this graph of {self.location}")
            case psycopg.errors.ReadOnlySqlTransaction():
                return unavailable(
                    f"{self.location} is read-only, and nothing was written. If it is a standby, "
                    "name the primary in the URL, or both: postgresql://HOST1,HOST2/DATABASE"
                )
            case psycopg.errors.UntranslatableCharacter():
                # Facts are stored as bytes, so only the name of a key can meet this.
                return FraiseAPIError(
                    400,
                    f"the encoding of {self.location} cannot hold that name; use plain Latin "
                    "letters, or a database made with ENCODING 'UTF8'",
                )
        # Only the first line is shown, because the detail below it may quote a fact.
        reason = str(error).partition("\n")[0]
        if self._password:
            reason = reason.replace(self._password, "***")
        return unavailable(
            f"cannot use {self.location} ({reason}); check the URL and that PostgreSQL is up, "
            "then try again"
        )


def is_unused(url: str) -> bool:
    """Return whether the database has no store yet, or False if it cannot be reached."""
    try:
        connection = connect(_options(url))
        with closing(connection.driver):
            return not connection.rows("SELECT 1 FROM pg_tables WHERE schemaname = 'fraise'")
    except psycopg.Error:
        return False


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
    # In the database's own encoding, some text would come back as bytes or could not be sent.
    return _DEFAULTS | options | {"client_encoding": "UTF8"}
