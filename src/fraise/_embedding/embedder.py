"""Embed text with an ONNX sentence model: a vector for each passage, and bits for its tokens."""

import os
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from .._core import forks
from . import cache, tokenizer, traits
from .files import Files
from .spec import ModelError, Pooling, Spec
from .tokenizer import Splitter, Word
from .traits import Array, Traits


class Embedding(NamedTuple):
    """The model's output for one passage or query."""

    # The sentence vector, of length 1.
    vector: Array
    # For each token that is not punctuation or part of a stop word: the sign bits of its embedding
    # as a row of bytes, and the search term of its word.
    bits: Array
    terms: list[int]
    # The cosine that unrelated texts rarely reach. Below it, similarity alone does not make a hit.
    floor: float


# This version is part of a model's fingerprint, which a store records. Change it whenever the same
# model would embed a text differently, and stores will ask to be embedded again.
_VERSION = "2"
# The default model is not measured, because the ranking's weights were fitted with this floor.
_KNOWN_TRAITS = {("8e4a37a2f1948698", Spec()): Traits(floor=0.25)}
# The optimised form of a larger network is not worth a second copy on the disk.
_MAX_CACHED_NETWORK_BYTES = 256 << 20
_POOL: dict[Pooling, Callable[[Array], Array]] = {
    "mean": np.add.reduce,
    "max": np.maximum.reduce,
    "cls": lambda outputs: outputs[0],
    "lasttoken": lambda outputs: outputs[-1],
}


class Embedder:
    """A loaded model.

    Texts are embedded one at a time, because in a batch an int8 model's output for one text depends
    on the others.
    """

    def __init__(self, name: str, files: Files) -> None:
        self.name, self.spec = name, files.spec
        # A model is identified by its contents, whatever its name or folder.
        network = cache.checksum(files.network, *files.weights)
        usage = xxh3_64(repr(tuple(self.spec)).encode()).hexdigest()[:8]
        self.fingerprint = f"{network}.{_VERSION}.{usage}"
        try:
            self._open(files, network)
            self.traits = _KNOWN_TRAITS.get((network, self.spec)) or self._measure_traits()
        except Exception as error:
            raise ModelError(
                f"{files.network} is not a sentence model that can be run "
                f"({type(error).__name__}); delete its folder to download it again, or choose "
                "another with --embedder"
            ) from error
        self._centres = np.array(self.traits.centres, np.float32)

    def embed_query(self, text: str) -> Embedding | None:
        """Embed the query's first passage, or return None if the model can read none of it."""
        with forks.unforked():
            words = next(self._splitter.passages(text, self.traits.scripts), None)
            return None if words is None else self._embed_passage(words, is_query=True)

    def embed_fact(self, text: str) -> list[Embedding]:
        """Embed each passage of a fact. The list is empty if the model can read none of it."""
        with forks.unforked():
            passages = self._splitter.passages(text, self.traits.scripts)
            return [self._embed_passage(words, is_query=False) for words in passages]

    def _open(self, files: Files, network_hash: str) -> None:
        tokenizer_load = tokenizer.start_loading(files.tokenizer)
        self._session = _open_session(files, network_hash)
        self._splitter = splitter = Splitter(tokenizer_load.result())
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = [next(o.name for o in self._session.get_outputs() if len(o.shape) == 3)]
        self._openings = {
            is_query: [*splitter.opening, *splitter.ids(prefix)]
            for is_query, prefix in ((True, self.spec.query_prefix), (False, self.spec.fact_prefix))
        }
        # Run once now, so that a tokenizer that does not fit the network fails at load time.
        self._run(splitter.ids("a plain sentence"), is_query=True)

    def _measure_traits(self) -> Traits:
        def read(text: str, is_query: bool) -> tuple[Array, Array]:
            vector, outputs = self._run(self._splitter.ids(text), is_query)
            return vector, outputs.mean(axis=0)

        return traits.load_or_measure(self.fingerprint, read, self._splitter.has_tokens_for)

    def _run(self, tokens: list[int], is_query: bool) -> tuple[Array, Array]:
        """Run the network, and return the pooled unit vector and the output for each token."""
        opening = self._openings[is_query]
        ids = [*opening, *tokens, *self._splitter.closing]
        # Any other input, such as the token types, is all zeros.
        known = {"input_ids": ids, "attention_mask": [1] * len(ids)}
        rows = np.array([known.get(name, [0] * len(ids)) for name in self._inputs], np.int64)
        feed = dict(zip(self._inputs, rows[:, None], strict=True))
        outputs: Array = self._session.run(self._output, feed)[0][0]
        after_prefix, pooling = outputs[len(opening) :], self.spec.pooling
        pools_all = self.spec.pools_prefix or pooling == "cls" or opening == self._splitter.opening
        pooled = _POOL[pooling](outputs if pools_all else after_prefix)
        return _unit(pooled), after_prefix[: len(tokens)]

    def _embed_passage(self, words: list[Word], is_query: bool) -> Embedding:
        vector, outputs = self._run([token for word in words for token in word.ids], is_query)
        if len(self._centres):
            of_tokens, of_queries, of_facts = self._centres
            vector = _unit(vector - (of_queries if is_query else of_facts))
            outputs = outputs - of_tokens
        terms = [term for word in words for term in word.terms]
        content = [at for at, term in enumerate(terms) if term is not None]
        return Embedding(
            vector,
            np.packbits(outputs > 0, axis=1).take(content, 0),
            [term for term in terms if term is not None],
            self.traits.floor,
        )


def _unit(vector: Array) -> Array:
    unit: Array = vector / np.sqrt(vector.dot(vector))
    return unit


def _runtime() -> Any:
    """Import ONNX Runtime, which is slow to import and is not installed on every platform."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # This must be set before the import.
    import onnxruntime

    return onnxruntime


def _open_session(files: Files, network_hash: str) -> Any:
    """Open the network. Most of that time goes to optimising its graph, so the result is cached."""
    with suppress(Exception):  # There may be no cache, or no room in it.
        if not files.weights and files.network.stat().st_size <= _MAX_CACHED_NETWORK_BYTES:
            name = f"{network_hash}.{_runtime().__version__}.{platform.machine()}"
            return _open_optimised(files.network, cache.derived(name))
    return _new_session(files.network)


def _open_optimised(network: Path, folder: Path) -> Any:
    """Open the cached copy, or make one.

    A copy is named after its checksum, because a damaged one could still run and give wrong
    vectors.
    """
    for cached in folder.glob("*.onnx"):
        if cache.checksum(cached) == cached.stem:
            return _new_session(cached, is_optimised=True)
        cached.unlink()
    with cache.temporary_file(folder) as temporary:
        opened = _new_session(network, save_as=temporary)
        temporary.replace(folder / f"{cache.checksum(temporary)}.onnx")
        return opened


def _new_session(network: Path, is_optimised: bool = False, save_as: Path | None = None) -> Any:
    onnxruntime = _runtime()
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.log_severity_level = 4
    # The model runs on the caller's thread. A thread pool gains little on short texts, and a forked
    # child would wait at exit for pool threads that it does not have.
    options.intra_op_num_threads = 1
    # The next level only tunes convolutions for one processor, and these models have none.
    level = levels.ORT_DISABLE_ALL if is_optimised else levels.ORT_ENABLE_EXTENDED
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(save_as or "")
    return onnxruntime.InferenceSession(str(network), options, providers=["CPUExecutionProvider"])
