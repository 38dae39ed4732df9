"""Nearest-neighbour search over one graph's quantised vectors.

The number of vectors decides the method:

- Up to `_MAX_EXHAUSTIVE`, the query is compared with every vector.
- Above that, the Hamming distance between sign bits (binary quantisation) picks a shortlist, and
  only the shortlist is compared.
- From `_MIN_IVF` on, a thread also builds an IVF index, so that a search scans only the sign bits
  in the nearest clusters. The thread first waits a second, during which searches compare every
  vector, so that a command that asks once does not pay for the sign bits either.
"""

from functools import partial
from threading import Thread

import numpy as np

from .._core import background
from . import ivf
from .arrays import Array, distinct, group_starts, hamming_distances, ranges, with_room
from .quantisation import Codes, QueryVector, quantise

_MAX_EXHAUSTIVE = 4096
# Below this size, scanning all the sign bits takes half a millisecond, and IVF would save little.
_MIN_IVF = 40_000
# The IVF index is tuned to find the nearest few, so a search for more than this does not use it.
_MAX_IVF_RESULTS = 100
_MIN_SHORTLIST = 256
_CENTRE_SAMPLE = 2048


class Vectors:
    """The vectors of one graph. Each has a slot, and the vectors of one row have adjacent slots."""

    def __init__(self) -> None:
        self.size = 0
        # By slot: the row that the vector belongs to, and the vector.
        self._rows: Array = np.empty(0, np.int32)
        self._codes = Codes(np.empty((0, 0), np.int8), np.empty(0), np.empty(0))
        # By row: its first slot, and its number of slots. The last item is always 0, and look-ups
        # of later rows are clipped to it.
        self._first: Array = np.zeros(1, np.int32)
        self._count: Array = np.zeros(1, np.uint8)
        # The sign bits of the first `_bits_size` slots, taken after subtracting `_centre`.
        self._bits: Array = np.empty((0, 0), np.uint8)
        self._bits_size = 0
        self._centre: Array = np.empty(0)
        self._ivf: ivf.Ivf | None = None
        self._next_ivf_size = _MIN_IVF
        # The thread that will build the IVF index, until its wait is over.
        self._waiting: Thread | None = None
        # The slots that were overwritten, which the IVF index may hold in the wrong cluster.
        self._overwritten: set[int] = set()

    @property
    def nbytes(self) -> int:
        """An estimate of the memory used once the sign bits and the IVF index are built."""
        return self.size * (self._codes.values[:1].nbytes * 10 // 8 + 21)

    def put(self, rows: Array, codes: Codes, expected: int = 0) -> None:
        """Add vectors for ascending `rows`, or overwrite the vector of a row that has one.

        `expected` is the likely final size, for which room is reserved.
        """
        self._reserve_rows(max(int(rows[-1]) + 1, expected))
        if self._count[rows[0]]:
            self._overwritten.add(slot := int(self._first[rows[0]]))
            self._write(slot, rows, codes)
            return
        start, needed = self.size, max(self.size + len(rows), expected)
        held = self._codes if start else [column[:0] for column in codes]
        self._codes = Codes(*[with_room(column, start, needed) for column in held])
        self._rows = with_room(self._rows, start, needed)
        self.size += len(rows)
        self._write(start, rows, codes)
        firsts = group_starts(rows)
        self._first[rows[firsts]] = start + firsts
        self._count[rows[firsts]] = np.diff(firsts, append=len(rows))

    def counts(self, rows: Array) -> Array:
        """Return how many vectors each row has."""
        return self._count.take(rows, mode="clip")

    def near(self, query: QueryVector, count: int, allowed: Array | None) -> tuple[Array, Array]:
        """Return rows that include the `count` nearest allowed ones, and their squared distances.

        The rows are unordered, and a row with several vectors may come several times.
        """
        if self.size > _MAX_EXHAUSTIVE and query.codes.values.dtype == np.int8:
            slots = self._shortlist(query, count, allowed)
        else:
            slots = self._allowed_slots(allowed)
        return self._rows.take(slots).astype(np.int64), self._squared_distances(query.codes, slots)

    def nearest_of(self, query: QueryVector, rows: Array) -> tuple[Array, Array]:
        """Return, for each row, the squared distance to its nearest vector and which one that is.

        A row with no vector is infinitely far away.
        """
        having, slots = self._nearest_slots(query, rows)
        by_row, which = np.full(len(rows), np.inf), np.zeros(len(rows), np.int64)
        by_row[having] = self._squared_distances(query.codes, slots)
        which[having] = slots - self._first.take(rows.take(having))
        return by_row, which

    def cosines(self, rows: Array, near: QueryVector | None = None) -> Array:
        """Return the matrix of cosines between these rows' unit vectors, with NaN for no vector.

        A row with several vectors is represented by the one nearest to `near`, or else its first.
        """
        having, slots = self._nearest_slots(near, rows)
        cosines = np.full((len(rows), len(rows)), np.nan)
        if len(having):
            codes = self._codes.take(slots)
            cosines[having[:, None], having] = codes.dots(codes)
        return cosines

    def _nearest_slots(self, query: QueryVector | None, rows: Array) -> tuple[Array, Array]:
        """Return the indices of the rows that have a vector, and the slot of each one's nearest."""
        counts = self.counts(rows)
        having = counts.nonzero()[0]
        slots = self._first.take(rows.take(having))
        if query is None or counts.sum() == len(having):  # No row has more than one vector.
            return having, slots
        counts = counts.take(having).astype(np.int64)
        slots, owners = ranges(slots, counts), having.repeat(counts)
        order = np.lexsort((self._squared_distances(query.codes, slots), owners))
        return having, slots.take(order.take(group_starts(owners)))

    def _reserve_rows(self, rows: int) -> None:
        if (missing := rows + 1 - len(self._count)) > 0:
            missing += rows // 4
            self._first = np.append(self._first, np.zeros(missing, np.int32))
            self._count = np.append(self._count, np.zeros(missing, np.uint8))

    def _write(self, start: int, rows: Array, codes: Codes) -> None:
        for column, new in zip((self._rows, *self._codes), (rows, *codes), strict=True):
            column[start : start + len(rows)] = new
        if start < self._bits_size:
            self._bits[start] = codes.bits_above(self._centre)

    def _squared_distances(self, query: Codes, slots: Array) -> Array:
        if 3 * len(slots) <= self.size:
            return self._codes.take(slots).squared_distances(query)
        # Comparing every vector is quicker than first copying so many of them.
        return self._codes.between(0, self.size).squared_distances(query).take(slots)

    def _allowed_slots(self, allowed: Array | None) -> Array:
        if allowed is None:
            return np.arange(self.size)
        return allowed.take(self._rows[: self.size]).nonzero()[0]

    def _filter(self, slots: Array, allowed: Array | None) -> Array:
        return slots if allowed is None else slots.compress(allowed.take(self._rows.take(slots)))

    def _shortlist(self, query: QueryVector, count: int, allowed: Array | None) -> Array:
        """Return allowed slots that very probably include the `count` nearest."""
        if not len(self._centre):
            # Vectors that all point one way have the same signs, so their mean is subtracted.
            step = max(1, self.size // _CENTRE_SAMPLE)
            self._centre = self._codes.between(0, self.size, step).decode().mean(axis=0)
            self._bits = self._codes.between(0, 0).bits_above(self._centre)
        if self.size >= self._next_ivf_size:
            self._next_ivf_size = self.size + self.size // 10
            build = partial(self._build_ivf, self._codes.between(0, self.size))
            self._waiting = background.start_later(build)
        if not self._bits_size and (thread := self._waiting) and thread.is_alive():
            return self._allowed_slots(allowed)
        self._extend_bits()
        share = 1.0 if allowed is None else np.count_nonzero(allowed) / len(allowed)
        length = max(_MIN_SHORTLIST, 2 * count)
        if count <= _MAX_IVF_RESULTS:
            slots = self._probe_ivf(query, length, allowed, share)
            if slots is not None:
                return slots
        # A full scan meets more false neighbours than IVF does, so its shortlist is twice as long.
        # If nearly all rows are allowed, as after a forget, it is quicker to filter afterwards.
        if share > 0.9:
            closest = self._closest(query.vector, self._bits[: self.size], 2 * length)
            if len(slots := self._filter(closest, allowed)) > 0.8 * len(closest):
                return slots
        return self._closest_among(query, self._allowed_slots(allowed), 2 * length)

    def _probe_ivf(
        self, query: QueryVector, length: int, allowed: Array | None, share: float
    ) -> Array | None:
        """Shortlist from the nearest clusters, for a filter that allows `share` of all rows.

        Returns None if there is no IVF index, or if those clusters hold too few allowed rows.
        """
        if (index := self._ivf) is None or (places := index.near(query.codes, share)) is None:
            return None
        if allowed is not None:
            expected = share * len(places)
            places = places.compress(allowed.take(self._rows.take(index.slots.take(places))))
            if len(places) < expected / 2:
                return None
        closest = self._closest(query.vector, index.bits.take(places, 0), length)
        slots: Array = index.slots.take(places.take(closest))
        if not self._overwritten and self.size == len(index.slots):
            return slots
        added = np.arange(len(index.slots), self.size)
        slots = np.concatenate([slots, added, np.fromiter(self._overwritten, np.int64)])
        return distinct(self._closest_among(query, self._filter(slots, allowed), 2 * length))

    def _closest_among(self, query: QueryVector, slots: Array, count: int) -> Array:
        return slots.take(self._closest(query.vector, self._bits.take(slots, 0), count))

    def _closest(self, query: Array, bits: Array, count: int) -> Array:
        """Return the indices of roughly the `count` rows of `bits` nearest in Hamming distance.

        The cut-off distance is estimated from a sample, which is quicker than a full partition.
        """
        if len(bits) <= count:
            return np.arange(len(bits))
        distances = hamming_distances(np.packbits(query > self._centre)[None], bits)[0]
        stride = max(1, count // 100)
        sample = distances[::stride].copy()
        sample.partition(rank := min(count // stride, len(sample) - 1))
        places: Array = (distances <= sample[rank]).nonzero()[0]
        if len(places) < count // 2 and stride > 1:
            return np.argpartition(distances, count)[:count]
        return places

    def _extend_bits(self) -> None:
        """Compute the sign bits of the vectors that were added since the last search."""
        if (start := self._bits_size) < self.size:
            self._bits = with_room(self._bits, start, self.size)
            added = self._codes.between(start, self.size)
            self._bits[start : self.size] = added.bits_above(self._centre)
            self._bits_size = self.size

    def _build_ivf(self, codes: Codes) -> None:
        self._waiting = None
        bits = codes.bits_above(self._centre)

        def nearest(query: Array, count: int) -> Array:
            slots = self._closest(query, bits, 100 * count)
            distances = codes.take(slots).squared_distances(quantise(query[None]))
            return slots.take(distances.argsort()[:count])

        self._ivf = ivf.build(codes, bits, nearest)
        background.trim_heap()
