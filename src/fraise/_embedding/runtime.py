"""Open a network in ONNX Runtime. Optimising its graph is most of that, so the result is kept."""

import os
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import cache
from .files import Files

# It reports home unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_LEVELS = onnxruntime.GraphOptimizationLevel
# A larger network is not worth a second copy on the disk.
_KEPT_BYTES = 256 << 20


def session(files: Files, network_hash: str) -> Any:
    with suppress(Exception):  # There may be no cache, or no room in it.
        if not files.weights and files.network.stat().st_size <= _KEPT_BYTES:
            name = f"{network_hash}.{onnxruntime.__version__}.{platform.machine()}"
            return _optimised(files.network, cache.derived(name))
    return _open(files.network)


def _optimised(network: Path, folder: Path) -> Any:
    """A copy is named by its checksum. A damaged one could still run, and spoil every vector."""
    for kept in folder.glob("*.onnx"):
        if cache.checksum(kept) == kept.stem:
            return _open(kept, is_optimised=True)
        kept.unlink()
    with cache.unfinished_in(folder) as unfinished:
        opened = _open(network, save_as=unfinished)
        unfinished.replace(folder / f"{cache.checksum(unfinished)}.onnx")
        return opened


def _open(network: Path, is_optimised: bool = False, save_as: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # It runs on the caller's thread. A pool of its own gains little on short texts, and a
    # forked child, which lacks the pool's threads, would wait for them at exit.
    options.intra_op_num_threads = 1
    # The level above this one lays out convolutions for one processor, and these have none.
    level = _LEVELS.ORT_DISABLE_ALL if is_optimised else _LEVELS.ORT_ENABLE_EXTENDED
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(save_as or "")
    return onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])
