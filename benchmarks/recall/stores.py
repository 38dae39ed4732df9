"""Keep each set's store between runs, since embedding it takes far longer than asking it."""

import hashlib
import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

import fraise

from .sets.originals import CACHE
from .sets.shape import Corpus, Labels

_STALLED_SECONDS = 10


class Stored(NamedTuple):
    memory: fraise.Memory
    # By corpus, what each fact's id stands for, in the order that the facts were stored.
    labels: dict[str, dict[str, Labels]]


def open_memory(path: Path | str, model: str) -> fraise.Memory:
    """`model` is "default", or anything that `fraise.open` takes."""
    return fraise.open(path, model=None if model == "default" else model)


@contextmanager
def stored(
    name: str, corpora: list[Corpus], model: str = "default", folder: Path = CACHE
) -> Iterator[Stored]:
    """The set's store, with a graph for each corpus. Only what it lacks is written or embedded."""
    # With no model the embeddings are just not read, so that needs no store of its own.
    embedded_by = re.sub(r"[^\w-]+", "-", "default" if model == "none" else model)
    path = folder / f"{name}.{embedded_by}.db"
    folder.mkdir(parents=True, exist_ok=True)
    with open_memory(path, model) as memory:
        labels = {}
        for corpus in tqdm(corpora, f"storing {name}", disable=None, leave=False):
            ids = _ids(memory, corpus, path.with_suffix(".json"))
            by_id = labels[corpus.name] = {}
            # Plain facts with equal text are one fact, which stands for them all.
            for fact_id, item in zip(ids, corpus.items, strict=True):
                by_id[fact_id] = by_id.get(fact_id, frozenset()) | item.labels
        _await_embedding(memory, list(labels))
        yield Stored(memory, labels)


def _ids(memory: fraise.Memory, corpus: Corpus, ledger: Path) -> list[str]:
    """Each item's id. The ledger beside the store keeps them, so that labels stay out of it."""
    facts = [item.arguments for item in corpus.items]
    digest = hashlib.sha256(json.dumps(facts, default=str, sort_keys=True).encode()).hexdigest()
    graphs = json.loads(ledger.read_bytes()) if ledger.exists() else {}
    known = graphs.get(corpus.name, {})
    # The last id shows that this is still the store that the ledger was written for.
    if known.get("digest") == digest and memory.recall(id=known["ids"][-1], graph=corpus.name):
        return known["ids"]
    # Whatever is there is from an interrupted run, or from a reader that has since changed.
    memory.forget(graph=corpus.name, all=True)
    ids = memory.remember_many(facts, graph=corpus.name)
    draft = ledger.with_suffix(".tmp")
    draft.write_text(json.dumps(graphs | {corpus.name: {"digest": digest, "ids": ids}}))
    draft.replace(ledger)
    return ids


def _await_embedding(memory: fraise.Memory, graphs: list[str]) -> None:
    """Of all at once, since one may have to wait for the others."""
    before, moved = None, time.monotonic()
    while pending := {graph: n for graph in graphs if (n := memory.describe(graph=graph).pending)}:
        if pending != before:
            before, moved = pending, time.monotonic()
        elif time.monotonic() - moved > _STALLED_SECONDS:
            # A recall either sets the model to work, or says why it cannot.
            if degraded := memory.recall(query="anything new", graph=min(pending)).degraded:
                raise SystemExit(degraded)
            moved = time.monotonic()
        time.sleep(0.2)
