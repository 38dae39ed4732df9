"""Optional helpers that run on the caller's side: embedders and extractors."""

from .base import (
    Anchor,
    Claim,
    Context,
    Embedder,
    EmbedderLike,
    Extractor,
    ExtractorLike,
    resolve_embedder,
    resolve_extractor,
)

__all__ = [
    "Anchor",
    "Claim",
    "Context",
    "Embedder",
    "EmbedderLike",
    "Extractor",
    "ExtractorLike",
    "resolve_embedder",
    "resolve_extractor",
]
