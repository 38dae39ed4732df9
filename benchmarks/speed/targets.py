"""The targets, and the figures of a run that are held against them."""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from .rows import JUDGED_SIZE
from .rows.recall import CLOSEST_PEER, TEXT_PEERS, WANTED_RECALL
from .systems import PEERS
from .timing import Line

_PASS = "bare forward pass"
_COMPARISONS = {"≤": operator.le, "≥": operator.ge, ">": operator.gt}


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
    lines: list[Line]

    def __call__(self, system: str, work: str, figure: str = "p50_ms") -> float:
        """Raises LookupError if that was not measured."""
        for line in self.lines:
            if (line["system"], line.get("work")) == (system, work):
                return line[figure]
        raise LookupError(work)


def is_judged(name: str, size: int) -> bool:
    return size >= JUDGED_SIZE or name == "answer"


def checks(name: str, lines: list[Line]) -> list[Check]:
    """Those that the systems in this run allow."""
    found = []
    for target in _TARGETS.get(name, ()):
        with suppress(LookupError):
            found.append(target(_Run(lines)))
    return found


Target = Callable[[_Run], Check]


def _ratio(
    system: str, work: str, base: str, comparison: str, limit: float, figure: str = "p50_ms"
) -> Target:
    def check(run: _Run) -> Check:
        value = run(system, work, figure) / run(system, base, figure)
        return Check(f"{system}: {work} ÷ {base}", value, comparison, limit)

    return check


def _lead(system: str, work: str, comparison: str, limit: float, but: str = "") -> Target:
    """Over the quickest peer. Where recall is measured, only those that reach it count.

    Where each was timed in turn with the bare model, times are in passes, which cancels drift.
    """

    def check(run: _Run) -> Check:
        def cost(name: str) -> float:
            return run(name, work) / (run(name, _PASS) if work == "end to end" else 1)

        reaching = {
            line["system"]: cost(line["system"])
            for line in run.lines
            if line.get("work") == work and line.get("recall", 1) >= WANTED_RECALL
        }
        peers = set(PEERS) - {but}
        best, peer = sorted((ms, name) for name, ms in reaching.items() if name in peers)[0]
        what = f"{work}: {'next' if but else 'best'} peer ({peer}) ÷ {system}"
        what += "" if system in reaching else ", short of recall"
        return Check(what, best / cost(system), comparison, limit, "×", system in reaching)

    return check


def _at_most(system: str, work: str, figure: str, limit: float, unit: str) -> Target:
    return lambda run: Check(f"{system}: {work}", run(system, work, figure), "≤", limit, unit)


_DEFAULT = ("fraise", "fraise-turns")
_ALL_CORES = "bare passes on all cores"
_TARGETS: dict[str, list[Target]] = {
    "answer": [
        *[_ratio(system, CLOSEST_PEER, "end to end", ">", 1) for system in _DEFAULT],
        *[_lead(system, "end to end", ">", 1, but=CLOSEST_PEER) for system in _DEFAULT],
        *[_ratio(system, "end to end", _PASS, "≤", 3) for system in _DEFAULT],
    ],
    "vector": [
        _lead("fraise-vectors", "vector", ">", 1),
        _lead("fraise-vectors", "filtered", "≥", 3),
    ],
    "text": [
        _ratio(system, "text", peer, "≤", 1.5)
        for system in ("fraise-text", "fraise-text-turns")
        for peer in TEXT_PEERS
    ],
    "backlog": [
        _ratio("fraise", "one process", _ALL_CORES, "≥", 0.85, "per_second"),
        _ratio("fraise", "four processes", "one process", "≤", 1.2, "cpu_seconds"),
    ],
    "during": [_ratio("fraise", "beside a backlog", "quiet", "≤", 2.5)],
    "start": [_ratio(system, "fraise recall", "bare script", "≤", 1.3) for system in _DEFAULT],
    "http": [
        _ratio(system, "a process for each core", _ALL_CORES, "≥", 0.4, "per_second")
        for system in _DEFAULT
    ],
    "postgres": [_ratio("fraise-text", "PostgreSQL", "SQLite", "≤", 3)],
    "writes": [
        _ratio("fraise-text", "1 thread", "bare SQLite commit", "≤", 3),
        _ratio("fraise-text", "32 threads", "1 thread", "≥", 2, "per_second"),
        _ratio("fraise-text", "32 HTTP clients", "1 HTTP client", "≥", 2, "per_second"),
    ],
    "after-writes": [
        _ratio("fraise", work, "quiet", "≤", 2) for work in ("after a write", "after a forget")
    ],
    "opening": [
        *[_at_most(system, "opening", "ram", 1000, "B") for system in _DEFAULT],
        *[_at_most(system, "opening", "open_s", 2, "s") for system in _DEFAULT],
    ],
    "graphs": [_at_most("fraise-graphs", "cold graph", "p99_ms", 10, "ms")],
}
