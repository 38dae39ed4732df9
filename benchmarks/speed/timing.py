"""Clocks, percentiles and fresh processes."""

import multiprocessing
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import psutil

from fraise._core.background import THREAD

T = TypeVar("T")
R = TypeVar("R")

# One line of a table: `system`, `work`, and figures under the names of report.COLUMNS.
Line = dict[str, Any]

# Other processes may use this much of one core before a measurement is marked as disturbed.
_QUIET_CORES = 0.2
_FEWEST_CALLS = 5
_WARM_UP_CALLS = 50
_TURN_CALLS = 25


class Stopwatch:
    """Counts the processor time of this process, and of the children that it has waited for."""

    def __init__(self) -> None:
        self._start = self._now()

    def read(self) -> Line:
        wall, own, everyone = self._now() - self._start
        # The kernel counts in ticks, which says little about a short span.
        busy = everyone - own > _QUIET_CORES * max(wall, 1)
        return {"seconds": float(wall), "cpu_seconds": float(own), "busy": bool(busy)}

    @staticmethod
    def _now() -> np.ndarray:
        machine = psutil.cpu_times()
        everyone = machine.user + machine.nice + machine.system
        return np.array([time.perf_counter(), sum(os.times()[:4]), everyone])


def in_fresh_process(function: Callable[..., R], *arguments: object) -> R:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def timed(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def run(call: Callable[[T], R], items: Iterable[T], seconds: float) -> list[tuple[T, R, float]]:
    """Each item with its result and its time, until the items or the seconds run out."""
    done = []
    deadline = time.perf_counter() + seconds
    for item in items:
        start = time.perf_counter()
        result = call(item)
        end = time.perf_counter()
        done.append((item, result, end - start))
        if end > deadline and len(done) >= _FEWEST_CALLS:
            break
    return done


def warm_up(call: Callable[[T], object], items: Iterator[T], seconds: float) -> None:
    """Uses up some items, so that none of them is timed afterwards."""
    run(call, islice(items, _WARM_UP_CALLS), 5 * seconds)
    # Peers finish their indexes at ingest. Fraise finishes its own once it is being asked.
    for thread in threading.enumerate():
        if thread.name == THREAD:
            thread.join()
    run(call, islice(items, _FEWEST_CALLS), 0)


def quietest(rounds: Sequence[list[Line]]) -> list[Line]:
    """Each system's lines from its quickest round, but with the worst call of any."""
    by_line, slowness = list(zip(*rounds, strict=True)), defaultdict(float)
    for lines in by_line:
        slowness[lines[0]["system"]] += np.log(list(map(_slowness, lines)))
    kept = []
    for lines in by_line:
        line = lines[slowness[lines[0]["system"]].argmin()]
        worst = {"max_ms": max(each["max_ms"] for each in lines)} if "max_ms" in line else {}
        kept.append(line | worst)
    return kept


def _slowness(line: Line) -> float:
    return line.get("p50_ms") or line.get("seconds") or 1 / line.get("per_second", 1)


def in_turns(
    calls: dict[str, tuple[Callable[[Any], object], Sequence[Any]]], seconds: float
) -> list[Line]:
    """Time each kind of work on its items, a few at a turn, so that drift affects all alike."""
    streams = {work: (call, iter(items)) for work, (call, items) in calls.items()}
    for call, items in streams.values():
        warm_up(call, items, seconds)
    times: dict[str, list[float]] = {work: [] for work in calls}
    deadline = time.perf_counter() + seconds * len(calls)
    more = True
    while more:
        for work, (call, items) in streams.items():
            turn = run(call, islice(items, _TURN_CALLS), seconds)
            times[work] += [taken for *_, taken in turn]
            more &= len(turn) == _TURN_CALLS
        more &= time.perf_counter() < deadline
    return [latencies(work, taken) for work, taken in times.items()]


def latencies(work: str, times: Sequence[float]) -> Line:
    p50, p99, worst = (1000 * np.percentile(times, [50, 99, 100])).tolist()
    return {
        **{"work": work, "p50_ms": p50, "p99_ms": p99, "max_ms": worst},
        **{"per_second": len(times) / sum(times), "samples": len(times)},
    }
