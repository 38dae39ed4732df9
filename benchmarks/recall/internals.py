"""The two measurements that the public API cannot give. Nothing else here reaches inside Fraise."""

import time
from statistics import median
from unittest.mock import patch

import numpy as np

from fraise._core.config import DEFAULT_MODEL
from fraise._embedding import Loader
from fraise._ranking import query, search, weights

from . import runs
from .sets.shape import Corpus
from .stores import Stored


def ablations(store: Stored, corpora: list[Corpus]) -> dict[str, list[runs.Answer]]:
    """The answers without each part of the score that this set brings into play."""
    first = corpora[0]
    used = {
        part.source
        for question in first.questions
        for hit in store.memory.explain(query=question.text, graph=first.name, **question.arguments)
        for part in hit.contributions
    }
    tables = {
        name: table for name, table in vars(weights).items() if name.startswith(("PLAIN", "TURN"))
    }
    found = {}
    for part in filter(used.__contains__, weights.TURN | weights.PLAIN):
        muted = {name: table | {part: 0.0} for name, table in tables.items()}
        with patch.multiple(weights, **muted):
            found[part] = runs.ask(store, corpora)
    for label, module in (("spread", search), ("episode", search), ("recency", query)):
        if label in used:
            with patch.object(module, label.upper(), (0, 0) if label == "spread" else 0):
                found[label] = runs.ask(store, corpora)
    return found


def forward_pass(questions: list[str]) -> float:
    """The median seconds of the default model's runtime alone, with its input ready."""
    model = Loader(DEFAULT_MODEL).load()
    seconds = []
    for question in questions:
        ids = np.array([model._splitter._tokenizer.encode(question).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        started = time.perf_counter()
        model._session.run(None, feed)
        seconds.append(time.perf_counter() - started)
    return median(seconds)
