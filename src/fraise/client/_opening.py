"""The two ways to open a memory: on a store in this process, or on a server."""

import os
import re

from .._core import forks, projects
from ..constants import (
    DEFAULT_BASE_URL,
    DEFAULT_TIMEOUT_SECONDS,
    SERVER_MAX_EXCLUSIVE,
    SERVER_MIN,
    SUPPORTED_SERVER,
)
from ..errors import FraiseError, FraiseQueryError
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from . import _arguments
from ._memory import Memory


def open(
    path: str | os.PathLike[str] | None = None,
    *,
    graph: int | str | None = None,
    model: str | os.PathLike[str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
    extractor: Extractor | ExtractorLike | None = None,
    timezone: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Memory:
    """Open a store in this process, creating it if need be. Other processes may have it open too.

    `path` is a file, ":memory:" or a postgresql:// URL. Without one, this is the store that the
    command line uses, with its config file. `model` is the built-in model: "multilingual", a name,
    a folder or "none", and by default the store's own. `graph` is the graph of calls that name
    none, by default FRAISE_GRAPH or 0. `embedder` gives facts and requests vectors of your own, and
    `extractor` adds anchors to facts. `timezone` is where a question's dates are read: an IANA name
    or an offset, and by default this machine's. `config` is a config file to read instead of yours.
    """
    with forks.unforked():  # A child could not finish another thread's import.
        from .._core.config import default_graph, load
        from .._engine import Engine

    if path == "":
        raise FraiseQueryError("the path is empty; name a file, or leave it out for the default")
    flags = {"db": path and os.fspath(path), "embedder": model and os.fspath(model)}
    flags["timezone"] = _arguments.timezone(timezone)
    file = None if config is None else os.fspath(config)
    engine = Engine(load(flags, file, _arguments.warn, use_default_file=path is None))
    try:
        # This is not the memory's own graph, which `forget(all=True)` would take as spelled out.
        engine.default_graph = (default_graph() or 0) if graph is None else 0
        return Memory(engine.for_this_user(), graph=graph, embedder=embedder, extractor=extractor)
    except BaseException:
        engine.close()
        raise


class FraiseClient(Memory):
    """The methods of `fraise.open`, over HTTP.

    `api_key` defaults to the variable FRAISE_API_KEY. `timeout` is the seconds to wait for an
    answer, pauses asked for by `Retry-After` included. A write whose answer is lost is never sent
    again: it raises FraiseError, and may or may not have been stored. `timezone` is where a
    question's dates are read: an IANA name or an offset, and by default the server's.
    """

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
        from ._http import Http

        key = os.environ.get("FRAISE_API_KEY") if api_key is None else api_key
        self._http = Http(base_url, timeout, key, _arguments.timezone(timezone), projects.person())
        self.base_url = self._http.base_url
        super().__init__(self._http, graph=graph, embedder=embedder, extractor=extractor)

    @property
    def timeout(self) -> float:
        return self._http.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._http.timeout = seconds

    def health(self) -> bool:
        """Return whether the server answers. This never raises."""
        return self._status() is not None

    def server_version(self) -> str | None:
        """Return the server's protocol version, or None if it does not answer."""
        version = (self._status() or {}).get("version")
        return version if isinstance(version, str) else None

    def check_compatibility(self, *, strict: bool = False) -> bool:
        """Return whether the server speaks our protocol. If not, warn, or with `strict` raise."""
        version = self.server_version()
        numbers = tuple(map(int, re.findall(r"[0-9]+", version or "")[:3]))
        if SERVER_MIN <= numbers < SERVER_MAX_EXCLUSIVE:
            return True
        found = f"speaks protocol {version}" if version else "does not give its version"
        message = f"the server at {self.base_url} {found}, and this client needs {SUPPORTED_SERVER}"
        if strict:
            raise FraiseError(message)
        _arguments.warn(message)
        return False

    def _status(self) -> dict[str, object] | None:
        try:
            return self._http.get("/")
        except FraiseError:
            return None
