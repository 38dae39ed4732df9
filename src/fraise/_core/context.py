"""The types of a coding agent's hook: its question, the engine's answer, and their record."""

from typing import Annotated, Literal

import msgspec

from . import limits
from .facts import GraphName

_Label = Annotated[str, msgspec.Meta(max_length=limits.LABEL_CHARACTERS)]
# Why the hook runs: a session has started, been compacted or resumed, or the user sent a prompt.
Occasion = Literal["start", "compact", "resume", "prompt"]


class Situation(msgspec.Struct, omit_defaults=True):
    """Where a session stands when its hook asks what to tell it."""

    occasion: Occasion
    thread: _Label = ""
    prompt: Annotated[str, msgspec.Meta(max_length=limits.SEARCH_CHARACTERS)] = ""
    branch: _Label | None = None
    # The ids of the facts that are still in the session's context. `given` were told on a prompt,
    # and `briefed` at a start.
    given: list[str] = []
    briefed: list[str] = []
    # When the session was last compacted, in microseconds. Its earlier turns have left its context.
    compacted: int = 0
    timezone: _Label = ""

    def has(self, id_: str) -> bool:
        return id_ in self.given or id_ in self.briefed


class Item(msgspec.Struct, omit_defaults=True):
    """One fact that was told, and why."""

    id: _Label
    reason: _Label
    # This is absent for the project's own graph.
    graph: GraphName | None = None


class Context(msgspec.Struct, omit_defaults=True):
    """The text to add to the agent's context, which is often empty."""

    text: str = ""
    items: list[Item] = []


class Telling(msgspec.Struct):
    """The record of one context. Only ids are kept, so erasing a fact leaves no text here."""

    thread: _Label
    occasion: Occasion
    # The time in microseconds, which is also that of the captured prompt.
    at: Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
    items: Annotated[list[Item], msgspec.Meta(max_length=limits.BATCH)]


class ToldFact(msgspec.Struct, omit_defaults=True):
    id: str
    reason: str
    # The fact's text, with its secrets masked.
    value: str
    timestamp: str
    graph: GraphName | None = None
    # This is set if the fact has been superseded since.
    replaced_by: str | None = None


class ToldEvent(msgspec.Struct, omit_defaults=True):
    occasion: Occasion
    timestamp: str
    facts: list[ToldFact]
    # The stored turn, if the prompt was captured.
    prompt_id: str | None = None
    prompt: str | None = None


class Told(msgspec.Struct):
    """What one session was told, in order."""

    thread: str | None
    events: list[ToldEvent]


class SessionSummary(msgspec.Struct, omit_defaults=True):
    thread: str
    task: str
    agent: str
    # When its last turn was said.
    timestamp: str
    turns: int
    branches: list[str] = []
    files: list[str] = []
    author: str | None = None


class Sessions(msgspec.Struct, omit_defaults=True):
    sessions: list[SessionSummary]
    truncated: bool = False
