"""Open a network in ONNX Runtime. Optimising its graph is most of that, so the result is kept."""

import os
import platform
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import _interrupts
from . import cache
from .files import Files

# It reports home unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_LEVELS = onnxruntime.GraphOptimizationLevel
# A larger network is not worth a second copy on the disk.
_KEPT_BYTES = 256 << 20


def session(files: Files, network_hash: str) -> Any:
    if files.weights or files.network.stat().st_size > _KEPT_BYTES:
        return _open(files.network)
    kept = cache.derived(f"{network_hash}.{onnxruntime.__version__}.{platform.machine()}.onnx")
    try:
        return _open(kept, is_optimised=True)
    except Exception as error:  # It is not there yet, or is damaged.
        _interrupts.pass_on(error)
    try:
        with tempfile.TemporaryDirectory() as folder:
            opened = _open(files.network, save_as=(optimised := Path(folder, kept.name)))
            with suppress(OSError):
                cache.write(kept, [optimised.read_bytes()])
            return opened
    except Exception as error:  # There may be no room to save it.
        _interrupts.pass_on(error)
    return _open(files.network)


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
