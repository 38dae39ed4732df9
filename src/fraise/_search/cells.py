"""Sort very many vectors into cells of like ones, so that a search can scan only the nearest cells.

Two rounds of k-means give the cells at a thirtieth of the cost of one flat round. How many of them
a search needs is measured on the vectors themselves; those without clusters get no cells at all.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array

_BRANCHES = 32
_SAMPLE = 4096
_ROUNDS = 6
_CHUNK = 2048
_TRIALS = 48
_NEIGHBOURS = 10
# A question lies further from its answers than they do from each other, so the share of the cells
# that the trials needed is doubled, and is never less than this.
_LEAST_SHARE = 0.05
_MOST_SHARE = 0.5


class Cells(NamedTuple):
    centres: Array
    squares: Array
    # Cell i holds `slots[starts[i]:starts[i + 1]]`, and `words` follows the order of `slots`.
    starts: Array
    slots: Array
    words: Array
    probed: int

    def order(self, query: Array) -> Array:
        """Nearest first."""
        return np.argsort(self.squares - 2 * np.einsum("ij,j->i", self.centres, query))

    def spans(self, query: Array) -> tuple[Array, Array]:
        """The start and size of each cell that a search should scan."""
        chosen = np.sort(self.order(query)[: self.probed])
        return self.starts[chosen], self.starts[chosen + 1] - self.starts[chosen]

    def slots_at(self, places: Array, starts: Array, sizes: Array) -> Array:
        """The slots at these places in the spans, taken end to end."""
        ends = np.cumsum(sizes)
        span = ends.searchsorted(places, "right")
        slots: Array = self.slots[places - ends[span] + sizes[span] + starts[span]]
        return slots


def build(
    vectors: Callable[[Array], Array], words: Array, nearest: Callable[[Array, int], Array]
) -> Cells | None:
    """`vectors` gives those of some slots, and `nearest` the slots nearest to a vector."""
    random = np.random.default_rng(0)
    groups = [
        cell
        for branch, _ in _split(vectors, np.arange(words.shape[1]), random)
        for cell in _split(vectors, branch, random)
    ]
    sizes = np.array([len(slots) for slots, _ in groups])
    slots = np.concatenate([slots for slots, _ in groups]).astype(np.int32)
    centres = np.array([centre for _, centre in groups])
    squares = np.square(centres).sum(axis=1)
    cells = Cells(centres, squares, np.append(0, np.cumsum(sizes)), slots, words.take(slots, 1), 0)

    cell_of = np.empty(len(slots), np.int32)
    cell_of[slots] = np.repeat(np.arange(len(sizes)), sizes)
    needed = [
        np.argsort(cells.order(trial))[cell_of[nearest(trial, _NEIGHBOURS + 1)[1:]]]
        for trial in vectors(random.choice(len(slots), _TRIALS))
    ]
    share = max(2 * (np.quantile(np.concatenate(needed), 0.98) + 1) / len(sizes), _LEAST_SHARE)
    return cells._replace(probed=int(share * len(sizes)) + 1) if share <= _MOST_SHARE else None


def _split(
    vectors: Callable[[Array], Array], slots: Array, random: np.random.Generator
) -> list[tuple[Array, Array]]:
    """The slots of each cluster among these, with its centre."""
    sample = vectors(random.choice(slots, min(_SAMPLE, len(slots)), replace=False))
    centres = sample[:_BRANCHES]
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
