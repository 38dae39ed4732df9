"""Paths in Hugging Face's cache, and atomic writes of the files that Fraise derives from models.

The paths are worked out here because `huggingface_hub` is too slow to import for every command.
"""

import os
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from xxhash import xxh3_64

from .._core.user_files import draft_in, replacing

# Several users may share the cache, so only the umask limits who reads its files.
_SHARED = 0o666
_ABANDONED_SECONDS = 3600


def hub() -> Path:
    """Return the folder of downloaded models."""
    return Path(os.environ.get("HF_HUB_CACHE") or _home() / "hub").expanduser()


def derived(name: str) -> Path:
    """Return the path of a derived file, in the folder that Hugging Face leaves to libraries."""
    assets = os.environ.get("HF_ASSETS_CACHE") or _home() / "assets"
    return Path(assets, "fraise", name).expanduser()


def checksum(*paths: Path) -> str:
    digest = xxh3_64()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 18):
                digest.update(block)
    return digest.hexdigest()


def write(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file atomically. If several processes write it at once, any one of them wins."""
    _remove_abandoned(path.parent)
    try:
        with replacing(path, mode=_SHARED) as draft, draft.open("wb") as file:
            for part in parts:
                file.write(part)
                file.flush()  # Otherwise a child forked now could write the buffer again.
    except PermissionError:
        if not path.is_file():  # Windows cannot replace a file that the winner has opened.
            raise


def temporary_file(folder: Path) -> AbstractContextManager[Path]:
    """Yield an empty file, which is deleted afterwards unless the caller has renamed it."""
    _remove_abandoned(folder)
    return draft_in(folder, _SHARED)


def _remove_abandoned(folder: Path) -> None:
    """Delete the unfinished files that killed processes left behind."""
    for left in folder.glob("*.unfinished"):
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                left.unlink()


def _home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HOME") or usual)
