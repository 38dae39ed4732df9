"""Run the engine for requests: check the key, then work on a bounded pool of threads."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.types import Scope

from .._engine import Access, Engine
from .._engine.access import authenticate
from ..errors import FraiseAPIError

T = TypeVar("T")

_SWEEP_SECONDS = 30

log = logging.getLogger("fraise")


class _Request:
    """What one request holds. Only the event loop gives it back."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.has_place = True
        # The locks in whose queues it has a place instead.
        self.locks: list[Hashable] = []


class Service:
    """A request that comes to wait for a lock gives up its place, and keeps only its thread.

    Each lock has a queue of its own, so one tenant's waiting writes never crowd out another's.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.settings = settings = engine.settings
        self.admitted = 0
        # Threads are made only as they are needed. The spare ones are for exports and sweeps.
        most = 2 * settings.workers + settings.max_connections
        self._threads = ThreadPoolExecutor(most, "fraise-worker")
        self._workers = asyncio.Semaphore(settings.workers)
        self._places = asyncio.Semaphore(settings.workers + settings.buffer_size)
        self._queues: Counter[Hashable] = Counter()
        self._queues_lock = threading.Lock()
        self._running = threading.local()
        engine.store.before_wait = self._step_aside

    def access(self, scope: Scope) -> Access:
        """What the request's key allows. It reads the store, so it belongs on a worker."""
        secret = None
        for name, value in scope["headers"]:
            if name == b"authorization" and value[:7].lower() == b"bearer ":
                secret = value[7:].strip().decode("latin-1")
        return authenticate(self.engine.store, secret)

    async def run(self, scope: Scope, work: Callable[[Access], T]) -> T:
        """Do the work on a thread, for whoever sent this request."""

        def on_thread() -> T:
            self._running.request = request
            try:
                return work(self.access(scope))
            finally:
                self._running.request = None
                with self._queues_lock:
                    self._queues -= Counter(request.locks)

        await self._admit()
        self.admitted += 1
        try:
            await self._take_worker()
            request = _Request()
            try:
                return await self.resume(on_thread)
            finally:
                self._give_up_place(request)
        finally:
            self.admitted -= 1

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
            raise _overloaded() from None

    async def _take_worker(self) -> None:
        try:
            await self._workers.acquire()
        except asyncio.CancelledError:
            self._places.release()
            raise

    def _give_up_place(self, request: _Request) -> None:
        if request.has_place:
            request.has_place = False
            self._workers.release()
            self._places.release()

    def _step_aside(self, lock: Hashable) -> None:
        request: _Request | None = getattr(self._running, "request", None)
        # One that has stepped aside already may have written, and must not be told that it has not.
        if request is None or request.locks:
            return
        settings = self.settings
        with self._queues_lock:
            if (
                self._queues[lock] >= settings.workers + settings.buffer_size
                or self._queues.total() >= settings.max_connections
            ):
                raise _overloaded()
            self._queues[lock] += 1
            request.locks.append(lock)
        request.loop.call_soon_threadsafe(self._give_up_place, request)


def _overloaded() -> FraiseAPIError:
    return FraiseAPIError(
        429, "the server is overloaded, and did not run this; try again in a moment"
    )
