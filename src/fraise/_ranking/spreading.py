"""Spreading activation: an anchor with surprisingly many matches raises its other facts' scores.

Each matching fact f is a seed with mass m(f). An anchor has d facts, and M is the sum of its seeds'
masses. The baseline match rate is ρ = ΣM / Σd over the seeds' anchors. An anchor is active if M >
k·d·ρ, where k depends on the depth. It then adds DAMPING · max(0, M − m(f) − d·ρ) / d to each of
its facts. An anchor that is merely large therefore adds nothing.
"""

from typing import NamedTuple

import numpy as np

from .._index.arrays import Array, distinct, group_starts, values_of
from .._index.index import Index
from .._index.postings import CODE_BITS
from .query import Link

DAMPING = 0.25
_ANCHOR_BITS = 24
_THRESHOLD_BY_DEPTH = {1: 2.0, 2: 1.0}


class Activation(NamedTuple):
    # The baseline match rate, ρ.
    background: float
    # For each (row, anchor) pair with a gain: the row, the gain, and an index into the three arrays
    # about anchors that follow.
    rows: Array
    gains: Array
    through: Array
    anchors: Array
    degrees: Array
    seed_counts: Array
    # The rows that gained anything, sorted, and the total gain of each.
    reached: Array
    gained: Array

    def totals(self, rows: Array) -> Array:
        """Return the total gain of each of these rows."""
        return values_of(self.reached, self.gained, rows)

    def links(self, row: int) -> list[Link]:
        own = self.rows == row
        return [
            Link(int(self.anchors[at]), gain, int(self.seed_counts[at]), int(self.degrees[at]))
            for gain, at in zip(self.gains[own].tolist(), self.through[own].tolist(), strict=True)
        ]


def activate(
    index: Index, seeds: Array, mass: Array, depth: int, allowed: Array | None
) -> Activation:
    """Spread the mass of the sorted `seeds` through their anchors to the allowed rows."""
    filed, counts = index.anchors_of(seeds)
    anchors = distinct(filed)
    which = anchors.searchsorted(filed)
    gathered = np.bincount(which, mass.repeat(counts))
    degrees = index.degrees(anchors)
    background = sum(gathered.tolist()) / (sum(degrees.tolist()) or 1)
    # The margin keeps a rounding error from activating an anchor that is exactly at the threshold.
    threshold = _THRESHOLD_BY_DEPTH[depth] * background * (1 + 1e-9)
    active = (gathered > threshold * degrees).nonzero()[0]
    entries, owners = index.postings.gather(anchors.take(active))
    if allowed is not None:
        kept = allowed.take(entries >> CODE_BITS).nonzero()[0]
        entries, owners = entries.take(kept), owners.take(kept)
    # Sorting the pairs as single numbers is several times quicker than argsort.
    pairs = entries << _ANCHOR_BITS - CODE_BITS | active.take(owners)
    pairs.sort()
    rows, through = pairs >> _ANCHOR_BITS, pairs & (1 << _ANCHOR_BITS) - 1
    gains = (gathered - background * degrees).take(through) - values_of(seeds, mass, rows)
    gains *= DAMPING / degrees.take(through)
    given = (gains > 0).nonzero()[0]
    rows, gains, through = rows.take(given), gains.take(given), through.take(given)
    firsts = group_starts(rows)
    totals = rows.take(firsts), np.add.reduceat(gains, firsts)
    seed_counts = np.bincount(which)
    return Activation(background, rows, gains, through, anchors, degrees, seed_counts, *totals)
