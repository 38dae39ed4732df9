"""An inverted file (IVF): vectors sorted into lists of like ones, so a search scans only a few.

Two levels of k-means give the lists at a thirtieth of the cost of one flat level. How many of them
a search must probe is measured on the vectors themselves; those without clusters get no lists.
"""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from .arrays import Array, highest, ranges
from .quantisation import Codes, quantise

_LIST_SIZE = 50
_MOST_LISTS = 4096
_SAMPLE_A_CENTRE = 128
_ROUNDS = 6
_CHUNK = 512
_TRIALS = 192
_NEIGHBOURS = 10
# A question lies further from its answers than they do from each other, so the number of lists that
# the trials needed is doubled. It is never so small that they hold fewer vectors than this.
_FEWEST_SCANNED = 5000
# Picking more than this share of the vectors out of their lists is slower than scanning them all.
_MOST_SHARE = 0.3


class Ivf(NamedTuple):
    centres: Codes
    # List i holds `slots[starts[i]:starts[i + 1]]`.
    starts: Array
    slots: Array
    # Their sign bits in that order, since picking them from all over would take most of the time.
    bits: Array
    probed: int

    def near(self, query: Codes, share: float) -> Array | None:
        """The places in `slots` that a search should scan, if its filter keeps this share of all.

        The fewer it keeps, the further off the nearest lie. None if they are more than it keeps.
        """
        probed = round(self.probed / math.sqrt(share or 1e-9))
        if probed > min(share, _MOST_SHARE) * len(self.starts):
            return None
        nearness = -self.centres.squared_distances(query)
        chosen = (nearness >= highest(nearness, probed)).nonzero()[0]
        starts = self.starts.take(chosen)
        return ranges(starts, self.starts.take(chosen + 1) - starts)


def build(codes: Codes, bits: Array, nearest: Callable[[Array, int], Array]) -> Ivf | None:
    """`nearest` gives the slots nearest to a vector, in order."""
    random, count = Random(0), len(codes.values)
    size = max(_LIST_SIZE, count // _MOST_LISTS)
    groups = [
        leaf
        for branch, _ in _split(codes, np.arange(count), math.isqrt(count // size), random)
        for leaf in _split(codes, branch, len(branch) // size + 1, random)
    ]
    sizes = np.array([len(slots) for slots, _ in groups])
    slots = np.concatenate([slots for slots, _ in groups], dtype=np.int32)
    centres = Codes(*map(np.concatenate, zip(*[centre for _, centre in groups], strict=True)))

    list_of = np.empty(count, np.int32)
    list_of[slots] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    needed = []
    for trial in codes.take(np.array(random.choices(range(count), k=_TRIALS))).whole():
        places = centres.squared_distances(quantise(trial[None])).argsort().argsort()
        needed += places[list_of[nearest(trial, _NEIGHBOURS + 1)[1:]]].tolist()
    probed = max(2 * (sorted(needed)[len(needed) * 95 // 100] + 1), _FEWEST_SCANNED // size)
    if probed > _MOST_SHARE * len(sizes):
        return None
    return Ivf(centres, np.append(0, np.cumsum(sizes)), slots, bits.take(slots, 0), probed)


def _split(codes: Codes, slots: Array, count: int, random: Random) -> list[tuple[Array, Codes]]:
    """The slots of each of up to `count` clusters among these, with its centre."""
    # NumPy's own generator would add megabytes to the process.
    sample = slots.take(random.sample(range(len(slots)), min(_SAMPLE_A_CENTRE * count, len(slots))))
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
