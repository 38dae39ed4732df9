"""The HTTP server."""

from .serve import serve

__all__ = ["serve"]
