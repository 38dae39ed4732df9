"""The built-in model: finding its files, loading it, and embedding text with it."""

from .embedding import Embedding
from .files import MULTILINGUAL, is_available
from .loader import Loader
from .tokenizer import read_ahead

__all__ = ["MULTILINGUAL", "Embedding", "Loader", "is_available", "read_ahead"]
