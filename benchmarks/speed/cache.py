"""Built stores and workloads, kept between runs with what their building cost."""

import fcntl
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from . import data, systems, workload
from .timing import Line, Stopwatch, in_fresh_process

_CACHE_BYTES = 25e9
# A bound on any large store.
_BYTES_A_FACT = 3000
_LONGEST_INGEST_SECONDS = 360
# Up to this size every peer is built. Beyond it, a tenth of the size is built first, as a trial.
_ALWAYS_BUILT = 10_000


class Cache(NamedTuple):
    root: Path

    def folder(self, system: str, size: int) -> Path:
        return self.root / f"v{data.VERSION}" / str(size) / system

    def open(self, system: str, size: int) -> systems.System:
        opened = systems.find(system)(self.folder(system, size))
        opened.open()
        return opened

    def workload(self, size: int) -> workload.Workload:
        return msgspec.msgpack.decode(self._workload(size).read_bytes(), type=workload.Workload)

    def prepare_workload(self, size: int) -> None:
        with _locked(path := self._workload(size)):
            if not path.exists():
                _say(f"making the queries for {size:,} facts")
                in_fresh_process(_write_workload, path, size)

    def prepare(self, system: str, size: int) -> Line:
        """Build it unless it is there. Returns what that cost, or why it is `left_out`."""
        with _locked(record := self._record(system, size)):
            if not record.exists():
                if reason := self._too_slow(system, size):
                    return {"left_out": reason}
                self._check_room(size)
                _say(f"building {system} with {size:,} facts")
                cost = in_fresh_process(_build, system, self.folder(system, size), size)
                record.write_text(json.dumps(cost))
                _say(f"  {cost['seconds']:.1f} s, {cost['cpu_seconds']:.1f} s of processor time")
            return json.loads(record.read_text())

    def read_through(self, system: str, size: int) -> None:
        """Put its files in the page cache, so that no system pays for the order of the runs."""
        for path in filter(Path.is_file, self.folder(system, size).rglob("*")):
            with path.open("rb") as file:
                while file.read(1 << 20):
                    pass

    def discard(self, system: str, size: int) -> None:
        with _locked(record := self._record(system, size)):
            record.unlink(missing_ok=True)
            shutil.rmtree(self.folder(system, size), ignore_errors=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """On the stores' own disk, since the system's temporary folder may be in memory."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.root) as folder:
            yield Path(folder)

    def _workload(self, size: int) -> Path:
        return self.folder("queries.msgpack", size)

    def _record(self, system: str, size: int) -> Path:
        """Written last, so a store without one was interrupted."""
        return self.folder(f"{system}.json", size)

    def _too_slow(self, system: str, size: int) -> str | None:
        if system not in systems.PEERS or size <= _ALWAYS_BUILT:
            return None
        trial = self.prepare(system, size // 10)
        if "left_out" in trial:
            return trial["left_out"]
        seconds = 10 * trial["seconds"]
        if trial["busy"]:
            # The clock overstates the cost, and processor time leaves out waits for the disk.
            seconds = min(seconds, 10 * 1.5 * trial["cpu_seconds"])
        if seconds <= _LONGEST_INGEST_SECONDS:
            return None
        return (
            f"ingesting {size:,} facts would take about {seconds / 60:.0f} minutes, judging by "
            f"{size // 10:,}" + (" on a busy machine" if trial["busy"] else "")
        )

    def _check_room(self, size: int) -> None:
        needed = size * _BYTES_A_FACT
        if shutil.disk_usage(self.root).free < 2 * needed:
            raise OSError(f"the next store needs {2 * needed / 1e9:.1f} GB free at {self.root}")
        if _bytes_in(self.root) + needed > _CACHE_BYTES:
            raise OSError(f"{self.root} could pass {_CACHE_BYTES / 1e9:.0f} GB; delete a size")


def _build(system: str, folder: Path, size: int) -> Line:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    store = systems.find(system)(folder)
    facts = data.facts(size)
    vectors = data.vectors(facts.clusters) if store.takes_vectors else None
    watch = Stopwatch()
    own = store.fill(facts, vectors) or {}
    cost = watch.read()
    store.close()
    return cost | {"per_second": size / cost["seconds"], "disk": _bytes_in(folder) / size} | own


def _write_workload(path: Path, size: int) -> None:
    partial = path.with_suffix(".partial")
    partial.write_bytes(msgspec.msgpack.encode(workload.make(size)))
    partial.replace(path)


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """A run waits for a `--prepare` that is building the same thing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
