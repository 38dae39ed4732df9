"""Blocks: runs of consecutive facts in the index's own form, and their serialisation.

The store keeps each full block as a "pack" of bytes, so that opening a graph copies arrays instead
of reading rows.
"""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_digest

from .._language.analyser import Analysis
from .arrays import Array
from .postings import CODE_BITS, Segment, invert
from .quantisation import Codes, quantise

# Stored with each pack. Change it with the layout, and old packs are rebuilt.
LAYOUT = b"3"

COLUMNS = ("key", "said", "valid_from", "valid_to", "expires", "thread", "place", "source", "shape")
LENGTH_BITS = 8
LENGTH_MASK = (1 << LENGTH_BITS) - 1
# A fact's length, which counts its words other than stop words, is stored as a one-byte code. This
# is the length that each code stands for: exact up to 128, and then 4% more with each step.
LENGTHS = [code if code < 128 else round(2 ** (code / 16 - 1)) for code in range(LENGTH_MASK + 1)]
# A fact's "shape" is its length code, with these flags in the bits above. LONG_NAME marks a fact
# that has an entity of several words. KEYED marks one that has a `key:`. TURN and PINNED are added
# when the fact is read from the store.
ASKS, TELLS_TIME, LONG_NAME, FIRST_PERSON, TURN, PINNED, KEYED = (
    1 << (LENGTH_BITS + n) for n in range(7)
)
SHAPES = 2 * KEYED
LENGTH_BY_SHAPE = np.resize(np.array(LENGTHS, np.int32), SHAPES)

# One fact: the integers of COLUMNS, then its terms, their counts and its anchors' digests as bytes.
Row = tuple[int, int, int, int, int, int, int, int, int, bytes, bytes, bytes]
Block = dict[str, Array]


class Source(NamedTuple):
    """The stored data of some facts, in order of key."""

    rows: Sequence[Row]
    # (key, float32 bytes) for each vector that a caller supplied.
    vectors: Sequence[tuple[int, bytes]]
    # (key, `passage_code`) for each passage. The code is empty if the model could not read the
    # fact.
    passages: Sequence[tuple[int, bytes]]


def shape(read: Analysis) -> int:
    """Pack a fact's length and traits into the value of its `shape` column."""
    traits = read.asks * ASKS | read.tells_time * TELLS_TIME | read.first_person * FIRST_PERSON
    return (bisect_right(LENGTHS, read.length) - 1) | traits


def passage_code(vector: Array) -> bytes:
    """Encode a sentence vector for the store: a float32 scale, then int8 values."""
    scale = np.abs(vector).max() / 127
    return bytes(np.array(scale, "<f4").tobytes() + np.rint(vector / scale).astype("i1").tobytes())


def caller_codes(vectors: Sequence[bytes]) -> Codes:
    return quantise(np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1))


def passage_codes(passages: Sequence[bytes]) -> Codes:
    table = np.frombuffer(b"".join(passages), np.int8).reshape(len(passages), -1)
    return quantise(table[:, 4:] * table[:, :4].copy().view("<f4"))


def build(source: Source) -> Block:
    """Build a block whose rows count from 0. With no facts, the block is an empty dict."""
    if not source.rows:
        return {}
    *numbers, terms, counts, anchors = zip(*source.rows, strict=True)
    block: Block = {
        n: np.array(column, np.int64) for n, column in zip(COLUMNS, numbers, strict=True)
    }
    block["anchors"] = np.frombuffer(b"".join(anchors), "<i8")
    block["anchor_count"] = np.fromiter(map(len, anchors), np.int64) // 8

    # Terms, anchors and the positions of turns all go into one segment. Only terms have codes.
    bare = np.arange(len(source.rows)) << CODE_BITS
    term_entries = np.repeat(bare | (block["shape"] & LENGTH_MASK), list(map(len, counts)))
    term_entries |= np.frombuffer(b"".join(counts), np.uint8).astype(np.int64) << LENGTH_BITS
    turns = block["thread"] != 0
    positions = (block["thread"] + block["place"])[turns]
    block["segment_keys"], block["segment_starts"], block["segment_entries"] = invert(
        np.concatenate([np.frombuffer(b"".join(terms), "<i8"), block["anchors"], positions]),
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
    """Return the block's postings, with rows that count from `first_row`."""
    entries = block["segment_entries"] + (first_row << CODE_BITS)
    return Segment(block["segment_keys"], block["segment_starts"], entries)


def codes_in(block: Block, name: str) -> Codes:
    return Codes(*[block[field] for field in _code_names(name)])


def _code_names(name: str) -> list[str]:
    return [f"{name}_{field}" for field in Codes._fields]


class _Packed(msgspec.Struct, array_like=True):
    """A serialised array. Integers are stored as offsets from `least`, in the smallest type."""

    dtype: str
    shape: tuple[int, ...]
    least: int | None
    data: memoryview


_decoder = msgspec.msgpack.Decoder(dict[str, _Packed])


def pack(block: Block) -> bytes:
    body = msgspec.msgpack.encode({name: _pack_array(array) for name, array in block.items()})
    return LAYOUT + xxh3_64_digest(body) + body


def unpack(packed: bytes) -> Block | None:
    """Return the block, or None if the pack is damaged or has another layout."""
    body = memoryview(packed)[len(LAYOUT) + 8 :]
    if not packed.startswith(LAYOUT + xxh3_64_digest(body)):
        return None
    return {name: _unpack_array(array) for name, array in _decoder.decode(body).items()}


def _pack_array(array: Array) -> _Packed:
    least = None
    if array.dtype == np.int64 and array.size:
        least = int(array.min())
        if not (spread := int(array.max()) - least):
            return _Packed(array.dtype.str, array.shape, least, memoryview(b""))
        array = (array - least).astype(np.min_scalar_type(spread))
    return _Packed(array.dtype.str, array.shape, least, memoryview(array.tobytes()))


def _unpack_array(packed: _Packed) -> Array:
    if packed.least is None:
        return np.frombuffer(packed.data, packed.dtype).reshape(packed.shape)
    if not packed.data:
        return np.full(packed.shape, packed.least)
    array = np.frombuffer(packed.data, packed.dtype).astype(np.int64)
    array += packed.least
    return array
