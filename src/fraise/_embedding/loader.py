"""Load the model when it is first wanted, and say what state it is in. Loading never raises."""

import logging
import threading
import time
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from .. import _forks
from .._config import DEFAULT_MODEL
from .._installing import install_command
from . import files
from .errors import ModelError
from .files import Files
from .scripts import LATIN

if TYPE_CHECKING:
    from .embedder import Embedder

State = Literal["ready", "loading", "off", "failed"]

_RETRY_SECONDS = 300
_LIBRARIES = ("onnxruntime", "tokenizers")

log = logging.getLogger("fraise")


class Loader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.state: State = "off" if name.lower() == "none" else "loading"
        self.model: Embedder | None = None
        self.failure = ""
        self.downloads = True
        self._retry_at = 0.0
        self._renew_lock()
        _forks.in_child(self, Loader._renew_lock)

    def load(self) -> "Embedder | None":
        """Wait for it. After a failure it is tried again only now and then."""
        if self.state in ("ready", "off"):
            return self.model
        with self._lock:
            if self.model is None and time.monotonic() >= self._retry_at:
                self._try()
        return self.model

    def cannot_read(self, text: str) -> bool:
        """As far as is known without waiting for the model."""
        if self.model is not None:
            return self.model.traits.scripts.miss(text)
        return self.state == "loading" and self.name == DEFAULT_MODEL and LATIN.miss(text)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def _try(self) -> None:
        try:
            _check_libraries()
            found = files.find(self.name, self.downloads)
            with _forks.unforked():
                self.model = _open(files.full_name(self.name), found)
                self.state = "ready"
        except Exception as error:
            self.failure, self.state = str(error), "failed"
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            log.info("the built-in model is unavailable, so recall runs on text: %s", error)


def _check_libraries() -> None:
    """Before any download, which would be of no use without them."""
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise ModelError(
            f"the built-in model needs {' and '.join(missing)}. If there is a build for this "
            f"Python and system, run `{install_command(*missing)}`; otherwise use Python 3.11 to "
            "3.13 on 64-bit Linux with glibc, macOS or Windows, or choose --embedder none"
        )


@lru_cache(maxsize=2)
def _open(name: str, found: Files) -> "Embedder":
    """Stores that are open in one process share the model."""
    from .embedder import Embedder

    return Embedder(name, found)
