"""Load the model on first use, and track its state. A failure is recorded and never raised."""

import logging
import threading
import time
from functools import lru_cache
from importlib.util import find_spec
from typing import Literal

from .._core import forks
from .._core.config import DEFAULT_MODEL
from .._core.installing import install_command
from . import files
from .embedder import Embedder
from .files import Files
from .spec import ModelError
from .tokenizer import LATIN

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
        forks.in_child(self, Loader._renew_lock)

    def load(self) -> Embedder | None:
        """Wait for the model and return it, or None.

        A failed load is retried after five minutes.
        """
        if self.state in ("ready", "off"):
            return self.model
        with self._lock:
            if self.model is None and time.monotonic() >= self._retry_at:
                self._try_loading()
        return self.model

    def cannot_read(self, text: str) -> bool:
        """Return whether the text's script is known to be unreadable, without loading the model."""
        if self.model is not None:
            return self.model.traits.scripts.cannot_read(text)
        return self.state == "loading" and self.name == DEFAULT_MODEL and LATIN.cannot_read(text)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def _try_loading(self) -> None:
        try:
            _check_libraries()
            found = files.find(self.name, self.downloads)
            with forks.unforked():
                self.model = _open(files.full_name(self.name), found)
                self.state = "ready"
        except Exception as error:
            self.failure, self.state = str(error), "failed"
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            log.info("the built-in model is unavailable, so recall runs on text: %s", error)


def _check_libraries() -> None:
    """Raise if a library is missing, which would make a download pointless."""
    if missing := [name for name in _LIBRARIES if find_spec(name) is None]:
        raise ModelError(
            f"the built-in model needs {' and '.join(missing)}. If there is a build for this "
            f"Python and system, run `{install_command(*missing)}`; otherwise use Python 3.11 to "
            "3.13 on 64-bit Linux with glibc, macOS or Windows, or choose --embedder none"
        )


@lru_cache(maxsize=2)
def _open(name: str, found: Files) -> Embedder:
    """Open a model. The cache lets all the stores in one process share it."""
    return Embedder(name, found)
