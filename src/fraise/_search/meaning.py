"""What the built-in model adds: sentence vectors, and late interaction on one bit a dimension."""

from typing import NamedTuple

import numpy as np

from . import text
from .arrays import Array, bit_distances
from .index import Index
from .view import View

# Unrelated sentences rarely pass this cosine, so below it meaning alone makes no hit.
CHANCE_COSINE = 0.25
# The share of sign bits on which the best of a few unrelated words agrees anyway.
_CHANCE_AGREEMENT = 0.5


class Meaning(NamedTuple):
    """A passage as the model reads it."""

    vector: Array
    # The sign bits of each telling token's output, a row each, and the term of its word.
    bits: Array
    terms: list[int]


def sign_bits(vectors: Array) -> Array:
    return np.packbits(vectors > 0, axis=1)


def cosine(squared_distances: Array) -> Array:
    """Between unit vectors, and never below 0."""
    return np.maximum(1 - squared_distances / 2, 0)


def token_weights(index: Index, view: View, query: Meaning) -> Array:
    """Rare words count for more, and a word cut into many tokens for no more than a short one."""
    weights = np.array(text.idfs(view, query.terms, list(map(index.postings.of, query.terms))))
    weights /= np.sqrt([query.terms.count(term) for term in query.terms])
    shares: Array = weights / weights.sum()
    return shares


def late_interaction(query: Meaning, passages: list[bytes]) -> Array:
    """For each passage (a row) and query token (a column), its best agreement: 0 to 1."""
    agreement = np.zeros((len(passages), len(query.terms)))
    width = query.bits.shape[1]
    sizes = np.fromiter(map(len, passages), np.int64, len(passages)) // width
    if (filled := sizes.nonzero()[0]).size and query.terms:
        tokens = np.frombuffer(b"".join(passages), np.uint8).reshape(-1, width)
        starts = (np.cumsum(sizes) - sizes)[filled]
        closest = np.minimum.reduceat(bit_distances(query.bits, tokens), starts, axis=1)
        agreement[filled] = 1 - closest.T / len(query.vector)
    return np.maximum(agreement - _CHANCE_AGREEMENT, 0) / (1 - _CHANCE_AGREEMENT)
