"""Write files atomically, and keep small JSON files in the user's folders."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

T = TypeVar("T")

_REPLACE_PAUSES = (0.005, 0.02, 0.1, 0.3)


def config_folder() -> Path:
    return platformdirs.user_config_path("fraise", False)


def state_folder() -> Path:
    return platformdirs.user_state_path("fraise", False)


def read(path: Path, kind: type[T]) -> T | None:
    """Return None if the file is missing or damaged."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, ValueError):
        return None


def write(path: Path, value: object) -> None:
    """Replace the file atomically. Only the user can read it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, durable=False) as draft:
        draft.write_bytes(msgspec.json.encode(value))


@contextmanager
def replacing(path: Path, *, mode: int = 0o600, durable: bool = True) -> Iterator[Path]:
    """Yield a new file to write, which atomically replaces `path` unless the block raises.

    A `durable` file is flushed to the disk first, so that a power cut cannot leave it empty.
    """
    with draft_in(path.parent, mode) as draft:
        yield draft
        if durable:
            flush_to_disk(draft)
        _replace(draft, path)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses to replace a file while any process is reading it, so wait a little there."""
    for pause in _REPLACE_PAUSES if os.name == "nt" else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


@contextmanager
def draft_in(folder: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield an empty file, which is removed afterwards unless it has been renamed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".fraise-{os.urandom(8).hex()}.unfinished"
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
