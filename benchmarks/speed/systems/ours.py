"""Fraise: filled as `fraise import` fills it, and asked through the public API."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

import fraise.client
from fraise._core.config import DEFAULT_MODEL, Settings
from fraise._core.facts import Fact
from fraise._engine import Engine
from fraise._index.blocks import passage_code
from fraise._store import Draft, Passage, draft
from fraise._store.loading import Load

from ..data import Turn
from ..embedded import Read
from ..workload import Query
from . import System, VectorStore

GRAPH_FACTS = 100

_CHUNK = 10_000


class Text(System):
    """With `--embedder none`. Each turn is a fact by itself, as the peers hold it."""

    model = "none"
    has_threads = False

    @property
    def path(self) -> Path:
        return self.folder / "fraise.db"

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        load(str(self.path), facts(turns, self.has_threads))

    def open(self) -> None:
        self.memory = fraise.open(self.path, model=self.model)

    def close(self) -> None:
        if hasattr(self, "memory"):
            self.memory.close()

    def answer(self, query: Query) -> list[str]:
        return _texts(self.memory.recall(query=query.text))


class TextTurns(Text):
    """In their conversations, whose turns are ranked with their neighbours."""

    has_threads = True


class Default(Text):
    model = DEFAULT_MODEL

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        drafts = map(_embedded, facts(turns, self.has_threads), reads)
        with closing(Engine(Settings(db=str(self.path)), background=False)) as engine:
            sum(engine.embeddings.finish(redo=True))  # This makes the model the store's.
            loading = Load()
            while chunk := list(islice(drafts, _CHUNK)):
                with engine.store.writing(0, engine.clock(), engine.store.model()) as writer:
                    loading.store(writer, chunk)

    def preload(self) -> None:
        """The stores of one process share the model."""
        with fraise.open(":memory:", model=self.model) as memory:
            memory.remember("The model is loaded.")

    def without_embedding(self, queries: list[Query]) -> "Default":
        """A second handle, whose model has read these questions already."""
        engine = Engine(Settings(db=str(self.path)))
        engine.embeddings.for_query = cache(engine.embeddings.for_query)
        other = type(self)(self.folder)
        other.memory = fraise.Memory(engine)
        for query in queries:
            other.answer(query)
        return other


class Turns(Default):
    has_threads = True


class Vectors(VectorStore, Text):
    """Handed vectors, as the peers are."""

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        load(str(self.path), map(_with_vector, facts(turns), reads))

    def open(self) -> None:
        """With recency off. It reorders near ties, which recall@10 would count as misses."""
        settings = Settings(db=str(self.path), embedder="none", half_life=-1)
        self.memory = fraise.Memory(Engine(settings))

    def vector(self, query: Query, filtered: bool) -> list[str]:
        topics = [query.topic] if filtered else None
        return _texts(self.memory.recall(vector=query.vector, topics=topics))


class Graphs(Text):
    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        records = facts(turns)
        with closing(Engine(Settings(db=str(self.path), embedder="none"))) as engine:
            for number in range(len(turns) // GRAPH_FACTS):
                list(engine.load(graph_name(number), islice(records, GRAPH_FACTS)))


def graph_name(number: int) -> str:
    return f"user{number}"


def phrase(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def facts(turns: list[Turn], has_threads: bool = False) -> Iterator[Fact]:
    for turn in turns:
        thread = turn.thread if has_threads else None
        yield Fact(turn.text, (turn.topic,), said=turn.said, thread=thread)


def load(db: str, records: Iterable[Fact]) -> None:
    with closing(Engine(Settings(db=db, embedder="none"))) as engine:
        list(engine.load(0, records))


def _texts(found: fraise.RecallResult) -> list[str]:
    if found.degraded:
        raise RuntimeError(f"not the recall that was to be timed: {found.degraded}")
    return [hit.value for hit in found]


def _with_vector(fact: Fact, read: Read) -> Fact:
    fact.vector = read.vector
    return fact


def _embedded(fact: Fact, read: Read) -> Draft:
    new = draft(fact)
    new.passages = [
        Passage(passage_code(np.frombuffer(vector, np.float32)), bits)
        for vector, bits in read.passages
    ] or [Passage(b"", b"")]
    return new
