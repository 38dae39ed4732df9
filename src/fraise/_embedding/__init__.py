"""The built-in model: finding its files, loading it, and reading text with it."""

from .loader import Loader

__all__ = ["Loader"]
