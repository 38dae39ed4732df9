"""The Python API: one set of methods, in process or over HTTP, blocking or async."""

from ._async import AsyncFraiseClient, AsyncMemory, open_async
from ._memory import Memory
from ._opening import FraiseClient, open

__all__ = ["AsyncFraiseClient", "AsyncMemory", "FraiseClient", "Memory", "open", "open_async"]
