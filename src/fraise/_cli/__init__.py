"""The command line. It must start quickly, so commands import what is heavy when they run."""

from .main import main

__all__ = ["main"]
