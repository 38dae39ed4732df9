"""Keep a SQLite file with its own write-ahead log, whatever is moved or deleted under a process.

SQLite finds the log by its name alone. It would go on committing to a deleted file, and would
apply the old file's log to a backup restored in its place. So each file carries a random token,
and for as long as there is a log, a note beside it (`-owner`) says which file the log belongs to.
"""

import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from .database import notices, unavailable

# Where `PRAGMA user_version` is in the file's header.
_TOKEN_OFFSET = 60
# The sizes of the log's header and of the header of each of its pages.
_LOG_HEADER_BYTES, _FRAME_BYTES, _LARGEST_PAGE = 32, 24, 1 << 16
_SET_ASIDE = (
    "the log beside %s belonged to a file that has gone from there, and was set aside as %s. It "
    "holds that file's latest writes. If you moved the file, rename this to its new name plus -wal "
    "before you open it; otherwise delete it"
)


class Identity(NamedTuple):
    inode: int
    # The token never changes, and a backup gets its own. It is 0 in a file made without one.
    token: int


class _Note(NamedTuple):
    owner: Identity
    log_inode: int | None


def new_token() -> str:
    """Return the statement that gives a file its token."""
    return f"PRAGMA user_version = {random.SystemRandom().randrange(1, 1 << 31)}"


def token_of(connection: apsw.Connection) -> int | None:
    """Read the token from the file's header, not from the log.

    The read goes through SQLite, because closing another descriptor would drop SQLite's locks.
    """
    whole, token = connection.read("main", 0, _TOKEN_OFFSET, 4)
    return int.from_bytes(token) if whole else None


def inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino  # noqa: PTH116
    except (FileNotFoundError, NotADirectoryError):
        return None


class Log:
    """The -wal, -shm and -owner files that are beside a store while it is open."""

    def __init__(self, store: str) -> None:
        self._store = store
        self._wal, self._shm, self._note = (store + end for end in ("-wal", "-shm", "-owner"))

    def inodes(self) -> tuple[int | None, int | None]:
        return inode(self._wal), inode(self._shm)

    def has_writes(self) -> bool:
        try:
            return Path(self._wal).stat().st_size > 0
        except OSError:
            return False

    def write_note(self, owner: Identity) -> None:
        """Write the note. It only adds safety, so a failure to write it is ignored."""
        if self._read_note() != (note := _Note(owner, inode(self._wal))):
            with suppress(OSError), open(self._note, "w", opener=_private) as file:
                file.write(f"{owner.inode} {owner.token} {note.log_inode}")

    def remove_note(self) -> None:
        """Remove the note once the last connection has closed and removed the log."""
        with suppress(OSError):
            if inode(self._wal) is None:
                Path(self._note).unlink(missing_ok=True)

    def set_stray_aside(self, known_stray: int | None = None) -> None:
        """Move the log aside if it belongs to another file. Raise if that cannot be decided.

        `known_stray` is the inode of a log that the caller knows to be another file's.
        """
        # The note is read first: a process that is creating the store writes it last.
        if (note := self._read_note()) is None or note.owner == self._current_identity():
            return
        # Processes take turns, or the slower of two would move the quicker one's new log.
        folder = os.open(Path(self._store).parent, os.O_RDONLY)
        try:
            _lock(folder)
            if self._read_note() == note and (current := self._current_identity()) != note.owner:
                # A log with another inode is not the noted one. The folder may have been copied.
                if inode(self._wal) in (note.log_inode, None):
                    _, token = current
                    self._set_aside(token, note.owner.token, certain=note.log_inode == known_stray)
                Path(self._note).unlink(missing_ok=True)
        finally:
            os.close(folder)

    def _current_identity(self) -> tuple[int | None, int | None]:
        if (file := inode(self._store)) is None:
            return None, None
        with closing(apsw.Connection(self._store, apsw.SQLITE_OPEN_READONLY)) as connection:
            return file, token_of(connection)

    def _set_aside(self, token: int | None, noted_token: int, certain: bool) -> None:
        """Rename a log that holds writes, since its file may still exist. Delete an empty one."""
        if self.has_writes():
            if token == noted_token and not certain:
                raise unavailable(
                    f"{self._store} was replaced by a copy, and the writes in {self._wal} may not "
                    "fit it. Both were left untouched. Stop every process that uses the store. "
                    f"Then, if the copy is an older one, delete {self._wal} and {self._shm}; if it "
                    f"is the very same file, delete {self._note}"
                )
            if token not in (None, noted_token) and token in self._tokens_in_log():
                return  # The file's own log was copied in with it, over the noted one.
            aside = Path(self._wal).replace(f"{self._wal}.stray-{time.time_ns() // 10**6}")
            notices.warning(_SET_ASIDE, self._store, aside)
        for name in (self._shm, self._wal):
            Path(name).unlink(missing_ok=True)

    def _tokens_in_log(self) -> Iterator[int | None]:
        """Yield the token in each copy of the first page. SQLite holds no lock on the -wal file."""
        with Path(self._wal).open("rb") as log:
            page_bytes = int.from_bytes(log.read(_LOG_HEADER_BYTES)[8:12])
            while page_bytes <= _LARGEST_PAGE and (frame := log.read(_FRAME_BYTES + page_bytes)):
                if int.from_bytes(frame[:4]) == 1:
                    yield int.from_bytes(frame[_FRAME_BYTES + _TOKEN_OFFSET :][:4])

    def _read_note(self) -> _Note | None:
        if sys.platform == "win32":  # Windows lets nobody replace or delete an open file.
            return None
        try:
            file, token, log = map(int, Path(self._note).read_bytes().split())
        except (OSError, ValueError):
            return None
        return _Note(Identity(file, token), log)


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)


def _private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)


# Closing any descriptor of a file drops the process's locks on it, so no thread may connect to a
# new file while another is still creating it.
_creating = threading.Lock()


def create(path: Path) -> None:
    """Create an empty file that only its owner can read, unless the file exists."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _creating, suppress(FileExistsError):
            os.close(_private(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    except OSError as error:
        raise unavailable(
            f"cannot create {path}: {error.strerror}. Choose another place with --db"
        ) from None
    if not path.is_file():
        raise unavailable(f"{path} is not a file; name one, such as {path / 'memory.db'}")
