"""A store: its transactions, and what concerns all of its graphs at once."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .._facts import GraphName
from .._search import analyser
from ..errors import FraiseAPIError
from . import derived, embedded, rows, schema
from .database import Database, Sql, T, unavailable
from .sqlite import MEMORY, SQLite
from .writer import Writer

Writers = dict[GraphName, Writer]

# A write also sweeps expired facts from this many graphs besides its own.
_SWEPT_GRAPHS = 8
_DUE = "SELECT name FROM graphs WHERE id IN (SELECT graph FROM facts WHERE expires <= ?)"


class Store:
    def __init__(self, url: str) -> None:
        """Open or create it. Raises FraiseAPIError, having changed nothing, if it is not usable."""
        self.database = _connect(url)
        self.read = self.database.read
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
        own = set(names)

        def transaction(sql: Sql) -> tuple[T, bool]:
            due = {rows.graph_name(name) for (name,) in sql.rows(_DUE, (now,))}
            graphs = own.union(list(due - own)[:_SWEPT_GRAPHS])
            # In one order everywhere, so that two batches cannot each wait for the other.
            writers = {n: Writer(sql, n, now) for n in sorted(graphs, key=rows.stored_name)}
            adopted = schema.current_settings(sql).get("model")
            ours = model is not None and embedded.same_model(
                adopted or embedded.adopt(sql, model), model
            )
            for name, writer in writers.items():
                writer.keeps_passages = ours
                if name in due:
                    writer.erase(writer.expired(now))
            result = job(writers)
            for writer in writers.values():
                writer.finish()
            return result, any(writer.erased for writer in writers.values())

        result, erased = self.database.transact(transaction)
        if erased:
            self.scrub()
        return result

    def scrub(self) -> None:
        """Clear erased bytes from the files, and note if that has to wait."""
        self.unscrubbed = not self.database.scrub()

    def sweep(self, now: int) -> None:
        """Erase every expired fact, and finish any scrubbing that had to wait."""
        with self.read() as sql:
            due = [rows.graph_name(name) for (name,) in sql.rows(_DUE, (now,))]
        for start in range(0, len(due), _SWEPT_GRAPHS):
            self.write(due[start : start + _SWEPT_GRAPHS], now, lambda writers: None)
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
        partial = Path(name)
        try:
            self.database.copy_to(partial)
            copy = SQLite(partial)
            try:
                # A restored graph goes back in time, so no index of the original may follow it.
                copy.transact(derived.renew_epochs)
                if not copy.scrub():
                    raise unavailable(f"cannot finish writing {path}; check its disk")
            finally:
                copy.close()
            partial.replace(path)
        finally:
            for suffix in ("", "-wal", "-shm", "-journal"):
                Path(name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        if self.unscrubbed:
            self.scrub()
        self.database.close()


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
        raise unavailable("PostgreSQL needs an extra: pip install 'fraisedb[postgres]'") from None
    return PostgreSQL(url)
