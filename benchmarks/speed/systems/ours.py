"""Fraise: filled as `fraise import` fills it, and queried in FQL through the public API."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import fraise.client
from fraise._config import DEFAULT_MODEL, Settings
from fraise._engine import Engine
from fraise._facts import Fact, Request
from fraise._index.blocks import passage_code
from fraise._models import Embedding
from fraise._store import Draft, Passage, Writers, draft
from fraise._store.loading import Load
from fraise.client._local import Local

from .. import data, sentences
from ..timing import Line
from ..workload import Query
from . import System

GRAPH_FACTS = 100

# Half a minute apart from the start of 2025, in microseconds, so that recency has work to do.
_FIRST_SAID, _SAID_STEP = 1_735_689_600_000_000, 30_000_000
_CHUNK = 10_000
_COPY_COSINE = 0.85


class Text(System):
    model = "none"

    @property
    def path(self) -> Path:
        return self.folder / "fraise.db"

    def fill(self, facts: data.Facts, vectors: np.ndarray | None) -> Line | None:
        load(str(self.path), facts, vectors)

    def open(self) -> None:
        self.memory = fraise.open(self.path, model=self.model)

    def close(self) -> None:
        if hasattr(self, "memory"):
            self.memory.close()

    def text(self, query: Query) -> list[str]:
        return self.recall(f"recall {query.words}")

    def recall(self, statement: str, parameters: dict[str, object] | None = None) -> list[str]:
        results = self.memory.query(statement, parameters=parameters)["results"]
        if "degraded" in results:
            raise RuntimeError(f"not the recall that was to be timed: {results['degraded']}")
        return [hit["value"] for hit in results["hits"]]


class Vectors(Text):
    takes_vectors = True

    def open(self) -> None:
        """With recency off. It reorders near ties, which recall@10 would count as misses."""
        settings = Settings(db=str(self.path), embedder="none", half_life=-1)
        self.memory = fraise.Memory(Local(Engine(settings)))

    def vector(self, query: Query, filtered: bool) -> list[str]:
        return self._search("recall", query, filtered)

    def hybrid(self, query: Query, filtered: bool) -> list[str]:
        return self._search(f"recall {query.words}", query, filtered)

    def _search(self, start: str, query: Query, filtered: bool) -> list[str]:
        scope = f" topic:{query.topic}" if filtered else ""
        return self.recall(f"{start}{scope} vec:$v", {"v": query.vector})


class Model(Text):
    """English sentences. The model reads a sample, and the rest get its outputs, perturbed."""

    model = DEFAULT_MODEL

    def fill(self, facts: data.Facts, vectors: np.ndarray | None) -> Line:
        texts = sentences.facts(len(facts.texts))
        with closing(Engine(Settings(db=str(self.path)), background=False)) as engine:
            model = engine.embeddings.required_model()
            start = time.perf_counter()
            sample = [model.embed_fact(text)[0] for text in texts[: sentences.SAMPLE]]
            rate = len(sample) / (time.perf_counter() - start)
            # A real write first, which makes the model the store's.
            engine.execute(Request(f"remember {phrase(texts[0])}"))
            records = _records(facts._replace(texts=texts), None)
            drafts = islice(_with_passages(records, sample), 1, None)
            while chunk := list(islice(drafts, _CHUNK)):
                job = partial(_store_drafts, chunk)
                engine.store.write([0], engine.clock(), job, engine.store.model())
        return {"per_second": rate, "note": f"the model's own rate, on {len(sample):,} facts"}

    def preload(self) -> None:
        """The stores of one process share the model."""
        with fraise.open(":memory:", model=self.model) as memory:
            memory.remember("The model is loaded.")

    def open(self) -> None:
        super().open()
        self._questions = iter(sentences.questions())

    def ask(self, query: Query) -> list[str]:
        """The synthetic words mean nothing to a model, so it asks the next English question."""
        return self.answer(next(self._questions))

    def answer(self, question: str) -> list[str]:
        return self.recall(f"recall {phrase(question)}")


class Graphs(Text):
    def fill(self, facts: data.Facts, vectors: np.ndarray | None) -> None:
        records = _records(facts, None)
        with closing(Engine(Settings(db=str(self.path), embedder="none"))) as engine:
            for number in range(len(facts.texts) // GRAPH_FACTS):
                list(engine.load(graph_name(number), islice(records, GRAPH_FACTS)))


def graph_name(number: int) -> str:
    return f"user{number}"


def phrase(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def load(db: str, facts: data.Facts, vectors: np.ndarray | None = None) -> None:
    with closing(Engine(Settings(db=db, embedder="none"))) as engine:
        *_, totals = engine.load(0, _records(facts, vectors))
    if totals.stored != len(facts.texts):
        raise RuntimeError(f"{totals.stored} of {len(facts.texts)} facts were stored")


def _records(facts: data.Facts, vectors: np.ndarray | None) -> Iterator[Fact]:
    for row, text in enumerate(facts.texts):
        yield Fact(
            text,
            (facts.topics[row],),
            facts.entities[row],
            said=_FIRST_SAID + row * _SAID_STEP,
            vector=None if vectors is None else vectors[row].tobytes(),
        )


def _with_passages(records: Iterator[Fact], sample: list[Embedding]) -> Iterator[Draft]:
    random = np.random.default_rng(7)
    vectors = originals = np.array([meaning.vector for meaning in sample], np.float32)
    while chunk := list(islice(records, len(sample))):
        for fact, vector, meaning in zip(chunk, vectors, sample, strict=False):
            new = draft(fact)
            new.passages = [Passage(passage_code(vector), meaning.bits.tobytes())]
            yield new
        vectors = data.near(originals, _COPY_COSINE, random)


def _store_drafts(drafts: list[Draft], writers: Writers) -> int:
    return Load().store(writers[0], drafts)
