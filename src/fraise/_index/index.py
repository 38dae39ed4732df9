"""One graph's facts as arrays, with no Python object per fact. It is a cache of the store.

Facts are numbered by row, in the order of their keys. A row is never moved: an erased fact is
only marked absent, and the engine builds a new index once many are.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._facts import ENTITY, NO_META, meta_digest
from .._times import NEVER
from . import blocks
from .arrays import NO_ROWS, Array, ranges, with_room
from .blocks import (
    COLUMNS,
    LENGTH_BITS,
    LENGTH_BY_SHAPE,
    LENGTH_MASK,
    LONG_NAME,
    Block,
    Row,
    Source,
)
from .postings import Postings
from .segments import CODE_BITS, ROW_SHIFT
from .vectors import Vectors

# Takes keys, and gives the key and meta of those facts that have any.
ReadMetas = Callable[[Sequence[int]], Iterable[tuple[int, Mapping[str, Any]]]]

_KEPT = 8
_UNREAD = 0


class MetaColumns:
    """By the name of a meta's key, each row's `meta_digest`."""

    def __init__(self) -> None:
        self._columns: dict[str, Array] = {}

    def changed(self, row: int) -> None:
        for column in self._columns.values():
            column[row : row + 1] = _UNREAD

    def narrowed(
        self, mask: Array, wanted: Mapping[str, Any], keys: Array, read: ReadMetas
    ) -> Array:
        """The mask, less the rows whose meta lacks one of the wanted values."""
        for name in wanted:
            column = self._column(name, len(mask))
            unread = (mask & (column == _UNREAD)).nonzero()[0]
            found = {key: meta_digest(meta, name) for key, meta in read(keys[unread].tolist())}
            column[unread] = [found.get(key, NO_META) for key in keys[unread].tolist()]
            mask = mask & (column == meta_digest(wanted, name))
            if not mask.any():
                break
        return mask

    def _column(self, name: str, size: int) -> Array:
        column = self._columns.pop(name, np.zeros(0, np.int64))
        if len(column) < size:
            column = np.append(column, np.full(size + size // 4 - len(column), _UNREAD))
        self._columns[name] = column
        if len(self._columns) > _KEPT:
            del self._columns[next(iter(self._columns))]
        return column[:size]


_ENDS = {"valid_to": "_valid_to", "expires": "_expires"}
_NUMBERS = {_ENDS.get(name, name): "i8" for name in COLUMNS} | {
    "shape": "i2",
    "anchor_start": "u4",
    "anchor_count": "i2",
}
_FLAGS = dict.fromkeys(("present", "current", "embedded"), "?")
_COLUMNS = _NUMBERS | _FLAGS | {"scratch": "f4"}
_ROW_BYTES = sum(np.dtype(kind).itemsize for kind in _COLUMNS.values())
_KEPT_PASSAGES, _TOKEN_BITS_BYTES = 10_000, 1200


class Facet(NamedTuple):
    """A topic, entity or thread, with its number of facts and one row to read its name from."""

    digest: int
    facts: int
    row: int


class Index:
    key: Array
    said: Array
    valid_from: Array
    # These two are mostly NEVER, and are held as their distance from it: zeros cost no memory.
    _valid_to: Array
    _expires: Array
    thread: Array
    place: Array
    source: Array
    # Its length and some flags, as `blocks.shape` packs them.
    shape: Array
    anchor_start: Array
    anchor_count: Array
    # Not erased; also not superseded; and read by the model, or found unreadable.
    present: Array
    current: Array
    embedded: Array
    # Scratch scores, one for each row. Use only under the graph's lock.
    scratch: Array

    def __init__(self) -> None:
        self.size = 0
        self.postings = Postings()
        self.meta = MetaColumns()
        # The callers' own vectors, and those of the built-in model.
        self.caller = Vectors()
        self.model = Vectors()
        # By (row, passage), as they are read. Only a small graph keeps them, since its questions
        # meet the same facts again and again.
        self.token_bits: dict[tuple[int, int], bytes] = {}
        self.token_bits_bytes = 0
        self.present_count = 0
        self.pending_count = 0
        self.next_expiry = NEVER
        # Whether it has ever had a turn, an entity, or one of several words. They change no score.
        self.has_threads = False
        self.has_entities = False
        self.has_long_names = False
        self.current_count = 0
        self.current_length = 0
        self._anchors: Array = np.empty(0, np.int64)
        self._anchors_size = 0
        # Postings keep the entries of absent rows; this says how many, for each anchor.
        self._absent_members: dict[int, int] = {}
        # The rows that are not current; or None, and they have to be found again.
        self._not_current: Array | None = None
        for name, kind in _COLUMNS.items():
            setattr(self, name, np.zeros(0, kind))

    @property
    def nbytes(self) -> int:
        columns = self.size * _ROW_BYTES + 8 * self._anchors_size
        columns += self.room_for_token_bits
        return columns + self.postings.nbytes + self.caller.nbytes + self.model.nbytes

    @property
    def room_for_token_bits(self) -> int:
        return _TOKEN_BITS_BYTES * self.model.size * (self.model.size <= _KEPT_PASSAGES)

    def extend(self, new_blocks: Iterable[Block], expected: int = 0) -> None:
        """Append whole blocks of new facts; `expected` is about how many there will be in all."""
        segments = []
        for block in new_blocks:
            start = self._append_columns(block, expected)
            segments += [blocks.segment_in(block, start)] if len(block["segment_keys"]) else []
            for name, vectors in (("caller", self.caller), ("model", self.model)):
                if f"{name}_rows" in block:
                    codes = blocks.codes_in(block, name)
                    vectors.put(block[f"{name}_rows"] + start, codes, expected)
        if segments:
            self.postings.add_segments(segments)

    def update(self, source: Source) -> None:
        """Take in a few facts, new or changed, one at a time. A fact's text never changes."""
        rows = {fields[0]: self._put(fields) for fields in source.rows}
        for key, vector in source.vectors:
            self.caller.put(np.array([rows[key]]), blocks.caller_codes([vector]))
        passages: dict[int, list[bytes]] = {}
        for key, code in source.passages:
            passages.setdefault(rows[key], []).append(code)
        for row, codes in passages.items():
            if not self.embedded[row]:
                self.embedded[row] = True
                self.pending_count -= 1
                if codes[0]:
                    self.model.put(np.full(len(codes), row), blocks.passage_codes(codes))

    def remove(self, keys: Iterable[int]) -> None:
        for row in self.rows_of(keys):
            self._withdraw(row)

    def remove_expired(self, keys: Iterable[int]) -> None:
        self.remove(keys)
        present = self.present[: self.size]
        self.next_expiry = NEVER - int(self._expires[: self.size].max(initial=0, where=present))

    def rows_of(self, keys: Iterable[int]) -> list[int]:
        """Of those that it has."""
        held = self.key[: self.size].data
        places = [(bisect_left(held, key), key) for key in keys]
        return [row for row, key in places if row < self.size and held[row] == key]

    def current_at(self, instant: int) -> Array:
        """A mask of the rows that were current then, and are not erased."""
        size = self.size
        had_begun: Array = self.present[:size] & (self.valid_from[:size] <= instant)
        return had_begun & (self._valid_to[:size] < NEVER - instant)

    def not_current(self) -> Array:
        """The rows that are superseded or erased."""
        if self._not_current is None:
            self._not_current = (~self.current[: self.size]).nonzero()[0]
        return self._not_current

    def members(self, anchors: Iterable[int]) -> Array:
        """The rows filed under each anchor, end to end."""
        lists = list(filter(len, map(self.postings.of, anchors)))
        if not lists:
            return NO_ROWS
        rows: Array = (lists[0] if len(lists) == 1 else np.concatenate(lists)) >> ROW_SHIFT
        return rows

    def anchors_of(self, rows: Array) -> tuple[Array, Array]:
        """The anchors of each row, end to end, and how many each has."""
        counts = self.anchor_count.take(rows).astype(np.int64)
        return self._anchors.take(ranges(self.anchor_start.take(rows), counts)), counts

    def degrees(self, anchors: Array) -> Array:
        """How many stored facts each anchor has, superseded versions included."""
        degrees = self.postings.count(anchors)
        if absent := self._absent_members:
            degrees -= np.array([absent.get(anchor, 0) for anchor in anchors.tolist()], np.int64)
        return degrees

    def anchor_facets(self, rows: Array, kind: int, top: int) -> list[Facet]:
        """Return the topics or the entities that these rows use most."""
        digests, counts = self.anchors_of(rows)
        of_kind = digests & 1 == kind
        return _most_used(digests[of_kind], np.repeat(rows, counts)[of_kind], top)

    def thread_facets(self, rows: Array, top: int) -> list[Facet]:
        """Return the threads that hold most of these rows."""
        turns = rows[self.thread[rows] != 0]
        return _most_used(self.thread[turns], turns, top)

    def _make_room(self, needed: int) -> None:
        """Zeros that were never written cost no memory, be they spare rows or an unused column."""
        if needed <= len(self.key):
            return
        for name, kind in _COLUMNS.items():
            column = np.zeros(needed + needed // 2 + 8, kind)
            if (used := getattr(self, name)[: self.size]).any():
                column[: self.size] = used
            setattr(self, name, column)

    def _append_anchors(self, anchors: Array) -> int:
        start, end = self._anchors_size, self._anchors_size + len(anchors)
        self._anchors = with_room(self._anchors, start, end)
        self._anchors[start:end] = anchors
        self._anchors_size = end
        self.has_entities = self.has_entities or bool((anchors & ENTITY).any())
        return start

    def _append_columns(self, block: Block, expected: int) -> int:
        start, count = self.size, len(block["key"])
        self._make_room(max(start + count, expected))
        new = slice(start, start + count)
        for name in (*COLUMNS, "anchor_count"):
            if (values := NEVER - block[name] if name in _ENDS else block[name]).any():
                getattr(self, _ENDS.get(name, name))[new] = values
        offsets = np.cumsum(block["anchor_count"]) - block["anchor_count"]
        self.anchor_start[new] = self._append_anchors(block["anchors"]) + offsets
        self.present[new] = True
        self.current[new] = current = block["valid_to"] == NEVER
        self.embedded[new][block["embedded"]] = True
        self.size += count
        self._not_current = None
        self.present_count += count
        self.pending_count += count - int(self.embedded[new].sum())
        self.current_count += int(current.sum())
        self.current_length += int(LENGTH_BY_SHAPE.take(block["shape"][current]).sum())
        self.next_expiry = min(self.next_expiry, int(block["expires"].min()))
        self.has_threads |= bool(block["thread"].any())
        self.has_long_names |= bool((block["shape"] & LONG_NAME).any())
        return start

    def _put(self, fields: Row) -> int:
        key, _, _, valid_to, expires, thread, place, _, shape, terms, counts, packed = fields
        anchors = np.frombuffer(packed, "<i8")
        new_keys = anchors.tolist()
        if not self.size or key > self.key.item(self.size - 1):
            row, filed_at = self.size, self._append_anchors(anchors)
            self._make_room(row + 1)
            self.size += 1
            self.postings.add(np.frombuffer(terms, "<i8").tolist(), _entries(row, shape, counts))
            new_keys += [thread + place] if thread else []
        else:
            [row] = self.rows_of([key])
            self.meta.changed(row)
            self._withdraw(row)
            self._count_absent(row, -1)
            self._not_current = None
            # Anchors are only ever added to a fact.
            new_keys = list(set(new_keys).difference(self._own_anchors(row)))
            filed_at = self._append_anchors(anchors) if new_keys else int(self.anchor_start[row])
            if new_keys:  # They bring the terms of their names.
                self.postings.insert(np.frombuffer(terms, "<i8"), _entries(row, shape, counts))
        self.postings.add(new_keys, [row << CODE_BITS] * len(new_keys))
        for name, value in zip(_NUMBERS, (*fields[:-3], filed_at, len(anchors)), strict=True):
            getattr(self, name)[row] = NEVER - value if name in _ENDS.values() else value
        self.next_expiry = min(self.next_expiry, expires)
        self.has_threads |= thread != 0
        self.has_long_names |= shape & LONG_NAME != 0
        self.present[row], self.current[row] = True, valid_to == NEVER
        self._tally(row, 1)
        if not self.current[row]:
            self._not_current = None
        return row

    def _withdraw(self, row: int) -> None:
        if self.present[row]:
            self._tally(row, -1)
            self._count_absent(row, 1)
            self.present[row] = self.current[row] = False
            self._not_current = None

    def _tally(self, row: int, sign: int) -> None:
        self.present_count += sign
        self.pending_count += 0 if self.embedded[row] else sign
        if self.current[row]:
            self.current_count += sign
            self.current_length += sign * LENGTH_BY_SHAPE.item(self.shape.item(row))

    def _own_anchors(self, row: int) -> list[int]:
        start = self.anchor_start.item(row)
        return list(self._anchors[start : start + self.anchor_count.item(row)].tolist())

    def _count_absent(self, row: int, sign: int) -> None:
        for anchor in self._own_anchors(row):
            self._absent_members[anchor] = self._absent_members.get(anchor, 0) + sign


def _most_used(digests: Array, rows: Array, top: int) -> list[Facet]:
    """Count the digests, most frequent first. Ties go to the one that appears first."""
    values, first, counts = np.unique(digests, return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))[:top]
    columns = values[order].tolist(), counts[order].tolist(), rows[first[order]].tolist()
    return [Facet(*fields) for fields in zip(*columns, strict=True)]


def _entries(row: int, shape: int, counts: bytes) -> list[int]:
    base = row << CODE_BITS | shape & LENGTH_MASK
    return [base | count << LENGTH_BITS for count in counts]
