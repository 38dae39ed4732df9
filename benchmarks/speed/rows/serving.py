"""Recall over HTTP: against the bare model's rate, and on PostgreSQL against SQLite."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path
from statistics import fmean

import pytest

from tests import support

from ..systems import ours
from ..timing import Line
from . import load
from .backlog import BarePasses
from .job import Job

_CLIENTS = 16
_WARM_UP = 100
_TURNS = 6


def http(job: Job) -> list[Line]:
    """The servers and the bare model take turns, since the machine's speed drifts."""
    statements, cores = _recalls(job), os.cpu_count() or 1
    bare = BarePasses([query.text for query in job.queries()] * 10 * cores)
    with ExitStack() as stack:
        ports = {
            work: stack.enter_context(serving(job.unopened().path, *flags))
            for work, flags in (
                ("one process", ()),
                ("a process for each core", (f"--processes={cores}",)),
            )
        }
        for port in ports.values():
            # Long enough for each process to load the model and finish its index.
            load.drive("warm-up", port, 10 * statements, _CLIENTS, 3 * job.seconds)
        asked = cycle(statements)
        turns: dict[str, list[Line]] = {work: [] for work in ports}
        for _ in range(_TURNS):
            for work, port in ports.items():
                turns[work].append(load.drive(work, port, asked, _CLIENTS, job.seconds / 2))
            bare.run(job.seconds / 2)
    return [*map(_mean, turns.values()), bare.line()]


def postgres(job: Job) -> list[Line]:
    try:
        cluster = support.Postgres()
    except pytest.skip.Exception:
        return [{"left_out": "PostgreSQL is not installed"}]
    statements = _recalls(job)
    lines = []
    with closing(cluster):
        ours.load(url := cluster.new_database(), ours.facts(job.cache.corpus().first(job.size)))
        # As it would be after a while, and so that neither starts while recalls are timed.
        cluster.sql("VACUUM ANALYZE", url)
        cluster.sql("CHECKPOINT")
        for work, db in (("SQLite", job.unopened().path), ("PostgreSQL", url)):
            with serving(db, "--embedder=none") as port:
                load.drive("first", port, statements[:1], 1, job.seconds)
                load.drive("warm-up", port, statements[1:_WARM_UP], 1, job.seconds)
                lines.append(load.drive(work, port, statements[_WARM_UP:], 1, job.seconds))
    return lines


def _mean(lines: list[Line]) -> Line:
    figures = [name for name in lines[0] if name != "work"]
    joins = {"max_ms": max, "samples": sum}
    return lines[0] | {
        name: joins.get(name, fmean)([line[name] for line in lines]) for name in figures
    }


@contextmanager
def serving(db: Path | str, *flags: str) -> Iterator[int]:
    with closing(support.Server(db, *flags)) as server:
        support.eventually(lambda: server.request("GET", "/").body["embedder"] != "loading")
        yield server.port
        server.stop()


def _recalls(job: Job) -> list[str]:
    return [f"recall {ours.phrase(query.text)}" for query in job.queries()]
