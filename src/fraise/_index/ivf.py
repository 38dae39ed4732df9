"""An inverted file (IVF) index: vectors are clustered into lists, and a search scans only a few.

Two levels of k-means build the lists at a thirtieth of the cost of one flat level. Trial searches
then measure how many lists a search must probe. Vectors that do not cluster get no index.
"""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from .arrays import Array, kth_largest, ranges
from .quantisation import Codes, quantise

_LIST_SIZE = 50
_MAX_LISTS = 4096
_SAMPLES_PER_CENTRE = 128
_KMEANS_ITERATIONS = 6
_CHUNK = 512
_TRIALS = 192
_NEIGHBOURS = 10
# A search probes enough lists to hold at least this many vectors.
_MIN_SCANNED = 5000
# Probing a larger share of the lists is slower than scanning every vector.
_MAX_PROBED_SHARE = 0.3


class Ivf(NamedTuple):
    centres: Codes
    # List i holds `slots[starts[i]:starts[i + 1]]`.
    starts: Array
    slots: Array
    # A copy of the sign bits in the order of `slots`, so that a list is contiguous in memory.
    bits: Array
    # How many lists an unfiltered search scans.
    probes: int

    def near(self, query: Codes, share: float) -> Array | None:
        """Return the indices into `slots` to scan, for a filter that allows `share` of all rows.

        A narrower filter needs more lists. Returns None if scanning every allowed row is cheaper.
        """
        probes = round(self.probes / math.sqrt(share or 1e-9))
        if probes > min(share, _MAX_PROBED_SHARE) * len(self.starts):
            return None
        nearness = -self.centres.squared_distances(query)
        chosen = (nearness >= kth_largest(nearness, probes)).nonzero()[0]
        starts = self.starts.take(chosen)
        return ranges(starts, self.starts.take(chosen + 1) - starts)


def build(codes: Codes, bits: Array, nearest: Callable[[Array, int], Array]) -> Ivf | None:
    """Build the index, or return None if it would not speed searches up.

    `nearest(vector, count)` must return the slots of a vector's nearest neighbours, in order.
    """
    random, count = Random(0), len(codes.values)
    size = max(_LIST_SIZE, count // _MAX_LISTS)
    groups = [
        leaf
        for branch, _ in _kmeans(codes, np.arange(count), math.isqrt(count // size), random)
        for leaf in _kmeans(codes, branch, len(branch) // size + 1, random)
    ]
    sizes = np.array([len(slots) for slots, _ in groups])
    slots = np.concatenate([slots for slots, _ in groups], dtype=np.int32)
    centres = Codes(*map(np.concatenate, zip(*[centre for _, centre in groups], strict=True)))

    list_of = np.empty(count, np.int32)
    list_of[slots] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    needed = []
    for trial in codes.take(np.array(random.choices(range(count), k=_TRIALS))).decode():
        rank_of_list = centres.squared_distances(quantise(trial[None])).argsort().argsort()
        needed += rank_of_list[list_of[nearest(trial, _NEIGHBOURS + 1)[1:]]].tolist()
    # Probe enough lists for 95% of the trials' neighbours. That number is doubled, because a
    # question lies further from its answers than the stored vectors lie from each other.
    probes = max(2 * (sorted(needed)[len(needed) * 95 // 100] + 1), _MIN_SCANNED // size)
    if probes > _MAX_PROBED_SHARE * len(sizes):
        return None
    return Ivf(centres, np.append(0, np.cumsum(sizes)), slots, bits.take(slots, 0), probes)


def _kmeans(codes: Codes, slots: Array, count: int, random: Random) -> list[tuple[Array, Codes]]:
    """Split these slots into up to `count` clusters, and return each one's slots and centre."""
    # Importing `numpy.random` would add megabytes to the process.
    sample = slots.take(
        random.sample(range(len(slots)), min(_SAMPLES_PER_CENTRE * count, len(slots)))
    )
    centres = codes.take(sample[:count])
    for _ in range(_KMEANS_ITERATIONS):
        filled = filter(len, _assign(codes, sample, centres))
        centres = quantise(np.array([_mean(codes.take(members)) for members in filled]))
    clusters = enumerate(_assign(codes, slots, centres))
    return [(members, centres.take(np.array([at]))) for at, members in clusters if len(members)]


def _assign(codes: Codes, slots: Array, centres: Codes) -> list[Array]:
    """Return, for each centre, the slots that are nearest to it."""
    chunks = (codes.take(slots[at : at + _CHUNK]) for at in range(0, len(slots), _CHUNK))
    owners = np.concatenate([chunk.nearest_among(centres) for chunk in chunks])
    ends = np.bincount(owners, minlength=len(centres.values)).cumsum()
    return np.split(slots[owners.argsort(kind="stable")], ends[:-1])


def _mean(codes: Codes) -> Array:
    mean: Array = np.einsum("i,ij->j", codes.scales / len(codes.scales), codes.values)
    return mean
