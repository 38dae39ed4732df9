"""Read a `.jsonl.zst`, which is what Codex makes of a rollout that has lain idle."""

import io
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import IO, Any

from .._installing import install_command
from .document import File, Unreadable

ENDING = ".jsonl.zst"


def unpacked(file: File) -> File:
    is_packed = file.name.lower().endswith(ENDING)
    return file._replace(open=partial(_open, file)) if is_packed else file


def _open(file: File) -> IO[bytes]:
    return io.BufferedReader(_Unpacking(_library(), file.open()))


def _library() -> ModuleType:
    # Python has the first from 3.14. One format's old files do not justify a dependency for all.
    for name in ("compression.zstd", "zstandard"):
        with suppress(ImportError):
            return import_module(name)
    raise Unreadable(
        "is compressed with Zstandard; unpack a copy with `zstd -d`, or add the library with: "
        + install_command("zstandard")
    )


class _Unpacking(io.RawIOBase):
    def __init__(self, library: ModuleType, packed: IO[bytes]) -> None:
        self._library, self._packed = library, packed
        self._stream = library.open(packed, "rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._stream.readinto(buffer))
        except (self._library.ZstdError, EOFError):
            raise Unreadable("is damaged or cut short; copy it again") from None

    def close(self) -> None:
        self._packed.close()
        super().close()
