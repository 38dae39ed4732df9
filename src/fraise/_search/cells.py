"""Sort very many vectors into cells of like ones, so that a search can scan only the nearest cells.

Two rounds of k-means give the cells at a thirtieth of the cost of one flat round. How many of them
a search needs is measured on the vectors themselves; those without clusters get no cells at all.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array, ranges
from .codes import Codes, quantise

_CELL_SIZE = 50
_MOST_CELLS = 4096
_SAMPLE = 8192
_ROUNDS = 6
_CHUNK = 2048
_TRIALS = 48
_NEIGHBOURS = 10
# A question lies further from its answers than they do from each other, so the number of cells
# that the trials needed is doubled, and is never less than this.
_FEWEST_PROBED = 32
# Picking more than this share of the bits out of their cells is slower than scanning them all.
_MOST_SHARE = 0.4


class Cells(NamedTuple):
    centres: Codes
    # Cell i holds `slots[starts[i]:starts[i + 1]]`, and `bits` follows the order of `slots`.
    starts: Array
    slots: Array
    bits: Array
    probed: int

    def near(self, query: Codes) -> Array:
        """The places in `slots` of the cells that a search should scan."""
        gaps = self.centres.squared_distances(query)
        chosen = gaps.argpartition(self.probed)[: self.probed]
        starts = self.starts.take(chosen)
        return ranges(starts, self.starts.take(chosen + 1) - starts)


def build(
    vectors: Callable[[Array], Array], bits: Array, nearest: Callable[[Array, int], Array]
) -> Cells | None:
    """`vectors` gives those of some slots, and `nearest` the slots nearest to a vector."""
    random = np.random.default_rng(0)
    size = max(_CELL_SIZE, len(bits) // _MOST_CELLS)
    branches = _split(vectors, np.arange(len(bits)), math.isqrt(len(bits) // size), random)
    groups = [
        cell
        for branch, _ in branches
        for cell in _split(vectors, branch, len(branch) // size + 1, random)
    ]
    sizes = np.array([len(slots) for slots, _ in groups])
    slots = np.concatenate([slots for slots, _ in groups]).astype(np.int32)
    centres = quantise(np.array([centre for _, centre in groups]))

    cell_of = np.empty(len(slots), np.int32)
    cell_of[slots] = np.repeat(np.arange(len(sizes)), sizes)
    needed = []
    for trial in vectors(random.choice(len(slots), _TRIALS)):
        places = centres.squared_distances(quantise(trial[None])).argsort().argsort()
        needed += places[cell_of[nearest(trial, _NEIGHBOURS + 1)[1:]]].tolist()
    probed = max(2 * int(np.quantile(needed, 0.98) + 1), _FEWEST_PROBED)
    if probed > _MOST_SHARE * len(sizes):
        return None
    return Cells(centres, np.append(0, np.cumsum(sizes)), slots, bits.take(slots, 0), probed)


def _split(
    vectors: Callable[[Array], Array], slots: Array, count: int, random: np.random.Generator
) -> list[tuple[Array, Array]]:
    """The slots of each of up to `count` clusters among these, with its centre."""
    sample = vectors(random.choice(slots, min(_SAMPLE, len(slots)), replace=False))
    centres = sample[:count]
    for _ in range(_ROUNDS):
        members = _gaps(sample, centres).argmin(axis=1) == np.arange(len(centres))[:, None]
        members = members[members.any(axis=1)].astype(np.float32)
        centres = members @ sample / members.sum(axis=1, keepdims=True)
    chunks = (vectors(slots[at : at + _CHUNK]) for at in range(0, len(slots), _CHUNK))
    owners = np.concatenate([_gaps(chunk, centres).argmin(axis=1) for chunk in chunks])
    groups = [(slots[owners == at], centre) for at, centre in enumerate(centres)]
    return [group for group in groups if len(group[0])]


def _gaps(points: Array, centres: Array) -> Array:
    """Squared distances, less a constant for each point."""
    gaps: Array = np.einsum("ij,ij->i", centres, centres) - 2 * (points @ centres.T)
    return gaps
