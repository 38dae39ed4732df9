"""The interface that SQLite and PostgreSQL both implement, and the errors that they share.

SQL is written once, in SQLite's spelling: `?` for a value, `IN carray(?)` for a list, and
`carray(?) AS wanted CROSS JOIN` for rows in the order of a list.
Both translate their driver's errors, so that callers see only FraiseAPIError.
"""

import logging
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from .._core.interrupts import contextmanager
from ..errors import FraiseAPIError

# Messages to this logger are shown even by a command that logs nothing else.
notices = logging.getLogger("fraise.notices")

# How long a write waits for another process's lock.
LOCK_SECONDS = 60


class Queries(Protocol):
    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]: ...

    def array(self, items: Sequence[int] | Sequence[str]) -> object:
        """Return the value to bind to `carray(?)`. `items` must not be empty."""


class Sql(Queries, Protocol):
    """A connection inside a transaction."""

    @property
    def timeline(self) -> object:
        """A value that changes after a restart, a failover or a restore, which can undo writes."""

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def pack(self, address: int) -> bytes | None:
        """Read a pack. Packs take megabytes, so each database avoids copies in its own way."""

    def exclude_writers(self) -> None:
        """Wait for every other write to end, and let none begin until this one ends."""

    def wait_for_locks(self, seconds: float) -> None:
        """Make later statements wait this long for a lock, instead of failing at once."""


class Database(ABC, Queries):
    # A path or URL that is safe to log.
    location: str
    # Whether a write locks only its own graphs, rather than the whole store.
    locks_by_graph: bool
    # The longest pause between two attempts to take the write lock.
    retry_seconds: float

    @abstractmethod
    def reading(self) -> AbstractContextManager[Sql, None]:
        """Open a snapshot that holds every write acknowledged before it began."""

    @contextmanager
    def writing(
        self,
        seconds: float = LOCK_SECONDS,
        take_locks: Callable[[Sql], object] = lambda sql: None,
        since: float | None = None,
    ) -> Iterator[Sql]:
        """Open a transaction that commits durably when the block ends, or rolls back if it raises.

        The locks are taken before the block starts: first the database's, and then any that
        `take_locks` takes. Both are tried again until `seconds` after `since`, which is a reading
        of `time.monotonic` and defaults to now. After that, Locked is raised.
        """
        since, has_locks = since or time.monotonic(), False
        while True:
            try:
                with self._try_writing(since) as sql:
                    take_locks(sql)
                    sql.wait_for_locks(seconds)
                    has_locks = True
                    yield sql
                return
            except Locked:
                if has_locks or not pause_before_retry(since + seconds, self.retry_seconds):
                    raise

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        """Run one query in a snapshot of its own."""
        with self.reading() as snapshot:
            return snapshot.rows(sql, values)

    @abstractmethod
    def scrub(self, urgent: bool) -> bool:
        """Clear erased bytes from the files where possible. Return False if a reader prevents it.

        Only an urgent scrub may hold up writers.
        """

    @abstractmethod
    def faults(self) -> list[str]:
        """Return the problems that the database's own integrity check finds."""

    @abstractmethod
    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to an empty file."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _try_writing(self, since: float) -> AbstractContextManager[Sql, None]:
        """Open a transaction in which a lock that is taken raises Locked almost at once."""


class Locked(FraiseAPIError):
    """Another process holds a lock that is needed. Nothing was written."""


def pause_before_retry(deadline: float, longest: float) -> bool:
    """Sleep and return True, or return False if the deadline has passed.

    The pause is random, because otherwise one process could take every turn.
    """
    if time.monotonic() >= deadline:
        return False
    time.sleep(random.uniform(longest / 6, longest))
    return True


def locked(location: str) -> Locked:
    return Locked(503, f"another process has kept {location} locked; try again")


def unavailable(message: str) -> FraiseAPIError:
    return FraiseAPIError(503, message)


def closed() -> FraiseAPIError:
    return unavailable("this memory is closed; open it again")


def disk_full() -> FraiseAPIError:
    return FraiseAPIError(
        507, "the store's disk is full, and nothing was written; free some space and try again"
    )
