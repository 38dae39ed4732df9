"""Where models are kept, and what Fraise derives from them. One volume then holds both."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh3_64

_ABANDONED_SECONDS = 3600


def hub() -> Path:
    return Path(os.environ.get("HF_HUB_CACHE") or _home() / "hub").expanduser()


def derived(name: str) -> Path:
    """In the folder that Hugging Face sets aside for other libraries."""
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
    """The file appears only once it is whole. Of several writers, any may win."""
    with unfinished_in(path.parent) as unfinished:
        with unfinished.open("wb") as file:
            for part in parts:
                file.write(part)
                file.flush()  # Or a child forked now could write the buffer again.
            os.fsync(file.fileno())
        try:
            unfinished.replace(path)
        except PermissionError:
            if not path.is_file():  # Windows cannot replace a file that the winner has opened.
                raise


@contextmanager
def unfinished_in(folder: Path) -> Iterator[Path]:
    """An empty file, which is removed unless it is given its name."""
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob("*.unfinished"):  # By a process that was killed.
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                left.unlink()
    unfinished = folder / f"{os.urandom(8).hex()}.unfinished"
    try:
        unfinished.touch(exist_ok=False)
        yield unfinished
    finally:
        with suppress(OSError):
            unfinished.unlink()


def _home() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HOME") or usual)
