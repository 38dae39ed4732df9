"""Convert a BERT encoder from safetensors to int8 ONNX, without PyTorch.

A store identifies its model by the result's hash, so the result must be identical on every machine.
The weights therefore go only through operations that IEEE 754 defines exactly, and through no sums,
whose order NumPy may vary.

ONNX's few protobuf messages are encoded by hand, because the onnx package would constrain users'
version of protobuf. The field numbers come from onnx.proto, and never change.
"""

import json
import logging
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from . import cache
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

FLOAT, _INT8, _INT64 = 1, 3, 7
_TYPES = {"float32": FLOAT, "int8": _INT8, "int64": _INT64}
_IR_VERSION, _OPERATOR_SET = 8, 17

Array = NDArray[Any]
Attribute = int | float | list[int]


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


class Graph:
    """An ONNX graph whose input is one text's token ids. Each method returns its result's name."""

    ids = "input_ids"

    def __init__(self) -> None:
        self._fields: list[bytes] = []

    def constant(self, array: Array) -> str:
        name = f"v{len(self._fields)}"
        shape = b"".join(_field(1, size) for size in array.shape)
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        tensor = shape + _field(2, _TYPES[array.dtype.name]) + _field(8, name) + _field(9, data)
        self._fields.append(_field(5, tensor))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def apply(self, operator: str, *inputs: str, **attributes: Attribute) -> str:
        return self.apply_for(1, operator, *inputs, **attributes)[0]

    def apply_for(
        self, results: int, operator: str, *inputs: str, **attributes: Attribute
    ) -> list[str]:
        outputs = [f"v{len(self._fields)}.{number}" for number in range(results)]
        node = [
            *[_field(1, name) for name in inputs],
            *[_field(2, name) for name in outputs],
            _field(4, operator),
            *[_field(5, _field(1, key) + _attribute(value)) for key, value in attributes.items()],
        ]
        self._fields.append(_field(1, b"".join(node)))
        return outputs

    def file(self, output: str, width: int) -> list[bytes]:
        """Return the file's bytes in parts, which avoids another copy of all the weights."""
        graph = [
            *self._fields,
            _field(2, "encoder"),
            _field(11, _value(self.ids, _INT64, 1, "tokens")),
            _field(12, _value(output, FLOAT, 1, "tokens", width)),
        ]
        head = _field(1, _IR_VERSION) + _field(8, _field(2, _OPERATOR_SET))
        return [head + _field_header(7, sum(map(len, graph))), *graph]


def _value(name: str, kind: int, *sizes: int | str) -> bytes:
    shape = b"".join(_field(1, _field(1 if isinstance(n, int) else 2, n)) for n in sizes)
    return _field(1, name) + _field(2, _field(1, _field(1, kind) + _field(2, shape)))


def _attribute(value: Attribute) -> bytes:
    """Encode an attribute's value, followed by its type in field 20."""
    if isinstance(value, float):
        return _varint(2 << 3 | 5) + struct.pack("<f", value) + _field(20, 1)
    if isinstance(value, int):
        return _field(3, value) + _field(20, 2)
    return b"".join(_field(8, number) for number in value) + _field(20, 7)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _field_header(number, len(data)) + data


def _field_header(number: int, length: int) -> bytes:
    return _varint(number << 3 | 2) + _varint(length)


def _varint(number: int) -> bytes:
    number %= 1 << 64
    data = bytearray()
    while number > 127:
        data.append(number & 127 | 128)
        number >>= 7
    return bytes([*data, number])
