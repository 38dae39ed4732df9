"""Age takes a little off a score: enough to part two like matches, too little to bury one."""

import numpy as np

from .arrays import Array

# The most that it takes.
RECENCY = 0.05


def kept(said: Array, now: int, half_life: int | None) -> Array:
    """The share of its score that a fact keeps: 1 - RECENCY to 1."""
    if half_life is None:
        return np.ones(len(said))
    shares: Array = np.exp2((np.minimum(said, now) - now) / half_life)
    shares *= RECENCY
    shares += 1 - RECENCY
    return shares
