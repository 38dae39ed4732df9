"""Scalar quantisation: each vector is stored as int8 values and one scale.

Vectors with few dimensions stay float32. They are small anyway, and int8 would lose too much.
"""

from typing import NamedTuple

import numpy as np
import simsimd

from .arrays import Array, distinct

_MAX_FLOAT_DIMENSION = 96
# This many vectors fit in the processor's cache.
_CHUNK = 512


class Codes(NamedTuple):
    """Quantised vectors, which approximate `values * scales[:, None]`.

    `squares` holds their squared norms.
    """

    values: Array
    scales: Array
    squares: Array

    def take(self, places: Array) -> "Codes":
        return Codes(
            self.values.take(places, 0), self.scales.take(places), self.squares.take(places)
        )

    def between(self, start: int, end: int, step: int = 1) -> "Codes":
        return Codes(*[column[start:end:step] for column in self])

    def decode(self) -> Array:
        """Return the approximate float vectors."""
        vectors: Array = self.values.astype(np.float32)
        vectors *= self.scales[:, None]
        return vectors

    def bits_above(self, centre: Array) -> Array:
        """Return `np.packbits(self.decode() > centre, axis=1)`, nearly, in a fraction of the time.

        The int8 values are compared with `centre / scale`. Scales are rounded to 10 significant
        bits, so that many vectors share each such row of thresholds.
        """
        rounded = (self.scales.view(np.uint32) & 0xFFFFC000).view(np.float32)
        scales = distinct(rounded)
        thresholds = np.floor(centre / scales[:, None].astype(float)).clip(-128, 127).astype("i1")
        which = scales.searchsorted(rounded)
        bits = np.empty((len(which), (len(centre) + 7) // 8), np.uint8)
        for start in range(0, len(which), _CHUNK):
            rows = slice(start, start + _CHUNK)
            bits[rows] = np.packbits(self.values[rows] > thresholds.take(which[rows], 0), axis=1)
        return bits

    def dots(self, others: "Codes") -> Array:
        """Return the matrix of dot products.

        NumPy's matrix product is avoided because BLAS would keep its threads and buffers for good.
        """
        dots: Array = np.asarray(simsimd.cdist(self.values, others.values, "dot"))
        dots *= others.scales
        dots *= self.scales[:, None]
        return dots

    def nearest_among(self, others: "Codes") -> Array:
        """Return, for each of these vectors, the index of the nearest of `others`."""
        distances = self.dots(others)
        distances *= -2
        distances += others.squares
        places: Array = distances.argmin(axis=1).astype(np.int32)
        return places

    def squared_distances(self, query: "Codes") -> Array:
        """Return the squared Euclidean distances to the single vector in `query`."""
        if not len(self.values):
            return np.empty(0)
        if self.values.dtype == np.float32:
            return np.asarray(simsimd.cdist(query.values, self.values, "sqeuclidean")).ravel()
        distances: Array = np.asarray(simsimd.cdist(query.values, self.values, "dot"))[0]
        distances *= self.scales
        distances *= -2 * query.scales.item()
        distances += self.squares
        distances += query.squares.item()
        return distances


class QueryVector(NamedTuple):
    """A vector to search for, in both its exact and its quantised form."""

    vector: Array
    codes: Codes

    @staticmethod
    def of(vector: Array) -> "QueryVector":
        return QueryVector(vector, quantise(vector[None]))


def quantise(vectors: Array) -> Codes:
    if vectors.shape[1] <= _MAX_FLOAT_DIMENSION:
        values, scales = vectors.astype(np.float32), np.ones(len(vectors), np.float32)
    else:
        largest = np.maximum.reduce(np.abs(vectors), 1, initial=1e-28)
        scales = (largest / 127).astype(np.float32)
        values = np.rint(vectors / scales[:, None]).astype(np.int8)
    dots = np.asarray(simsimd.dot(values, values))
    return Codes(values, scales, (dots * scales * scales).astype(np.float32))
