"""Listen, run until a signal, then finish what was begun and stop."""

import logging
import os
import signal
import socket
import sys
from contextlib import closing, suppress
from functools import partial
from ipaddress import ip_address

import uvicorn
from msgspec.structs import replace

from .._config import Settings
from .._engine import Engine
from .._store import keys
from .._store.store import is_new
from .._version import __version__
from ..errors import FraiseError, FraiseQueryError
from .app import create_app
from .connection import Connections
from .guard import Guard
from .metrics import Tally
from .service import Service
from .sharing import SharingServer

_BACKLOG = 2048
# Open files beyond the connections: the store's, and those of clients being turned away.
_SPARE_FILES = 4096
_STRAGGLER_SECONDS = 1
_EXPOSED = "anyone who can reach {} could read and erase every fact"
_UNFINISHED = "stopped with work unfinished; each write of it is stored whole or not at all"

log = logging.getLogger("fraise")


def serve(settings: Settings) -> None:
    if settings.processes > 1 and (settings.db == ":memory:" or not hasattr(os, "fork")):
        raise FraiseQueryError(
            "several processes need a store in a file or PostgreSQL, and Linux or macOS; leave "
            "out --processes"
        )
    _allow_open_files(settings.max_connections + _SPARE_FILES)
    with _listen(settings) as listener:
        count = settings.processes or 1
        tally = Tally(count)
        if count == 1:
            _serve(settings, listener, tally, 0)
        else:
            from .processes import supervise

            # Here first, so that what is wrong with the store is said once and ends the command.
            with closing(Engine(settings, background=False)) as engine:
                _announce(engine, _is_exposed(engine, listener))
            each = replace(settings, memory_budget_mb=-(-settings.memory_budget_mb // count))
            if not supervise(count, partial(_serve, each, listener, tally), listener.close):
                raise FraiseError(f"a process {_UNFINISHED}")
    log.info("stopped")


def _serve(settings: Settings, listener: socket.socket, tally: Tally, process: int) -> None:
    is_alone = len(tally.rows) == 1
    # It may start long after the others. A store made anew would have none of their keys.
    if not is_alone and is_new(settings.db):
        raise FraiseError("the store is gone, so no process is started; put it back, or restart")
    with closing(Engine(settings, waits=False)) as engine:
        is_exposed = _is_exposed(engine, listener)
        service = Service(engine)
        app = create_app(service, _is_on_loopback(listener), tally, process)
        server = _server(app, settings, tally, process)
        if is_alone:
            _announce(engine, is_exposed)
        server.run([listener])
        if not service.has_stopped(_STRAGGLER_SECONDS):
            # Python would wait for them at exit. The store takes this as it takes a kill: unharmed.
            log.warning(_UNFINISHED)
            os._exit(1)


def _server(app: Guard, settings: Settings, tally: Tally, process: int) -> uvicorn.Server:
    counts = tally.rows["connections"]
    connections = Connections(app, settings, lambda: server.should_exit, counts[process, ...])
    config = uvicorn.Config(
        connections,
        http=connections.protocol(),
        ws="none",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.idle_timeout,  # type: ignore[arg-type]
        timeout_graceful_shutdown=settings.shutdown_grace,  # type: ignore[arg-type]
    )
    server: uvicorn.Server = (
        uvicorn.Server(config) if len(counts) == 1 else SharingServer(config, counts, process)
    )
    # uvicorn sends itself the signal again once it has drained. That is a clean stop, not a kill.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    return server


def _announce(engine: Engine, is_exposed: bool) -> None:
    settings, where = engine.settings, engine.store.database.location
    if is_exposed:
        log.warning("there is no API key: %s", _EXPOSED.format(settings.host))
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    several = f", in {settings.processes} processes" * (settings.processes > 1)
    address = f"http://{host}:{settings.port}"
    log.info("fraise %s is serving %s at %s%s", __version__, where, address, several)


def _allow_open_files(wanted: int) -> None:
    """The usual allowance, 1,024 on Linux and 256 on macOS, runs out before max-connections."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < wanted:
            with suppress(ValueError, OSError):
                wanted = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if sys.platform != "win32":  # There it would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((settings.host, settings.port))
        listener.listen(_BACKLOG)  # Until then, another server could bind the port too.
    except (OSError, TypeError, UnicodeError) as error:
        listener.close()
        raise FraiseError(
            f"cannot listen on {settings.host}:{settings.port} "
            f"({getattr(error, 'strerror', error)}); stop what is using it, or choose another "
            "--port or --host"
        ) from None
    return listener


def _is_on_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


def _is_exposed(engine: Engine, listener: socket.socket) -> bool:
    """Whether other machines need no key. It raises unless the settings allow that."""
    if _is_on_loopback(listener) or keys.look_up(engine.store.database, None)[0]:
        return False
    if not engine.settings.allow_no_key:
        raise FraiseError(
            f"{_EXPOSED.format(engine.settings.host)}, since there is no API key. Make one with "
            "`fraise keys add NAME`, or pass --allow-no-key"
        )
    return True
