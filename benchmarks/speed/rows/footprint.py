"""What a store costs to build, to open and to hold, and what a command costs to start."""

import ctypes
import gc
import os
import random
import subprocess
import sys
import time
from contextlib import chdir, closing
from itertools import cycle, islice
from statistics import median

from .. import systems, timing
from ..timing import Line
from .job import Job

# A process that has this many facts open counts as empty: it has paid for its libraries.
EMPTY = 100
BUDGET_MB = 16

_QUERIES = 200
_REPEATS = 3
_STARTS = 9


def ingest(job: Job) -> list[Line]:
    return [{"work": "ingest"} | job.cache.prepare(job.system, job.size)]


def opening(job: Job) -> list[Line]:
    # Some peers take a minute to open, so they are measured only once.
    repeats = 1 if job.system in systems.PEERS or job.size < 10_000 else _REPEATS
    empty = timing.in_fresh_process(_open_and_ask, job._replace(size=EMPTY))
    runs = [timing.in_fresh_process(_open_and_ask, job) for _ in range(repeats)]
    line = {figure: median(run[figure] for run in runs) for figure in runs[0]}
    line["ram"] = (line.pop("grown") - empty["grown"]) / (job.size - EMPTY)
    return [{"work": "opening"} | line]


def start(job: Job) -> list[Line]:
    from .. import model

    commands = {
        "fraise recall": ["-m", "fraise", "recall", f"--db={job.unopened().path}", "--"],
        # Not the script's folder, whose modules would hide the standard library's.
        "bare script": ["-P", model.__file__, *model.paths()],
    }
    times: dict[str, list[float]] = {work: [] for work in commands}
    for query in job.queries()[: min(_STARTS, 2 + int(4 * job.seconds))]:
        for work, command in commands.items():
            times[work].append(timing.timed(_python, [*command, query.text]))
    # The first may have bytecode to compile.
    return [timing.latencies(work, taken[1:]) for work, taken in times.items()]


def graphs(job: Job) -> list[Line]:
    import fraise

    from ..systems import ours

    statements = [
        f"recall@{ours.graph_name(number)} {ours.phrase(query.text)}"
        for number, query in zip(range(job.size // ours.GRAPH_FACTS), cycle(job.queries()))
    ]
    random.Random(0).shuffle(statements)
    path = job.unopened().path
    os.environ.update(FRAISE_DB=str(path), FRAISE_EMBEDDER="none")
    with job.cache.scratch() as folder, chdir(folder):
        (folder / "fraise.config.toml").write_text(f"[engine]\nmemory-budget-mb = {BUDGET_MB}\n")
        memory = fraise.open(config="fraise.config.toml")

    with memory:
        memory.query(statements.pop())
        _release_freed_memory()
        before = timing.resident_bytes()
        times = [timing.timed(memory.query, statement) for statement in statements]
        grown = (timing.resident_bytes() - before) / 2**20
    note = f"{len(statements) + 1:,} graphs under a budget of {BUDGET_MB} MB"
    return [timing.latencies("cold graph", times) | {"grown_mb": grown, "note": note}]


def _open_and_ask(job: Job) -> Line:
    queries = iter(job.queries())
    began = time.perf_counter()
    system = job.unopened()
    system.preload()
    import_seconds = time.perf_counter() - began
    _release_freed_memory()
    before = timing.resident_bytes()
    with closing(system):
        began = time.perf_counter()
        system.open()
        system.answer(next(queries))
        open_seconds = time.perf_counter() - began
        timing.warm_up(system.answer, queries, job.seconds)
        warm_seconds = time.perf_counter() - began
        timing.run(system.answer, islice(queries, _QUERIES), job.seconds / 2)
        grown = timing.resident_bytes() - before
    times = {"import_s": import_seconds, "open_s": open_seconds, "warm_s": warm_seconds}
    return times | {"grown": grown}


def _release_freed_memory() -> None:
    """What the benchmark has freed would otherwise be reused, and hide that much growth."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _python(arguments: list[str]) -> None:
    """With bytecode, as an installed package has."""
    settings = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run(
        [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=settings
    )
