"""Graph transmission: an anchor that holds surprisingly many matches lends to its other facts.

With seed mass m(f), an anchor A has M = Σ m over its seeds, and d members. The background is
ρ = ΣM / Σd over the seeds' anchors. A transmits if M > k·d·ρ, and gives each member f
max(0, M − m(f) − d·ρ) / d, damped. A hub that is merely large is silent.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array, distinct, locate
from .index import Index

DAMPING = 0.25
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

    def totals(self, rows: Array) -> Array:
        """The gain of each of these sorted rows."""
        places = locate(rows, self.rows)
        return np.bincount(places + 1, self.gains, len(rows) + 1)[1:]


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
    rows, sizes = index.members(anchors[surprising].tolist())
    through = np.repeat(surprising, sizes)
    if allowed is not None:
        kept = allowed[rows].nonzero()[0]
        rows, through = rows[kept], through[kept]
    own_mass = np.append(mass, 0)[locate(seeds, rows)]
    gains = DAMPING * ((gathered - background * degrees)[through] - own_mass) / degrees[through]
    given = (gains > 0).nonzero()[0]
    seed_counts = np.bincount(which, minlength=len(anchors))
    return Transmission(
        background, rows[given], gains[given], through[given], anchors, degrees, seed_counts
    )
