"""Durable writes, and what they do to the recalls that follow. Both work on a copy of the store."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import islice

import apsw

from .. import data, timing
from ..systems.ours import Text
from ..timing import Line
from . import load
from .job import Job
from .serving import serving

_CLIENTS = 32
_WRITES = 4000
_PAIRS = 500
_BATCH = 100
# Enough to take the index through its largest merge.
_MERGED_FACTS = 70_000


def writes(job: Job) -> list[Line]:
    statements = iter(_remembers(data.facts(5 * _WRITES, seed=1)))

    def fresh() -> list[str]:
        return list(islice(statements, _WRITES))

    with _copy(job) as store, closing(apsw.Connection(str(store.folder / "bare.db"))) as bare:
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
        with serving(store.path) as port:
            load.drive("warm-up", port, fresh()[:100], _CLIENTS, job.seconds / 4)
            lines.append(load.drive("1 HTTP client", port, fresh(), 1, job.seconds))
            lines.append(load.drive("32 HTTP clients", port, fresh(), _CLIENTS, job.seconds))
    return lines


def after_writes(job: Job) -> list[Line]:
    queries = iter(job.cache.workload(job.size).text)
    facts = data.facts(_PAIRS, seed=2)
    times: dict[str, list[float]] = {}
    with _copy(job) as store:

        def recall() -> float:
            return timing.timed(store.text, next(queries))

        def recall_after(statement: str) -> float:
            if store.memory.query(statement).get("forgotten") == 0:
                raise RuntimeError("a forget found nothing to erase")
            return recall()

        # Before any change, since an index that has had some may stay slower.
        timing.warm_up(store.text, queries, job.seconds)
        times["quiet"] = [recall() for _ in range(2 * _PAIRS)]
        done = timing.run(recall_after, _remembers(facts), job.seconds)
        times["after a write"] = [taken for _, taken, _ in done]
        # Facts from all over the store, not only the latest.
        old = dict.fromkeys(query.source for query in islice(queries, min(_PAIRS, job.size // 4)))
        done = timing.run(recall_after, [f"forget '{text}'" for text in old], job.seconds)
        times["after a forget"] = [taken for _, taken, _ in done]
        times["while it grows"] = [recall() for _ in _grow(store, min(job.size, _MERGED_FACTS))]
    return [timing.latencies(work, taken) for work, taken in times.items()]


def _grow(store: Text, count: int) -> Iterator[None]:
    facts = data.facts(count, seed=3)
    rows = zip(facts.texts, facts.topics, facts.entities, strict=True)
    while batch := list(islice(rows, _BATCH)):
        store.memory.remember_many(
            {"value": text, "topics": [topic], "entities": entities}
            for text, topic, entities in batch
        )
        yield


def _in_threads(store: Text, statements: list[str], seconds: float) -> Line:
    shares = [statements[client::_CLIENTS] for client in range(_CLIENTS)]
    with ThreadPoolExecutor(_CLIENTS) as pool:
        start = time.perf_counter()
        runs = list(pool.map(lambda share: timing.run(store.memory.query, share, seconds), shares))
        elapsed = time.perf_counter() - start
    times = [taken for done in runs for *_, taken in done]
    return timing.latencies("32 threads", times) | {"per_second": len(times) / elapsed}


def _remembers(facts: data.Facts) -> list[str]:
    return [
        f"remember '{text}' topic:{topic} " + " ".join(f"entity:{name}" for name in entities)
        for text, topic, entities in zip(facts.texts, facts.topics, facts.entities, strict=True)
    ]


@contextmanager
def _copy(job: Job) -> Iterator[Text]:
    with job.cache.scratch() as folder:
        shutil.copytree(job.cache.folder(job.system, job.size), folder, dirs_exist_ok=True)
        # Or the first commits would wait for the whole copy to reach the disk.
        os.sync()
        with closing(Text(folder)) as store:
            store.open()
            yield store
