"""One connection to SQLite."""

import threading
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import apsw

from ..errors import FraiseAPIError
from .database import unavailable


class Connection(apsw.Connection):
    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self.executemany(sql, rows)

    @staticmethod
    def array(items: Sequence[Any]) -> object:
        return apsw.carray(tuple(items) if isinstance(items[0], str) else array("q", items))

    def exclude_writers(self) -> None:
        """Every write here has the whole file to itself."""

    def end_transaction(self) -> None:
        if self.in_transaction:
            self.execute("ROLLBACK")


class OnlyConnection:
    """A database in memory is its one connection, so threads take turns with it."""

    def __init__(self, connection: Connection) -> None:
        self._connection: Connection | None = connection
        self._turn = threading.RLock()

    def take(self) -> Connection:
        # If an interrupt cut this thread's last turn short, it holds the lock still: end that.
        self.release()
        self._turn.acquire()
        if self._connection is None:
            self.release()
            raise closed()
        self._connection.end_transaction()
        return self._connection

    def release(self) -> None:
        with suppress(RuntimeError):  # It is not this thread's to release.
            self._turn.release()

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close(force=True)
            self._connection = None


def closed() -> FraiseAPIError:
    return unavailable("this memory is closed; open it again")
