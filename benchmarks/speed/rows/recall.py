"""Recall in process: with default settings, by vector alone, and by text alone."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from statistics import fmean

from .. import timing
from ..systems import PEERS, VectorStore
from ..timing import Line
from ..workload import TOP, Query
from .job import Job

WANTED_RECALL = 0.95
# Fraise is timed in turn with these, since the machine's speed drifts by more than they differ.
CLOSEST_PEER = "chroma"
TEXT_PEERS = ("tantivy", "tantivy-stop-words")

_QUERIES = 500


def answer(job: Job) -> list[Line]:
    from ..model import Bare, paths

    queries, bare = job.queries()[:_QUERIES], Bare(*paths())
    with job.open() as system, ExitStack() as stack:
        if isinstance(system, VectorStore):
            search = system.search
        else:
            search = stack.enter_context(closing(system.without_embedding(queries))).answer
        calls = {
            "end to end": (system.answer, queries),
            "search alone": (search, queries),
            "bare forward pass": (bare.forward, [bare.feed(query.text) for query in queries]),
        }
        calls |= _of_peers(job, [CLOSEST_PEER], queries, stack)
        return timing.in_turns(calls, job.seconds)


def vector(job: Job) -> list[Line]:
    queries = job.queries()[:_QUERIES]
    with job.open() as system:
        return [_least_effort(system, queries, filtered, job.seconds) for filtered in (False, True)]


def text(job: Job) -> list[Line]:
    queries = job.queries()
    with job.open() as system, ExitStack() as stack:
        calls = {"text": (system.answer, queries)} | _of_peers(job, TEXT_PEERS, queries, stack)
        # Questions differ tenfold in cost, so a median of a few would be mostly luck.
        return timing.in_turns(calls, 5 * job.seconds)


def _of_peers(
    job: Job, peers: Iterable[str], queries: list[Query], stack: ExitStack
) -> dict[str, tuple[Callable[[Query], object], list[Query]]]:
    return {
        peer: (stack.enter_context(job._replace(system=peer).open()).answer, queries)
        for peer in peers
        if job.system not in PEERS and job.cache.folder(peer, job.size).exists()
    }


def _least_effort(
    system: VectorStore, queries: list[Query], filtered: bool, seconds: float
) -> Line:
    """At the first effort that reaches the recall, or else the last."""
    for effort in system.efforts:
        system.set_effort(effort)
        done = _warm_run(partial(system.vector, filtered=filtered), queries, seconds)
        recall = fmean(
            len({*hits}.intersection(query.nearest_in_topic if filtered else query.nearest)) / TOP
            for query, hits, _ in done
        )
        if recall >= WANTED_RECALL:
            break
    notes = [f"{setting} {value}" for setting, value in effort.items()]
    notes += [f"never reaches {WANTED_RECALL}"] if recall < WANTED_RECALL else []
    line = timing.latencies("filtered" if filtered else "vector", [taken for *_, taken in done])
    return line | {"recall": recall, "note": ", ".join(notes)}


def _warm_run(
    search: Callable[[Query], list[str]], queries: list[Query], seconds: float
) -> list[tuple[Query, list[str], float]]:
    timing.warm_up(search, reversed(queries), seconds)
    return timing.run(search, queries, seconds)
