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
    """One admitted request. Its slot and its worker are released only on the event loop."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.has_slot = True
        # Whether it has left its slot for the queue of one of the store's locks, and which lock.
        self.has_queued = False
        self.lock: Hashable = None


class Service:
    """Admission control: `workers` requests run, `buffer_size` more queue, and the rest get 429.

    A request that must wait for a write lock releases its slot, and joins a queue for that lock.
    So one tenant's blocked writes cannot use up the slots that other tenants need.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.settings = settings = engine.settings
        self.admitted = 0
        # Threads are made only as they are needed. The spare ones are for exports and sweeps.
        max_threads = 2 * settings.workers + settings.max_connections
        self._threads = ThreadPoolExecutor(max_threads, "fraise-worker")
        self._workers = asyncio.Semaphore(settings.workers)
        self._slots = asyncio.Semaphore(settings.workers + settings.buffer_size)
        self._queues: Counter[Hashable] = Counter()
        self._queues_lock = threading.Lock()
        self._running = threading.local()
        engine.store.before_wait = self._move_to_lock_queue

    def access(self, scope: Scope) -> Access:
        """Return what the request's key allows. This reads the store, so call it on a worker."""
        headers = dict(scope["headers"])
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        secret = token.strip().decode("latin-1") if scheme.lower() == b"bearer" and token else None
        person = headers.get(b"fraise-user", b"")[:100].decode("ascii", "replace")
        return authenticate(self.engine.store, secret, person or None)

    async def run(self, scope: Scope, work: Callable[[Engine], T]) -> T:
        """Wait for a slot, and call `work` on a thread with an engine that has the key's rights."""

        def on_thread() -> T:
            self._running.request = request
            try:
                return work(self.engine.for_caller(self.access(scope)))
            finally:
                self._running.request = None
                if request.has_queued:
                    with self._queues_lock:
                        self._queues -= Counter([request.lock])  # This also drops a count of 0.

        await self._admit()
        self.admitted += 1
        try:
            await self._take_worker()
            request = _Request()
            try:
                return await self.resume(on_thread)
            finally:
                self._release_slot(request)
        finally:
            self.admitted -= 1

    async def resume(self, work: Callable[[], T]) -> T:
        """Call `work` on a thread with no admission check, for a request already admitted."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def maintain_periodically(self) -> None:
        """Erase what expires, and embed what other processes left, even when no request comes."""
        while True:
            try:
                await self.resume(self.engine.sweep)
            except Exception:
                log.exception("erasing expired facts failed, and will be tried again")
            await asyncio.sleep(_SWEEP_SECONDS)
            self.engine.embeddings.wake()

    def stop(self, seconds: float) -> bool:
        """Stop the workers, and return whether they ended in time. One may be stuck on a lock."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        waiter = threading.Thread(target=self._threads.shutdown, daemon=True)
        waiter.start()
        waiter.join(seconds)
        return not waiter.is_alive()

    async def _admit(self) -> None:
        try:
            async with asyncio.timeout(self.settings.enqueue_timeout):
                await self._slots.acquire()
        except TimeoutError:
            raise _overloaded() from None

    async def _take_worker(self) -> None:
        try:
            await self._workers.acquire()
        except asyncio.CancelledError:
            self._slots.release()
            raise

    def _release_slot(self, request: _Request) -> None:
        if request.has_slot:
            request.has_slot = False
            self._workers.release()
            self._slots.release()

    def _move_to_lock_queue(self, lock: Hashable) -> None:
        request: _Request | None = getattr(self._running, "request", None)
        # A request that has queued once may have written, and a 429 would say that it has not.
        if request is None or request.has_queued:
            return
        settings = self.settings
        with self._queues_lock:
            if (
                self._queues[lock] >= settings.workers + settings.buffer_size
                or self._queues.total() >= settings.max_connections
            ):
                raise _overloaded()
            self._queues[lock] += 1
            request.has_queued, request.lock = True, lock
        request.loop.call_soon_threadsafe(self._release_slot, request)


def _overloaded() -> FraiseAPIError:
    return FraiseAPIError(
        429, "the server is overloaded, and did not run this; try again in a moment"
    )
