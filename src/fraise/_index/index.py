"""The index of one graph: a cache of the store, as arrays with no Python object for each fact.

Rows are numbered in the order of the facts' keys, and never move. An erased fact is only marked
absent, and the engine builds a new index once many are.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from .._core.facts import ENTITY
from .._core.times import NEVER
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
from .fields import FieldColumns
from .postings import CODE_BITS, Postings
from .vectors import Vectors

# The type of each column. `Index` says what the columns hold.
_NUMBERS = dict.fromkeys(COLUMNS, "i8") | {
    "shape": "i2",
    "anchor_start": "u4",
    "anchor_count": "i2",
}
_FLAGS = dict.fromkeys(("present", "current", "embedded"), "?")
_COLUMNS = _NUMBERS | _FLAGS | {"scratch": "f4"}
_ROW_BYTES = sum(np.dtype(kind).itemsize for kind in _COLUMNS.values())
# A graph of up to this many passages caches their token bits, in at most so many bytes for each.
_MAX_CACHED_PASSAGES, _CACHE_BYTES_PER_PASSAGE = 10_000, 1200
# What Python spends on one entry of that cache, besides the bits.
_CACHE_ENTRY_BYTES = 160


class Facet(NamedTuple):
    """A topic, entity or thread, with its number of facts and one row to read its name from."""

    digest: int
    facts: int
    row: int


class Index:
    """The columns below have an item for each row, and may be longer than `size`."""

    key: Array
    # Times in microseconds: when the fact was said, the period in which it was the current
    # version, and when it expires. An open end is NEVER.
    said: Array
    valid_from: Array
    valid_to: Array
    expires: Array
    # For a turn, the digest of its thread and its position there. Both are 0 for a plain fact.
    thread: Array
    place: Array
    source: Array
    # The fact's length and flags, packed by `blocks.shape`.
    shape: Array
    # Where the fact's anchors lie in `_anchors`.
    anchor_start: Array
    anchor_count: Array
    # A present fact is not erased, and a current one is not superseded either. An embedded fact
    # has been through the model, even if the model could not read it.
    present: Array
    current: Array
    embedded: Array
    # BM25's score accumulators. Use them only under the graph's lock.
    scratch: Array

    def __init__(self) -> None:
        self.size = 0
        self.postings = Postings()
        self.fields = FieldColumns()
        # The vectors that callers supplied, and those of the built-in model.
        self.caller = Vectors()
        self.model = Vectors()

        # The cache behind `token_bits`, by (key, passage).
        self._token_bits: dict[tuple[int, int], bytes] = {}
        self._token_bits_bytes = 0
        self.present_count = 0
        self.pending_count = 0
        self.next_expiry = NEVER
        # Whether the graph has ever had a turn, an entity, or an entity of several words. A search
        # uses these only to skip work.
        self.has_threads = False
        self.has_entities = False
        self.has_long_names = False
        self.current_count = 0
        self.current_length = 0
        self._anchors: Array = np.empty(0, np.int64)
        self._anchors_size = 0
        # For each anchor, how many of the rows in its posting list are absent.
        self._absent_members: dict[int, int] = {}
        # The cached result of `not_current`, or None if it is out of date.
        self._not_current: Array | None = None
        for name, kind in _COLUMNS.items():
            setattr(self, name, np.zeros(0, kind))

    @property
    def nbytes(self) -> int:
        own = self.size * _ROW_BYTES + 8 * self._anchors_size + self._token_bits_room
        parts = self.fields, self.postings, self.caller, self.model
        return own + sum([part.nbytes for part in parts])

    @property
    def _token_bits_room(self) -> int:
        size = self.model.size
        return _CACHE_BYTES_PER_PASSAGE * size if size <= _MAX_CACHED_PASSAGES else 0

    def token_bits(
        self, rows: Array, passages: Array, read: Callable[[list[int], list[int]], list[bytes]]
    ) -> list[bytes]:
        """Return the token bits of one passage of each row, calling `read` for those not cached.

        Only a small graph has a cache, since its searches keep meeting the same candidates.
        """
        cache, keys = self._token_bits, self.key.take(rows).tolist()
        if not self._token_bits_room:
            cache.clear()
            return read(keys, passages.tolist())
        wanted = list(zip(keys, passages.tolist(), strict=True))
        embedded = compress(wanted, self.embedded.take(rows).tolist())
        if missing := [pair for pair in embedded if pair not in cache]:
            found = read([key for key, _ in missing], [passage for _, passage in missing])
            cache.update(zip(missing, found, strict=True))
            self._token_bits_bytes += sum(map(len, found)) + _CACHE_ENTRY_BYTES * len(found)
        bits = [cache.get(pair, b"") for pair in wanted]
        if self._token_bits_bytes > self._token_bits_room:
            cache.clear()
            self._token_bits_bytes = 0
        return bits

    def extend(self, new_blocks: Iterable[Block], expected: int = 0) -> None:
        """Append blocks of new facts. `expected` is the likely final number of rows."""
        segments = []
        for block in new_blocks:
            start = self._append_columns(block, expected)
            if len(block["segment_keys"]):
                segments.append(blocks.segment_in(block, start))
            for name, vectors in (("caller", self.caller), ("model", self.model)):
                if f"{name}_rows" in block:
                    codes = blocks.codes_in(block, name)
                    vectors.put(block[f"{name}_rows"] + start, codes, expected)
        if segments:
            self.postings.add_segments(segments)

    def update(self, source: Source) -> None:
        """Apply a few new or changed facts, one at a time. A fact's text never changes."""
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
                if codes[0]:  # The code is empty if the model could not read the fact.
                    self.model.put(np.full(len(codes), row), blocks.passage_codes(codes))

    def remove(self, keys: Iterable[int]) -> None:
        for row in self.rows_of(keys):
            self._mark_absent(row)

    def remove_expired(self, keys: Iterable[int]) -> None:
        self.remove(keys)
        present = self.present[: self.size]
        self.next_expiry = int(self.expires[: self.size].min(initial=NEVER, where=present))

    def rows_of(self, keys: Iterable[int]) -> list[int]:
        """Return the rows of these keys, skipping any key that is not in the index."""
        held = self.key[: self.size].data
        places = [(bisect_left(held, key), key) for key in keys]
        return [row for row, key in places if row < self.size and held[row] == key]

    def current_at(self, instant: int) -> Array:
        """Return a mask of the rows that were current at that time, and are not erased."""
        size = self.size
        had_begun: Array = self.present[:size] & (self.valid_from[:size] <= instant)
        return had_begun & (instant < self.valid_to[:size])

    def not_current(self) -> Array:
        """Return the rows that are superseded or erased."""
        if self._not_current is None:
            self._not_current = (~self.current[: self.size]).nonzero()[0]
        return self._not_current

    def members(self, anchors: Iterable[int]) -> Array:
        """Return the rows filed under each anchor, concatenated."""
        lists = list(filter(len, map(self.postings.of, anchors)))
        if not lists:
            return NO_ROWS
        rows: Array = (lists[0] if len(lists) == 1 else np.concatenate(lists)) >> CODE_BITS
        return rows

    def anchors_of(self, rows: Array) -> tuple[Array, Array]:
        """Return the anchors of each row, concatenated, and how many each row has."""
        counts = self.anchor_count.take(rows).astype(np.int64)
        return self._anchors.take(ranges(self.anchor_start.take(rows), counts)), counts

    def degrees(self, anchors: Array) -> Array:
        """Return how many stored facts each anchor has, including superseded versions."""
        degrees = self.postings.count(anchors)
        if absent := self._absent_members:
            degrees -= np.array([absent.get(anchor, 0) for anchor in anchors.tolist()], np.int64)
        return degrees

    def anchor_facets(self, rows: Array, kind: int, top: int) -> list[Facet]:
        """Return the topics or the entities that these rows use most."""
        digests, counts = self.anchors_of(rows)
        of_kind = (digests & 1) == kind
        digests, rows = digests[of_kind], np.repeat(rows, counts)[of_kind]
        anchors, first, counts = np.unique(digests, return_index=True, return_counts=True)
        order = np.lexsort((first, -counts))[:top]  # Ties go to the anchor that appears first.
        return _facets(anchors[order], counts[order], rows[first[order]])

    def thread_facets(self, rows: Array, top: int) -> list[Facet]:
        """Return the latest threads among these rows, each with the row that was said last."""
        turns = rows[self.thread[rows] != 0]
        turns = turns[self.said[turns].argsort(kind="stable")[::-1]]
        threads, at, counts = np.unique(self.thread[turns], return_index=True, return_counts=True)
        order = at.argsort()[:top]
        return _facets(threads[order], counts[order], turns[at[order]])

    def first_turns(self, threads: list[int], count: int) -> dict[int, list[int]]:
        """Return the keys of each thread's first few current turns, in their order."""
        rows = (np.isin(self.thread[: self.size], threads) & self.current[: self.size]).nonzero()[0]
        rows = rows[np.lexsort((self.place[rows], self.thread[rows]))]
        owners = self.thread[rows]
        starts, ends = (owners.searchsorted(threads, side).tolist() for side in ("left", "right"))
        return {
            thread: self.key[rows[start : min(end, start + count)]].tolist()
            for thread, start, end in zip(threads, starts, ends, strict=True)
        }

    def _make_room(self, needed: int) -> None:
        """Grow the columns. A column of zeros is left unwritten, so that it costs no memory."""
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
            if block[name].any():
                getattr(self, name)[new] = block[name]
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
        """Add one fact, or apply the changes to a fact that is indexed already. Returns its row."""
        key, _, _, valid_to, expires, thread, place, _, shape, terms, counts, packed = fields
        anchors = np.frombuffer(packed, "<i8")
        # These are the posting lists that gain the row, besides those of its terms.
        lists = anchors.tolist()
        if not self.size or key > self.key.item(self.size - 1):
            row, anchor_start = self.size, self._append_anchors(anchors)
            self._make_room(row + 1)
            self.size += 1
            self.postings.add(np.frombuffer(terms, "<i8").tolist(), _entries(row, shape, counts))
            if thread:
                lists.append(thread + place)
        else:
            [row] = self.rows_of([key])
            self.fields.invalidate(row)
            # Take the old values out of the totals. The new ones are added below.
            self._mark_absent(row)
            self._count_absent(row, -1)
            self._not_current = None
            anchor_start = int(self.anchor_start[row])
            # A fact can only gain anchors. The words in their names become its search terms.
            if lists := list(set(lists).difference(self._own_anchors(row))):
                anchor_start = self._append_anchors(anchors)
                self.postings.insert(np.frombuffer(terms, "<i8"), _entries(row, shape, counts))
        self.postings.add(lists, [row << CODE_BITS] * len(lists))
        for name, value in zip(_NUMBERS, (*fields[:-3], anchor_start, len(anchors)), strict=True):
            getattr(self, name)[row] = value
        self.next_expiry = min(self.next_expiry, expires)
        self.has_threads |= thread != 0
        self.has_long_names |= bool(shape & LONG_NAME)
        self.present[row], self.current[row] = True, valid_to == NEVER
        self._update_totals(row, 1)
        if not self.current[row]:
            self._not_current = None
        return row

    def _mark_absent(self, row: int) -> None:
        if self.present[row]:
            self._update_totals(row, -1)
            self._count_absent(row, 1)
            self.present[row] = self.current[row] = False
            self._not_current = None

    def _update_totals(self, row: int, sign: int) -> None:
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


def _facets(digests: Array, counts: Array, rows: Array) -> list[Facet]:
    return list(map(Facet, digests.tolist(), counts.tolist(), rows.tolist()))


def _entries(row: int, shape: int, counts: bytes) -> list[int]:
    """Return a fact's posting for each of its terms, given the terms' counts."""
    base = (row << CODE_BITS) | (shape & LENGTH_MASK)
    return [base | (count << LENGTH_BITS) for count in counts]
