"""Read text with an ONNX sentence model: a vector for the passage, and sign bits for its words."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64

from .. import _forks
from . import cache, runtime, tokenizer, traits
from .embedding import Embedding
from .errors import ModelError
from .files import Files
from .passages import Cutter, Word
from .spec import Pooling, Spec
from .traits import Traits

Array = NDArray[Any]

# This version is part of the fingerprint. Change it whenever text is cut, read or centred in
# another way, so that stores ask to be embedded again.
_READING = "2"
# The ranking's weights were fitted with this network, the default, and with this floor.
_FITTED = {("8e4a37a2f1948698", Spec()): Traits(floor=0.25)}
_POOL: dict[Pooling, Callable[[Array], Array]] = {
    "mean": np.add.reduce,
    "max": np.maximum.reduce,
    "cls": lambda outputs: outputs[0],
    "lasttoken": lambda outputs: outputs[-1],
}


class Embedder:
    """Texts go one at a time: in a batch, an int8 model's output depends on the others."""

    def __init__(self, name: str, files: Files) -> None:
        self.name, self.spec = name, files.spec
        # The same file under another name or folder is the same model.
        network = cache.checksum(files.network, *files.weights)
        usage = xxh3_64(repr(tuple(self.spec)).encode()).hexdigest()[:8]
        self.fingerprint = f"{network}.{_READING}.{usage}"
        try:
            self._open(files, network)
            self.traits = _FITTED.get((network, self.spec)) or self._measured()
        except Exception as error:
            raise ModelError(
                f"{files.network} is not a sentence model that can be run "
                f"({type(error).__name__}); delete its folder to download it again, or choose "
                "another with --embedder"
            ) from error
        self._centres = np.array(self.traits.centres, np.float32)

    def embed_query(self, text: str) -> Embedding | None:
        """None if it is nothing that the model can read."""
        with _forks.unforked():
            words = next(self._cutter.passages(text, self.traits.scripts), None)
            return None if words is None else self._read(words, is_query=True)

    def embed_fact(self, text: str) -> list[Embedding]:
        with _forks.unforked():
            passages = self._cutter.passages(text, self.traits.scripts)
            return [self._read(words, is_query=False) for words in passages]

    def _open(self, files: Files, network_hash: str) -> None:
        reading = tokenizer.reading(files.tokenizer)
        self._session = runtime.session(files, network_hash)
        self._cutter = cutter = Cutter(reading.result())
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = [next(o.name for o in self._session.get_outputs() if len(o.shape) == 3)]
        self._openings = {
            is_query: [*cutter.opening, *cutter.ids(prefix)]
            for is_query, prefix in ((True, self.spec.query_prefix), (False, self.spec.fact_prefix))
        }
        # Now, so that a network and a tokenizer that do not fit fail to load.
        self._run(cutter.ids("a plain sentence"), is_query=True)

    def _measured(self) -> Traits:
        def read(text: str, is_query: bool) -> tuple[Array, Array]:
            vector, outputs = self._run(self._cutter.ids(text), is_query)
            return vector, outputs.mean(axis=0)

        return traits.of(self.fingerprint, read, self._cutter.can_spell)

    def _run(self, tokens: list[int], is_query: bool) -> tuple[Array, Array]:
        """The text's vector, and the output for each of these tokens."""
        opening = self._openings[is_query]
        ids = [*opening, *tokens, *self._cutter.closing]
        rows = [
            ids if n == "input_ids" else [n == "attention_mask"] * len(ids) for n in self._inputs
        ]
        feed = dict(zip(self._inputs, np.array(rows, np.int64)[:, None], strict=True))
        outputs: Array = self._session.run(self._output, feed)[0][0]
        own, pooling = outputs[len(opening) :], self.spec.pooling
        pools_all = self.spec.pools_prefix or pooling == "cls" or opening == self._cutter.opening
        return _unit(_POOL[pooling](outputs if pools_all else own)), own[: len(tokens)]

    def _read(self, words: list[Word], is_query: bool) -> Embedding:
        vector, outputs = self._run([token for word in words for token in word.ids], is_query)
        if len(self._centres):
            of_tokens, of_queries, of_facts = self._centres
            vector = _unit(vector - (of_queries if is_query else of_facts))
            outputs = outputs - of_tokens
        terms = [term for word in words for term in word.terms]
        telling = [at for at, term in enumerate(terms) if term is not None]
        return Embedding(
            vector,
            np.packbits(outputs > 0, axis=1).take(telling, 0),
            [term for term in terms if term is not None],
            self.traits.floor,
        )


def _unit(vector: Array) -> Array:
    unit: Array = vector / np.sqrt(vector.dot(vector))
    return unit
