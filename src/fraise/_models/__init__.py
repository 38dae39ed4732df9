"""The built-in model: finding its files, loading it, and embedding text with it."""

from .embedding import Embedding
from .loader import Loader

__all__ = ["Embedding", "Loader"]
