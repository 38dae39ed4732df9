"""Results as Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Any

from .results import Results
from .rows import ROWS
from .timing import Line

COLUMNS = {
    "p50_ms": "p50 ms",
    "p99_ms": "p99 ms",
    "max_ms": "Worst ms",
    "per_second": "A second",
    "samples": "Samples",
    "recall": "Recall@10",
    "client_cores": "Client's cores",
    "import_s": "Imports and model s",
    "open_s": "First answer s",
    "warm_s": "Warmed up s",
    "ram": "RAM B/fact",
    "grown_mb": "RAM growth MB",
    "seconds": "Seconds",
    "cpu_seconds": "CPU seconds",
    "disk": "Disk B/fact",
}
_BUSY = "machine was busy"


def page(results: Results, machine: dict[str, Any], plots: dict[str, str]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())

    parts = ["# Speed", f"{machine['hardware']}. {versions}."]
    # Runs are merged, and even the ratios differ from one processor to another.
    elsewhere = {
        f"{ROWS[name].title} at {size:,} facts was measured on {line['hardware']}."
        for name, sizes in results.items()
        for size, lines in sizes.items()
        for line in lines
        if line.get("hardware") not in (None, machine["hardware"])
    }
    parts += sorted(elsewhere)
    for name, sizes in results.items():
        parts += [f"## {ROWS[name].title}", section(name, sizes)]
        parts += [f"![{ROWS[name].title}]({plots[name]})"] if name in plots else []
    return "\n\n".join(parts) + "\n"


def section(name: str, sizes: dict[int, list[Line]]) -> str:
    """Return the table of one row's figures."""
    figures = [key for key in COLUMNS if any(key in x for lines in sizes.values() for x in lines)]
    body = []
    for size, lines in sizes.items():
        ran = {line["system"] for line in lines}
        absent = [{"system": s, "note": "not run"} for s in ROWS[name].systems if s not in ran]
        for line in lines + absent:
            numbers = [number(line[key]) if key in line else "" for key in figures]
            body.append((f"{size:,}", line["system"], line.get("work", ""), *numbers, _notes(line)))
    return _table(("Facts", "System", "Work", *map(COLUMNS.get, figures), "Notes"), body)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 or isinstance(value, int) else f"{value:#.3g}"


def _notes(line: Line) -> str:
    left_out = "left_out" in line and f"left out: {line['left_out']}"
    return "; ".join(filter(None, [left_out, line.get("note"), line.get("busy") and _BUSY]))


def _table(heads: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = [heads, ["---"] * len(heads), *body]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
