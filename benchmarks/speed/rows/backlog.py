"""Embedding facts that wait for the model: its rate, its cost, and what it does to recalls."""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice

import psutil

from .. import timing
from ..model import Bare, paths
from ..systems import ours
from ..timing import Line
from .job import Job

_PROCESSES = 4
# Short, so that a stopped process does not lose its leases.
_TURN_SECONDS = 0.25
_QUIET_RECALLS = 200
# More than a recall would wait for, so that it is left to the background.
_BESIDE_RECALLS = 5000


class BarePasses:
    """The network alone on every core, with the texts tokenised beforehand."""

    def __init__(self, texts: list[str]) -> None:
        self._bare = Bare(*paths())
        self._feeds = iter(list(map(self._bare.feed, texts)))
        self._count, self._seconds = 0, 0.0

    def run(self, seconds: float) -> bool:
        """Returns whether there was any left."""

        def work(_: int) -> tuple[int, float]:
            done = timing.run(self._bare.forward, self._feeds, seconds)
            return len(done), sum(taken for *_, taken in done)

        with ThreadPoolExecutor(cores := os.cpu_count() or 1) as threads:
            counts, times = zip(*threads.map(work, range(cores)), strict=True)
        self._count += sum(counts)
        self._seconds += sum(times) / cores
        return any(counts)

    def line(self) -> Line:
        return {"work": "bare passes on all cores", "per_second": self._count / self._seconds}


class _Commands:
    """`fraise embed`, several times at once, which runs only in its turns. Starting counts too."""

    def __init__(self, db: str, count: int) -> None:
        command = [sys.executable, "-m", "fraise", "embed", f"--db={db}"]
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._running = [psutil.Popen(command, **quietly) for _ in range(count)]
        for process in self._running:
            process.suspend()
        self.seconds = self.cpu_seconds = 0.0

    def run(self, seconds: float) -> bool:
        """Returns whether any is still at work."""
        before, began = _children_seconds(), time.perf_counter()
        for process in self._running:
            process.resume()
        ended, self._running = psutil.wait_procs(self._running, seconds)
        for process in self._running:
            process.suspend()
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += _children_seconds() - before
        if any(process.returncode for process in ended):
            raise RuntimeError("fraise embed failed")
        return bool(self._running)

    def kill(self) -> None:
        for process in self._running:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def rates(job: Job) -> list[Line]:
    """The three take turns, since the machine's speed drifts by more than they differ."""
    turns = job.cache.corpus().first(job.size)
    bare = BarePasses([turn.text for turn in reversed(turns)])
    with job.cache.scratch() as folder, ExitStack() as stack:
        groups = {}
        for work, count in (("one process", 1), ("four processes", _PROCESSES)):
            ours.load(db := str(folder / f"{count}.db"), ours.facts(turns))
            groups[work] = _Commands(db, count)
            stack.callback(groups[work].kill)
        os.sync()
        going = [bare, *groups.values()]
        while going := [one for one in going if one.run(_TURN_SECONDS)]:
            pass
    return [
        bare.line(),
        *[
            {"work": work, "per_second": len(turns) / one.seconds, "cpu_seconds": one.cpu_seconds}
            for work, one in groups.items()
        ],
    ]


def recalls(job: Job) -> list[Line]:
    queries, turns = cycle(job.queries()), job.cache.corpus().spare(_BESIDE_RECALLS)
    with job.open_copy() as store:
        timing.warm_up(store.answer, queries, job.seconds)
        quiet = timing.run(store.answer, islice(queries, _QUIET_RECALLS), job.seconds)
        # Into the graph that is asked, whose index must then take in each batch.
        store.memory.remember_many(f"Again: {turn.text}" for turn in turns)
        done = timing.run(lambda query: store.memory.recall(query=query.text), queries, job.seconds)
    beside = [taken for _, found, taken in done if found.degraded]
    return [
        timing.latencies("quiet", [taken for *_, taken in quiet]),
        *([timing.latencies("beside a backlog", beside)] if beside else []),
    ]


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
