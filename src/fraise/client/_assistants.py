"""Call the caller's embedder and extractor. If either fails, the fact is stored all the same."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .. import _arguments, _checks, _limits
from .._facts import Fact
from ..errors import FraiseError
from ..providers import Anchor, Context, EmbedderLike, ExtractorLike


class Assistants(NamedTuple):
    embedder: EmbedderLike | None
    extractor: ExtractorLike | None

    def vector(
        self, text: str, given: Sequence[float] | None, embed: bool | None
    ) -> list[float] | None:
        if given is not None:
            return _arguments.numbers(given)
        if embed and self.embedder is None:
            raise FraiseError("embed=True needs an embedder; give one as embedder= when opening")
        if embed is False or self.embedder is None or not text:
            return None
        try:
            vector = _arguments.numbers(self.embedder(text))
            _checks.checked_vector(vector, len(vector))
        except Exception as error:
            _arguments.warn(f"the embedder failed, so this goes without a vector: {error!r}")
            return None
        return vector

    def anchors(
        self, text: str, extract: bool | None, context: Callable[[], Context]
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The topics and the entities to add."""
        if extract and self.extractor is None:
            raise FraiseError(
                "extract=True needs an extractor; give one as extractor= when opening"
            )
        if extract is False or self.extractor is None:
            return (), ()
        try:
            return _by_kind(list(self.extractor(text, context())))
        except Exception as error:
            _arguments.warn(f"the extractor failed, so the fact gets no anchors from it: {error!r}")
            return (), ()


def _by_kind(anchors: list[Anchor]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    # Half the limit, so that the caller's own anchors still fit beside them.
    kept = [anchor for anchor in anchors if anchor.value.strip()][: _limits.ANCHORS // 2]
    if any(anchor.type not in ("topic", "entity") for anchor in kept):
        raise ValueError("an anchor's type is topic or entity")
    topics = tuple(anchor.value for anchor in kept if anchor.type == "topic")
    entities = tuple(anchor.value for anchor in kept if anchor.type == "entity")
    checked = _checks.checked_fact(Fact("-", topics, entities))
    return checked.topics, checked.entities
