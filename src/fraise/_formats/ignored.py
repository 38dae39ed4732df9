"""What git ignores, by the .gitignore files in a folder, below it and above it."""

import fnmatch
import os
import re
from contextlib import suppress
from pathlib import Path


class _Patterns:
    def __init__(self, lines: list[str]) -> None:
        from pathspec import GitIgnoreSpec

        sound = []
        for line in lines:
            with suppress(ValueError, re.error):  # Git passes over a malformed pattern too.
                GitIgnoreSpec.from_lines([line])
                sound.append(line)
        self._spec = GitIgnoreSpec.from_lines(sound)
        # Trying each pattern in turn costs many times more than listing a file does.
        loose = (_loosely(line.strip().removeprefix("!")) for line in sound)
        self._may_match = re.compile("|".join(loose) or "(?!)").match

    def verdict(self, path: str) -> bool | None:
        return self._spec.check_file(path).include if self._may_match(path[::-1]) else None


class _Rules:
    """One file of patterns. `start` is the length of the path of the folder that they are for."""

    def __init__(self, path: Path, start: int) -> None:
        self._start = start
        text = path.read_text("utf-8-sig", "surrogateescape")
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        # The library judges files. Folders are put to it as files, or it would miss `!*/`.
        self._folders = _Patterns([re.sub("/ *$", "", line) for line in lines])
        self._files = _Patterns([line for line in lines if not line.rstrip().endswith("/")])

    def verdict(self, path: str) -> bool | None:
        if path[-1] == "/":
            return self._folders.verdict(path[self._start : -1])
        return self._files.verdict(path[self._start :])


def _loosely(pattern: str) -> str:
    """Matches at least the paths that a pattern does, backwards, since endings tell soonest."""
    parts = re.split(r"/?\*\*/?|\[.*\]|\\.?", pattern.lstrip("/"))
    return fnmatch.translate("*".join(parts)[::-1] + "*")


class Ignored:
    """The rules that hold in one folder. Paths are whole, and a folder's ends with a slash."""

    def __init__(self, folder: str, rules: tuple[_Rules, ...] = ()) -> None:
        self._folder, self._rules = folder, rules

    @classmethod
    def above(cls, root: Path) -> "Ignored":
        """Those of the repository around a folder, unless they ignore it: it was asked for."""
        root = root.resolve()
        top = next((up for up in root.parents if os.path.lexists(up / ".git")), root)
        ignored = cls(top.as_posix().rstrip("/") + "/")
        for name in root.relative_to(top).parts:
            ignored = ignored.with_own_rules()
            if ignored.holds(name + "/"):
                return cls(root.as_posix() + "/")
            ignored = ignored.inside(name)
        return ignored

    def inside(self, name: str) -> "Ignored":
        return Ignored(f"{self._folder}{name}/", self._rules)

    def with_own_rules(self) -> "Ignored":
        """With this folder's own files of patterns. A repository inside another starts afresh."""
        rules = () if os.path.lexists(self._folder + ".git") else self._rules
        for name in (".git/info/exclude", ".gitignore"):
            if (path := Path(self._folder, name)).is_file():
                rules = (_Rules(path, len(self._folder)), *rules)
        return Ignored(self._folder, rules)

    def holds(self, name: str) -> bool:
        for rules in self._rules:
            if (verdict := rules.verdict(self._folder + name)) is not None:
                return verdict
        return False
