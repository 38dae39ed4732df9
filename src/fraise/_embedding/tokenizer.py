"""Load a model's tokenizer, and split text into passages of tokens that the model can read."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import regex

from .._core.config import DEFAULT_MODEL
from .._language import analyser
from . import files

# Text with fewer letters than this is taken for a symbol or a formula.
_MIN_LETTERS = 4


class Scripts(NamedTuple):
    """The writing systems that a model can read.

    All text in any other script would get nearly the same embedding, so it is removed first.
    `names` are the Unicode scripts that the model reads besides Latin. With `all_but`, they are the
    scripts that it does not read.
    """

    names: tuple[str, ...] = ()
    all_but: bool = False

    def readable(self, text: str) -> str:
        """Return the text without unreadable letters, or "" if over a third of them are."""
        if text.isascii() or (self.all_but and not self.names):
            return text
        foreign, known = _letters(self)
        rest, removed = foreign.subn(" ", text)
        return str(rest) if not removed or len(known.findall(rest)) >= 2 * removed else ""

    def cannot_read(self, text: str) -> bool:
        """Return whether the text has real words, but the model would be given none of it."""
        return not self.readable(text) and sum(map(str.isalpha, text)) >= _MIN_LETTERS


LATIN = Scripts()


@lru_cache(maxsize=4)
def _letters(scripts: Scripts) -> tuple["regex.Pattern[str]", "regex.Pattern[str]"]:
    """Return patterns for a letter that the model cannot read, and for one that it can."""
    named = "".join(rf"\p{{scx={name}}}" for name in scripts.names)
    if scripts.all_but:
        # Script extensions are not used here, because other scripts share those letters.
        known = rf"[\p{{L}}--[{named.replace('scx=', '')}]]"
    else:
        known = rf"[\p{{Latin}}[\p{{L}}&&[{named}]]]" if named else r"\p{Latin}"
    return regex.compile(rf"[\p{{L}}--{known}]\p{{M}}*", regex.V1), regex.compile(known, regex.V1)


class Tokenizer(NamedTuple):
    backend: Any
    # The options that make `encode` treat a "[SEP]" in a fact as ordinary text.
    encode_options: dict[str, bool]


class TokenizerLoad:
    """Loads a tokenizer on a thread. That releases the GIL, so the network can open meanwhile.

    A Future is not used, because in a forked child it would wait for ever for the lost thread.
    """

    def __init__(self, path: Path) -> None:
        import tokenizers

        self._path, self._from_file = path, tokenizers.Tokenizer.from_file
        self._loaded: Tokenizer | None = None
        self._thread = Thread(target=self._try_open, daemon=False)
        self._thread.start()

    def result(self) -> Tokenizer:
        self._thread.join()
        return self._loaded or self._open()

    def _try_open(self) -> None:
        with suppress(Exception):  # `result` tries again, and raises the error.
            self._loaded = self._open()

    def _open(self) -> Tokenizer:
        backend: Any = self._from_file(str(self._path))
        # From tokenizers 1.0 on, options are passed to each call. Before that they were set once.
        if hasattr(backend, "compile"):
            backend.padding = backend.truncation = None
            return Tokenizer(backend.compile(), {"encode_special_tokens": True})
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        return Tokenizer(backend, {})


_started: dict[Path, TokenizerLoad] = {}


def read_ahead(model: str) -> None:
    """Start loading the default model's tokenizer, while a command is still importing the engine.

    Other models are left alone, because finding their files may mean converting them.
    """
    if model == DEFAULT_MODEL:
        with suppress(Exception):  # Loading the model will report the error.
            path = files.find(model, downloads=False).tokenizer
            _started[path] = TokenizerLoad(path)


def start_loading(path: Path) -> TokenizerLoad:
    """Return the load that `read_ahead` started, or start one."""
    return _started.pop(path, None) or TokenizerLoad(path)


_PASSAGE_TOKENS = 128
# This is about 6,000 words. A longer fact is sampled at evenly spaced passages.
_MAX_PASSAGES = 64
_WORD = regex.compile(r"\S{1,100}")
# In scripts without spaces, a sentence is treated as a word, and a long one is split at a comma.
_WORD_OR_SENTENCE = regex.compile(
    r"[^\s。！？]{0,95}[。！？][。！？”’」』）]{0,4}|\S{1,100}(?!\S)|\S{1,99}[，、；,]|\S{1,100}"
)
_UNSPACED = regex.compile(
    r"[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]",
    regex.V1,
)
_UNKNOWN = ("[UNK]", "<unk>")


class Word(NamedTuple):
    ids: list[int]
    # For each token, the term of its word; None for punctuation and stop words.
    terms: list[int | None]


class Splitter:
    """Tokenises text word by word, so that each token is linked to its word's search term."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._options = tokenizer
        framing = list(self._tokenizer.encode("").ids)
        self.opening, self.closing = framing[:-1], framing[-1:]
        self.word = lru_cache(maxsize=16_384)(self._tokenise)

    def ids(self, text: str) -> list[int]:
        """Return the token ids of a short text."""
        return [token for word in text.split() for token in self.word(word).ids]

    def has_tokens_for(self, text: str) -> bool:
        return not any(self._tokenizer.id_to_token(token) in _UNKNOWN for token in self.ids(text))

    def passages(self, text: str, scripts: Scripts) -> Iterator[list[Word]]:
        """Yield the text's passages, or nothing if it has no readable content word."""
        pattern = _WORD if scripts == LATIN or text.isascii() else _WORD_OR_SENTENCE
        texts = pattern.findall(scripts.readable(text))
        words = self._first_words(texts, _MAX_PASSAGES * _PASSAGE_TOKENS)
        if len(words) < len(texts):
            yield from self._sample_passages(texts)
            return
        if not any(term is not None for word in words for term in word.terms):
            return
        # Passages are of equal size, so that the last is not a scrap without context.
        total = sum(len(word.ids) for word in words)
        share = total / math.ceil(total / _PASSAGE_TOKENS)
        start = size = 0
        for end, word in enumerate(words, 1):
            size += len(word.ids)
            if size >= share or end == len(words):
                if size:
                    yield words[start:end]
                start, size = end, 0

    def _tokenise(self, word: str) -> Word:
        encoding = self._tokenizer.encode(" " + word, add_special_tokens=False, **self._options)
        ids = list(encoding.ids)[:_PASSAGE_TOKENS]
        pieces = [self._tokenizer.id_to_token(token) or "" for token in ids]
        # Byte-level tokens do not show their characters, so they all get the word's term.
        if _UNSPACED.search(word) and any(map(_UNSPACED.search, pieces)):
            terms = list(_unspaced_terms(pieces))
        else:
            terms = [_term(word)] * len(ids)
        terms = [t if _is_content(piece) else None for t, piece in zip(terms, pieces, strict=True)]
        return Word(ids, terms)

    def _sample_passages(self, texts: list[str]) -> Iterator[list[Word]]:
        """Yield evenly spaced passages of a long text, without tokenising the rest."""
        cuts = [len(texts) * part // _MAX_PASSAGES for part in range(_MAX_PASSAGES + 1)]
        *spans, last = [texts[start:end] for start, end in pairwise(cuts)]
        passages = [self._first_words(span, _PASSAGE_TOKENS) for span in spans]
        passages.append(self._first_words(last[::-1], _PASSAGE_TOKENS)[::-1])
        return (words for words in passages if any(word.ids for word in words))

    def _first_words(self, texts: list[str], tokens: int) -> list[Word]:
        """Tokenise as many leading words as fit within this number of tokens."""
        words = []
        for word in map(self.word, texts):
            if (tokens := tokens - len(word.ids)) < 0:
                break
            words.append(word)
        return words


def _unspaced_terms(pieces: list[str]) -> Iterator[int | None]:
    """Yield each token's term in unspaced text.

    Each token is a word by itself, except that the pieces of a Latin name or a number are joined.
    """
    bare = ["" if token in _UNKNOWN else token.removeprefix("##").lstrip("▁") for token in pieces]
    for is_piece, run in groupby(bare, lambda t: _is_content(t) and not _UNSPACED.search(t)):
        tokens = list(run)
        yield from [_term("".join(tokens))] * len(tokens) if is_piece else map(_term, tokens)


def _term(word: str) -> int | None:
    return next(iter(analyser.word_terms(word)), None)


def _is_content(token: str) -> bool:
    return token not in _UNKNOWN and any(character.isalnum() for character in token)
