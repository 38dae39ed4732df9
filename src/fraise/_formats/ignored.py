"""Work out what git ignores, by the .gitignore files in a folder, below it and above it."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class _Rules:
    """One file of patterns. `start` is the length of the path of the folder that they are for."""

    def __init__(self, path: Path, start: int) -> None:
        self._start = start
        text = path.read_text("utf-8-sig", "surrogateescape")
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        # pathspec misses `!*/` on a folder's path, so folders are checked as if they were files.
        self._folders = _compiled([re.sub("/ *$", "", line) for line in lines])
        self._files = _compiled([line for line in lines if not line.rstrip().endswith("/")])

    def verdict(self, path: str) -> bool | None:
        """Return whether the path is ignored, or None if no pattern matches it."""
        if path[-1] == "/":
            return self._folders.check_file(path[self._start : -1]).include
        return self._files.check_file(path[self._start :]).include


def _compiled(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    valid = []
    for line in lines:
        with suppress(ValueError, re.error):  # Git skips a malformed pattern too.
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)


def _global_excludes() -> str:
    """Return the path of the user's own file of patterns, which applies to every repository."""
    asked = ["git", "config", "--global", "--includes", "--path", "core.excludesFile"]
    with suppress(OSError, subprocess.SubprocessError):
        return os.fsdecode(
            subprocess.check_output(asked, stderr=subprocess.DEVNULL, timeout=10)
        ).strip()
    return str(Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore"))


class Ignored:
    """The rules that hold in one folder. Paths are absolute, and a folder's ends with a slash."""

    def __init__(self, folder: str, rules: tuple[_Rules, ...] = ()) -> None:
        self._folder, self._rules = folder, rules

    @classmethod
    def above(cls, root: Path) -> "Ignored":
        """Load the rules of the repository around a folder, unless they ignore that folder."""
        root = root.resolve()
        top = next((up for up in root.parents if os.path.lexists(up / ".git")), root)
        ignored = cls(top.as_posix().rstrip("/") + "/")
        for name in root.relative_to(top).parts:
            ignored = ignored.with_own_rules()
            if ignored.matches(name + "/"):
                return cls(root.as_posix() + "/")
            ignored = ignored.inside(name)
        return ignored

    def inside(self, name: str) -> "Ignored":
        return Ignored(f"{self._folder}{name}/", self._rules)

    def with_own_rules(self) -> "Ignored":
        """Add this folder's own patterns. A repository inside another starts afresh."""
        rules, names = self._rules, [".git/info/exclude", ".gitignore"]
        if os.path.lexists(self._folder + ".git"):
            rules, names = (), [_global_excludes(), *names]
        for name in names:
            if (path := Path(self._folder, name)).is_file():
                rules = (_Rules(path, len(self._folder)), *rules)
        return Ignored(self._folder, rules)

    def matches(self, name: str) -> bool:
        """Whether git ignores this entry of the folder. The nearest rule that matches decides."""
        for rules in self._rules:
            if (verdict := rules.verdict(self._folder + name)) is not None:
                return verdict
        return False
