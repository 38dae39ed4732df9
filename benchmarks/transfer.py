"""How fast `fraise import` and `fraise export` are, and how much memory they take.

    python benchmarks/transfer.py [--facts 100000 1000000]

Each figure is one run of the real command in a process of its own, start-up included, with the
built-in model off. It needs Linux or macOS.
"""

import argparse
import csv
import json
import os
import platform
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate, product
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def rows(count: int) -> Iterator[tuple[str, str, str, str]]:
    """Distinct facts of 8 to 17 Zipf-distributed words, with 200 topics and 20,000 entities."""
    chance = random.Random(0)
    syllables = ["".join(pair) for pair in product("bdfgklmnprt", "aiu")]
    words = ["".join(three) for three in product(syllables, repeat=3)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(count):
        text = " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(8, 17)))
        day = f"2025-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        yield text, f"topic{chance.randrange(200)}", f"person{chance.randrange(20_000)}", day


def write_inputs(folder: Path, count: int) -> None:
    with (folder / "a.txt").open("w") as text, (folder / "a.csv").open("w", newline="") as table:
        writer = csv.writer(table)
        writer.writerow(("text", "topics", "entities", "date"))
        for row in rows(count):
            print(row[0], file=text)
            writer.writerow(row)


def fraise(folder: Path, db: str, *arguments: str) -> Run:
    program = shutil.which("fraise", path=Path(sys.executable).parent) or "fraise"
    command = [program, *arguments, "--db", str(folder / db), "--embedder", "none"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"fraise {' '.join(arguments)} failed")
    return Run(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), output)


def measure(count: int) -> dict[str, Run]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, count)
        runs = {}
        for step, db, arguments, stored in (
            ("import text", "text.db", ("import", "a.txt"), count),
            ("import CSV", "csv.db", ("import", "a.csv"), count),
            ("import CSV again", "csv.db", ("import", "a.csv"), 0),
            ("export", "csv.db", ("export", "a.jsonl"), None),
            ("import the export", "copy.db", ("import", "a.jsonl"), count),
        ):
            if stored is None:
                runs[step] = fraise(folder, db, *arguments)
                continue
            runs[step] = fraise(folder, db, *arguments, "--json")
            if json.loads(runs[step].output)["stored"] != stored:
                sys.exit(f"{step} should have stored {stored} facts: {runs[step].output}")
        return runs


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure fraise import and fraise export.")
    parser.add_argument("--facts", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().facts
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Step | Facts | Seconds | Facts a second | Peak MB |\n|---|--:|--:|--:|--:|")
    for count in sizes:
        for step, (seconds, megabytes, _) in measure(count).items():
            cells = f"{count:,} | {seconds:.1f} | {count / seconds:,.0f} | {megabytes:.0f}"
            print(f"| {step} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
