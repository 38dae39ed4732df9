"""The truth: facts in SQL, on SQLite or PostgreSQL. All of the project's SQL is in this package."""

from .keys import Key, Rights
from .reader import Reader
from .rows import Draft, Graph, Passage, draft
from .store import Store
from .writer import Writer

__all__ = [
    "Draft",
    "Graph",
    "Key",
    "Passage",
    "Reader",
    "Rights",
    "Store",
    "Writer",
    "draft",
]
