"""Embedding facts that wait for the model: its rate, its cost, and what it does to recalls."""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice

from fraise._config import Settings
from fraise._engine import Engine

from .. import timing
from ..model import Bare, paths
from ..systems import ours
from ..timing import Line
from .job import Job

_FACTS_A_SECOND = 1000
_PROCESSES = 4
_QUIET_RECALLS = 200
# More than a recall would wait for, so that it is left to the background.
_BESIDE_RECALLS = 5000


def bare_rate(texts: list[str]) -> Line:
    """The network alone on every core, with the texts tokenised beforehand."""
    bare = Bare(*paths())
    feeds, cores = list(map(bare.feed, texts)), os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as threads:
        began = time.perf_counter()
        list(
            threads.map(lambda at: sum(map(len, map(bare.forward, feeds[at::cores]))), range(cores))
        )
        rate = len(feeds) / (time.perf_counter() - began)
    return {"work": "bare passes on all cores", "per_second": rate}


def rates(job: Job) -> list[Line]:
    turns = job.cache.corpus().spare(max(int(_FACTS_A_SECOND * job.seconds), 50))
    with job.cache.scratch() as folder:
        stores = [str(folder / f"{number}.db") for number in range(3)]
        for db in stores:
            ours.load(db, ours.facts(turns))
        with closing(Engine(Settings(db=stores[0]), background=False)) as engine:
            engine.embeddings.required_model()
            seconds = timing.timed(sum, engine.embeddings.finish())
        return [
            {"work": "backlog", "per_second": len(turns) / seconds},
            bare_rate([turn.text for turn in turns]),
            _commands("one process", stores[1], 1),
            _commands("four processes", stores[2], _PROCESSES),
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


def _commands(work: str, db: str, count: int) -> Line:
    """`fraise embed`, several times at once. Starting the processes counts too."""
    before, began = _children_seconds(), time.perf_counter()
    command = [sys.executable, "-m", "fraise", "embed", f"--db={db}"]
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen(command, **quietly) for _ in range(count)]
    if any(map(subprocess.Popen.wait, processes)):
        raise RuntimeError("fraise embed failed")
    seconds = time.perf_counter() - began
    return {"work": work, "seconds": seconds, "cpu_seconds": _children_seconds() - before}


def _children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
