"""Cut text into a model's tokens, word by word, and those into passages."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from .._language import analyser
from .scripts import LATIN, Scripts
from .tokenizer import Tokenizer

_PASSAGE_TOKENS = 128
# About 6,000 words. Of a longer fact, passages are taken evenly from its start to its end.
_MOST_PASSAGES = 64
_WORD = regex.compile(r"\S{1,100}")
# Where there are no spaces a sentence stands for a word, and one that is too long ends at a comma.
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


class Cutter:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._as_text = tokenizer
        framing = list(self._tokenizer.encode("").ids)
        self.opening, self.closing = framing[:-1], framing[-1:]
        self.word = lru_cache(maxsize=16_384)(self._tokenise)

    def ids(self, text: str) -> list[int]:
        """Of a short text, whole."""
        return [token for word in text.split() for token in self.word(word).ids]

    def can_spell(self, text: str) -> bool:
        return not any(self._tokenizer.id_to_token(token) in _UNKNOWN for token in self.ids(text))

    def passages(self, text: str, scripts: Scripts) -> Iterator[list[Word]]:
        pattern = _WORD if scripts == LATIN or text.isascii() else _WORD_OR_SENTENCE
        written = pattern.findall(scripts.readable(text))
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

    def _tokenise(self, word: str) -> Word:
        encoding = self._tokenizer.encode(" " + word, add_special_tokens=False, **self._as_text)
        ids = list(encoding.ids)[:_PASSAGE_TOKENS]
        spelt = [self._tokenizer.id_to_token(token) or "" for token in ids]
        # Some tokenizers spell tokens in bytes, which tell nothing of their characters.
        if _UNSPACED.search(word) and any(map(_UNSPACED.search, spelt)):
            terms = list(_own_terms(spelt))
        else:
            terms = [_term(word)] * len(ids)
        return Word(ids, [t if _tells(s) else None for t, s in zip(terms, spelt, strict=True)])

    def _sampled(self, written: list[str]) -> Iterator[list[Word]]:
        """Passages taken evenly from start to end. Tokenising all the rest would be slow."""
        cuts = [len(written) * part // _MOST_PASSAGES for part in range(_MOST_PASSAGES + 1)]
        *spans, last = [written[start:end] for start, end in pairwise(cuts)]
        passages = [self._leading(span, _PASSAGE_TOKENS) for span in spans]
        passages.append(self._leading(last[::-1], _PASSAGE_TOKENS)[::-1])
        return (words for words in passages if any(word.ids for word in words))

    def _leading(self, written: list[str], tokens: int) -> list[Word]:
        """As many of the first words as have this many tokens in all."""
        words = []
        for word in map(self.word, written):
            if (tokens := tokens - len(word.ids)) < 0:
                break
            words.append(word)
        return words


def _own_terms(spelt: list[str]) -> Iterator[int | None]:
    """In unspaced text each token is a word, but for the pieces of a name or number within it."""
    bare = ["" if token in _UNKNOWN else token.removeprefix("##").lstrip("▁") for token in spelt]
    for is_piece, run in groupby(bare, lambda token: _tells(token) and not _UNSPACED.search(token)):
        tokens = list(run)
        yield from [_term("".join(tokens))] * len(tokens) if is_piece else map(_term, tokens)


def _term(word: str) -> int | None:
    return next(iter(analyser.word_terms(word)), None)


def _tells(token: str) -> bool:
    return token not in _UNKNOWN and any(character.isalnum() for character in token)
