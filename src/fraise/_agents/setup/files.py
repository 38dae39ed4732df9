"""Settings files that belong to the user: read whole, changed in memory, then saved together."""

import codecs
import os
from contextlib import ExitStack, suppress
from pathlib import Path

from ..._core.user_files import draft_in, flush_to_disk
from ...errors import FraiseError

# The folders that set-up may have created for a file. They are removed once they are empty.
_AGENTS_FOLDERS = (
    *(".claude", ".codex", ".copilot", ".cursor", ".gemini", ".github", ".opencode", "opencode"),
    *("hooks", "plugins", "policies"),
)


class SettingsFile:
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
        """Mark the file for deletion. A link was made by the user, so it stays, as `empty`."""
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
