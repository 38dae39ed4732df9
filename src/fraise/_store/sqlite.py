"""One SQLite file in WAL mode, shared by any number of threads and processes."""

import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from ..errors import FraiseAPIError
from . import schema
from .database import Sql, T, disk_full, unavailable
from .sqlite_connection import Connection, OnlyConnection, closed

MEMORY = ":memory:"

_APPLICATION_ID = int.from_bytes(b"FRSE")
_DIALECT = schema.Dialect("INTEGER", "BLOB", "INTEGER PRIMARY KEY AUTOINCREMENT", "WITHOUT ROWID")
# FULL is what makes a commit survive a power cut; macOS needs fullfsync for it to mean that.
# The cache is small, since the system has its own; only a large write may swell it, while it lasts.
_PRAGMAS = """PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864;
    PRAGMA cache_size = -2048; PRAGMA cache_spill = 16384"""
_LOCK_SECONDS = 60
_SCRUB_SECONDS = 3
_IDLE_CONNECTIONS = 8


class _Snapshot:
    """A read transaction. A class, since a generator would cost every recall a microsecond."""

    __slots__ = ("_connection", "_database")

    def __init__(self, database: "SQLite") -> None:
        self._database = database

    def __enter__(self) -> Sql:
        self._connection = self._database.borrow()
        self._connection.execute("BEGIN")
        return self._connection

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._database.give_back(self._connection)
        if isinstance(error, apsw.Error):
            raise self._database.translated(error) from None


