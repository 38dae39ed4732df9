"""A block: consecutive facts in the index's own form, and that form as bytes.

Stores keep full blocks packed, so that opening a graph copies arrays rather than reading rows.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from .._language.analyser import Analysis
from .arrays import Array
from .quantisation import Codes, quantise
from .segments import CODE_BITS, Segment, invert

# Stored with each pack. Change it with the layout, and old packs are rebuilt.
LAYOUT = b"3"

COLUMNS = ("key", "said", "valid_from", "valid_to", "expires", "thread", "place", "source", "shape")
LENGTH_BITS = 8
LENGTH_MASK = (1 << LENGTH_BITS) - 1
# The length in words that each code stands for: exact up to 128, then 4% more with each step.
LENGTHS = [code if code < 128 else round(2 ** (code / 16 - 1)) for code in range(LENGTH_MASK + 1)]
# A fact's shape is the code of its length, with these flags above it. LONG_NAME is for a fact with
# an entity of several words. TURN and PINNED are not stored in it, but added as the fact is read.
ASKS, TELLS_TIME, LONG_NAME, FIRST_PERSON, TURN, PINNED = (1 << LENGTH_BITS + n for n in range(6))
SHAPES = 2 * PINNED
LENGTH_BY_SHAPE = np.resize(np.array(LENGTHS, np.int32), SHAPES)

# The integers of COLUMNS, then three arrays as bytes: terms, their counts, and anchor digests.
Row = tuple[int, int, int, int, int, int, int, int, int, bytes, bytes, bytes]
Block = dict[str, Array]


class Source(NamedTuple):
    """What the store holds on some facts, in order of key."""

    rows: Sequence[Row]
    # (key, float32 bytes): the callers' vectors.
    vectors: Sequence[tuple[int, bytes]]
    # (key, code bytes): one for each passage that the model embedded, empty if it read none.
    passages: Sequence[tuple[int, bytes]]


def shape(read: Analysis) -> int:
    """A fact's length and traits, as the one column that holds them."""
    traits = read.asks * ASKS | read.tells_time * TELLS_TIME | read.first_person * FIRST_PERSON
    return bisect_right(LENGTHS, read.length) - 1 | traits


def passage_code(vector: Array) -> bytes:
    """A sentence vector as it is stored: its scale, then int8 values."""
    scale = np.abs(vector).max() / 127
    return bytes(np.array(scale, "<f4").tobytes() + np.rint(vector / scale).astype("i1").tobytes())


def caller_codes(vectors: Sequence[bytes]) -> Codes:
    return quantise(np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1))


def passage_codes(passages: Sequence[bytes]) -> Codes:
    table = np.frombuffer(b"".join(passages), np.int8).reshape(len(passages), -1)
    return quantise(table[:, 4:] * table[:, :4].copy().view("<f4"))


def build(source: Source) -> Block:
    """A block whose rows count from 0. With no facts, it is an empty dict."""
    if not source.rows:
        return {}
    *numbers, terms, counts, anchors = zip(*source.rows, strict=True)
    block: Block = {
        n: np.array(column, np.int64) for n, column in zip(COLUMNS, numbers, strict=True)
    }
    block["anchors"] = np.frombuffer(b"".join(anchors), "<i8")
    block["anchor_count"] = np.fromiter(map(len, anchors), np.int64) // 8

    bare = np.arange(len(source.rows)) << CODE_BITS
    term_entries = np.repeat(bare | block["shape"] & LENGTH_MASK, list(map(len, counts)))
    term_entries |= np.frombuffer(b"".join(counts), np.uint8).astype(np.int64) << LENGTH_BITS
    turns = block["thread"] != 0
    slots = (block["thread"] + block["place"])[turns]
    block["segment_keys"], block["segment_starts"], block["segment_entries"] = invert(
        np.concatenate([np.frombuffer(b"".join(terms), "<i8"), block["anchors"], slots]),
        np.concatenate([term_entries, np.repeat(bare, block["anchor_count"]), bare[turns]]),
    )

    block["embedded"] = block["key"].searchsorted([key for key, _ in source.passages])
    read = [passage for passage in source.passages if passage[1]]
    for name, pairs, decode in (
        ("caller", source.vectors, caller_codes),
        ("model", read, passage_codes),
    ):
        if pairs:
            keys, blobs = zip(*pairs, strict=True)
            block[f"{name}_rows"] = block["key"].searchsorted(keys)
            block.update(zip(_code_names(name), decode(blobs), strict=True))
    return block


def segment_in(block: Block, first_row: int) -> Segment:
    starts, entries = (block[f"segment_{name}"].astype(np.int32) for name in ("starts", "entries"))
    return Segment(block["segment_keys"], starts, entries, first_row)


def codes_in(block: Block, name: str) -> Codes:
    return Codes(*[block[field] for field in _code_names(name)])


def _code_names(name: str) -> list[str]:
    return [f"{name}_{field}" for field in Codes._fields]


class _Packed(msgspec.Struct, array_like=True):
    """An array. Integers are held in the fewest bytes that will do, as steps up from `least`."""

    dtype: str
    shape: tuple[int, ...]
    least: int | None
    data: memoryview


_decoder = msgspec.msgpack.Decoder(dict[str, _Packed])


def pack(block: Block) -> bytes:
    body = msgspec.msgpack.encode({name: _narrowed(array) for name, array in block.items()})
    return LAYOUT + xxh3_64_digest(body) + body


def unpack(packed: bytes) -> Block | None:
    """The block, or None if it has another layout or is damaged and must be built again."""
    body = memoryview(packed)[len(LAYOUT) + 8 :]
    if not packed.startswith(LAYOUT + xxh3_64_digest(body)):
        return None
    return {name: _widened(array) for name, array in _decoder.decode(body).items()}


def _narrowed(array: Array) -> _Packed:
    least = None
    if array.dtype == np.int64 and array.size:
        least = int(array.min())
        if not (reach := int(array.max()) - least):
            return _Packed(array.dtype.str, array.shape, least, memoryview(b""))
        array = (array - least).astype(np.min_scalar_type(reach))
    return _Packed(array.dtype.str, array.shape, least, memoryview(array.tobytes()))


def _widened(packed: _Packed) -> Array:
    if packed.least is None:
        return np.frombuffer(packed.data, packed.dtype).reshape(packed.shape)
    if not packed.data:
        return np.full(packed.shape, packed.least)
    array = np.frombuffer(packed.data, packed.dtype).astype(np.int64)
    array += packed.least
    return array
