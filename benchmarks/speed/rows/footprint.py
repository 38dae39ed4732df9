"""What a store costs to build, to open and to hold, and what a command costs to start."""

import ctypes
import gc
import os
import random
import subprocess
import sys
import time
from contextlib import chdir, closing
from itertools import islice
from statistics import median

from .. import data, sentences, systems, timing
from ..timing import Line
from .job import Job

# A process that has this many facts open counts as empty: it has paid for its libraries.
EMPTY = 100
BUDGET_MB = 64

_QUERIES = 200
_REPEATS = 3
_STARTS = 7


def ingest(job: Job) -> list[Line]:
    return [{"work": "ingest"} | job.cache.prepare(job.system, job.size)]


def opening(job: Job) -> list[Line]:
    # Some peers take a minute to open, and no target rests on their figures.
    repeats = 1 if job.system in systems.PEERS or job.size < 10_000 else _REPEATS
    empty = timing.in_fresh_process(_open_and_ask, job._replace(size=EMPTY))
    runs = [timing.in_fresh_process(_open_and_ask, job) for _ in range(repeats)]
    line = {figure: median(run[figure] for run in runs) for figure in runs[0]}
    line["ram"] = (line.pop("grown") - empty["grown"]) / (job.size - EMPTY)
    return [{"work": "opening"} | line]


def start(job: Job) -> list[Line]:
    store = systems.find(job.system)(job.cache.folder(job.system, job.size))
    recall = ["-m", "fraise", "recall", f"--db={store.path}", f"--embedder={store.model}"]
    if store.model == "none":
        queries = job.cache.workload(job.size).text
        commands = {
            "python": [["-c", "pass"]] * _STARTS,
            "import fraise": [["-c", "import fraise"]] * _STARTS,
            "fraise recall": [recall + query.words.split() for query in queries[:_STARTS]],
        }
    else:
        commands = {"fraise recall": [[*recall, text] for text in sentences.questions()[:_STARTS]]}
    lines = []
    for work, runs in commands.items():
        # The first may have bytecode to compile.
        _, *done = timing.run(_python, runs, job.seconds)
        lines.append(timing.latencies(work, [taken for *_, taken in done]))
    return lines


def graphs(job: Job) -> list[Line]:
    import fraise

    from ..systems import ours

    texts = data.facts(job.size).texts[:: ours.GRAPH_FACTS]
    statements = [
        f"recall@{ours.graph_name(number)} {' '.join(text.split()[:4])}"
        for number, text in enumerate(texts[: job.size // ours.GRAPH_FACTS])
    ]
    random.Random(0).shuffle(statements)
    path = ours.Graphs(job.cache.folder(job.system, job.size)).path
    os.environ.update(FRAISE_DB=str(path), FRAISE_EMBEDDER="none")
    with job.cache.scratch() as folder, chdir(folder):
        (folder / "fraise.config.toml").write_text(f"[engine]\nmemory-budget-mb = {BUDGET_MB}\n")
        memory = fraise.open()

    def recall(statement: str) -> None:
        if not memory.query(statement)["results"]["count"]:
            raise RuntimeError(f"nothing was found by: {statement}")

    with memory:
        recall(statements.pop())
        _release_freed_memory()
        before = timing.resident_bytes()
        times = [timing.timed(recall, statement) for statement in statements]
        grown = (timing.resident_bytes() - before) / 2**20
    note = f"{len(texts):,} graphs under a budget of {BUDGET_MB} MB"
    return [timing.latencies("cold graph", times) | {"grown_mb": grown, "note": note}]


def _open_and_ask(job: Job) -> Line:
    queries = iter(job.cache.workload(job.size).vector)
    began = time.perf_counter()
    system = systems.find(job.system)(job.cache.folder(job.system, job.size))
    system.preload()
    import_seconds = time.perf_counter() - began
    _release_freed_memory()
    before = timing.resident_bytes()
    with closing(system):
        began = time.perf_counter()
        system.open()
        system.ask(next(queries))
        open_seconds = time.perf_counter() - began
        timing.warm_up(system.ask, queries, job.seconds)
        warm_seconds = time.perf_counter() - began
        timing.run(system.ask, islice(queries, _QUERIES), job.seconds / 2)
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
