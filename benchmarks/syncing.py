"""How long `fraise sync` takes on a folder of notes: at first, and after one edit.

    python benchmarks/syncing.py [--notes 1000 10000]

Each figure is the real command in a process of its own, start-up included, with the built-in model
off, which leaves out most of what a first run costs by default.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

from transfer import fraise, rows

LINES = 10


def measure(notes: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, lines = Path(scratch), rows(notes * LINES)
        for number in range(notes):
            path = folder / "notes" / str(number % 100) / f"{number}.md"
            path.parent.mkdir(parents=True, exist_ok=True)
            items = "".join(f"- {row[0]}\n" for row in islice(lines, LINES))
            path.write_text(f"# Note {number}\n\n{items}")
        first, edits = fraise(folder, "a.db", "sync", str(folder / "notes")).seconds, []
        for _ in range(3):
            path.write_text(path.read_text().removesuffix("\n") + " again\n")
            run = fraise(folder, "a.db", "sync", str(folder / "notes"))
            assert "1 edited" in run.output
            edits.append(run.seconds)
        return first, median(edits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--notes", type=int, nargs="+", default=[1000, 10_000])
    print("| Notes | First run, s | After one edit, s | Ratio |\n|---|---|---|---|")
    for notes in parser.parse_args().notes:
        first, edit = measure(notes)
        print(f"| {notes:,} | {first:.1f} | {edit:.2f} | {first / edit:.0f} |")


if __name__ == "__main__":
    main()
