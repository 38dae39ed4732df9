"""One SQLite file in WAL mode, shared by any number of threads and processes."""

import atexit
import threading
import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet, ref

import apsw

from .._core import forks
from .._core.interrupts import contextmanager
from ..errors import FraiseAPIError
from . import schema, sqlite_files
from .database import (
    LOCK_SECONDS,
    Database,
    Locked,
    Sql,
    closed,
    disk_full,
    locked,
    pause_before_retry,
    unavailable,
)
from .sqlite_files import Identity, Log, inode, token_of

MEMORY = ":memory:"

_APPLICATION_ID = int.from_bytes(b"FRSE")
_DIALECT = schema.Dialect("INTEGER", "BLOB", "INTEGER PRIMARY KEY AUTOINCREMENT", "WITHOUT ROWID")
# FULL makes a commit survive a power cut, and macOS also needs fullfsync for that.
# The page cache is small, since the system has its own. It grows only during a large write.
# Temporary data stays in memory, so that erased text reaches no other file.
_PRAGMAS = """PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864;
    PRAGMA cache_size = -2048; PRAGMA cache_spill = 16384"""
_DISK_FULL = (apsw.SQLITE_IOERR_WRITE, apsw.SQLITE_IOERR_SHMSIZE)
_SCRUB_SECONDS, _UNHURRIED_SCRUB_SECONDS = 3, 0.1
# How long one try of an urgent scrub keeps writers out while it waits for readers to finish.
_SCRUB_MILLISECONDS = 50
_IDLE_CONNECTIONS = 8


class Connection(apsw.Connection):
    timeline = None
    # The inodes that the -wal and -shm files had when this connection was opened.
    log: tuple[int | None, int | None] = (None, None)

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.executemany(sql, rows)

    @staticmethod
    def array(items: Sequence[Any]) -> object:
        return apsw.carray(tuple(items) if isinstance(items[0], str) else array("q", items))

    def pack(self, address: int) -> bytes | None:
        if not self.rows("SELECT 1 FROM packs WHERE address = ?", (address,)):
            return None
        with closing(self.blob_open("main", "packs", "pack", address, False)) as blob:
            return blob.read()

    def exclude_writers(self) -> None:
        """Do nothing, because every SQLite write has the whole file to itself."""

    def wait_for_locks(self, seconds: float) -> None:
        """Do nothing, because a SQLite transaction takes its only lock when it begins."""

    def rows_without_waiting(self, sql: str, milliseconds: int = 0) -> list[Any]:
        """Run a statement without SQLite's long wait for a lock, whose back-off starves writers."""
        try:
            self.set_busy_timeout(milliseconds)
            return self.rows(sql)
        finally:
            self.set_busy_timeout(LOCK_SECONDS * 1000)

    def checkpoint(self, mode: str, milliseconds: int = 0) -> bool:
        """Copy the log into the file. Return False if another connection was in the way."""
        [(is_busy, _, _)] = self.rows_without_waiting(
            f"PRAGMA wal_checkpoint({mode})", milliseconds
        )
        return not is_busy


