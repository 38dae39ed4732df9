"""Graph transmission: an anchor that holds surprisingly many matches lends to its other facts.

With seed mass m(f), an anchor A has M = Σ m over its seeds, and d members. The background is
ρ = ΣM / Σd over the seeds' anchors. A transmits if M > k·d·ρ, and gives each member f
max(0, M − m(f) − d·ρ) / d, damped. A hub that is merely large is silent.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, distinct, locate, run_starts
from .index import Index
from .runs import ROW_SHIFT

DAMPING = 0.25
_ANCHOR_BITS = 24
_SURPRISE = {1: 2.0, 2: 1.0}


class Transmission(NamedTuple):
    background: float
    # One item for each gift: the row that gets it, how much, and an index into the anchor arrays.
    rows: Array
    gains: Array
    through: Array
    anchors: Array
    degrees: Array
    seed_counts: Array
    # The rows that got any, sorted, and the sum of each one's.
    reached: Array
    gained: Array

    def totals(self, rows: Array) -> Array:
        """The gain of each of these rows."""
        return np.append(self.gained, 0).take(locate(self.reached, rows))


def transmit(
    index: Index, seeds: Array, mass: Array, depth: int, allowed: Array | None
) -> Transmission:
    """What the anchors of the (sorted) seeds give to the allowed rows."""
    filed, counts = index.anchors_of(seeds)
    anchors = distinct(filed)
    which = anchors.searchsorted(filed)
    gathered = np.bincount(which, np.repeat(mass, counts), len(anchors))
    degrees = index.degrees(anchors)
    background = float(gathered.sum() / max(degrees.sum(), 1))
    # The margin keeps rounding from waking an anchor that is exactly at the background.
    surprising = (gathered > _SURPRISE[depth] * background * degrees * (1 + 1e-9)).nonzero()[0]
    entries, owners = index.postings.gather(anchors.take(surprising))
    rows, through = entries >> ROW_SHIFT, surprising.take(owners)
    kept = np.arange(len(rows)) if allowed is None else allowed.take(rows).nonzero()[0]
    # Sorting the pairs as single numbers is several times quicker than argsort.
    pairs = np.sort(rows.take(kept) << _ANCHOR_BITS | through.take(kept))
    rows, through = pairs >> _ANCHOR_BITS, pairs & (1 << _ANCHOR_BITS) - 1
    own_mass = np.append(mass, 0)[locate(seeds, rows)]
    gains = DAMPING * ((gathered - background * degrees)[through] - own_mass) / degrees[through]
    given = (gains > 0).nonzero()[0]
    rows, gains, through = rows[given], gains[given], through[given]
    seed_counts = np.bincount(which, minlength=len(anchors))
    firsts = run_starts(rows)
    totals = rows[firsts], np.add.reduceat(gains, firsts)
    return Transmission(background, rows, gains, through, anchors, degrees, seed_counts, *totals)
