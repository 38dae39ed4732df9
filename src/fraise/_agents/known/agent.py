"""The description of a coding agent: its settings, its events, its output and its transcripts.

A path in a description is relative to the project, or starts with `~` or `${VARIABLE:-default}`.
Every hook imports every description, so they import nothing slow.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import msgspec

from .. import events
from ..events import Event, Payload

Scope = Literal["user", "project"]
SCOPES: tuple[Scope, ...] = ("user", "project")

# The name under which every agent knows the MCP server.
SERVER = "fraise"
# The hook gives up after 5 s by itself. This is for a machine on which Python is slow to start.
HOOK_SECONDS = 15
USUAL_EVENTS = {name: name for name in (events.START, events.PROMPT, events.STOP)}


class Hooks(msgspec.Struct, frozen=True):
    """The JSON file, in each scope, that lists the hooks under the key `hooks`."""

    user: str
    project: str
    # The agent's name for each event that is wired, and Fraise's name for it.
    events: dict[str, str]
    # The keys of a hook's entry beside `command`. A value that the user has changed is kept.
    entry: dict[str, Any]
    # Whether entries are nested in groups, as in `[{"hooks": [entry]}]`.
    grouped: bool = True
    # The keys that the file must have beside `hooks`.
    header: dict[str, Any] = {}
    # The doctor does not report these events as missing: an earlier release did not wire them.
    optional: tuple[str, ...] = ()


class Server(msgspec.Struct, frozen=True):
    """The JSON or TOML file, in each scope, that lists the MCP servers."""

    user: str
    project: str
    key: str = "mcpServers"
    # The keys of the entry beside `command` and `args`. Lists are merged with the user's.
    entry: dict[str, Any] = {}
    arguments: tuple[str, ...] = ()
    # How `env` refers to a variable, if the agent does not pass secrets on by itself.
    variable: str = ""


class Plugin(msgspec.Struct, frozen=True):
    """A script, in each scope, that registers the server and calls the hook."""

    user: str
    project: str
    # The name of its template in this package.
    template: str


class Approval(msgspec.Struct, frozen=True):
    """A permission that set-up grants, as an item in the list at `keys` in the hooks' file."""

    keys: tuple[str, ...]
    item: str
    scopes: tuple[Scope, ...] = SCOPES


class Obstacle(msgspec.Struct, frozen=True):
    """A setting that keeps the hooks or the server from running.

    In `keys`, `{root}` stands for the project's path.
    """

    file: Literal["hooks", "server"]
    keys: tuple[str, ...]
    # Whether the setting is an obstacle when it is true (or not empty), or when it is false.
    value: bool
    effect: str = "no hook runs"


def usual_output(event: str, context: str, message: str) -> dict[str, Any]:
    added = {"hookEventName": event, "additionalContext": context}
    return {"hookSpecificOutput": added} | ({"systemMessage": message} if message else {})


class Agent(msgspec.Struct, frozen=True, kw_only=True):
    # The name in commands, which is also its transcripts' format and its turns' source.
    name: str
    title: str
    # The agent counts as installed if this program is on the PATH or this folder exists.
    program: str
    folder: str

    # Its settings: either a file of hooks and a file of servers, or one plugin.
    settings: tuple[Hooks, Server] | Plugin
    approvals: tuple[Approval, ...] = ()
    # Files that set-up writes whole in the user's scope, with their text.
    own_files: dict[str, str] = {}
    obstacles: tuple[Obstacle, ...] = ()
    # Whether it reads JSON settings that have a byte-order mark, and ones that have comments.
    reads_bom: bool = False
    reads_comments: bool = False
    next_step: str = ""

    # Returns the fields to add to a payload, or to replace in it, to make it an `Event`. If Fraise
    # has no reader of the agent's transcripts, this must set `transcript_path` to "".
    translate: Callable[[Payload], Payload] = lambda payload: {}
    # Whether a payload that reached Claude Code's hook came from this agent.
    sent: Callable[[Payload], bool] = lambda payload: False
    # Returns what the hook prints, given the agent's name for the event, the text for the model
    # and the line for the user.
    output: Callable[[str, str, str], dict[str, Any]] = usual_output

    # Where past sessions are kept: a folder, followed by glob patterns within it.
    history: tuple[str, ...] = ("~",)

    def event(self, payload: Payload) -> Event:
        names = {} if isinstance(self.settings, Plugin) else self.settings[0].events
        name = names.get(payload["hook_event_name"], payload["hook_event_name"])
        return events.checked(payload | {"hook_event_name": name} | self.translate(payload))

    def transcripts(self) -> list[Path]:
        folder, *patterns = self.history
        return sorted(path for pattern in patterns for path in expanded(folder).glob(pattern))


def expanded(path: str, root: Path | None = None) -> Path:
    """Return the file that a description's path names, in the project at `root`."""
    if path.startswith("${"):
        reference, _, rest = path[2:].partition("}")
        variable, _, default = reference.partition(":-")
        path = (os.environ.get(variable) or default) + rest
    elif root is not None and not path.startswith("~"):
        return root / path
    return Path(path).expanduser().absolute()
