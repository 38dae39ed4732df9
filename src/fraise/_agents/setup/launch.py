"""The commands that an agent runs: writing them, and knowing them again in its settings."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

_SERVER_FLAGS = ("--project", "--text-only")
_OPERATORS = {"|", "||", "&&", ";", "&"}
_SECRET_PARAMETERS = ("password", "sslpassword", "oauth_client_secret")


class Launch(NamedTuple):
    program: list[str]
    # The store or the server, the model and the config file.
    options: list[str]

    def server(self) -> list[str]:
        return [*self.program, "mcp", *_SERVER_FLAGS, *self.options]

    def hook(self, agent: str) -> list[str]:
        return [*self.program, "hook", agent, *self.options]


def this_program() -> list[str]:
    """How to start this Fraise from any folder, whatever the PATH is there."""
    started = Path(sys.executable if getattr(sys, "frozen", False) else sys.argv[0]).absolute()
    if sys.platform == "win32" and not started.suffix:
        started = started.with_suffix(".exe")
    if not (getattr(sys, "frozen", False) or (started.stem == "fraise" and started.is_file())):
        # Without -P, a folder named fraise in the agent's project would be run in our place.
        return [sys.executable, "-P", "-m", "fraise"]
    # A package manager's link outlives an upgrade, and the folder that it points into may not.
    linked = shutil.which("fraise")
    return [str(Path(linked).absolute() if linked and started.samefile(linked) else started)]


def runs(words: list[str] | None, command: str) -> bool:
    """Whether this is `fraise COMMAND` and no more, from any installation."""
    if not words or command not in words[1:] or not _OPERATORS.isdisjoint(words):
        return False
    before = words[: words.index(command, 1)]
    if len(before) == 1:
        return PureWindowsPath(before[0]).name.lower().startswith("fraise")
    return before[-2:] == ["-m", "fraise"]


def is_our_server(words: list[str] | None) -> bool:
    """As set-up writes it, rather than as someone did by hand."""
    return runs(words, "mcp") and set(_SERVER_FLAGS) <= set(words or ())


def option(words: list[str], name: str) -> str:
    for word, following in pairwise([*words, ""]):
        if word == f"--{name}":
            return following
        if word.startswith(f"--{name}="):
            return word.partition("=")[2]
    return ""


def words_of(entry: object) -> list[str] | None:
    """From the `command` and `args` of an entry in an agent's settings."""
    if not isinstance(entry, dict) or not isinstance(args := entry.get("args", []), list):
        return None
    words = [entry.get("command"), *args]
    return [str(word) for word in words] if all(isinstance(w, str) for w in words) else None


def joined(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def split(line: str) -> list[str] | None:
    try:
        if sys.platform == "win32":
            return [word.strip('"') for word in shlex.split(line, posix=False)]
        return shlex.split(line)
    except ValueError:
        return None


def place_of(addr: str, db: str) -> str:
    """The server or else the store, as it is named from any folder, and with no password."""
    if addr or "://" in db:
        return without_password(addr or db)
    return db if db == ":memory:" else os.path.abspath(os.path.expanduser(db))  # noqa: PTH100, PTH111


def place_in(words: list[str], addr: str, db: str) -> str:
    """The server or store that a wired command uses, given those of the user's settings."""
    own_db = option(words, "db")
    return place_of(option(words, "addr") or ("" if own_db else addr), own_db or db)


def without_password(url: str) -> str:
    """For a database's URL or a server's address. A password may hold anything, even an @."""
    scheme, mark, rest = url.partition("://") if "://" in url else ("", "", url)
    # Parameters come off first, since an @ in one of them is not the end of a password.
    if found := re.search(r"\?[\w%]+=", rest):
        kept = [
            parameter
            for parameter in rest[found.start() + 1 :].split("&")
            if unquote(parameter.partition("=")[0]) not in _SECRET_PARAMETERS
        ]
        rest, query = rest[: found.start()], "?" * bool(kept) + "&".join(kept)
    else:
        query = ""
    user, at, place = rest.rpartition("@")
    return f"{scheme}{mark}{user.partition(':')[0]}{at}{place}{query}"
