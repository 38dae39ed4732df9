"""The targets, and the figures of a run that are held against them."""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .rows import ROWS
from .rows.footprint import BUDGET_MB
from .rows.recall import WANTED_RECALL
from .systems import PEERS
from .timing import Line

_COMPARISONS = {"≤": operator.le, "≥": operator.ge, ">": operator.gt}
_JUDGED_SIZES = (100_000, 1_000_000)
# "About ten times", for ten times the data.
_GROWTH = 12
_GROWING = {"p50_ms": "p50", "open_s": "opening", "ram": "RAM", "seconds": "time", "disk": "disk"}


class Check(NamedTuple):
    what: str
    value: float
    comparison: str
    limit: float
    unit: str = "×"
    # Whether the condition that the target comes with holds.
    qualifies: bool = True

    @property
    def met(self) -> bool:
        return self.qualifies and _COMPARISONS[self.comparison](self.value, self.limit)


class _Run(NamedTuple):
    size: int
    lines: list[Line]

    def __call__(self, work: str, figure: str = "p50_ms", system: str = "fraise") -> float:
        """Raises LookupError if that was not measured."""
        for line in self.lines:
            if line.get("work") == work and line["system"].startswith(system):
                return line[figure]
        raise LookupError(work)


def is_judged(name: str, size: int) -> bool:
    return size == ROWS[name].size if ROWS[name].size else size in _JUDGED_SIZES


def checks(name: str, size: int, lines: list[Line]) -> list[Check]:
    """Those that the systems in this run allow."""
    found = []
    for target in _TARGETS.get(name, ()):
        with suppress(LookupError):
            found.append(target(_Run(size, lines)))
    return found


def growth(smaller: list[Line], larger: list[Line]) -> Iterator[Check]:
    """How Fraise's costs grow between two sizes, of which one is ten times the other."""
    before = {(line["system"], line.get("work")): line for line in smaller}
    for line in larger:
        old = before.get((line["system"], line.get("work")))
        if old is None or line["system"] in PEERS or line.get("work", "").startswith("bare"):
            continue
        for figure, label in _GROWING.items():
            if figure in line and old[figure] > 0:
                facts = 10 if figure in ("ram", "disk") else 1
                what = f"{line['system']}, {line['work']}: {label}"
                yield Check(what, facts * line[figure] / old[figure], "≤", _GROWTH)


Target = Callable[[_Run], Check]


def _ratio(work: str, base: str, comparison: str, limit: float, figure: str = "p50_ms") -> Target:
    what = f"{work} ÷ {base}, {'p50' if figure == 'p50_ms' else 'rate'}"
    return lambda run: Check(what, run(work, figure) / run(base, figure), comparison, limit)


def _against_text_peers(work: str) -> list[Target]:
    return [
        lambda run: Check(
            f"{work}: Fraise ÷ tantivy", run(work) / run(work, system="tantivy"), "≤", 1.5
        ),
        lambda run: Check(f"{work}: FTS5 ÷ Fraise", run(work, system="fts5") / run(work), "≥", 15),
    ]


def _lead(work: str, comparison: str, limit: float) -> Target:
    def check(run: _Run) -> Check:
        rivals = sorted(
            (line["p50_ms"], line["system"])
            for line in run.lines
            if line["system"] in PEERS and line.get("work") == work
            if line["recall"] >= WANTED_RECALL
        )
        best, peer = rivals[0]
        qualifies = run(work, "recall") >= WANTED_RECALL
        what = f"{work}: best peer ({peer}) ÷ Fraise" + ("" if qualifies else ", short of recall")
        return Check(what, best / run(work), comparison, limit, qualifies=qualifies)

    return check


def _recall(work: str) -> Target:
    return lambda run: Check(f"{work}: recall@10", run(work, "recall"), "≥", WANTED_RECALL, "")


def _ram(system: str, limit: int) -> Target:
    return lambda run: Check(
        f"{system}: RAM a fact", run("opening", "ram", system), "≤", limit, "B"
    )


def _opening(system: str) -> Target:
    def check(run: _Run) -> Check:
        limit = 0.3 if run.size <= 100_000 else 2
        return Check(f"{system}: first answer", run("opening", "open_s", system), "≤", limit, "s")

    return check


def _command(system: str, limit: float) -> Target:
    def check(run: _Run) -> Check:
        seconds = run("fraise recall", system=system) / 1000
        return Check(f"{system}: a whole `fraise recall`", seconds, "≤", limit, "s")

    return check


def _stall(run: _Run) -> Check:
    works = ("after a write", "after a forget", "while it grows")
    return Check("slowest recall", max(run(work, "max_ms") for work in works), "≤", 50, "ms")


_TARGETS: dict[str, list[Target]] = {
    "text": [*_against_text_peers("text"), *_against_text_peers("text, rarer words")],
    "vector": [
        *(_recall("vector"), _recall("vector, filtered")),
        *(_lead("vector", ">", 1), _lead("vector, filtered", "≥", 3)),
        *(_lead("hybrid", ">", 1), _lead("hybrid, filtered", "≥", 3)),
    ],
    "depth": [_ratio("topic, depth:2", "plain", "≤", 3)],
    "model": [
        lambda run: _ratio("recall", "bare forward pass", "≤", 3 if run.size <= 100_000 else 5)(run)
    ],
    "http": [_ratio("recall, 16 at once", "bare route, 16 at once", "≥", 1 / 3, "per_second")],
    "postgres": [_ratio("PostgreSQL", "SQLite", "≤", 3)],
    "writes": [
        _ratio("1 thread", "bare SQLite commit", "≤", 3),
        _ratio("32 threads", "1 thread", "≥", 2, "per_second"),
        _ratio("32 HTTP clients", "1 HTTP client", "≥", 2, "per_second"),
    ],
    "after-writes": [
        _ratio("after a write", "quiet", "≤", 2),
        _ratio("after a forget", "quiet", "≤", 2),
        _stall,
    ],
    "opening": [
        *(_ram("fraise-text", 400), _ram("fraise-vectors", 1000), _ram("fraise-model", 1000)),
        *(_opening("fraise-text"), _opening("fraise-vectors"), _opening("fraise-model")),
    ],
    "start": [_command("fraise-text", 0.3), _command("fraise-model", 1)],
    "graphs": [
        lambda run: Check("cold graph, p99", run("cold graph", "p99_ms"), "≤", 10, "ms"),
        # The budget is for indexes. SQLite's page cache and the allocator's slack come on top.
        lambda run: Check(
            "growth in RAM ÷ budget", run("cold graph", "grown_mb") / BUDGET_MB, "≤", 1.5
        ),
    ],
}
