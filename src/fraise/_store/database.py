"""What the store needs of SQLite and of PostgreSQL, which is all that they do not share.

SQL is written once, in SQLite's spelling: `?` for a value, `IN carray(?)` for a list, and
`carray(?) AS wanted CROSS JOIN` for rows in the order of a list.
Both translate their driver's errors, so that callers see only FraiseAPIError.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..errors import FraiseAPIError

T = TypeVar("T")


class Queries(Protocol):
    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]: ...

    def array(self, items: Sequence[int] | Sequence[str]) -> object:
        """The value to bind to `carray(?)`. It must not be empty."""


class Sql(Queries, Protocol):
    """A connection inside a transaction."""

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def exclude_writers(self) -> None:
        """Wait for every other write to end, and let none begin until this one does."""


class Database(Queries, Protocol):
    """Its own `rows` reads with one statement, which spares the round trips of a transaction."""

    # Where it is, in words that are safe to log.
    location: str
    # Whether a read waits for neither a network nor a writer, and so takes microseconds.
    local: bool

    def read(self) -> AbstractContextManager[Sql]:
        """One snapshot, which holds every write acknowledged before it began."""

    def transact(self, job: Callable[[Sql], T]) -> T:
        """Run the job whole or not at all. Returns once durable."""

    def scrub(self) -> bool:
        """Clear erased bytes from the files, as far as it can be done. False if it must wait."""

    def faults(self) -> list[str]:
        """What the database's own check finds wrong."""

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to an empty file."""

    def close(self) -> None: ...


def unavailable(message: str) -> FraiseAPIError:
    return FraiseAPIError(503, message)


def disk_full() -> FraiseAPIError:
    return FraiseAPIError(
        507, "the store's disk is full, and nothing was written; free some space and try again"
    )
