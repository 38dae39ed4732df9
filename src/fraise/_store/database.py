"""What the store needs of SQLite and of PostgreSQL, which is all that they do not share.

SQL is written once, in SQLite's spelling: `?` for a value, `IN carray(?)` for a list, and
`carray(?) AS wanted CROSS JOIN` for rows in the order of a list.
Both translate their driver's errors, so that callers see only FraiseAPIError.
"""

import logging
import random
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..errors import FraiseAPIError

T = TypeVar("T")

# What whoever opened the store must be told, even by a command that logs nothing else.
notices = logging.getLogger("fraise.notices")

# How long a write waits for another process's lock.
LOCK_SECONDS = 60


class Queries(Protocol):
    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]: ...

    def array(self, items: Sequence[int] | Sequence[str]) -> object:
        """The value to bind to `carray(?)`. It must not be empty."""


class Sql(Queries, Protocol):
    """A connection inside a transaction."""

    @property
    def origin(self) -> object:
        """Which run of which server it reads. After a failover, the next may lack some writes."""

    @property
    def failure(self) -> type[Exception]:
        """What the driver raises. It ends the whole transaction."""

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def pack(self, address: int) -> bytes | None:
        """It has megabytes, so each database reads it in the way that copies least."""

    def exclude_writers(self) -> None:
        """Wait for every other write to end, and let none begin until this one does."""

    def never_restart(self) -> None:
        """From here on the job cannot be run twice, so a lock must be waited for in place."""


class Database(Queries, Protocol):
    """Its own `rows` reads with one statement, which spares the round trips of a transaction."""

    # Where it is, in words that are safe to log.
    location: str
    # Whether a write locks only its own graphs, rather than the whole store.
    locks_by_graph: bool

    def read(self, job: Callable[[Sql], T]) -> T:
        """Run the job on one snapshot, which holds every write acknowledged before it began."""

    def transact(self, job: Callable[[Sql], T], seconds: float = LOCK_SECONDS) -> T:
        """Run the job whole or not at all, and return once it is durable.

        While it meets a lock it is started again, for this long. Then it raises Locked.
        """

    def scrub(self, urgent: bool) -> bool:
        """Clear erased bytes from the files, as far as it can be done. False if it must wait.

        Only an urgent scrub may hold writers up.
        """

    def faults(self) -> list[str]:
        """What the database's own check finds wrong."""

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to an empty file."""

    def close(self) -> None: ...


class Locked(FraiseAPIError):
    """Another process holds a lock that is needed. Nothing was written."""


def patiently(attempt: Callable[[], T], seconds: float, pause: float) -> T:
    """Retry while locked. Pauses are random, or one process could take every turn."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Locked:
            if time.monotonic() >= deadline:
                raise
        time.sleep(random.uniform(pause / 6, pause))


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
