"""Call the caller's embedder and extractor. If either fails, the fact is stored all the same."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._core import checks, limits
from .._core.batching import batched
from .._core.facts import Fact
from ..errors import FraiseError
from ..providers import (
    Anchor,
    Context,
    Embedder,
    EmbedderLike,
    Extractor,
    ExtractorLike,
    resolve_embedder,
    resolve_extractor,
)
from . import _arguments

Vector = list[float]


class Wanted(NamedTuple):
    """A text, with the `vector=` and `embed=` that came with it."""

    text: str
    vector: Sequence[float] | None = None
    embed: bool | None = None


class Providers:
    def __init__(
        self,
        embedder: Embedder | EmbedderLike | None,
        extractor: Extractor | ExtractorLike | None = None,
    ) -> None:
        self._embedder, self.extractor = embedder, extractor
        self._embed = resolve_embedder(embedder)
        self._embed_many = getattr(embedder, "embed_many", None)
        self._extract = resolve_extractor(extractor)

    def vectors(self, wanted: Sequence[Wanted]) -> list[Vector | None]:
        found = [None if one.vector is None else _arguments.numbers(one.vector) for one in wanted]
        lacking = [place for place, vector in enumerate(found) if vector is None]
        if self._embed is None:
            if any(wanted[place].embed for place in lacking):
                raise FraiseError(
                    "embed=True needs an embedder; give one as embedder= when opening"
                )
            return found
        places = [at for at in lacking if wanted[at].text and wanted[at].embed is not False]
        step = limits.BATCH if self._embed_many else 1
        failures: list[Exception] = []
        for some in batched(places, step):
            vectors = self._embedded([wanted[place].text for place in some], failures)
            for place, vector in zip(some, vectors, strict=True):
                found[place] = vector
        if failures:
            lost = sum(found[place] is None for place in places)
            what = "this goes" if len(wanted) == 1 else f"{lost} of {len(wanted)} facts go"
            why = reason(failures[0], self._embedder)
            _arguments.warn(f"the embedder failed, so {what} without a vector: {why}")
        return found

    def anchors(
        self, text: str, extract: bool | None, context: Callable[[], Context]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the topics and the entities that the extractor finds in a text."""
        if extract and self._extract is None:
            raise FraiseError(
                "extract=True needs an extractor; give one as extractor= when opening"
            )
        if extract is False or self._extract is None:
            return (), ()
        held = context()
        try:
            return _by_kind(list(self._extract(text, held)))
        except Exception as error:
            why = reason(error, self.extractor)
            _arguments.warn(f"the extractor failed, so the fact gets no anchors from it: {why}")
            return (), ()

    def _embedded(self, texts: list[str], failures: list[Exception]) -> list[Vector | None]:
        assert self._embed is not None
        try:
            many = self._embed_many if len(texts) > 1 else None
            vectors = many(texts) if many else [self._embed(texts[0])]
            return [_checked(vector) for vector, _ in zip(vectors, texts, strict=True)]
        except Exception as error:
            if len(texts) == 1 or not blames_input(error):
                failures.append(error)
                return [None] * len(texts)
        # One text may be too long, or this server may take fewer at a time.
        half = len(texts) // 2
        return self._embedded(texts[:half], failures) + self._embedded(texts[half:], failures)


def _checked(numbers: Sequence[float]) -> Vector:
    vector = _arguments.numbers(numbers)
    checks.checked_vector(vector, len(vector))
    return vector


def _by_kind(anchors: list[Anchor]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    # Half the limit, so that the caller's own anchors still fit beside them.
    kept = [anchor for anchor in anchors if anchor.value.strip()][: limits.ANCHORS // 2]
    if any(anchor.type not in ("topic", "entity") for anchor in kept):
        raise ValueError("an anchor's type is topic or entity")
    topics = tuple(anchor.value for anchor in kept if anchor.type == "topic")
    entities = tuple(anchor.value for anchor in kept if anchor.type == "entity")
    checked = checks.checked_fact(Fact("-", topics, entities))
    return checked.topics, checked.entities


_SHOWN = 300
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_KEY_ATTRIBUTES = ("api_key", "auth_token", "token")
_KEY_SHAPES = re.compile(
    r"""
      (?<=\b(?:bearer)\s) [^\s'"]+
    | (?:(?<=key)|(?<=token)|(?<=secret)|(?<=password)) ['"]? \s? [=:] \s? ['"]? [^\s'"&]+
    | (?<=://) [^\s/@]+ (?=@)
    | \b (?:sk-|hf_) [\w*-]+
    | [\w+=-]{32,}
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def reason(error: Exception, provider: object) -> str:
    """Describe a provider's error on one line, without any API key."""
    text = str(error)
    for key in (*_keys_held(provider), *_keys_sent(error)):
        text = text.replace(key, "[hidden]")
    text = _KEY_SHAPES.sub("[hidden]", " ".join(text[: _SHOWN * 4].split()))
    shown = "".join(filter(str.isprintable, text[:_SHOWN]))
    return f"{type(error).__name__}: {shown}"


def blames_input(error: Exception) -> bool:
    """Return whether the vendor refused the input, rather than being down, busy or unpaid."""
    return getattr(getattr(error, "response", None), "status_code", None) in (400, 413, 422)


def _keys_held(provider: object) -> list[str]:
    """List the provider's API keys. OpenAI's client leaves its key in the text of errors."""
    holders = (provider, getattr(provider, "_client", None), getattr(provider, "client", None))
    keys = [getattr(holder, name, None) for holder in holders for name in _KEY_ATTRIBUTES]
    return [key.strip() for key in keys if isinstance(key, str) and key.strip()]


def _keys_sent(error: Any) -> list[str]:
    # Not every error has a response, and a response's `request` raises when it is unset.
    with suppress(AttributeError, RuntimeError):
        headers = error.response.request.headers
        return [word for name in _KEY_HEADERS for word in headers.get(name, "").split()[-1:]]
    return []
