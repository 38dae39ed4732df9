"""The rows of the benchmark: who takes part in each, and which function measures it."""

from importlib import import_module
from typing import NamedTuple

from ..timing import Line, Stopwatch, in_fresh_process
from .footprint import EMPTY
from .job import Job

# The size of the rows that run at only one.
_MAIN_SIZE = 100_000

_DEFAULT = ("fraise", "fraise-turns")
_TEXT = ("fraise-text", "fraise-text-turns", "tantivy", "tantivy-stop-words", "fts5")
_VECTOR_PEERS = ("lancedb-rq", "lancedb-hnsw", "chroma", "mem0")
_STORES = (*_DEFAULT, "fraise-text", "fraise-vectors", "tantivy", "fts5", *_VECTOR_PEERS)


class Row(NamedTuple):
    title: str
    # Named, not imported, so that a process loads only the libraries of its own system.
    function: str
    systems: tuple[str, ...]
    # The one size that it is defined at. Without one, it runs at every size.
    size: int | None = None
    # Whether it compares systems, whose figures must then come from one run.
    compares: bool = False
    # Whether it is measured in several rounds: a shared machine can be slow for seconds on end.
    repeats: bool = True
    # Whether it also runs on more facts than there are real turns.
    fills_out: bool = False

    def sizes(self, asked: list[int], real: int) -> list[int]:
        asked = [size for size in asked if size <= real or self.fills_out]
        return [min(self.size, max(asked))] if self.size and asked else asked


ROWS = {
    "answer": Row("Default recall", "recall.answer", (*_DEFAULT, *_VECTOR_PEERS), compares=True),
    "vector": Row(
        "Vector search", "recall.vector", ("fraise-vectors", *_VECTOR_PEERS), compares=True
    ),
    "text": Row("Text recall", "recall.text", _TEXT, compares=True),
    "backlog": Row("Embedding a backlog", "backlog.rates", ("fraise",), _MAIN_SIZE, repeats=False),
    "during": Row("Recall beside a backlog", "backlog.recalls", ("fraise",), _MAIN_SIZE),
    "start": Row("A whole command", "footprint.start", _DEFAULT),
    "http": Row("Default recall over HTTP", "serving.http", _DEFAULT, _MAIN_SIZE),
    "postgres": Row("PostgreSQL against SQLite", "serving.postgres", ("fraise-text",), _MAIN_SIZE),
    "writes": Row("Durable single writes", "writing.writes", ("fraise-text",), _MAIN_SIZE),
    "after-writes": Row("Recall after a write", "writing.after_writes", ("fraise",), _MAIN_SIZE),
    "opening": Row("Opening and RAM", "footprint.opening", _STORES, repeats=False, fills_out=True),
    "graphs": Row("Many small graphs", "footprint.graphs", ("fraise-graphs",), _MAIN_SIZE),
    "ingest": Row("Ingest and disk", "footprint.ingest", _STORES, _MAIN_SIZE, repeats=False),
}


def prepare(name: str, job: Job) -> None:
    """Build what the row needs of this system."""
    job.cache.prepare(job.system, job.size)
    if name == "opening":
        job.cache.prepare(job.system, EMPTY)


def measure(name: str, job: Job) -> list[Line]:
    job.cache.read_through(job.system, job.size)
    watch = Stopwatch()
    lines = in_fresh_process(_call, ROWS[name].function, job)
    return [{"system": job.system, "busy": watch.read()["busy"]} | line for line in lines]


def _call(function: str, job: Job) -> list[Line]:
    module, _, name = function.partition(".")
    return getattr(import_module(f"{__name__}.{module}"), name)(job)
