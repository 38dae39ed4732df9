"""A store: its transactions, and what concerns all of its graphs at once."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from .._facts import GraphName
from .._installing import extra_repair
from .._search import analyser
from ..errors import FraiseAPIError
from . import derived, rows, schema, transaction
from .database import Database, T, unavailable
from .group_commit import GroupCommit
from .sqlite import MEMORY, SQLite
from .transaction import SWEPT_GRAPHS, Write, Writers


class Store:
    def __init__(self, url: str) -> None:
        """Open or create it. Raises FraiseAPIError, having changed nothing, if it is not usable."""
        self.database = _connect(url)
        self.read = self.database.read
        self._commits = GroupCommit(self._commit)
        # Whether erased bytes are waiting for a reader to let go of the log.
        self.unscrubbed = False
        try:
            with self.read() as sql:
                analysed_by = schema.settings(sql).get("analyser")
            if analysed_by != analyser.VERSION:
                self.database.transact(derived.rebuild)
        except BaseException:
            self.database.close()
            raise

    def write(
        self,
        names: Iterable[GraphName],
        now: int,
        job: Callable[[Writers], T],
        model: str | None = None,
    ) -> T:
        """Run the job in one durable transaction, with the graphs locked and rid of expired facts.

        `model` is the tag of the model whose passages the job brings. The first becomes the
        store's, and a writer's `keeps_passages` says whether this one is.
        """
        write = Write(names, now, job, model)
        if self.database.local:
            self._commits.run(write)
        else:  # PostgreSQL shares commits by itself, and writes to several graphs at once.
            self._commit([write])
        if write.erased:
            self.scrub()
        if write.error is not None:
            raise write.error
        return cast(T, write.result)

    def scrub(self) -> None:
        """Clear erased bytes from the files, and note if that has to wait."""
        self.unscrubbed = not self.database.scrub()

    def sweep(self, now: int) -> None:
        """Erase every expired fact, and finish any scrubbing that had to wait."""
        due = transaction.with_expired_facts(self.database, now)
        for start in range(0, len(due), SWEPT_GRAPHS):
            self.write(due[start : start + SWEPT_GRAPHS], now, lambda writers: None)
        if self.unscrubbed:
            self.scrub()

    def repack(self, name: GraphName, start: int, now: int) -> None:
        """Pack a block again. Packs only save time, so failing costs nothing more."""
        with suppress(FraiseAPIError):
            self.write([name], now, lambda writers: writers[name].put_pack(start))

    def graphs(self, after: GraphName | None = None) -> Iterator[tuple[GraphName, int]]:
        """Names and how many facts each stores, history included: numbers first, then names."""
        last = b"" if after is None else rows.stored_name(after)
        while True:
            with self.read() as sql:
                query = "SELECT name, facts FROM graphs WHERE name > ? ORDER BY name LIMIT 256"
                page = sql.rows(query, (last,))
            if not page:
                return
            yield from ((rows.graph_name(name), facts) for name, facts in page)
            last = page[-1][0]

    def unembedded_graphs(self) -> list[GraphName]:
        with self.read() as sql:
            found = sql.rows("SELECT name FROM graphs WHERE embedded_to < next_key")
        return [rows.graph_name(name) for (name,) in found]

    def model(self) -> str | None:
        with self.read() as sql:
            return schema.settings(sql).get("model")

    def backup(self, path: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole."""
        handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        os.close(handle)
        unfinished = Path(name)
        try:
            self.database.copy_to(unfinished)
            copy = SQLite(unfinished)
            try:
                # A restored graph goes back in time, so no index of the original may follow it.
                copy.transact(derived.renew_epochs)
                if not copy.scrub():
                    raise unavailable(f"cannot finish writing {path}; check its disk")
            finally:
                copy.close()
            unfinished.replace(path)
        finally:
            for suffix in ("", "-wal", "-shm", "-journal"):
                Path(name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        if self.unscrubbed:
            self.scrub()
        self.database.close()

    def _commit(self, writes: list[Write]) -> None:
        self.database.transact(partial(transaction.run, writes))


def _connect(url: str) -> Database:
    scheme, is_url, _ = url.partition("://")
    if not is_url:
        return SQLite(None if url == MEMORY else Path(os.path.expanduser(url)).absolute())  # noqa: PTH111
    if scheme not in ("postgresql", "postgres"):
        raise unavailable(
            f"{scheme[:40]}:// is not a kind of store; give a file's path, :memory: or a "
            "postgresql:// URL. For a running Fraise server, use --addr or FraiseClient"
        )
    try:
        from .postgres import PostgreSQL
    except ImportError:
        raise unavailable(f"PostgreSQL needs a driver; {extra_repair('postgres')}") from None
    return PostgreSQL(url)
