"""Recall over HTTP: against a bare route, and on PostgreSQL against SQLite."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests import support

from .. import data
from ..systems import ours
from ..timing import Line
from . import load
from .job import Job

_CLIENTS = 16
_WARM_UP = 200


def http(job: Job) -> list[Line]:
    statements = _recalls(job)
    half = len(statements) // 2
    lines = []
    for name, server in (("bare route", _bare_server()), ("recall", serving(_store(job)))):
        with server as port:
            load.drive("warm-up", port, statements[:_WARM_UP], _CLIENTS, job.seconds)
            for clients, share in ((1, statements[_WARM_UP:half]), (_CLIENTS, statements[half:])):
                work = f"{name}, {clients} at once"
                lines.append(load.drive(work, port, share, clients, job.seconds))
    return lines


def postgres(job: Job) -> list[Line]:
    try:
        cluster = support.Postgres()
    except pytest.skip.Exception:
        return [{"left_out": "PostgreSQL is not installed"}]
    statements = _recalls(job)
    lines = []
    with closing(cluster):
        ours.load(url := cluster.new_database(), data.facts(job.size))
        # As it would be after a while, and so that neither starts while recalls are timed.
        cluster.sql("VACUUM ANALYZE", url)
        cluster.sql("CHECKPOINT")
        for work, db in (("SQLite", _store(job)), ("PostgreSQL", url)):
            with serving(db) as port:
                load.drive("first", port, statements[:1], 1, job.seconds)
                load.drive("warm-up", port, statements[1:_WARM_UP], 1, job.seconds)
                lines.append(load.drive(work, port, statements[_WARM_UP:], 1, job.seconds))
    return lines


@contextmanager
def serving(db: Path | str) -> Iterator[int]:
    with closing(support.Server(db, "--embedder=none")) as server:
        yield server.port
        server.stop()


@contextmanager
def _bare_server() -> Iterator[int]:
    port = support.free_port()
    command = [sys.executable, "-m", f"{__package__}.bare_server", str(port)]
    with subprocess.Popen(command, cwd=support.ROOT) as process:
        try:
            support.eventually(lambda: _listens(port))
            yield port
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _store(job: Job) -> Path:
    return ours.Text(job.cache.folder(job.system, job.size)).path


def _recalls(job: Job) -> list[str]:
    return [f"recall {query.words}" for query in job.cache.workload(job.size).text]
