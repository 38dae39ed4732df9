"""Fraise, a memory database for AI agents.

with fraise.open("memory.db") as memory:
    memory.remember("the parrot is turquoise", topics=["color"])
    for hit in memory.recall("parrot", top=5):
        print(hit.value, hit.score)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._version import __version__
from .errors import FraiseAPIError, FraiseError, FraiseQueryError, FraiseWarning

if TYPE_CHECKING:
    from .client import AsyncFraiseClient, AsyncMemory, FraiseClient, Memory, open, open_async
    from .models import (
        Brief,
        Contribution,
        Description,
        GraphStats,
        Hit,
        RecallResult,
        Similar,
        StoredId,
        Tally,
        ThreadTally,
        Turn,
    )

__all__ = [
    "AsyncFraiseClient",
    "AsyncMemory",
    "Brief",
    "Contribution",
    "Description",
    "FraiseAPIError",
    "FraiseClient",
    "FraiseError",
    "FraiseQueryError",
    "FraiseWarning",
    "GraphStats",
    "Hit",
    "Memory",
    "RecallResult",
    "Similar",
    "StoredId",
    "Tally",
    "ThreadTally",
    "Turn",
    "__version__",
    "open",
    "open_async",
]

_SUBMODULES = ("client", "constants", "integrations", "models", "providers")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command line and `import fraise` start quickly."""
        if name in _SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        models = import_module(f"{__name__}.models")
        return getattr(
            models if name in models.__all__ else import_module(f"{__name__}.client"), name
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
