"""Write the commands that an agent runs, and recognise them in its settings."""

import os
import re
import shlex
import sys
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from ..errors import FraiseError

_SERVER_FLAGS = ("--project", "--text-only")
_OPERATORS = {"|", "||", "&&", ";", "&"}
_SECRET_PARAMETERS = ("password", "sslpassword", "oauth_client_secret")


class Launch(NamedTuple):
    program: list[str]
    # The options that name the store or the server, the model and the config file.
    options: list[str]

    def server(self) -> list[str]:
        return [*self.program, "mcp", *_SERVER_FLAGS, *self.options]

    def hook(self, agent: str, scope: str) -> list[str]:
        # When both scopes' hooks report an event, this is how they tell each other apart.
        marker = ["--scope", scope] if scope == "project" else []
        return [*self.program, "hook", agent, *marker, *self.options]

    def secret_variable(self) -> str | None:
        """Return the name of the variable that holds the server's key or the store's password."""
        if option(self.options, "addr"):
            return "FRAISE_API_KEY"
        return "PGPASSWORD" if "://" in option(self.options, "db") else None


def this_program() -> list[str]:
    """Return the command that starts this Fraise from any folder, whatever the PATH is there."""
    import shutil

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
    """Say whether the words run only `fraise COMMAND`, from any installation."""
    if not words or command not in words[1:] or not _OPERATORS.isdisjoint(words):
        return False
    before = words[: words.index(command, 1)]
    if len(before) == 1:
        return PureWindowsPath(before[0]).name.lower().startswith("fraise")
    return before[-2:] == ["-m", "fraise"]


def is_our_server(words: list[str] | None) -> bool:
    """Say whether set-up wrote this command, rather than the user."""
    return runs(words, "mcp") and set(_SERVER_FLAGS) <= set(words or ())


def option(words: list[str], name: str) -> str:
    """Return the value of the option `--name` in a command, or nothing if it has none."""
    for word, following in pairwise([*words, ""]):
        if word == f"--{name}":
            return following
        if word.startswith(f"--{name}="):
            return word.partition("=")[2]
    return ""


def words_of(entry: object) -> list[str] | None:
    """Return the `command` and `args` of an entry in an agent's settings."""
    if not isinstance(entry, dict) or not isinstance(args := entry.get("args", []), list):
        return None
    words = [entry.get("command"), *args]
    return [str(word) for word in words] if all(isinstance(w, str) for w in words) else None


def joined(words: list[str]) -> str:
    """Return the command as one line for this system's shells."""
    return windows_line(words) if sys.platform == "win32" else shlex.join(words)


def windows_line(words: list[str]) -> str:
    """Quote a command so that PowerShell, cmd and Git Bash all read it alike.

    Bash would remove backslashes, so paths get forward slashes. PowerShell takes a line that opens
    with a quote for a string, so the program's quotes open after its drive: C:/"My Apps/fraise".
    """
    quoted: list[str] = []
    for given in (_without_spaces(words[0]), *words[1:]):
        word = given.replace("\\", "/")
        if found := re.search(r'["$`]|%\w+%(?![0-9A-Fa-f]{2})', word):
            raise FraiseError(
                f"{word} holds {found[0]}, which a shell would expand. Use a path without it"
            )
        start = 0 if quoted else len(re.split(r"(?<=/)(?!/)", word)[0])
        is_plain = re.fullmatch(r"[\w/:.-]+", word, re.ASCII)
        quoted.append(word if is_plain else f'{word[:start]}"{word[start:]}"')
    return " ".join(quoted)


def _without_spaces(program: str) -> str:
    """Give a program's folder its short (8.3) name if it has a space, and the disk has such names.

    cmd passes a line to a program as it is written. Unless the line opens with a quote, the .exe
    that pip installs then takes the first space for the end of its own name.
    """
    folder, name = os.path.split(program)
    if os.name != "nt" or " " not in folder:
        return program
    import ctypes

    short = ctypes.create_unicode_buffer(32_768)
    ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short))  # type: ignore[attr-defined]
    return str(Path(short.value or folder, name))


def split(line: str) -> list[str] | None:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError:
        return None


def place_of(addr: str, db: str) -> str:
    """Return the server's address or else the store's full name, with no password."""
    if addr or "://" in db:
        return without_password(addr or db)
    return db if db == ":memory:" else os.path.abspath(os.path.expanduser(db))  # noqa: PTH100, PTH111


def place_in(words: list[str], addr: str, db: str) -> str:
    """Return the server or store that a wired command uses, given those of the user's settings."""
    own_db = option(words, "db")
    return place_of(option(words, "addr") or ("" if own_db else addr), own_db or db)


def without_password(url: str) -> str:
    """Remove the password from a URL or an address. It may hold anything, even an @."""
    scheme, mark, rest = url.partition("://") if "://" in url else ("", "", url)
    # Parameters come off first, since an @ in one of them is not the end of a password.
    if found := re.search(r"\?[\w%]+=", rest):
        kept = [
            parameter
            for parameter in rest[found.start() + 1 :].split("&")
            if unquote(parameter.partition("=")[0]) not in _SECRET_PARAMETERS
        ]
        rest = rest[: found.start()]
        query = "?" + "&".join(kept) if kept else ""
    else:
        query = ""
    user, at, place = rest.rpartition("@")
    return f"{scheme}{mark}{user.partition(':')[0]}{at}{place}{query}"
