"""Scalar quantisation: vectors as int8 values and a scale each.

Short vectors stay float32: so few bits would tell them apart badly, and they cost little whole.
"""

from typing import NamedTuple

import numpy as np
import simsimd

from .arrays import Array

_SHORT_DIMENSION = 96


class Codes(NamedTuple):
    """Vectors that are about `values * scales[:, None]`, and have these squared lengths."""

    values: Array
    scales: Array
    squares: Array

    def take(self, places: Array) -> "Codes":
        return Codes(
            self.values.take(places, 0), self.scales.take(places), self.squares.take(places)
        )

    def between(self, start: int, end: int, step: int = 1) -> "Codes":
        return Codes(*[column[start:end:step] for column in self])

    def whole(self) -> Array:
        """The vectors, as nearly as the codes tell."""
        vectors: Array = self.values.astype(np.float32)
        vectors *= self.scales[:, None]
        return vectors

    def dots(self, others: "Codes") -> Array:
        """Not by a matrix product, whose library would keep threads and megabytes for good."""
        dots: Array = np.asarray(simsimd.cdist(self.values, others.values, "dot"))
        dots *= others.scales
        dots *= self.scales[:, None]
        return dots

    def nearest_among(self, others: "Codes") -> Array:
        gaps = self.dots(others)
        gaps *= -2
        gaps += others.squares
        places: Array = gaps.argmin(axis=1).astype(np.int32)
        return places

    def squared_distances(self, query: "Codes") -> Array:
        """To the one vector of `query`."""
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


class Probe(NamedTuple):
    """A vector that is searched for, with its codes."""

    vector: Array
    codes: Codes

    @staticmethod
    def of(vector: Array) -> "Probe":
        return Probe(vector, quantise(vector[None]))


def quantise(vectors: Array) -> Codes:
    if vectors.shape[1] <= _SHORT_DIMENSION:
        values, scales = vectors.astype(np.float32), np.ones(len(vectors), np.float32)
    else:
        largest = np.maximum.reduce(np.abs(vectors), 1, initial=1e-28)
        scales = (largest / 127).astype(np.float32)
        values = np.rint(vectors / scales[:, None]).astype(np.int8)
    dots = np.asarray(simsimd.dot(values, values))
    return Codes(values, scales, (dots * scales * scales).astype(np.float32))
