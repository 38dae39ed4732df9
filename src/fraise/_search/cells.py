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
_SAMPLE_A_CENTRE = 128
_ROUNDS = 6
_CHUNK = 512
_TRIALS = 96
_NEIGHBOURS = 10
# A question lies further from its answers than they do from each other, so the number of cells that
# the trials needed is doubled. It is never so small that they hold fewer vectors than this.
_FEWEST_SCANNED = 6000
# Picking more than this share of the vectors out of their cells is slower than scanning them all.
_MOST_SHARE = 0.3


class Cells(NamedTuple):
    centres: Codes
    # Cell i holds `slots[starts[i]:starts[i + 1]]`.
    starts: Array
    slots: Array
    probed: int

    def near(self, query: Codes) -> Array:
        """The slots of the cells that a search should scan."""
        chosen = self.centres.squared_distances(query).argpartition(self.probed)[: self.probed]
        starts = self.starts.take(chosen)
        return self.slots.take(ranges(starts, self.starts.take(chosen + 1) - starts))


def build(codes: Codes, nearest: Callable[[Array, int], Array]) -> Cells | None:
    """`nearest` gives the slots nearest to a vector, in order."""
    random, count = np.random.default_rng(0), len(codes.values)
    size = max(_CELL_SIZE, count // _MOST_CELLS)
    groups = [
        cell
        for branch, _ in _split(codes, np.arange(count), math.isqrt(count // size), random)
        for cell in _split(codes, branch, len(branch) // size + 1, random)
    ]
    sizes = np.array([len(slots) for slots, _ in groups])
    slots = np.concatenate([slots for slots, _ in groups], dtype=np.int32)
    centres = Codes(*map(np.concatenate, zip(*[centre for _, centre in groups], strict=True)))

    cell_of = np.empty(count, np.int32)
    cell_of[slots] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    needed = []
    for trial in codes.take(random.choice(count, _TRIALS)).whole():
        places = centres.squared_distances(quantise(trial[None])).argsort().argsort()
        needed += places[cell_of[nearest(trial, _NEIGHBOURS + 1)[1:]]].tolist()
    probed = max(2 * int(np.quantile(needed, 0.98) + 1), _FEWEST_SCANNED // size)
    if probed > _MOST_SHARE * len(sizes):
        return None
    return Cells(centres, np.append(0, np.cumsum(sizes)), slots, probed)


def _split(
    codes: Codes, slots: Array, count: int, random: "np.random.Generator"
) -> list[tuple[Array, Codes]]:
    """The slots of each of up to `count` clusters among these, with its centre."""
    sample = random.choice(slots, min(_SAMPLE_A_CENTRE * count, len(slots)), replace=False)
    centres = codes.take(sample[:count])
    for _ in range(_ROUNDS):
        filled = filter(len, _clusters(codes, sample, centres))
        centres = quantise(np.array([_mean(codes.take(members)) for members in filled]))
    clusters = enumerate(_clusters(codes, slots, centres))
    return [(members, centres.take(np.array([at]))) for at, members in clusters if len(members)]


def _clusters(codes: Codes, slots: Array, centres: Codes) -> list[Array]:
    """The slots nearest to each centre."""
    chunks = (codes.take(slots[at : at + _CHUNK]) for at in range(0, len(slots), _CHUNK))
    owners = np.concatenate([chunk.nearest_among(centres) for chunk in chunks])
    ends = np.bincount(owners, minlength=len(centres.values)).cumsum()
    return np.split(slots[owners.argsort(kind="stable")], ends[:-1])


def _mean(codes: Codes) -> Array:
    mean: Array = np.einsum("i,ij->j", codes.scales / len(codes.scales), codes.values)
    return mean
