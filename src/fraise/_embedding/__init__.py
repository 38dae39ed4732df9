"""The built-in embedding model: finding its files, loading it, and embedding text with it.

`Loader` is the entry point. It finds or downloads the `files`, and opens an `Embedder` on them.
"""

from .embedder import Embedding
from .files import MULTILINGUAL, is_available
from .loader import Loader
from .tokenizer import read_ahead

__all__ = ["MULTILINGUAL", "Embedding", "Loader", "is_available", "read_ahead"]
