"""Recall over HTTP: against the bare model's rate, and on PostgreSQL against SQLite."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import pytest

from tests import support

from ..systems import ours
from ..timing import Line
from . import load
from .backlog import bare_rate
from .job import Job

_CLIENTS = 16
_WARM_UP = 100


def http(job: Job) -> list[Line]:
    statements, lines = _recalls(job), []
    for workers in sorted({1, os.cpu_count() or 1}):
        flags = [f"--workers={workers}"] if workers > 1 else []
        with serving(job.unopened().path, *flags) as port:
            # Long enough for each process to load the model and finish its index.
            load.drive("warm-up", port, 10 * statements, _CLIENTS, 3 * job.seconds)
            work = "a process for each core" if flags else "one process"
            lines.append(load.drive(work, port, 10 * statements, _CLIENTS, 2 * job.seconds))
    # For about as long, or the best of a few short spells would be mostly luck.
    asked = islice(cycle(job.queries()), max(int(1000 * job.seconds), 20))
    return [*lines, bare_rate([query.text for query in asked])]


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


@contextmanager
def serving(db: Path | str, *flags: str) -> Iterator[int]:
    with closing(support.Server(db, *flags)) as server:
        support.eventually(lambda: server.request("GET", "/").body["embedder"] != "loading")
        yield server.port
        server.stop()


def _recalls(job: Job) -> list[str]:
    return [f"recall {ours.phrase(query.text)}" for query in job.queries()]
