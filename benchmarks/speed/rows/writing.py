"""Durable writes, and what they do to the recalls that follow. Both work on a copy of the store."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice

import apsw

from .. import timing
from ..systems.ours import Text, phrase
from ..timing import Line
from . import load
from .job import Job
from .serving import serving

_CLIENTS = 32
_WRITES = 4000
_PAIRS = 200


def writes(job: Job) -> list[Line]:
    statements = iter(_remembers(job, 5 * _WRITES))

    def fresh() -> list[str]:
        return list(islice(statements, _WRITES))

    with job.open_copy() as store, closing(apsw.Connection(f"{store.folder}/bare.db")) as bare:
        bare.execute(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; "
            "CREATE TABLE facts (text)"
        ).fetchall()
        # A log that has reached its full size is overwritten, which is quicker than growing it.
        bare.execute("INSERT INTO facts VALUES (zeroblob(5000000))")
        same = fresh()
        calls = {
            "bare SQLite commit": (
                lambda t: bare.execute("INSERT INTO facts VALUES (?)", (t,)),
                same,
            ),
            "1 thread": (store.memory.query, same),
        }
        lines = timing.in_turns(calls, job.seconds / 2)
        lines.append(_in_threads(store, fresh(), job.seconds))
        with serving(store.path, "--embedder=none") as port:
            load.drive("warm-up", port, fresh()[:100], _CLIENTS, job.seconds / 4)
            lines.append(load.drive("1 HTTP client", port, fresh(), 1, job.seconds))
            lines.append(load.drive("32 HTTP clients", port, fresh(), _CLIENTS, job.seconds))
    return lines


def after_writes(job: Job) -> list[Line]:
    queries = cycle(job.queries())
    # Facts from all over the store, not only the latest.
    old = job.cache.corpus().first(job.size)[:: max(job.size // _PAIRS, 4)]
    times: dict[str, list[float]] = {}
    with job.open_copy() as store:

        def recall() -> float:
            return timing.timed(store.answer, next(queries))

        def recall_after(statement: str) -> float:
            if store.memory.query(statement).get("forgotten") == 0:
                raise RuntimeError("a forget found nothing to erase")
            return recall()

        # Before any change, since an index that has had some may stay slower.
        timing.warm_up(store.answer, queries, job.seconds)
        times["quiet"] = [recall() for _ in old]
        forgets = [f"forget {phrase(turn.text)}" for turn in old]
        for work, writes in (
            ("after a write", _remembers(job, _PAIRS)),
            ("after a forget", forgets),
        ):
            times[work] = [taken for _, taken, _ in timing.run(recall_after, writes, job.seconds)]
    return [timing.latencies(work, taken) for work, taken in times.items()]


def _in_threads(store: Text, statements: list[str], seconds: float) -> Line:
    shares = [statements[client::_CLIENTS] for client in range(_CLIENTS)]
    with ThreadPoolExecutor(_CLIENTS) as pool:
        start = time.perf_counter()
        runs = list(pool.map(lambda share: timing.run(store.memory.query, share, seconds), shares))
        elapsed = time.perf_counter() - start
    times = [taken for done in runs for *_, taken in done]
    return timing.latencies("32 threads", times) | {"per_second": len(times) / elapsed}


def _remembers(job: Job, count: int) -> list[str]:
    """Numbered, so that each is new to the store."""
    turns = zip(range(count), cycle(job.cache.corpus().spare(count)))
    return [f"remember {phrase(f'{n}. {turn.text}')} topic:{turn.topic}" for n, turn in turns]
