"""Read text with an ONNX sentence model: a vector for the passage, and sign bits for its words."""

import os
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from xxhash import xxh3_64

from .. import _forks
from .._language import analyser
from .embedding import Embedding
from .files import Files, ModelError

# It reports home unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import tokenizers

Array = NDArray[Any]

# Part of the tag. Change it with the way text is cut or read, and stores ask to be embedded again.
_READING = "1"
_PASSAGE_TOKENS = 128
# About 6,000 words. Of a longer fact, passages are taken evenly from its start to its end.
_MOST_PASSAGES = 64
_WORD_CHARACTERS = 100
_MULTILINGUAL_VOCABULARY = 100_000
_FOREIGN = regex.compile(r"[\p{L}--\p{Latin}]\p{M}*", regex.V1)
_LATIN = regex.compile(r"\p{Latin}")
_WORD = regex.compile(rf"\S{{1,{_WORD_CHARACTERS}}}")
# Unrelated sentences, whose mean is the centre of a model's outputs.
_PROBES = (
    "The harbour froze over in January.",
    "Please rotate the signing keys every quarter.",
    "My aunt grows tomatoes on her balcony.",
    "Which bus goes to the stadium?",
    "The choir rehearses a new requiem.",
    "Interest rates fell by half a point.",
    "He twisted his ankle while running.",
    "Saturn has more moons than Jupiter.",
)


class _Word(NamedTuple):
    ids: list[int]
    # For each token, the term of its word; None for punctuation and stop words.
    terms: list[int | None]


class Embedder:
    """Texts go one at a time: in a batch, an int8 model's output depends on the others."""

    def __init__(self, name: str, files: Files) -> None:
        try:
            self._open(files)
            self._centre: Array | float = 0.0
            self._centre = self._find_centre()
        except Exception as error:
            raise ModelError(
                f"{files.network} is not a sentence model that can be run "
                f"({type(error).__name__}); delete its folder to download it again, or choose "
                "another with --embedder"
            ) from error
        # The same file under another name or folder is the same model.
        self.fingerprint = f"{xxh3_64(files.network.read_bytes()).hexdigest()}.{_READING}"
        self.name = name

    def embed_query(self, text: str) -> Embedding | None:
        """None if it is nothing that the model can read."""
        with _forks.unforked():
            words = next(self._passages(text), None)
            return None if words is None else self._read(words)

    def embed_fact(self, text: str) -> list[Embedding]:
        with _forks.unforked():
            return [self._read(words) for words in self._passages(text)]

    def _open(self, files: Files) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # It runs on the caller's thread. A pool of its own gains little on short texts, and a
        # forked child, which lacks the pool's threads, would wait for them at exit.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            str(files.network), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = [next(o.name for o in self._session.get_outputs() if len(o.shape) == 3)]

        tokenizer: Any = tokenizers.Tokenizer.from_file(str(files.tokenizer))
        # A "[SEP]" in a fact is text. Since 1.0 that is said in each call, and before it just once.
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer, self._as_text = tokenizer.compile(), {"encode_special_tokens": True}
        else:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = True
            self._tokenizer, self._as_text = tokenizer, {}
        self._multilingual = self._tokenizer.get_vocab_size() > _MULTILINGUAL_VOCABULARY
        framing = list(self._tokenizer.encode("").ids)
        self._opening, self._closing = framing[:-1], framing[-1:]
        self._word = lru_cache(maxsize=4096)(self._tokenise)

    def _find_centre(self) -> Array | float:
        """What to subtract so that unrelated texts score near 0, as the evidence floor assumes."""
        outputs = [self._run(next(self._passages(probe))).mean(axis=0) for probe in _PROBES[:3]]
        units = np.array([output / np.linalg.norm(output) for output in outputs])
        if (units @ units.T)[np.triu_indices(3, 1)].mean() < 0.2:
            return 0.0
        outputs += [self._run(next(self._passages(probe))).mean(axis=0) for probe in _PROBES[3:]]
        centre: Array = np.mean(outputs, axis=0)
        return centre

    def _tokenise(self, word: str) -> _Word:
        encoding = self._tokenizer.encode(" " + word, add_special_tokens=False, **self._as_text)
        ids = list(encoding.ids)[:_PASSAGE_TOKENS]
        term = next(iter(analyser.word_terms(word)), None)
        spelt = [self._tokenizer.id_to_token(token) or "" for token in ids]
        return _Word(ids, [term if _tells(token) else None for token in spelt])

    def _passages(self, text: str) -> Iterator[list[_Word]]:
        written = _WORD.findall(self._readable(text))
        words = self._leading(written, _MOST_PASSAGES * _PASSAGE_TOKENS)
        if len(words) < len(written):
            yield from self._sampled(written)
            return
        if not any(term is not None for word in words for term in word.terms):
            return
        # Of equal size, so that the last is not a stub that has lost its context.
        total = sum(len(word.ids) for word in words)
        share = total / -(-total // _PASSAGE_TOKENS)
        start = size = 0
        for end, word in enumerate(words, 1):
            size += len(word.ids)
            if size >= share or end == len(words):
                if size:
                    yield words[start:end]
                start, size = end, 0

    def _sampled(self, written: list[str]) -> Iterator[list[_Word]]:
        """Passages taken evenly from start to end. Tokenising all the rest would be slow."""
        cuts = [len(written) * part // _MOST_PASSAGES for part in range(_MOST_PASSAGES + 1)]
        *spans, last = [written[start:end] for start, end in pairwise(cuts)]
        passages = [self._leading(span, _PASSAGE_TOKENS) for span in spans]
        passages.append(self._leading(last[::-1], _PASSAGE_TOKENS)[::-1])
        return (words for words in passages if any(word.ids for word in words))

    def _leading(self, written: list[str], tokens: int) -> list[_Word]:
        """As many of the first words as have this many tokens in all."""
        words = []
        for word in map(self._word, written):
            if (tokens := tokens - len(word.ids)) < 0:
                break
            words.append(word)
        return words

    def _readable(self, text: str) -> str:
        """To an English model all text in another script looks alike, so it is shown none."""
        if self._multilingual or text.isascii():
            return text
        latin, foreign = _FOREIGN.subn(" ", text)
        return str(latin) if len(_LATIN.findall(latin)) >= 2 * foreign else ""

    def _run(self, words: list[_Word]) -> Array:
        tokens = [*self._opening, *[token for word in words for token in word.ids], *self._closing]
        ids = np.array([tokens], np.int64)
        feed = {
            name: ids if name == "input_ids" else np.full_like(ids, name == "attention_mask")
            for name in self._inputs
        }
        outputs: Array = self._session.run(self._output, feed)[0][0] - self._centre
        return outputs

    def _read(self, words: list[_Word]) -> Embedding:
        outputs = self._run(words)
        vector = np.add.reduce(outputs)
        terms = [term for word in words for term in word.terms]
        telling = [at for at, term in enumerate(terms, len(self._opening)) if term is not None]
        return Embedding(
            vector / np.linalg.norm(vector),
            np.packbits(outputs[telling] > 0, axis=1),
            [term for term in terms if term is not None],
        )


def _tells(token: str) -> bool:
    return token not in ("[UNK]", "<unk>") and any(character.isalnum() for character in token)
