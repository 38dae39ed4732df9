"""The same methods as coroutines. Each runs the blocking method on the memory's own threads."""

from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from contextvars import copy_context
from functools import partial, wraps
from itertools import islice
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from .._core import forks
from ..constants import DEFAULT_BASE_URL, DEFAULT_TIMEOUT_SECONDS
from ..errors import FraiseError
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from . import _arguments
from ._memory import Memory
from ._opening import FraiseClient, open

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

P = ParamSpec("P")
T = TypeVar("T")

# The memory has a pool of its own, so that slow calls never starve the event loop's default one.
_THREADS = 32
# How many items an iterator takes on each visit to a thread.
_PAGE = 256


def _awaitable(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(lambda: method(self._blocking(), *args, **kwargs))

    return call


def _iterable(
    method: Callable[Concatenate[Any, P], Iterator[T]],
) -> Callable[Concatenate["AsyncMemory", P], AsyncIterator[T]]:
    @wraps(method)
    async def iterate(
        self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[T]:
        items = await self._run(lambda: method(self._blocking(), *args, **kwargs))
        while page := await self._run(lambda: list(islice(items, _PAGE))):
            for item in page:
                yield item

    return iterate


class AsyncMemory:
    """A memory whose methods are awaited. A call that is cancelled may still take effect.

    Warnings are issued at the line that awaits the call.
    """

    def __init__(self, connect: Callable[[], Memory]) -> None:
        self._connect = connect
        self._memory: Memory | None = None
        self._warnings_of_opening: list[str] = []
        self._threads: ThreadPoolExecutor | None = None
        self._running: set[Future[Any]] = set()
        self._opening: Future[Memory] | None = None
        forks.in_child(self, AsyncMemory._forget_threads)
        self._opened()

    remember = _awaitable(Memory.remember)
    remember_many = _awaitable(Memory.remember_many)
    add = _awaitable(Memory.add)
    distill = _awaitable(Memory.distill)
    recall = _awaitable(Memory.recall)
    explain = _awaitable(Memory.explain)
    brief = _awaitable(Memory.brief)
    forget = _awaitable(Memory.forget)
    describe = _awaitable(Memory.describe)
    query = _awaitable(Memory.query)
    stats = _awaitable(Memory.stats)
    graphs = _iterable(Memory.graphs)
    export = _iterable(Memory.export)

    async def close(self) -> None:
        try:
            if await self._run(self._opened().exception) is None:
                await self._run(self._blocking().close)
        finally:
            self._end_threads()

    async def __aenter__(self) -> Self:
        try:
            await self._run(self._blocking)
        except FraiseError:
            self._end_threads()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def _opened(self) -> "Future[Memory]":
        if self._opening is None:
            self._opening = self._submit(self._open)
        return self._opening

    def _open(self) -> Memory:
        self._memory = self._memory or _arguments.collecting_warnings(
            self._connect, self._warnings_of_opening
        )
        return self._memory

    def _blocking(self) -> Memory:
        return self._opened().result()

    async def _run(self, call: Callable[[], T]) -> T:
        import asyncio

        self._opened()
        # A worker's stack does not hold the caller's line, so its warnings are carried back.
        noted: list[str] = []
        work = partial(copy_context().run, _arguments.collecting_warnings, call, noted)
        try:
            return await asyncio.wrap_future(self._submit(work))
        finally:
            opening, self._warnings_of_opening[:] = self._warnings_of_opening[:], []
            for message in opening + noted:
                _arguments.warn(message)

    def _submit(self, work: Callable[[], T]) -> "Future[T]":
        from concurrent.futures import ThreadPoolExecutor

        self._threads = threads = self._threads or ThreadPoolExecutor(_THREADS, "fraise")
        future = threads.submit(work)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def _end_threads(self) -> None:
        """Shut the pool down, without waiting for a running call. A later call starts a new one."""
        threads, self._threads = self._threads, None
        if threads is not None:
            threads.shutdown(wait=all(future.done() for future in list(self._running)))

    def _forget_threads(self) -> None:
        """Drop the parent's threads after a fork. An unfinished opening starts again."""
        self._threads, self._running, self._opening = None, set(), None


class AsyncFraiseClient(AsyncMemory):
    """FraiseClient, with methods that are awaited."""

    def __init__(
        self,
        base_url: str = DEFAULT_BASE_URL,
        *,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        api_key: str | None = None,
        graph: int | str | None = None,
        embedder: Embedder | EmbedderLike | None = None,
        extractor: Extractor | ExtractorLike | None = None,
        timezone: str | None = None,
    ) -> None:
        client = FraiseClient(
            base_url,
            timeout=timeout,
            api_key=api_key,
            graph=graph,
            embedder=embedder,
            extractor=extractor,
            timezone=timezone,
        )
        self._client, self.base_url = client, client.base_url
        super().__init__(lambda: client)

    @property
    def timeout(self) -> float:
        return self._client.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._client.timeout = seconds

    health = _awaitable(FraiseClient.health)
    server_version = _awaitable(FraiseClient.server_version)
    check_compatibility = _awaitable(FraiseClient.check_compatibility)


def _opening(opener: Callable[P, Memory]) -> Callable[P, AsyncMemory]:
    @wraps(opener, assigned=())
    def open_async(*args: P.args, **kwargs: P.kwargs) -> AsyncMemory:
        """`fraise.open`, off the event loop. Use it with `async with`, or await it."""
        return AsyncMemory(partial(opener, *args, **kwargs))

    return open_async


open_async = _opening(open)
