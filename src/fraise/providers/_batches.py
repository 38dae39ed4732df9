"""Embed many texts in requests that a vendor accepts."""

from collections.abc import Callable, Iterator, Sequence

from .._core.batching import batched
from ..errors import FraiseError


def embed_in_batches(
    request: Callable[[list[str]], list[list[float]]],
    texts: Sequence[str],
    most_texts: int,
    most_bytes: int,
) -> list[list[float]]:
    vectors: list[list[float]] = []
    for batch in _batches(texts, most_texts, most_bytes):
        vectors += one_each(request(batch), len(batch))
    return vectors


def one_each(vectors: list[list[float]], texts: int) -> list[list[float]]:
    """With one missing, there is no telling which text the others belong to."""
    if len(vectors) != texts:
        raise FraiseError(f"the model gave {len(vectors)} vectors for {texts} texts")
    return vectors


def _batches(texts: Sequence[str], most_texts: int, most_bytes: int) -> Iterator[list[str]]:
    return batched(
        texts, most_texts, max_size=most_bytes, size=lambda text: len(text.encode(errors="replace"))
    )
