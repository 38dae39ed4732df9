"""Run the server in one process or several, until a signal stops it."""

import logging
import math
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from ipaddress import ip_address
from tempfile import TemporaryDirectory

import uvicorn
from msgspec.structs import replace
from prometheus_client.multiprocess import mark_process_dead
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from .._core import limits, logs
from .._core.config import Settings
from .._engine import Engine
from .._store import keys
from .._store.store import is_new
from .._version import __version__
from ..errors import FraiseError, FraiseQueryError
from .app import UNFINISHED_STATUS, create_app
from .connection import HttpProtocol
from .service import Service

_BACKLOG = 2048
# Files that are open besides the connections: the store's, and those of clients being refused.
_SPARE_FILES = 4096
# uvicorn kills a process that is silent for this long. Its 5 s is too short for a busy machine.
_HEALTH_CHECK_SECONDS = 60
# A process that cannot start waits this long before it exits, so that restarts do not spin.
_RESTART_SECONDS = 2
_EXPOSED = "anyone who can reach {} could read and erase every fact"

log = logging.getLogger("fraise")


def serve(settings: Settings) -> None:
    if settings.processes > 1 and settings.db == ":memory:":
        raise FraiseQueryError(
            "several processes need a store in a file or PostgreSQL; leave out --processes"
        )
    _allow_open_files(settings.max_connections + _SPARE_FILES)
    with _listen(settings) as listener:
        on_loopback = ip_address(listener.getsockname()[0]).is_loopback
        # Open the store here first, so that a fault in it is reported once and ends the command.
        with closing(Engine(settings, background=False)) as engine:
            _announce(engine, _check_exposure(engine, on_loopback))
        run = _run_several if settings.processes > 1 else _run_one
        run(settings, listener, on_loopback)
    log.info("stopped")


def _run_one(settings: Settings, listener: socket.socket, on_loopback: bool) -> None:
    server = uvicorn.Server(_uvicorn_config(partial(_open_app, settings, on_loopback), settings))
    # uvicorn raises the signal again once it has drained, which must not kill the process.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    server.run([listener])


def _run_several(settings: Settings, listener: socket.socket, on_loopback: bool) -> None:
    share = math.ceil(settings.memory_budget_mb / settings.processes)
    each = replace(settings, memory_budget_mb=share)
    config = _uvicorn_config(partial(_open_app_in_child, each, on_loopback), settings)
    supervisor = _Supervisor(config, [listener])
    with TemporaryDirectory(prefix="fraise-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        supervisor.run()
    if any(child.process.exitcode == UNFINISHED_STATUS for child in supervisor.processes):
        raise FraiseError("a process stopped with work unfinished")


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        before = {child.pid for child in self.processes}
        super().keep_subprocess_alive()
        for pid in before - {child.pid for child in self.processes}:
            log.warning("a process ended, and another was started")
            mark_process_dead(pid)  # type: ignore[no-untyped-call]

    def terminate_all(self) -> None:
        # Otherwise new clients would queue on the parent's socket while the children drain.
        self.sockets[0].close()
        super().terminate_all()


def _uvicorn_config(open_app: Callable[[], ASGIApp], settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        open_app,
        factory=True,
        workers=settings.processes or 1,
        http=partial(HttpProtocol, settings),  # type: ignore[arg-type]
        h11_max_incomplete_event_size=limits.HEADER_BYTES,
        ws="none",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.idle_timeout,  # type: ignore[arg-type]
        timeout_graceful_shutdown=settings.shutdown_grace,  # type: ignore[arg-type]
        timeout_worker_healthcheck=_HEALTH_CHECK_SECONDS,
    )


def _open_app(settings: Settings, on_loopback: bool) -> ASGIApp:
    # A process may start long after the others. A store created anew would lack their keys.
    if settings.db != ":memory:" and is_new(settings.db):
        raise FraiseError("the store is gone, so no process is started; put it back, or restart")
    engine = Engine(settings, waits=False)
    _check_exposure(engine, on_loopback)
    return create_app(Service(engine), on_loopback)


def _open_app_in_child(settings: Settings, on_loopback: bool) -> ASGIApp:
    def stop_with_parent() -> None:
        """Stop when the parent is killed, which uvicorn's children do not do by themselves."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    logs.configure(settings)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        return _open_app(settings, on_loopback)
    except FraiseError as error:
        log.error("%s", error)
        time.sleep(_RESTART_SECONDS)
        sys.exit()


def _announce(engine: Engine, is_exposed: bool) -> None:
    settings, where = engine.settings, engine.store.database.location
    if is_exposed:
        log.warning("there is no API key: %s", _EXPOSED.format(settings.host))
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    several = f", in {settings.processes} processes" if settings.processes > 1 else ""
    address = f"http://{host}:{settings.port}"
    log.info("fraise %s is serving %s at %s%s", __version__, where, address, several)


def _allow_open_files(wanted: int) -> None:
    """Raise the limit on open files, since the usual one runs out before max-connections."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < wanted:
            with suppress(ValueError, OSError):
                wanted = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _listen(settings: Settings) -> socket.socket:
    """Bind the port here, because uvicorn would exit on a failure without naming the repair."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if sys.platform != "win32":  # On Windows this option would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((settings.host, settings.port))
        listener.listen(_BACKLOG)  # Until it listens, another server could bind the port too.
    except (OSError, TypeError, UnicodeError) as error:
        listener.close()
        raise FraiseError(
            f"cannot listen on {settings.host}:{settings.port} "
            f"({getattr(error, 'strerror', error)}); stop what is using it, or choose another "
            "--port or --host"
        ) from None
    return listener


def _check_exposure(engine: Engine, on_loopback: bool) -> bool:
    """Return whether other machines need no key, and raise unless the settings allow that."""
    if on_loopback or keys.look_up(engine.store.database, None)[0]:
        return False
    if not engine.settings.allow_no_key:
        raise FraiseError(
            f"{_EXPOSED.format(engine.settings.host)}, since there is no API key. Make one with "
            "`fraise keys add NAME`, or pass --allow-no-key"
        )
    return True
