"""A memory on a server."""

import os
import re

from .. import _arguments
from ..constants import (
    DEFAULT_BASE_URL,
    DEFAULT_TIMEOUT_SECONDS,
    SERVER_MAX_EXCLUSIVE,
    SERVER_MIN,
    SUPPORTED_SERVER,
)
from ..errors import FraiseError
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from ._memory import Memory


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
        self._http = Http(base_url, timeout, key, _arguments.timezone(timezone))
        self.base_url = self._http.base_url
        super().__init__(self._http, graph=graph, embedder=embedder, extractor=extractor)

    @property
    def timeout(self) -> float:
        return self._http.timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        self._http.timeout = seconds

    def health(self) -> bool:
        """Whether the server answers. Never raises."""
        return self._status() is not None

    def server_version(self) -> str | None:
        """The level of the protocol that the server speaks, or None if it does not answer."""
        version = (self._status() or {}).get("version")
        return version if isinstance(version, str) else None

    def check_compatibility(self, *, strict: bool = False) -> bool:
        """Whether the server's protocol is ours. If not it warns, or with `strict` it raises."""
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
