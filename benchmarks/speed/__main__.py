"""Measure Fraise and its peers, merge the figures into a file, and render tables and plots."""

import argparse
import sys
import traceback
from pathlib import Path

from . import report, results, rows, systems
from .cache import Cache
from .rows import ROWS, Job
from .timing import quietest

_HERE = Path(__file__).parent
_SMALLEST = 300
_SIZES = (1000, 10_000, 100_000, 1_000_000)


def main() -> int:
    options = _options()
    if options.render:
        return _render(options.results, options.render)
    cache = Cache.of(options.cache, options.data)
    real = len(cache.corpus().turns)
    chosen = [name for name in systems.NAMES if _is_among(name, options.systems)]
    plan = [
        (name, size, jobs)
        for name in options.only
        for size in ROWS[name].sizes(options.sizes, real)
        if (
            jobs := [
                Job(cache, system, size, options.seconds)
                for system in ROWS[name].systems
                if system in chosen and (size <= real or system == "fraise")
            ]
        )
    ]
    plan.sort(key=lambda step: step[1])
    if options.rebuild:
        for system, size in {(job.system, size) for _, size, jobs in plan for job in jobs}:
            cache.discard(system, size)
            cache.discard(system, rows.EMPTY)
    failed = []
    for name, size, jobs in plan:
        # One failure must not cost the rest of a long run.
        try:
            # All are built first, so that the measurements of a row follow each other closely.
            for job in jobs:
                rows.prepare(name, job)
            if not options.prepare:
                _measure(name, size, jobs, options)
        except Exception:
            traceback.print_exc()
            failed.append(f"{name} at {size:,}")
    if failed:
        print(f"failed: {'; '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _measure(name: str, size: int, jobs: list[Job], options: argparse.Namespace) -> None:
    rounds = range(options.rounds if ROWS[name].repeats else 1)
    lines = quietest([[line for job in jobs for line in rows.measure(name, job)] for _ in rounds])
    print(f"\n## {ROWS[name].title}\n\n{report.section(name, {size: lines})}", flush=True)
    if not results.save(options.results, name, size, lines):
        print("\nNot saved: this row needs Fraise and a peer in one run.", flush=True)


def _render(path: Path, folder: Path) -> int:
    from . import plots

    saved, machine = results.read(path)
    if not saved:
        sys.exit(f"{path} holds no results; run the benchmark first, or name another --results")
    folder.mkdir(parents=True, exist_ok=True)
    page = report.page(saved, machine, plots.draw(saved, folder))
    (folder / "speed.md").write_text(page, encoding="utf-8")
    print(f"wrote {folder / 'speed.md'} and its plots")
    return 0


def _is_among(system: str, wanted: list[str]) -> bool:
    return system in wanted or ("peers" if system in systems.PEERS else "ours") in wanted


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    names = ["ours", "peers", *systems.NAMES]
    add = parser.add_argument
    add("--data", metavar="PATH", help="a copy of Memora's archive; by default it is downloaded")
    add("--sizes", nargs="+", type=int, default=_SIZES, metavar="FACTS")
    add("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    add("--systems", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    add("--seconds", type=float, default=2, help="the longest to time each kind of work (2)")
    add("--rounds", type=int, default=3, help="how often the systems take turns at each row (3)")
    add("--prepare", action="store_true", help="only build the stores and the queries")
    add("--rebuild", action="store_true", help="build the chosen stores again, timing their ingest")
    add("--cache", type=Path, default=_HERE.parent / ".cache", help="where stores are kept")
    add("--results", type=Path, default=_HERE / "results.json", help="the file to merge into")
    add("--render", type=Path, metavar="FOLDER", help="only write tables and plots of the results")
    options = parser.parse_args()
    if min(options.sizes) < _SMALLEST or not options.seconds > 0 or options.rounds < 1:
        parser.error(
            f"a size is at least {_SMALLEST} facts, and --seconds and --rounds are above 0"
        )
    return options


if __name__ == "__main__":
    sys.exit(main())
