"""The file of results: for each row and size, the lines of its latest run."""

import json
import os
import platform
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from .rows import ROWS
from .systems import PEERS
from .timing import Line

# row -> size -> lines
Results = dict[str, dict[int, list[Line]]]

_PACKAGES = ("fraisedb", "numpy", "apsw", "onnxruntime", "tantivy", "lancedb", "chromadb", "mem0ai")


def read(path: Path) -> tuple[Results, dict[str, Any]]:
    """The results, and the machine of the latest run."""
    saved = json.loads(path.read_text()) if path.exists() else {"rows": {}, "machine": {}}
    rows = {
        name: {size: sizes[str(size)] for size in sorted(map(int, sizes))}
        for name in ROWS
        if (sizes := saved["rows"].get(name))
    }
    return rows, saved["machine"]


def save(path: Path, name: str, size: int, lines: list[Line]) -> bool:
    """Merge one row at one size. A comparison replaces the last whole, or is not saved at all."""
    results, _ = read(path)
    row, ran = ROWS[name], {line["system"] for line in lines}
    kept = [line for line in results.get(name, {}).get(size, []) if line["system"] not in ran]
    if row.compares:
        if ran.isdisjoint(PEERS) or ran.issubset(PEERS):
            return False
        kept = []
    machine = _machine()
    stamp = {
        "when": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "hardware": machine["hardware"],
    }
    merged = kept + [_rounded(line) | stamp for line in lines]
    merged.sort(key=lambda line: row.systems.index(line["system"]))
    results.setdefault(name, {})[size] = merged
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({"machine": machine, "rows": results}, indent=1) + "\n")
    partial.replace(path)
    return True


def _rounded(line: Line) -> Line:
    return {key: float(f"{v:.5g}") if isinstance(v, float) else v for key, v in line.items()}


def _commit() -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "describe", "--always", "--dirty"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def _machine() -> dict[str, Any]:
    processor = platform.processor()
    with suppress(OSError, IndexError):
        described = Path("/proc/cpuinfo").read_text().split("model name")[1]
        processor = described.splitlines()[0].strip("\t :")
    versions = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    gigabytes = round(psutil.virtual_memory().total / 2**30)
    hardware = f"{processor}, {os.cpu_count()} cores, {gigabytes} GB, {platform.system()}"
    return {"hardware": hardware, "versions": versions}
