"""Run the engine for requests: check the key, then work on a bounded pool of threads."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.types import Scope

from .._engine import Access, Engine
from .._engine.access import authenticate
from ..errors import FraiseAPIError

T = TypeVar("T")

_SWEEP_SECONDS = 30

log = logging.getLogger("fraise")


class Service:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.settings = settings = engine.settings
        self.admitted = 0
        self._threads = ThreadPoolExecutor(settings.workers, "fraise-worker")
        self._places = asyncio.Semaphore(settings.workers + settings.buffer_size)

    def access(self, scope: Scope) -> Access:
        """What the request's key allows. It reads the store, so it belongs on a worker."""
        secret = None
        for name, value in scope["headers"]:
            if name == b"authorization" and value[:7].lower() == b"bearer ":
                secret = value[7:].strip().decode("latin-1")
        return authenticate(self.engine.store, secret)

    async def run(self, scope: Scope, work: Callable[[Access], T]) -> T:
        """Do the work on a thread, for whoever sent this request."""
        await self._admit()
        self.admitted += 1
        try:
            return await self.resume(lambda: work(self.access(scope)))
        finally:
            self.admitted -= 1
            self._places.release()

    async def resume(self, work: Callable[[], T]) -> T:
        """Go on with a request that was admitted already, and must not now be turned away."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def keep_house(self) -> None:
        """Erase what expires, and embed what other processes left, even when no request comes."""
        while True:
            try:
                await self.resume(self.engine.sweep)
            except Exception:
                log.exception("erasing expired facts failed, and will be tried again")
            await asyncio.sleep(_SWEEP_SECONDS)
            self.engine.embeddings.wake()

    def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def has_stopped(self, within_seconds: float) -> bool:
        """Whether the workers have all finished. One may be stuck behind another process's lock."""
        waiter = threading.Thread(target=self._threads.shutdown, daemon=True)
        waiter.start()
        waiter.join(within_seconds)
        return not waiter.is_alive()

    async def _admit(self) -> None:
        if not self._places.locked():
            await self._places.acquire()
            return
        try:
            await asyncio.wait_for(self._places.acquire(), self.settings.enqueue_timeout)
        except TimeoutError:
            raise FraiseAPIError(
                429, "the server is overloaded, and did not run this; try again in a moment"
            ) from None
