"""Edit the user's settings files: read each whole, change it in memory, then save them together."""

import codecs
import json
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from .._core.user_files import draft_in, flush_to_disk
from ..errors import FraiseError
from .known.agent import Agent

# The folders that set-up may have created for a file. They are removed once they are empty.
_AGENTS_FOLDERS = {".claude", ".codex", ".copilot", ".cursor", ".gemini", ".github", ".opencode"}
_AGENTS_FOLDERS |= {"opencode", "hooks", "plugins", "policies"}

# The path to a value: a key for each object on the way, and an index for each list.
Keys = Sequence[str | int]

_STRING_OR_COMMENT = r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/'


class SettingsFile:
    """A file's text, in memory. `holds` says what Fraise keeps in it, for the user to read."""

    def __init__(self, path: Path, holds: str) -> None:
        self.path, self.holds = path, holds
        self._bytes = _read(path)
        data = self._bytes or b""
        self.bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.refusal("is not UTF-8", "Save it as UTF-8") from None
        self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
        # None means that the file does not exist.
        self.before = None if self._bytes is None else text.replace(self._newline, "\n")
        self.text = self.before

    @property
    def changed(self) -> bool:
        return self.text != self.before

    def refusal(self, problem: str, repair: str = "Correct it") -> FraiseError:
        return FraiseError(f"{self.path} {problem}. {repair}, and run this again")

    def discard(self, empty: str) -> None:
        """Mark the file for deletion. If it is a link, keep that, and write `empty` through it."""
        self.text = empty if self.path.is_symlink() else None

    def stage(self, cleanup: ExitStack) -> Path | None:
        """Write the new text to a draft beside the file, or beside the target of a link."""
        target = self.path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise self.refusal("is read-only", "Make it writable")
        if self.text is None:
            return None
        data = self.bom + self.text.replace("\n", self._newline).encode(errors="surrogateescape")
        draft = cleanup.enter_context(draft_in(target.parent))
        draft.write_bytes(data)
        flush_to_disk(draft)
        if target.exists():
            draft.chmod(target.stat().st_mode)
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        return draft

    def check_untouched(self) -> None:
        """Refuse to overwrite a change that a running agent has made since the file was read."""
        if _read(self.path) != self._bytes:
            raise self.refusal("was changed by another program just now", "Close the agent")


def save(files: list[SettingsFile]) -> None:
    """Write every draft before replacing any file, so that a failure changes nothing."""
    staged: list[tuple[SettingsFile, Path | None]] = []
    with ExitStack() as cleanup:
        for file in files:
            if file.changed:
                try:
                    staged.append((file, file.stage(cleanup)))
                except OSError as error:
                    problem = f"cannot be written ({error.strerror})"
                    raise file.refusal(problem, "Check its folder's rights and room") from None
        for file, _ in staged:
            file.check_untouched()
        for file, new in staged:
            if new is None:
                file.path.unlink()
                _remove_emptied(file.path.parent)
            else:
                new.replace(file.path.resolve())


def _remove_emptied(folder: Path) -> None:
    with suppress(OSError):
        while folder.name in _AGENTS_FOLDERS:
            folder.rmdir()
            folder = folder.parent


def _read(path: Path) -> bytes | None:
    try:
        if path.exists() and not path.is_file():
            raise FraiseError(f"{path} is not a file. Move it away, and run this again")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FraiseError(f"cannot read {path}: {error.strerror}") from None


def value_at(value: Any, keys: Keys) -> Any:
    """Return the value at a path, or None if there is none."""
    for key in keys:
        if isinstance(key, int):
            value = value[key] if isinstance(value, list) and key < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


class JsonFile(SettingsFile):
    """JSON settings, which are written back with the indentation that they had."""

    def __init__(self, path: Path, holds: str, agent: Agent) -> None:
        """Refuse a file that the agent itself would ignore."""
        super().__init__(path, holds)
        text = self._original = self.text if self.text and self.text.strip() else "{}\n"
        if self.bom and not agent.reads_bom:
            raise self.refusal("starts with a byte-order mark", "Save it without a BOM")
        if agent.reads_comments and self.text:
            text = re.sub(_STRING_OR_COMMENT, lambda f: f[1] or "\n" * f[0].count("\n"), text)
        self._has_comments = text != self._original
        try:
            self.value: dict[str, Any] = json.loads(text)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise self.refusal(f"is not valid JSON ({where}: {error.msg})") from None
        except (ValueError, RecursionError):
            raise self.refusal("is not valid JSON") from None
        if not isinstance(self.value, dict):
            raise self.refusal("does not hold a JSON object")

    def put(self, keys: Keys, value: object) -> None:
        """Set a value, making the containers on the way. The index after a list's last appends."""
        if value_at(self.value, keys) == value:
            return
        *outer, key = keys
        if (container := value_at(self.value, outer)) is None:
            self.put(outer, [value] if isinstance(key, int) else {key: value})
            return
        if not isinstance(container, list if isinstance(key, int) else dict):
            kind = "a list" if isinstance(key, int) else "an object"
            raise self.refusal(f"has a {'.'.join(map(str, outer))} that is not {kind}")
        if isinstance(container, list):
            container[int(key) : int(key) + 1] = [value]
        elif isinstance(container, dict):
            container[key] = value
        self._write()

    def drop(self, keys: Keys) -> None:
        """Delete a value, the containers that this empties, and the file if nothing is left."""
        container = value_at(self.value, keys[:-1])
        del container[keys[-1]]
        if len(keys) > 1 and not container:
            self.drop(keys[:-1])
            return
        self._write()
        if not self.value:
            self.discard("{}\n")

    def _write(self) -> None:
        if self._has_comments:
            raise self.refusal("has comments, which set-up would lose", "Take them out")
        text, body = self._original, self._original.strip()
        if indented := re.search(r'\n([ \t]+)"', text):
            indent = indented[1]
        else:
            indent = "  " if "\n" in body or body == "{}" else None
        escapes = text.isascii() and "\\u" in text
        written = json.dumps(self.value, indent=indent, ensure_ascii=escapes)
        # This escapes half of a surrogate pair again, which UTF-8 cannot hold.
        written = written.encode(errors="backslashreplace").decode()
        self.text = written + text[len(text.rstrip()) :]