class SQLite:
    array = staticmethod(Connection.array)

    def __init__(self, path: Path | None) -> None:
        self.location = MEMORY if path is None else str(path)
        self.local = path is not None
        self._path = path
        self._idle: list[Connection] = []
        self._closed = False
        self._only = OnlyConnection(self._connect()) if path is None else None
        try:
            self._set_up()
        except BaseException:
            for connection in self._idle:
                # Closing would otherwise fold a refused file's log into it.
                connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self._has_log())
            self.close()
            raise
        if path is not None:
            _open_files.add(self)

    def read(self) -> _Snapshot:
        return _Snapshot(self)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        connection = self.borrow()
        try:
            return connection.execute(sql, values).fetchall()
        except apsw.Error as error:
            raise self.translated(error) from None
        finally:
            self.give_back(connection)

    def transact(self, job: Callable[[Sql], T]) -> T:
        with self._borrowed() as connection:
            _patiently(connection, lambda c: c.execute("BEGIN IMMEDIATE"))
            result = job(connection)
            connection.execute("COMMIT")
        return result

    def scrub(self) -> bool:
        """Deleted rows are zeroed in place, but stay in the log until it is emptied."""
        if self._path is None:
            return True
        connection = self.borrow()
        try:
            # Outside a transaction, so the usual retries cover other writers and open readers.
            _patiently(connection, _truncate_log, _SCRUB_SECONDS, each_milliseconds=50)
        except apsw.Error:
            return False
        finally:
            self.give_back(connection)
        return True

    def faults(self) -> list[str]:
        with self.read() as sql:
            return [line for (line,) in sql.rows("PRAGMA integrity_check(10)") if line != "ok"]

    def copy_to(self, path: Path) -> None:
        with self._borrowed() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))

    def close(self) -> None:
        self._closed = True
        self.close_idle()
        if self._only is not None:
            self._only.close()

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close(force=True)

    def borrow(self) -> Connection:
        if self._closed:
            raise closed()
        if self._only is not None:
            return self._only.take()
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def give_back(self, connection: Connection) -> None:
        if self._only is not None:
            self._only.release()
            return
        connection.end_transaction()
        if self._closed or len(self._idle) >= _IDLE_CONNECTIONS:
            connection.close(force=True)
        else:
            self._idle.append(connection)

    def translated(self, error: apsw.Error) -> FraiseAPIError:
        place = self.location
        match error:
            case apsw.FullError():
                return disk_full()
            case apsw.IOError() if getattr(error, "extendedresult", None) in _OUT_OF_ROOM:
                return disk_full()
            case apsw.NotADBError():
                return self._foreign()
            case apsw.CorruptError() | apsw.SQLError():
                return unavailable(
                    f"{place} is damaged ({error}). Keep it as it is, run `fraise check`, and "
                    "restore a backup"
                )
            case apsw.BusyError():
                return unavailable(f"another process has kept {place} locked; try again")
            case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.PermissionsError():
                return unavailable(
                    f"cannot write to {place}: the file and its folder must both be writable. "
                    "Mend their permissions, or choose another place with --db"
                )
        return unavailable(f"cannot use {place} ({error}); check its disk")

    @contextmanager
    def _borrowed(self) -> Iterator[Connection]:
        connection = self.borrow()
        try:
            yield connection
        except apsw.Error as error:
            raise self.translated(error) from None
        finally:
            self.give_back(connection)

    def _foreign(self) -> FraiseAPIError:
        return unavailable(
            f"{self.location} is not a Fraise store, or is damaged. It was left untouched; name "
            "another file with --db, or restore a backup"
        )

    def _has_log(self) -> bool:
        log = Path(self.location + "-wal")
        return log.exists() and log.stat().st_size > 0

    def _connect(self) -> Connection:
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_NOMUTEX
        try:
            connection = Connection(self.location, flags)
            # Readers wait only while another process recovers or removes the log.
            connection.set_busy_timeout(_LOCK_SECONDS * 1000)
            connection.execute(_PRAGMAS).fetchall()
        except apsw.Error as error:
            raise self.translated(error) from None
        return connection

    def _set_up(self) -> None:
        if self._path is not None:
            _create_private(self._path)
        with self.read() as sql:
            current = self._format(sql)
            logged = self._path is None or sql.rows("PRAGMA journal_mode") == [("wal",)]
        if not logged:
            with self._borrowed() as connection:
                _patiently(connection, lambda c: c.rows("PRAGMA journal_mode = WAL"))
        if current < len(schema.MIGRATIONS):
            self.transact(self._migrate)

    def _format(self, sql: Sql) -> int:
        """0 for a file with nothing in it yet."""
        # SQLite takes a file of one byte for an empty database, and would write over it.
        stub = self._path is not None and self._path.stat().st_size == 1
        [(application,)] = sql.rows("PRAGMA application_id")
        if application == _APPLICATION_ID:
            return schema.format_of(sql, self.location)
        if stub or application or sql.rows("SELECT 1 FROM sqlite_schema LIMIT 1"):
            raise self._foreign()
        return 0

    def _migrate(self, sql: Sql) -> None:
        # Read again under the write lock: another process may have got here first.
        schema.migrate(sql, _DIALECT, self._format(sql))
        sql.rows(f"PRAGMA application_id = {_APPLICATION_ID}")


_OUT_OF_ROOM = (apsw.SQLITE_IOERR_WRITE, apsw.SQLITE_IOERR_SHMSIZE)


def _truncate_log(connection: Connection) -> None:
    connection.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)


def _patiently(
    connection: Connection,
    action: Callable[[Connection], object],
    seconds: float = _LOCK_SECONDS,
    each_milliseconds: int = 0,
) -> None:
    """Retry with jitter while the file is locked. SQLite's own back-off starves writers."""
    deadline = time.monotonic() + seconds
    connection.set_busy_timeout(each_milliseconds)
    try:
        while True:
            try:
                action(connection)
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0.0005, 0.003))
    finally:
        connection.set_busy_timeout(_LOCK_SECONDS * 1000)


# Closing any descriptor of a file drops the process's locks on it, so no thread may connect to a
# new file while another is still creating it.
_creating = threading.Lock()


def _create_private(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _creating, suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise unavailable(
            f"cannot create {path}: {error.strerror}. Choose another place with --db"
        ) from None
    if not path.is_file():
        raise unavailable(f"{path} is not a file; name one, such as {path / 'memory.db'}")


_open_files: weakref.WeakSet[SQLite] = weakref.WeakSet()


def _before_fork() -> None:
    """A connection carried across a fork corrupts the file. Both sides reconnect on next use."""
    for database in list(_open_files):
        database.close_idle()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
