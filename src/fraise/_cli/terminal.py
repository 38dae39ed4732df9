"""Write to a terminal or a pipe. Control characters in users' text are escaped."""

import os
import sys
from typing import TYPE_CHECKING, NoReturn, TextIO

from .._core.strings import plain as plain

if TYPE_CHECKING:
    from tqdm import tqdm

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def styled(text: str, style: str, stream: TextIO | None = None) -> str:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = wanted and (stream or sys.stdout).isatty()
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if shown else text


def say(message: str) -> None:
    """Print a message to standard error, so that it stays out of piped output."""
    print(plain(message), file=sys.stderr)


def notice(message: str) -> None:
    print(styled("warning:", "yellow", sys.stderr), plain(message), file=sys.stderr)


def complain(message: str) -> None:
    print(styled("error:", "red", sys.stderr), plain(message), file=sys.stderr)


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def confirm(question: str) -> bool:
    """Ask a question at the terminal. Anything but a yes is a no."""
    try:
        return input(f"{plain(question)} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def progress(doing: str, total: int | None) -> "tqdm[NoReturn]":
    """Return a progress bar that counts facts. It appears only on a terminal, after a delay."""
    from tqdm import tqdm

    return tqdm(desc=doing, total=total, unit=" facts", disable=None, delay=0.3, leave=False)
