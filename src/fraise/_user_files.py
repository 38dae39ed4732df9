"""Small JSON files in the user's folders, which several processes may use at once."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

T = TypeVar("T")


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
    draft = path.with_name(f"{path.stem}.{os.getpid()}.tmp")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(msgspec.json.encode(value))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
