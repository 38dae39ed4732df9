"""Share out one socket's connections among processes, each to one that has the fewest.

Left to the kernel, a client's whole pool often goes to whichever woke first, and stays there.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import uvicorn

from .._index.arrays import Array

# A process that has more than another pauses, to let that one go first. If that one's count stands
# still for so many pauses it may be stuck or dead, and then each connection waits for only one.
_PAUSE_SECONDS, _MOST_PAUSES = 0.001, 30
_OUT_OF_FILES_SECONDS = 0.1


class SharingServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, counts: Array, process: int) -> None:
        """`counts` has each process's number of connections, in memory that they share."""
        super().__init__(config)
        self._counts, self._process = counts, process
        self._fewest = self._pauses = 0

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._accepting = [asyncio.create_task(self._accept(one)) for one in sockets or ()]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self._accepting:
            task.cancel()
        await asyncio.wait(self._accepting)
        await super().shutdown(sockets)

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        # As uvicorn makes one, which is how it calls any protocol class that it is given.
        make: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        protocol = partial(
            make,
            config=self.config,
            server_state=self.server_state,
            app_state=self.lifespan.state,
        )
        listener.setblocking(False)
        while True:
            await _has_connection(listener)
            await self._let_others_first()
            try:
                connection, _ = listener.accept()
            except (BlockingIOError, ConnectionError):
                continue  # Another took it, or its client has gone.
            except OSError:
                await asyncio.sleep(_OUT_OF_FILES_SECONDS)
                continue
            with suppress(OSError):
                await loop.connect_accepted_socket(protocol, connection)

    async def _let_others_first(self) -> None:
        while (fewest := self._counts.min()) < self._counts[self._process]:
            self._pauses = self._pauses + 1 if fewest == self._fewest else 0
            self._fewest = fewest
            await asyncio.sleep(_PAUSE_SECONDS)
            if self._pauses >= _MOST_PAUSES:
                return


async def _has_connection(listener: socket.socket) -> None:
    loop, has_one = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener, has_one.set)
    try:
        await has_one.wait()
    finally:
        loop.remove_reader(listener)
