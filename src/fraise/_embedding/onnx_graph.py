"""Write an ONNX file.

The few protobuf messages are encoded by hand, because the onnx package would constrain users'
version of protobuf. The field numbers come from onnx.proto, and never change.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOAT, _INT8, _INT64 = 1, 3, 7
_TYPES = {"float32": FLOAT, "int8": _INT8, "int64": _INT64}
_IR_VERSION, _OPERATOR_SET = 8, 17

Array = NDArray[Any]
Attribute = int | float | list[int]


class Graph:
    """A graph whose input is one text's token ids. Each method returns the name of its result."""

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
