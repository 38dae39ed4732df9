"""Calibrate a model: measure its similarity floor, its mean vectors and the scripts it reads.

A model's files state none of these, so they are measured once on the texts in `probes`, and cached.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from . import cache, probes
from .tokenizer import LATIN, Scripts

Array = NDArray[Any]
# Given a text and whether it is a query, this returns its unit vector and its mean token embedding.
Embed = Callable[[str, bool], tuple[Array, Array]]

# Change this whenever the probes or the measurements change, and models will be measured again.
_VERSION = "1"
# A model's vectors are centred if unrelated texts have a mean cosine of at least this.
_OFF_CENTRE = 0.2
# The floor is this many standard deviations above the mean cosine of unrelated texts. This value
# gives the default model the floor that the ranking was fitted with.
_FLOOR_DEVIATIONS = 3.2
# A model reads a script if related words are closer than unrelated ones this often. Chance is 0.5.
_MIN_PAIR_ACCURACY = 0.85


class Traits(msgspec.Struct, frozen=True):
    # The cosine that unrelated texts rarely pass.
    floor: float
    scripts: Scripts = LATIN
    # The means to subtract from token embeddings, query vectors and fact vectors, so that unrelated
    # texts score near 0, as the ranking's weights assume. It is empty if they already do.
    centres: tuple[tuple[float, ...], ...] = ()


def load_or_measure(identity: str, embed: Embed, has_tokens_for: Callable[[str], bool]) -> Traits:
    path = cache.derived(f"{identity}.{_VERSION}.json")
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Traits)
    traits = _measure(embed, has_tokens_for)
    with suppress(OSError):  # Without a cache, the model is measured at every start.
        cache.write(path, [msgspec.json.encode(traits)])
    return traits


def _measure(embed: Embed, has_tokens_for: Callable[[str], bool]) -> Traits:
    facts, fact_tokens = _embed_all(embed, probes.FACTS, False)
    queries, query_tokens = _embed_all(embed, probes.QUESTIONS, True)
    centres = []
    sample_cosines = (facts[:3] @ facts[:3].T)[np.triu_indices(3, 1)]
    if sample_cosines.mean() >= _OFF_CENTRE:
        tokens = np.concatenate([fact_tokens, query_tokens])
        centres = [tokens.mean(axis=0), queries.mean(axis=0), facts.mean(axis=0)]
        queries, facts = _centred(queries), _centred(facts)
    cosines = queries @ facts.T
    floor = round(float(cosines.mean() + _FLOOR_DEVIATIONS * cosines.std()), 2)
    return Traits(floor, _scripts(embed, has_tokens_for), tuple(tuple(c.tolist()) for c in centres))


def _scripts(embed: Embed, has_tokens_for: Callable[[str], bool]) -> Scripts:
    """Test each script. A model that reads most of them is assumed to read the untested ones."""
    reads: dict[str, bool] = {}
    for names, words in probes.PAIRS.items():
        is_read = has_tokens_for(words) and _pair_accuracy(embed, words) >= _MIN_PAIR_ACCURACY
        reads |= dict.fromkeys(names.split(), is_read)
    most = 2 * sum(reads.values()) > len(reads)
    return Scripts(tuple(name for name in reads if reads[name] != most), all_but=most)


def _pair_accuracy(embed: Embed, pairs: str) -> float:
    """Return how often a pair of related words is closer than a pair of unrelated ones."""
    words = tuple(pairs.split())
    vectors = _centred(_embed_all(embed, words, False)[0])
    first, second = np.triu_indices(len(words), 1)
    cosines = (vectors @ vectors.T)[first, second]
    related = first // 2 == second // 2
    return float((cosines[related, None] > cosines[~related]).mean())


def _embed_all(embed: Embed, texts: tuple[str, ...], as_queries: bool) -> tuple[Array, Array]:
    vectors, tokens = zip(*[embed(text, as_queries) for text in texts], strict=True)
    return np.array(vectors), np.array(tokens)


def _centred(vectors: Array) -> Array:
    moved = vectors - vectors.mean(axis=0)
    units: Array = moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-9)
    return units
