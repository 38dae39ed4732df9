"""The interfaces of an embedder and an extractor. A plain function can be used for either."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Anchor:
    """A topic or an entity to file a fact under."""

    value: str
    type: Literal["topic", "entity"]


@dataclass(frozen=True)
class Context:
    """What the graph holds: its latest facts, oldest first, and its anchors, most used first."""

    recent: tuple[str, ...] = ()
    vocabulary: tuple[Anchor, ...] = ()


@dataclass(frozen=True)
class Claim:
    """A self-contained fact found in a message. `replaces` is the id of one it makes untrue."""

    text: str
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    replaces: str | None = None


class Embedder(ABC):
    """Turns a text into a vector.

    A subclass may add `embed_many(texts)`, to which `remember_many` gives up to 1,000 texts.
    """

    @abstractmethod
    def embed(self, text: str) -> Sequence[float]:
        """Return the text's vector. Every vector must have the same size."""

    def __call__(self, text: str) -> Sequence[float]:
        return self.embed(text)


class Extractor(ABC):
    """Finds the topics and entities in a text.

    For `Memory.distill`, a subclass adds `distill(text, context, known, said)`, returning Claims.
    """

    @abstractmethod
    def extract(self, text: str, context: Context) -> list[Anchor]:
        """Return the anchors to file the text under. The text itself is stored unchanged."""

    def __call__(self, text: str, context: Context) -> list[Anchor]:
        return self.extract(text, context)


EmbedderLike = Callable[[str], Sequence[float]]
ExtractorLike = Callable[[str, Context], Sequence[Anchor]]


def resolve_embedder(embedder: Embedder | EmbedderLike | None) -> EmbedderLike | None:
    """Return the embedder's `embed` method, or the embedder itself if it is a function."""
    return _function(embedder, "embed", "embedder")


def resolve_extractor(extractor: Extractor | ExtractorLike | None) -> ExtractorLike | None:
    """Return the extractor's `extract` method, or the extractor itself if it is a function."""
    return _function(extractor, "extract", "extractor")


def _function(provider: object, method: str, name: str) -> Callable[..., Any] | None:
    if provider is None:
        return None
    function = getattr(provider, method, provider)
    if not callable(function):
        hint = "; the built-in model is chosen with model=" if isinstance(provider, str) else ""
        raise TypeError(f"{name}= takes a function, or an object with .{method}(){hint}")
    return function
