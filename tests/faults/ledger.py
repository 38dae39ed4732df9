"""Plan writes, record which were acknowledged, and hold the store to that record."""

import os
import random
from typing import NamedTuple

from fraise._cli.main import run

LONG = os.environ.get("FAULTS") == "long"
_MOST_HELD = 1500


def rounds(short, long):
    return long if LONG else short


class Step(NamedTuple):
    """One atomic write. `after` is every (graph, text) that must be there once it is done."""

    kind: str
    queries: list[str]
    added: list[tuple[str, str]]
    after: frozenset[tuple[str, str]]


class Ledger:
    """The one writer of two graphs, which therefore knows exactly what they hold."""

    def __init__(self, name, imports=False):
        self.graphs = (f"{name}-a", f"{name}-b")
        self.held = frozenset()
        self.acknowledged = 0
        self._kinds = ["remember"] * 3 + ["batch", "batch", "forget", "sweep"]
        self._kinds += ["import"] if imports else []
        self._random = random.Random(name)
        self._steps = 0

    def plan(self, count):
        steps, held = [], self.held
        for _ in range(count):
            steps.append(self._step(held))
            held = steps[-1].after
        return steps

    def acknowledge(self, step):
        self.held = step.after
        self.acknowledged += 1

    def settle(self, found, unanswered=None):
        """The store holds what was acknowledged, and all or none of a write left unanswered."""
        assert len(set(found)) == len(found), "a fact is there twice"
        if unanswered and set(found) == unanswered.after:
            self.held = unanswered.after
        missing, extra = self.held.difference(found), set(found) - self.held
        assert not missing, f"{len(missing)} acknowledged facts are lost: {min(missing)}"
        assert not extra, f"{len(extra)} facts are back, or half of a write: {min(extra)}"

    def barriers(self):
        """Writes that change nothing, but wait for any commit that is still on its way."""
        return [f"forget@{graph} 'nothing'" for graph in self.graphs]

    def _step(self, held):
        self._steps += 1
        choose, mark = self._random.choice, f"step{self._steps}"
        kind = choose(self._kinds) if held else "batch"
        graph, text = choose(sorted(held)) if held else (self.graphs[0], "nothing")
        if len(held) > _MOST_HELD:
            kept = frozenset(fact for fact in held if fact[0] != graph)
            return Step("forget", [f"forget@{graph} all:true"], [], kept)
        if kind == "forget":
            return Step(kind, [f"forget@{graph} '{text}'"], [], held - {(graph, text)})
        if kind == "sweep":
            topic = text.split()[0]
            kept = frozenset(f for f in held if f[0] != graph or f[1].split()[0] != topic)
            return Step("forget", [f"forget@{graph} topic:{topic}"], [], kept)
        count = {"remember": 1, "batch": choose((2, 10, 40)), "import": choose((20, 300))}[kind]
        added = [
            (choose(self.graphs) if kind == "batch" else graph, f"{mark} fact {number} of parrots")
            for number in range(count)
        ]
        queries = [f"remember@{name} '{new}' topic:{mark}" for name, new in added]
        if kind == "batch":
            queries.insert(1, f"forget@{graph} '{text}'")
            held -= {(graph, text)}
        return Step(kind, queries, added, held.union(added))


def assert_sound(db):
    assert run(["check", "--db", db]) == 0
