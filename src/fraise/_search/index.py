"""One graph's facts as arrays, with no Python object per fact. It is a cache of the store.

Facts are numbered by row, in the order of their keys. A row is never moved: an erased fact is
only marked absent, and the engine builds a new index once many are.
"""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from .._times import NEVER
from . import blocks
from .arrays import NO_ROWS, Array, mask_of, ranges, with_room
from .blocks import COLUMNS, LENGTH_BITS, LONG_NAME, LONGEST, Block, Row, Source
from .postings import Postings
from .runs import CODE_BITS, ROW_SHIFT
from .vectors import Vectors
from .view import Hidden, View

_NUMBERS = dict.fromkeys(COLUMNS, "i8") | {
    "shape": "i2",
    "anchor_start": "u4",
    "anchor_count": "i2",
}
_FLAGS = dict.fromkeys(("present", "current", "embedded"), "?")
_COLUMNS = _NUMBERS | _FLAGS | {"scratch": "f4"}
_ROW_BYTES = sum(np.dtype(kind).itemsize for kind in _COLUMNS.values())
_KEPT_PASSAGES, _TOKEN_BITS_BYTES = 10_000, 1200
_KEPT_MASKS, _MASKED_FROM = 8, 2048


class Index:
    key: Array
    said: Array
    valid_from: Array
    valid_to: Array
    expires: Array
    thread: Array
    place: Array
    source: Array
    shape: Array
    anchor_start: Array
    anchor_count: Array
    present: Array
    current: Array
    embedded: Array
    # A number for each row, for whoever holds the index to write on.
    scratch: Array

    def __init__(self) -> None:
        self.size = 0
        self.postings = Postings()
        self.caller = Vectors()
        self.model = Vectors()
        # By (row, passage), as they are read. A conversation's pool is large and much the same for
        # every question, so a small one keeps them.
        self.token_bits: dict[tuple[int, int], bytes] = {}
        self.present_count = 0
        self.pending_count = 0
        self.next_expiry = NEVER
        self.has_threads = False
        self.has_long_names = False
        self._current_count = 0
        self._current_length = 0
        self._anchors: Array = np.empty(0, np.int64)
        self._anchors_size = 0
        # Postings keep the entries of absent rows; this says how many, for each anchor.
        self._absent_members: dict[int, int] = {}
        # The rows that are not current; or None, and they have to be found again.
        self._hidden: Hidden | None = None
        # For the large anchors last asked for: a mask, and how many of their entries it has seen.
        self._masks: dict[int, tuple[Array, int]] = {}
        for name, kind in _COLUMNS.items():
            setattr(self, name, np.zeros(0, kind))

    @property
    def nbytes(self) -> int:
        columns = self.size * (_ROW_BYTES + len(self._masks)) + 8 * self._anchors_size
        columns += _TOKEN_BITS_BYTES * self.model.size * self.keeps_token_bits
        return columns + self.postings.nbytes + self.caller.nbytes + self.model.nbytes

    @property
    def keeps_token_bits(self) -> bool:
        return self.has_threads and self.model.size <= _KEPT_PASSAGES

    def extend(self, new_blocks: Iterable[Block], expected: int = 0) -> None:
        """Append whole blocks of new facts; `expected` is about how many there will be in all."""
        runs = []
        for block in new_blocks:
            start = self._append_columns(block, expected)
            runs += [blocks.run_in(block, start)] if len(block["run_keys"]) else []
            for name, vectors in (("caller", self.caller), ("model", self.model)):
                if f"{name}_rows" in block:
                    codes = blocks.codes_in(block, name)
                    vectors.put(block[f"{name}_rows"] + start, codes, expected)
        if runs:
            self.postings.add_runs(runs)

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
            if self._hidden is not None and self.current[row]:
                self._hidden.rows.append(row)
            self._withdraw(row)

    def remove_expired(self, keys: Iterable[int]) -> None:
        self.remove(keys)
        present = self.present[: self.size]
        self.next_expiry = int(self.expires[: self.size].min(initial=NEVER, where=present))

    def rows_of(self, keys: Iterable[int]) -> list[int]:
        """Of those that it has."""
        held = self.key[: self.size].data
        places = [(bisect_left(held, key), key) for key in keys]
        return [row for row, key in places if row < self.size and held[row] == key]

    def view(self, asof: int | None = None, also: list[int] | None = None) -> View:
        """The current facts and the versions in `also`, or else the facts current at `asof`."""
        size = self.size
        if asof is not None:
            mask = (self.valid_from[:size] <= asof) & (asof < self.valid_to[:size])
            mask &= self.present[:size]
        elif also is not None:
            mask = self.current[:size].copy()
            mask[also] = self.present[also]
        else:
            return self._view_current()
        length = int((self.shape[:size][mask] & LONGEST).sum())
        return View(int(mask.sum()), length, mask, Hidden(mask))

    def members(self, anchors: Iterable[int]) -> Array:
        """The rows filed under each anchor, end to end."""
        lists = list(filter(len, map(self.postings.of, anchors)))
        if not lists:
            return NO_ROWS
        rows: Array = (lists[0] if len(lists) == 1 else np.concatenate(lists)) >> ROW_SHIFT
        return rows

    def filed_under(self, anchors: list[int]) -> Array:
        """A mask of the rows that have any of these anchors, only to be read."""
        if len(anchors) > 1 or len(entries := self.postings.of(anchors[0])) < _MASKED_FROM:
            return mask_of(self.size, self.members(anchors))
        kept = self._masks.pop(anchors[0], None)
        mask, seen = kept or (np.zeros(len(self.key), bool), 0)
        if seen < len(entries):
            mask[entries[seen:] >> ROW_SHIFT] = True
        self._masks[anchors[0]] = mask, len(entries)
        if len(self._masks) > _KEPT_MASKS:
            del self._masks[next(iter(self._masks))]
        return mask[: self.size]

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

    def _view_current(self) -> View:
        if self._current_count == self.size:
            return View(self.size, self._current_length)
        mask = self.current[: self.size]
        self._hidden = self._hidden or Hidden(mask)
        return View(self._current_count, self._current_length, mask, self._hidden)

    def _make_room(self, needed: int) -> None:
        """Zeros that were never written cost no memory, be they spare rows or an unused column."""
        if needed <= len(self.key):
            return
        self._masks.clear()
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
        self._hidden = None
        self.present_count += count
        self.pending_count += count - int(self.embedded[new].sum())
        self._current_count += int(current.sum())
        self._current_length += int((block["shape"][current] & LONGEST).sum())
        self.next_expiry = min(self.next_expiry, int(block["expires"].min()))
        self.has_threads |= bool(block["thread"].any())
        self.has_long_names |= bool((block["shape"] & LONG_NAME).any())
        return start

    def _put(self, fields: Row) -> int:
        key, _, _, valid_to, expires, thread, place, _, shape, terms, counts, packed = fields
        anchors = np.frombuffer(packed, "<i8")
        new_keys = anchors.tolist()
        if not self.size or key > self.key.item(self.size - 1):
            was_hidden = False
            row, filed_at = self.size, self._append_anchors(anchors)
            self._make_room(row + 1)
            self.size += 1
            base = row << CODE_BITS | shape & LONGEST
            entries = [base | count << LENGTH_BITS for count in counts]
            self.postings.add(np.frombuffer(terms, "<i8").tolist(), entries)
            new_keys += [thread + place] if thread else []
        else:
            [row] = self.rows_of([key])
            was_hidden = not self.current[row]
            self._withdraw(row)
            self._count_absent(row, -1)
            # Anchors are only ever added to a fact.
            new_keys = list(set(new_keys).difference(self._own_anchors(row)))
            filed_at = self._append_anchors(anchors) if new_keys else int(self.anchor_start[row])
        self.postings.add(new_keys, [row << CODE_BITS] * len(new_keys))
        for name, value in zip(_NUMBERS, (*fields[:-3], filed_at, len(anchors)), strict=True):
            getattr(self, name)[row] = value
        self.next_expiry = min(self.next_expiry, expires)
        self.has_threads |= thread != 0
        self.has_long_names |= shape & LONG_NAME != 0
        self.present[row], self.current[row] = True, valid_to == NEVER
        self._tally(row, 1)
        if was_hidden and valid_to == NEVER:
            self._hidden = None
        elif self._hidden is not None and not was_hidden and valid_to != NEVER:
            self._hidden.rows.append(row)
        return row

    def _withdraw(self, row: int) -> None:
        if self.present[row]:
            self._tally(row, -1)
            self._count_absent(row, 1)
            self.present[row] = self.current[row] = False

    def _tally(self, row: int, sign: int) -> None:
        self.present_count += sign
        self.pending_count += 0 if self.embedded[row] else sign
        if self.current[row]:
            self._current_count += sign
            self._current_length += sign * (self.shape.item(row) & LONGEST)

    def _own_anchors(self, row: int) -> list[int]:
        start = self.anchor_start.item(row)
        return list(self._anchors[start : start + self.anchor_count.item(row)].tolist())

    def _count_absent(self, row: int, sign: int) -> None:
        for anchor in self._own_anchors(row):
            self._absent_members[anchor] = self._absent_members.get(anchor, 0) + sign
