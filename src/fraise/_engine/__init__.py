"""Run statements: the store holds the truth, and cached indexes follow it and do the ranking."""

from .access import EVERYTHING, Access
from .engine import Engine

__all__ = ["EVERYTHING", "Access", "Engine"]
