"""How much evidence a brief holds, beside the plain top hits cut to the same budget."""

import re

from fraise._language.excerpts import tokens
from fraise.models import Hit

from .sets.shape import Corpus
from .stores import Stored

BUDGET = 1000
# More than the budget can hold of any set's turns.
_TOP = 100


def measure(store: Stored, corpora: list[Corpus]) -> dict[str, list[tuple[bool, float]]]:
    """By way of asking, each question's half of the set and its share of evidence."""
    shares: dict[str, list[tuple[bool, float]]] = {}
    for corpus in corpora:
        labels, memory = store.labels[corpus.name], store.memory
        for question in corpus.questions:
            hits = memory.recall(query=question.text, graph=corpus.name, top=_TOP, budget=BUDGET)
            brief = memory.brief(question.text, graph=corpus.name, budget=BUDGET)
            cut = set(re.findall(r"(?m)^\[\S+ (\w+)[^]]*, cut\]", brief.text))
            ways = {
                "Hits, text alone": hits.hits,
                "Hits, with dates and ids": _dated(hits.hits),
                "Brief": brief.hits,
                "Brief, leaving out cut facts": [hit for hit in brief.hits if hit.id not in cut],
            }
            for name, found in ways.items():
                met = question.evidence & frozenset().union(*[labels[hit.id] for hit in found])
                share = len(met) / len(question.evidence)
                shares.setdefault(name, []).append((corpus.fitted, share))
    return shares


def _dated(hits: list[Hit]) -> list[Hit]:
    """Those that fit as the lines that a caller would write for a prompt."""
    text = ""
    for count, hit in enumerate(hits):
        if tokens(text := f"{text}[{hit.timestamp[:10]} {hit.id}] {hit.value}\n") > BUDGET:
            return hits[:count]
    return hits
