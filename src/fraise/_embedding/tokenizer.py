"""Read a tokenizer's file on a thread. That takes as long as opening the network, without the GIL.

A command starts on it before it imports the engine, when a second core has nothing else to do.
"""

from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from .._config import DEFAULT_MODEL
from . import files


class Tokenizer(NamedTuple):
    own: Any
    # The options with which it takes a "[SEP]" in a fact for text.
    as_text: dict[str, bool]


class Reading:
    def __init__(self, path: Path) -> None:
        import tokenizers

        self._path, self._from_file = path, tokenizers.Tokenizer.from_file
        self._read: Tokenizer | None = None
        self._thread = Thread(target=self._try, daemon=False)
        self._thread.start()

    def result(self) -> Tokenizer:
        self._thread.join()
        return self._read or self._open()

    def _try(self) -> None:
        with suppress(Exception):  # `result` meets it again, and raises it.
            self._read = self._open()

    def _open(self) -> Tokenizer:
        own: Any = self._from_file(str(self._path))
        # Since 1.0 the options are given in each call, and before it just once.
        if hasattr(own, "compile"):
            own.padding = own.truncation = None
            return Tokenizer(own.compile(), {"encode_special_tokens": True})
        own.no_padding()
        own.no_truncation()
        own.encode_special_tokens = True
        return Tokenizer(own, {})


_ahead: dict[Path, Reading] = {}


def read_ahead(model: str) -> None:
    """Only the default's: to find another model's files may be to convert them."""
    if model == DEFAULT_MODEL:
        with suppress(Exception):  # Loading the model says what is wrong.
            path = files.find(model, downloads=False).tokenizer
            _ahead[path] = Reading(path)


def reading(path: Path) -> Reading:
    return _ahead.pop(path, None) or Reading(path)