class SQLite(Database):
    locks_by_graph = False
    retry_seconds = 0.003
    array = staticmethod(Connection.array)

    def __init__(self, path: Path | None) -> None:
        self.location = MEMORY if path is None else str(path)
        self._path = path
        self._log = Log(self.location if path is None else str(path.resolve()))
        # This is None until the file is set up, and always for a database in memory.
        self._identity: Identity | None = None
        # This is not a WeakSet, because that runs Python callbacks, which can swallow Ctrl-C.
        self._connections: set[ref[Connection]] = set()
        self._idle: list[Connection] = []
        # Once this is set, every call fails with it as the message.
        self._refusal: str | None = None
        # SQLite copies the log into the file on closing. That would damage a file that is not ours.
        self._skips_checkpoint = False
        # A database in memory has only one connection, so threads take turns with it.
        self._memory_lock = threading.RLock() if path is None else nullcontext()
        with forks.unforked():
            if path is not None:
                sqlite_files.create(path)
                _files.add(self)
                forks.before_fork(self, SQLite._disconnect)
                forks.in_child(self, SQLite._refuse_if_inherited)
        try:
            self._set_up()
        except BaseException:
            self._skips_checkpoint = self._log.has_writes()
            self._stop(closed().message)
            raise

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        with self._connection() as connection:
            connection.execute("BEGIN")
            yield connection

    def scrub(self, urgent: bool) -> bool:
        """Empty the log. Deleted rows are zeroed in the file, but stay in the log until then."""
        deadline = time.monotonic() + (_SCRUB_SECONDS if urgent else _UNHURRIED_SCRUB_SECONDS)
        wait = _SCRUB_MILLISECONDS if urgent else 0
        while True:
            try:
                with suppress(Locked), self._connection(writes=True) as connection:
                    # A passive checkpoint blocks no writer, and leaves little for the next to do.
                    connection.checkpoint("PASSIVE")
                    if connection.checkpoint("TRUNCATE", wait):
                        return True
            except FraiseAPIError:
                return False
            if not pause_before_retry(deadline, 10 * self.retry_seconds):
                return False

    def faults(self) -> list[str]:
        return [line for (line,) in self.rows("PRAGMA integrity_check(10)") if line != "ok"]

    def copy_to(self, path: Path) -> None:
        with self._connection() as connection:
            connection.execute("VACUUM INTO ?", (str(path),))
            with closing(Connection(str(path))) as copied:
                copied.rows(sqlite_files.new_token())

    def close(self) -> None:
        self._check_before_closing()
        self._stop(closed().message)

    @contextmanager
    def _try_writing(self, since: float) -> Iterator[Sql]:
        with self._connection(writes=True) as connection:
            connection.rows_without_waiting("BEGIN IMMEDIATE")
            yield connection
            # The write is acknowledged only if it is in the files that the next process will open.
            self._check_files(connection, writes=True)
            connection.execute("COMMIT")
            self._check_files(connection, writes=True)

    @contextmanager
    def _connection(self, writes: bool = False) -> Iterator[Connection]:
        """Check out a connection, and roll back whatever the block leaves uncommitted."""
        with forks.unforked(), self._memory_lock:
            if self._refusal is not None:
                raise unavailable(self._refusal)
            try:
                connection = self._check_out()
                try:
                    self._check_files(connection, writes)
                    yield connection
                finally:
                    # Roll back before calling any Python function, where Ctrl-C could be raised.
                    if connection.in_transaction:
                        connection.execute("ROLLBACK")
                    self._check_in(connection)
            except apsw.Error as error:
                raise self._translated(error) from None
            except OSError as error:
                if error.errno is None:  # This is not a file's error, but a caller's timeout.
                    raise
                raise unavailable(f"cannot use {error.filename} ({error.strerror})") from None

    def _check_out(self) -> Connection:
        if self._path is None and self._idle:  # The only connection to a database in memory.
            return self._idle[0]
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _check_in(self, connection: Connection) -> None:
        if self._path is None:
            self._idle[:] = [connection]
        elif self._refusal is None and len(self._idle) < _IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            self._close_connection(connection)

    def _close_connection(self, connection: Connection) -> None:
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self._skips_checkpoint)
        connection.close(force=True)
        if self._identity is not None:
            self._log.remove_note()

    def _connect(self) -> Connection:
        if self._path is None:
            connection = Connection(MEMORY)
            connection.rows(_PRAGMAS)
            return connection
        if (file := inode(self.location)) in _inherited:
            raise unavailable(_FORKED_MID_CALL)
        if self._identity is None:
            self._log.set_stray_aside()
        elif file != self._identity.inode:
            raise self._stop_for_lost_files(None)
        connection = Connection(
            self.location, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_NOMUTEX
        )
        self._connections.add(ref(connection, self._connections.discard))
        # The file is checked before the first statement, because that statement reads the log.
        if self._identity not in (None, (file, token_of(connection))):
            raise self._stop_for_lost_files(None)
        # Readers wait only while another process recovers or removes the log.
        connection.set_busy_timeout(LOCK_SECONDS * 1000)
        connection.rows(_PRAGMAS)
        if self._identity is not None:
            self._claim_log(connection, self._identity)
        return connection

    def _claim_log(self, connection: Connection, identity: Identity) -> None:
        connection.rows("PRAGMA schema_version")  # Any read opens the log.
        connection.log = self._log.inodes()
        self._log.write_note(identity)

    def _check_files(self, connection: Connection, writes: bool) -> None:
        """Raise if the file, or for a write its log, is no longer the one that was opened."""
        if self._identity is not None and (
            (inode(self.location), token_of(connection)) != self._identity
            or (writes and self._log.inodes() != connection.log)
        ):
            raise self._stop_for_lost_files(connection)

    def _stop_for_lost_files(self, connection: Connection | None) -> FraiseAPIError:
        """Refuse all further calls, and return the error that says which file has gone.

        The path is not opened again, because a server would then serve a new store with no keys.
        """
        assert self._identity is not None
        self._skips_checkpoint = True
        file, own_log = inode(self.location), connection.log[0] if connection else None
        cause = "was replaced while this process had it open"
        if file is None:
            cause = (
                "was deleted or moved while this process had it open. If it was moved, move it "
                "back, or move its -wal file with it, which holds its latest writes"
            )
        elif connection and (file, token_of(connection)) == self._identity:
            cause = "lost its -wal or -shm file while this process had it open"
            # The writes in the lost log are saved, unless another process has begun a new one.
            if self._log.inodes()[0] in (None, own_log):
                with suppress(apsw.Error):
                    connection.checkpoint("TRUNCATE", _SCRUB_MILLISECONDS)
        refusal = unavailable(
            f"{self.location} {cause}. Restart the process, or open the memory again, to use what "
            "is there now"
        )
        self._stop(refusal.message)
        if file is not None:
            with suppress(FraiseAPIError, OSError, apsw.Error):
                self._log.set_stray_aside(own_log)
        return refusal

    def _check_before_closing(self) -> None:
        """Check the files, so that closing does not write to another file in the same place."""
        if self._idle:
            with suppress(FraiseAPIError), self._connection(writes=True):
                pass

    def _stop(self, refusal: str) -> None:
        self._refusal = self._refusal or refusal
        self._close_idle()

    def _close_idle(self) -> None:
        with forks.unforked(), self._memory_lock, suppress(IndexError):
            while True:
                self._close_connection(self._idle.pop())

    def _open_connections(self) -> list[Connection]:
        return [connection for held in list(self._connections) if (connection := held())]

    def _disconnect(self) -> None:
        """Close every connection before a fork. Both sides connect again when next used.

        A child does not inherit its parent's file locks, but SQLite would believe that it held
        them if it inherited any connection to the file.
        """
        self._check_before_closing()
        self._idle.clear()
        # This includes connections that an interrupt kept from being checked in.
        for connection in self._open_connections():
            self._close_connection(connection)

    def _refuse_if_inherited(self) -> None:
        """Refuse the file in a child that was forked while a connection to it was in use."""
        if connections := self._open_connections():
            _inherited.setdefault(inode(self.location), []).extend(connections)
            self._refusal, self._idle = _FORKED_MID_CALL, []
            self._connections.clear()

    def _translated(self, error: apsw.Error) -> FraiseAPIError:
        place = self.location
        match error:
            case apsw.FullError():
                return disk_full()
            case apsw.IOError() if getattr(error, "extendedresult", None) in _DISK_FULL:
                return disk_full()
            case apsw.NotADBError():
                return self._not_a_store()
            case apsw.CorruptError() | apsw.SQLError():
                return unavailable(
                    f"{place} is damaged ({error}). Keep it as it is, run `fraise check`, and "
                    "restore a backup"
                )
            case apsw.BusyError():
                return locked(place)
            case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.PermissionsError():
                return unavailable(
                    f"cannot write to {place}: the file and its folder must both be writable. "
                    "Mend their permissions, or choose another place with --db"
                )
        return unavailable(f"cannot use {place} ({error}); check its disk")

    def _not_a_store(self) -> FraiseAPIError:
        return unavailable(
            f"{self.location} is not a Fraise store, or is damaged. It was left untouched; name "
            "another file with --db, or restore a backup"
        )

    def _set_up(self) -> None:
        with self.reading() as sql:
            current = self._format(sql)
        if self._path is not None:
            if self.rows("PRAGMA journal_mode") != [("wal",)]:
                self._start_log()
            with self._connection() as connection:
                self._identity = Identity(inode(self.location) or 0, token_of(connection) or 0)
                self._claim_log(connection, self._identity)
        if current < len(schema.MIGRATIONS):
            with self.writing() as sql:
                # The format is read again, because another process may have migrated it since.
                schema.migrate(sql, _DIALECT, self._format(sql))
                sql.rows(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _start_log(self) -> None:
        """Switch to WAL mode. The token is written first, so that it is in the file itself."""
        with self.writing() as sql:
            has_no_token = sql.rows("PRAGMA user_version") == [(0,)]
            if has_no_token and sql.rows("PRAGMA journal_mode") != [("wal",)]:
                sql.rows(sqlite_files.new_token())
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            with suppress(Locked), self._connection() as connection:
                connection.rows_without_waiting("PRAGMA journal_mode = WAL")
                return
            if not pause_before_retry(deadline, self.retry_seconds):
                raise locked(self.location)

    def _format(self, sql: Sql) -> int:
        """Return the store's format, or 0 for an empty file. Refuse any other kind of file."""
        # SQLite takes a file of one byte for an empty database, and would write over it.
        is_one_byte = self._path is not None and self._path.stat().st_size == 1
        [(application,)] = sql.rows("PRAGMA application_id")
        if application == _APPLICATION_ID:
            return schema.format_of(sql, self.location)
        if is_one_byte or application or sql.rows("SELECT 1 FROM sqlite_schema LIMIT 1"):
            raise self._not_a_store()
        return 0


_FORKED_MID_CALL = (
    "this process was forked by a signal handler in the middle of a call to the memory, and cannot "
    "use that file safely; fork outside the handler, or start the process with spawn"
)
# The connections that came along with such a fork, by their file's inode. They are kept open,
# because closing one would roll back part of the parent's transaction.
_inherited: dict[int | None, list[Connection]] = {}
_files: WeakSet[SQLite] = WeakSet()


@atexit.register
def _disconnect_all() -> None:
    """Close connections at exit, since Python would close them without checking their files.

    The store itself stays usable, since the program's own exit handlers may come after this one.
    """
    for database in list(_files):
        database._check_before_closing()
        database._close_idle()
