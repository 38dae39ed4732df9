"""The rows of the benchmark: who takes part in each, and which function measures it."""

from importlib import import_module
from typing import NamedTuple

from ..systems import NAMES
from ..timing import Line, Stopwatch, in_fresh_process
from .footprint import EMPTY
from .job import Job

_VECTOR_PEERS = ("lancedb-rq", "lancedb-hnsw", "chroma", "mem0")
_ONE_GRAPH = tuple(name for name in NAMES if name != "fraise-graphs")
_TEXT = ("fraise-text",)


class Row(NamedTuple):
    title: str
    # Named, not imported, so that a process loads only the libraries of its own system.
    function: str
    systems: tuple[str, ...]
    # The one size that it is defined at. Without one, it runs at every size.
    size: int | None = None
    # Whether its targets compare systems, which must then come from one run.
    compares: bool = False
    # Whether it is measured in several rounds: a shared machine can be slow for seconds on end.
    repeats: bool = True

    def sizes(self, asked: list[int]) -> list[int]:
        return asked if self.size is None else [min(self.size, max(asked))]


ROWS = {
    "text": Row("Text recall", "recall.text", (*_TEXT, "tantivy", "fts5"), compares=True),
    "vector": Row(
        "Vector and hybrid recall",
        "recall.vector",
        ("fraise-vectors", *_VECTOR_PEERS),
        compares=True,
    ),
    "depth": Row("Depth 2 under the largest topic", "recall.depth", _TEXT),
    "model": Row("Recall with the built-in model", "recall.model", ("fraise-model",)),
    "http": Row("Text recall over HTTP", "serving.http", _TEXT, 1000),
    "postgres": Row("PostgreSQL against SQLite, over HTTP", "serving.postgres", _TEXT, 100_000),
    "writes": Row("Durable single writes", "writing.writes", _TEXT),
    "after-writes": Row("Recall after a write", "writing.after_writes", _TEXT),
    "opening": Row("Opening and RAM", "footprint.opening", _ONE_GRAPH, repeats=False),
    "start": Row("Starting a process", "footprint.start", (*_TEXT, "fraise-model"), 1000),
    "graphs": Row("Many small graphs", "footprint.graphs", ("fraise-graphs",), 1_000_000),
    "ingest": Row("Ingest and disk", "footprint.ingest", _ONE_GRAPH, repeats=False),
}


def prepare(name: str, job: Job) -> str | None:
    """Build what the row needs of this system, or say why it is left out."""
    if reason := job.cache.prepare(job.system, job.size).get("left_out"):
        return reason
    job.cache.prepare_workload(job.size)
    if name == "opening":
        job.cache.prepare(job.system, EMPTY)
        job.cache.prepare_workload(EMPTY)
    return None


def measure(name: str, job: Job) -> list[Line]:
    if reason := prepare(name, job):
        return [{"system": job.system, "left_out": reason}]
    if name != "ingest":
        job.cache.read_through(job.system, job.size)
    watch = Stopwatch()
    lines = in_fresh_process(_call, ROWS[name].function, job)
    return [{"system": job.system, "busy": watch.read()["busy"]} | line for line in lines]


def _call(function: str, job: Job) -> list[Line]:
    module, _, name = function.partition(".")
    return getattr(import_module(f"{__name__}.{module}"), name)(job)
