"""Run a server in several processes that share one listening socket."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from ..errors import FraiseError

_STOPS = {signal.SIGINT, signal.SIGTERM}
_POLL_SECONDS = 0.1
# So that one which cannot start does not take a core by trying.
_RESTART_SECONDS = 1

log = logging.getLogger("fraise")


def supervise(count: int, serve: Callable[[int], None], on_stop: Callable[[], None]) -> bool:
    """Call `serve` with each number in a process of its own, again if it dies, until a signal.

    Returns whether they all then finished their work.
    """
    stopping: list[int] = []
    for stop in _STOPS:
        signal.signal(stop, lambda number, _: stopping.append(number))
    # Only this process holds the writing end, so the others learn even of its being killed.
    lifeline = os.pipe()
    running = [_start(serve, number, lifeline) for number in range(count)]
    try:
        while not stopping:
            wait([process.sentinel for process in running], _POLL_SECONDS)
            for number, process in enumerate(running):
                if process.exitcode is not None and not stopping:
                    log.warning(
                        "a process ended with status %d; starting another", process.exitcode
                    )
                    time.sleep(_RESTART_SECONDS)
                    running[number] = _start(serve, number, lifeline)
    finally:
        on_stop()
        os.close(lifeline[1])
        for process in running:
            process.join()
    return not any(process.exitcode for process in running)


def _start(serve: Callable[[int], None], number: int, lifeline: tuple[int, int]) -> BaseProcess:
    def stop_with_parent() -> None:
        os.read(lifeline[0], 1)
        os.kill(os.getpid(), signal.SIGTERM)

    def run() -> None:
        os.close(lifeline[1])
        # Until it serves, it has nothing to finish.
        for stop in _STOPS:
            signal.signal(stop, lambda *_: os._exit(0))
        threading.Thread(target=stop_with_parent, daemon=True).start()
        try:
            serve(number)
        except FraiseError as error:
            log.error("%s", error)
            raise SystemExit(1) from None

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process
