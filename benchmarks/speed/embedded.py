"""What the model makes of each turn. It is worked out once, a piece at a time, and kept."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from . import data

_PIECE = 1000
# How near a filled-out fact's vector lies to that of the turn that it repeats.
_COPY_COSINE = 0.85


class Read(msgspec.Struct, array_like=True, gc=False):
    # As float32, for the systems that are handed vectors.
    vector: bytes
    # Fraise's own: the vector and the token bits of each passage.
    passages: list[tuple[bytes, bytes]]


def prepare(folder: Path, corpus: data.Corpus, count: int) -> None:
    starts = range(0, min(count, len(corpus.turns)), _PIECE)
    if not (missing := [start for start in starts if not _piece(folder, start).exists()]):
        return
    from fraise._core.config import DEFAULT_MODEL
    from fraise._embedding import Loader

    from .model import Bare, paths

    bare, model = Bare(*paths()), Loader(DEFAULT_MODEL).load()

    def read(turn: data.Turn) -> Read:
        found = model.embed_fact(turn.text)
        vector = found[0].vector if len(found) == 1 else bare.embed(turn.text)
        return Read(vector.tobytes(), [(one.vector.tobytes(), one.bits.tobytes()) for one in found])

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for start in missing:
            piece = list(threads.map(read, corpus.turns[start : start + _PIECE]))
            partial = folder / "partial"
            partial.write_bytes(msgspec.msgpack.encode(piece))
            partial.replace(_piece(folder, start))


def reads(folder: Path, corpus: data.Corpus, count: int) -> Iterator[Read]:
    """For each of `corpus.first(count)`."""
    return islice(_laps(folder, len(corpus.turns)), count)


def vectors(found: Iterator[Read]) -> np.ndarray:
    return np.array([np.frombuffer(read.vector, np.float32) for read in found])


def _laps(folder: Path, real: int) -> Iterator[Read]:
    random, is_copy = np.random.default_rng(0), False
    while True:
        for start in range(0, real, _PIECE):
            piece = msgspec.msgpack.decode(_piece(folder, start).read_bytes(), type=list[Read])
            yield from _moved(piece, random) if is_copy else piece
        is_copy = True


def _moved(piece: list[Read], random: np.random.Generator) -> Iterator[Read]:
    originals = vectors(iter(piece))
    noise = random.standard_normal(originals.shape, np.float32) / originals.shape[1] ** 0.5
    moved = _COPY_COSINE * originals + (1 - _COPY_COSINE**2) ** 0.5 * noise
    moved /= np.linalg.norm(moved, axis=1, keepdims=True)
    for read, vector in zip(piece, map(np.ndarray.tobytes, moved), strict=True):
        yield Read(vector, [(vector, bits) for _, bits in read.passages])


def _piece(folder: Path, start: int) -> Path:
    return folder / f"{start}.msgpack"
