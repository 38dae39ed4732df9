"""The prompt's history, kept so that it cannot outlive an erased fact.

Another program may erase a fact at any time, so a line that can hold one (a write, or a line that
failed) lasts only as long as the shell. Searches are saved, and they can name what a fact says,
so a forget in the shell drops them too.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from prompt_toolkit.history import History

from .. import terminal

_KEPT_LINES = 1000
_LINE_CHARACTERS = 2000
_SEARCH = re.compile(r"\s*(?:describe|(?:explain\s+)?recall)\b[^\r\n]*")


def usual_path() -> Path:
    return platformdirs.user_data_path("fraise", False) / "shell_history"


class Searches(History):
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing is saved."""
        super().__init__()
        self._path = path

    def load_history_strings(self) -> Iterable[str]:
        try:
            text = self._path.read_text("utf-8", "replace") if self._path else ""
        except OSError:
            return []
        lines = [line for line in text.split("\n") if line]
        if len(lines) > _KEPT_LINES:
            lines = lines[-_KEPT_LINES:]
            self._write(os.O_TRUNC, lines)
        return reversed(lines)

    def store_string(self, string: str) -> None:
        """This is called before the line has run, which is too soon to know if it may be saved."""

    def save(self, statement: str) -> None:
        """For a statement that ran."""
        if len(statement) <= _LINE_CHARACTERS and _SEARCH.fullmatch(statement):
            self._write(os.O_APPEND, [statement])

    def erase(self) -> None:
        self._loaded_strings.clear()
        self._write(os.O_TRUNC, [])

    def _write(self, flag: int, lines: list[str]) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | flag, 0o600)
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as file:
                self._path.chmod(0o600)
                file.writelines(f"{line}\n" for line in lines)
        except OSError as error:
            terminal.notice(f"cannot write the history in {self._path}: {error.strerror}")
            self._path = None
