"""The corpus, its embeddings, and the stores built from them, all kept between runs."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from . import data, embedded, systems, workload
from .timing import Line, Stopwatch, in_fresh_process

# A bound on any large store.
_BYTES_A_FACT = 5000


class Cache(NamedTuple):
    root: Path

    @staticmethod
    def of(folder: Path, source: str | None) -> "Cache":
        name = data.STAND_IN if source == data.STAND_IN else "memora"
        cache = Cache(folder.absolute() / f"v{data.VERSION}" / name)
        cache.root.mkdir(parents=True, exist_ok=True)
        if not cache._corpus.exists():
            _keep(cache._corpus, data.read(source, folder))
        return cache

    def corpus(self) -> data.Corpus:
        return msgspec.msgpack.decode(self._corpus.read_bytes(), type=data.Corpus)

    def folder(self, system: str, size: int) -> Path:
        return self.root / str(size) / system

    def queries(self, size: int) -> list[workload.Query]:
        return msgspec.msgpack.decode(self._queries(size).read_bytes(), type=list[workload.Query])

    def prepare(self, system: str, size: int) -> Line:
        """Build it unless it is there. Returns what that cost."""
        if not self._queries(size).exists():
            _say(f"embedding {size:,} facts, and finding those nearest to each question")
            in_fresh_process(self._make_queries, size)
        if not (record := self._record(system, size)).exists():
            if shutil.disk_usage(self.root).free < (needed := 2 * size * _BYTES_A_FACT):
                raise OSError(f"the next store needs {needed / 1e9:.1f} GB free at {self.root}")
            _say(f"building {system} with {size:,} facts")
            record.write_text(json.dumps(in_fresh_process(self._build, system, size)))
        return json.loads(record.read_text())

    def read_through(self, system: str, size: int) -> None:
        """Put its files in the page cache, so that no system pays for the order of the runs."""
        for path in filter(Path.is_file, self.folder(system, size).rglob("*")):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass

    def discard(self, system: str, size: int) -> None:
        self._record(system, size).unlink(missing_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """On the stores' own disk, since the system's temporary folder may be in memory."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.root) as folder:
            yield Path(folder)

    @property
    def _corpus(self) -> Path:
        return self.root / "corpus.msgpack"

    def _queries(self, size: int) -> Path:
        return self.folder("queries.msgpack", size)

    def _record(self, system: str, size: int) -> Path:
        """Written last, so a store without one was interrupted."""
        return self.folder(f"{system}.json", size)

    def _reads(self, corpus: data.Corpus, size: int) -> Iterator[embedded.Read]:
        return embedded.reads(self.root / "embedded", corpus, size)

    def _make_queries(self, size: int) -> None:
        corpus = self.corpus()
        embedded.prepare(self.root / "embedded", corpus, size)
        stored = embedded.vectors(self._reads(corpus, size)) if size <= len(corpus.turns) else None
        _keep(self._queries(size), workload.make(corpus.questions, corpus.turns[:size], stored))

    def _build(self, system: str, size: int) -> Line:
        shutil.rmtree(folder := self.folder(system, size), ignore_errors=True)
        folder.mkdir()
        store, corpus = systems.find(system)(folder), self.corpus()
        turns = corpus.first(size)
        watch = Stopwatch()
        store.fill(turns, self._reads(corpus, size))
        cost = watch.read()
        store.close()
        held = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        return cost | {"per_second": size / cost["seconds"], "disk": held / size}


def _keep(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(msgspec.msgpack.encode(value))
    partial.replace(path)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
