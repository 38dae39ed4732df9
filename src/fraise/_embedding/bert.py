"""Convert a BERT encoder from safetensors to int8 ONNX, without PyTorch.

A store identifies its model by the result's hash, so the result must be identical on every machine.
The weights therefore go only through operations that IEEE 754 defines exactly, and through no sums,
whose order NumPy may vary.
"""

import json
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64

from . import cache
from .onnx_graph import FLOAT, Array, Graph
from .spec import ModelError

# Change this whenever the output changes, and models will be converted again.
_VERSION = "1"
_REQUIRED_CONFIG = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
}
_STORED_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
# Without VNNI, a processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
_MATRIX_RANGE, _TABLE_RANGE = 63, 127
_ROWS_AT_ONCE = 8192

log = logging.getLogger("fraise")


def check(name: str, config: dict[str, Any]) -> None:
    """Raise `ModelError` unless the config describes a BERT that can be converted."""
    for key, needed in _REQUIRED_CONFIG.items():
        if (found := config.get(key, None if key == "model_type" else needed)) != needed:
            raise ModelError(
                f"{name} has no ONNX file, and only plain BERT models can be converted: its "
                f"config.json has {key} {found!r}, not {needed!r}. Give --embedder an ONNX export "
                "of it, or another model"
            )


def converted(name: str, weights: Path, config: dict[str, Any]) -> Path:
    """Return the path of the model's ONNX form, converting it if that is not cached."""
    check(name, config)
    # The cache key uses the file's size and time, because hashing it at every start is slow.
    stat = weights.stat()
    source = repr((_VERSION, str(weights.resolve()), stat.st_size, stat.st_mtime_ns, config))
    path = cache.derived(f"{xxh3_64(source.encode()).hexdigest()}.onnx")
    if path.is_file():
        return path
    log.info("converting the model %s to ONNX, once", name)
    try:
        parts = _Encoder(_Weights(weights), config).file()
    except Exception as error:
        raise ModelError(
            f"{weights} is not a whole BERT model ({type(error).__name__}); delete its folder to "
            "download it again, or choose another with --embedder"
        ) from error
    try:
        cache.write(path, parts)
    except OSError as error:
        raise ModelError(
            f"{name} could not be converted into {path.parent} ({error.strerror}); make room "
            "there, or set HF_ASSETS_CACHE to a folder that can be written"
        ) from error
    return path


class _Weights:
    """Reads a safetensors file: the length of a JSON index, the index, and then the arrays.

    The safetensors package is not used, because its NumPy loader has no bfloat16.
    """

    def __init__(self, path: Path) -> None:
        data = np.memmap(path, np.uint8, "r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        self._data = data[start:]
        self._index = {
            # Older checkpoints, and those with a head, name the same arrays in other ways.
            name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): entry
            for name, entry in json.loads(data[8:start].tobytes()).items()
        }

    def __getitem__(self, name: str) -> Array:
        entry = self._index[name]
        start, end = entry["data_offsets"]
        array: Array = np.frombuffer(self._data[start:end], _STORED_TYPES[entry["dtype"]])
        if entry["dtype"] == "BF16":
            array = (array.astype(np.uint32) << 16).view(np.float32)
        return array.astype(np.float32, copy=False).reshape(entry["shape"])


class _Encoder:
    """Builds the ONNX graph. It takes one text at a time, so it needs no attention mask."""

    def __init__(self, weights: _Weights, config: dict[str, Any]) -> None:
        self._weights, self._config, self._graph = weights, config, Graph()

    def file(self) -> list[bytes]:
        state = self._embeddings()
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(state, f"{layer}.attention.self")
            state = self._add_and_normalise(state, attended, f"{layer}.attention.output")
            widened = self._gelu(self._linear(state, f"{layer}.intermediate.dense"))
            state = self._add_and_normalise(state, widened, f"{layer}.output")
        return self._graph.file(state, self._config["hidden_size"])

    def _embeddings(self) -> str:
        graph, apply = self._graph, self._graph.apply
        words, places, segments = (
            self._weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        codes, scales = _quantised(words, _TABLE_RANGE)
        rows = apply("Cast", apply("Gather", graph.constant(codes), graph.ids), to=FLOAT)
        rows = apply("Mul", rows, apply("Gather", graph.constant(scales), graph.ids))
        length = apply("Shape", graph.ids, start=1)
        placed = apply("Slice", graph.constant(places + segments[0]), graph.integers(0), length)
        return self._layer_norm(apply("Add", rows, placed), "embeddings")

    def _attention(self, state: str, name: str) -> str:
        graph, apply = self._graph, self._graph.apply
        width, heads = self._config["hidden_size"], self._config["num_attention_heads"]

        def by_head(part: str, order: list[int]) -> str:
            shape = graph.integers(1, -1, heads, width // heads)
            split = apply("Reshape", self._linear(state, f"{name}.{part}"), shape)
            return apply("Transpose", split, perm=order)

        scores = apply("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        scores = apply("Div", scores, graph.number(math.sqrt(width // heads)))
        mixed = apply("MatMul", apply("Softmax", scores, axis=-1), by_head("value", [0, 2, 1, 3]))
        mixed = apply("Transpose", mixed, perm=[0, 2, 1, 3])
        return apply("Reshape", mixed, graph.integers(1, -1, width))

    def _gelu(self, state: str) -> str:
        graph, apply = self._graph, self._graph.apply
        erf = apply("Erf", apply("Div", state, graph.number(math.sqrt(2))))
        doubled = apply("Mul", state, apply("Add", erf, graph.number(1)))
        return apply("Mul", doubled, graph.number(0.5))

    def _add_and_normalise(self, state: str, change: str, name: str) -> str:
        total = self._graph.apply("Add", self._linear(change, f"{name}.dense"), state)
        return self._layer_norm(total, name)

    def _layer_norm(self, state: str, name: str) -> str:
        scale, shift = (
            self._graph.constant(self._weights[f"{name}.LayerNorm.{part}"])
            for part in ("weight", "bias")
        )
        epsilon = float(self._config.get("layer_norm_eps", 1e-12))
        return self._graph.apply("LayerNormalization", state, scale, shift, epsilon=epsilon)

    def _linear(self, state: str, name: str) -> str:
        """Add a dynamically quantised linear layer, in the pattern that ONNX Runtime fuses."""
        graph, apply = self._graph, self._graph.apply
        codes, scales = _quantised(self._weights[f"{name}.weight"], _MATRIX_RANGE)
        quantised, scale, zero = graph.apply_for(3, "DynamicQuantizeLinear", state)
        zeros = graph.constant(np.zeros(len(codes), np.int8))
        product = apply("MatMulInteger", quantised, graph.constant(codes.T), zero, zeros)
        scale = apply("Mul", scale, graph.constant(scales.ravel()))
        scaled = apply("Mul", apply("Cast", product, to=FLOAT), scale)
        return apply("Add", scaled, graph.constant(self._weights[f"{name}.bias"]))


def _quantised(matrix: Array, limit: int) -> tuple[Array, Array]:
    """Quantise each row to integers within ±`limit`, and return them with the rows' scales."""
    codes, scales = np.empty(matrix.shape, np.int8), np.empty((len(matrix), 1), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        largest = np.abs(matrix[rows]).max(axis=1, keepdims=True)
        scales[rows] = np.maximum(largest, np.float32(1e-20)) / np.float32(limit)
        codes[rows] = np.rint(matrix[rows] / scales[rows])
    return codes, scales
