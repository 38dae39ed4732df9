"""Measure what retention and comparisons in `meta:` cost, as ratios to the plain operation.

Times are CPU time, which leaves out waiting for the disk and for other programs.
"""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from fraise import Memory
from fraise._core import times
from fraise._core.config import Settings
from fraise._core.facts import Fact
from fraise._engine import Engine
from fraise._store import retention

GRAPHS, TURNS, FACTS, ROUNDS = 1000, 10, 100_000, 200
WORDS = [f"word{number}" for number in range(2000)]


def engine_at(path: Path) -> "closing[Engine]":
    return closing(Engine(Settings(db=str(path), embedder="none"), background=False))


def milliseconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return (time.process_time() - start) * 1000


def compare(name: str, plain: Callable[[int], object], other: Callable[[int], object]) -> None:
    """Print the ratio of the medians. The two alternate, so that drift affects both alike."""
    pairs = [[milliseconds(partial(call, n)) for call in (plain, other)] for n in range(ROUNDS)]
    usual, taken = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name}: {taken / usual:.2f} ({taken:.2f} ms, against {usual:.2f})")


def measure_retention(plain: Engine, kept: Engine) -> None:
    for engine in (plain, kept):
        for number in range(GRAPHS):
            turns = [Fact(f"User: turn {n}", thread="chat") for n in range(TURNS)]
            list(engine.load(f"shop/{number}", turns))

    def set_policy() -> None:
        with kept.store.database.writing() as sql:
            retention.put(sql, "shop/*", 120 * times.DAY, times.now())

    print(f"setting a policy on {GRAPHS * TURNS:,} turns: {milliseconds(set_policy):.0f} ms")

    def write(engine: Engine, family: str, number: int) -> None:
        Memory(engine).remember("User: hello", thread="chat", graph=f"{family}{number}")

    for name, family in (("a turn's write", "shop/"), ("a graph's first write", "shop/new")):
        compare(name, partial(write, plain, family), partial(write, kept, family))
    compare("a sweep with nothing due", lambda _: plain.sweep(), lambda _: kept.sweep())


def measure_comparisons(engine: Engine) -> None:
    rng, memory = random.Random(0), Memory(engine)

    def ticket(number: int) -> Fact:
        due = times.stamp(1_700_000_000 * times.SECOND + number * 600 * times.SECOND)
        meta = {"priority": number % 5, "due": due, "tags": [f"tag{number % 7}", "support"]}
        return Fact(" ".join(rng.choices(WORDS, k=12)), meta=meta)

    def search(meta: dict[str, Any] | None, number: int) -> None:
        memory.recall(*WORDS[number : number + 3], meta=meta)

    list(engine.load(0, map(ticket, range(FACTS))))
    search(None, 0)
    filters: dict[str, dict[str, Any]] = {
        "an equal value": {"priority": 2},
        "$gte on numbers": {"priority": {"$gte": 2}},
        "$lt on dates": {"due": {"$lt": "2025-01-01"}},
        "$contains": {"tags": {"$contains": "tag3"}},
    }
    for name, meta in filters.items():
        first = milliseconds(partial(search, meta, 0))
        compare(f"{name} ({first:.0f} ms at first)", partial(search, None), partial(search, meta))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with engine_at(folder / "plain.db") as plain, engine_at(folder / "kept.db") as kept:
            measure_retention(plain, kept)
        with engine_at(folder / "tickets.db") as engine:
            measure_comparisons(engine)


if __name__ == "__main__":
    main()
