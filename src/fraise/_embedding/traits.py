"""What a model's files do not say and its behaviour shows. It is measured once, and kept."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from . import cache, probes
from .scripts import LATIN, Scripts

Array = NDArray[Any]
# Of a text, and whether it is a query: its vector of length 1, and the mean of its tokens' outputs.
Read = Callable[[str, bool], tuple[Array, Array]]

# Change it with the probes or the measures, and models are measured again.
_VERSION = "1"
# A model is centred if unrelated texts are more alike than this to it.
_OFF_CENTRE = 0.2
# In standard deviations above the mean cosine of unrelated texts. This many give the default
# model the floor that the ranking was fitted with.
_FLOOR_DEVIATIONS = 3.2
# How often related words must be closer than unrelated ones. By chance it is half of the time.
_READS = 0.85


class Traits(msgspec.Struct, frozen=True):
    # The cosine that unrelated texts rarely pass.
    floor: float
    scripts: Scripts = LATIN
    # What to subtract from tokens' outputs, and from the vectors of queries and of facts, so that
    # unrelated texts score near 0, as the ranking's weights assume. Empty if they do already.
    centres: tuple[tuple[float, ...], ...] = ()


def of(identity: str, read: Read, can_spell: Callable[[str], bool]) -> Traits:
    path = cache.derived(f"{identity}.{_VERSION}.json")
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Traits)
    traits = _measure(read, can_spell)
    with suppress(OSError):  # It is then measured at every start.
        cache.write(path, [msgspec.json.encode(traits)])
    return traits


def _measure(read: Read, can_spell: Callable[[str], bool]) -> Traits:
    facts, fact_tokens = _read_all(read, probes.FACTS, False)
    queries, query_tokens = _read_all(read, probes.QUESTIONS, True)
    centres = []
    if (facts[:3] @ facts[:3].T)[np.triu_indices(3, 1)].mean() >= _OFF_CENTRE:
        tokens = np.concatenate([fact_tokens, query_tokens])
        centres = [tokens.mean(axis=0), queries.mean(axis=0), facts.mean(axis=0)]
        queries, facts = _centred(queries), _centred(facts)
    cosines = queries @ facts.T
    floor = round(float(cosines.mean() + _FLOOR_DEVIATIONS * cosines.std()), 2)
    return Traits(floor, _scripts(read, can_spell), tuple(tuple(c.tolist()) for c in centres))


def _scripts(read: Read, can_spell: Callable[[str], bool]) -> Scripts:
    """A model that reads most of the scripts that are tried is trusted with those that are not."""
    reads = {
        name: verdict
        for names, words in probes.PAIRS.items()
        for verdict in [can_spell(words) and _pairs_up(read, words.split()) >= _READS]
        for name in names.split()
    }
    most = 2 * sum(reads.values()) > len(reads)
    return Scripts(tuple(name for name in reads if reads[name] != most), all_but=most)


def _pairs_up(read: Read, words: list[str]) -> float:
    vectors = _centred(_read_all(read, tuple(words), False)[0])
    first, second = np.triu_indices(len(words), 1)
    cosines, related = (vectors @ vectors.T)[first, second], first // 2 == second // 2
    return float((cosines[related, None] > cosines[~related]).mean())


def _read_all(read: Read, texts: tuple[str, ...], as_queries: bool) -> tuple[Array, Array]:
    vectors, tokens = zip(*[read(text, as_queries) for text in texts], strict=True)
    return np.array(vectors), np.array(tokens)


def _centred(vectors: Array) -> Array:
    moved = vectors - vectors.mean(axis=0)
    units: Array = moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-9)
    return units
