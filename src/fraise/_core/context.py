"""What a coding agent's hook asks the engine, what it is answered, and the record of that."""

from typing import Annotated, Literal

import msgspec

from . import limits
from .facts import GraphName

_Label = Annotated[str, msgspec.Meta(max_length=limits.LABEL_CHARACTERS)]
# A session starts empty, is compacted, or resumes with its context. Or the user sends a prompt.
Occasion = Literal["start", "compact", "resume", "prompt"]


class Situation(msgspec.Struct, omit_defaults=True):
    """Where a session stands when its hook asks what to tell it."""

    occasion: Occasion
    thread: _Label = ""
    prompt: Annotated[str, msgspec.Meta(max_length=limits.SEARCH_CHARACTERS)] = ""
    branch: _Label | None = None
    # The ids of the facts that the session still has in its context, from prompts and from a start.
    given: list[str] = []
    briefed: list[str] = []
    # When it was last compacted, in microseconds. It no longer has its own turns from before that.
    compacted: int = 0
    timezone: _Label = ""

    def has(self, id_: str) -> bool:
        return id_ in self.given or id_ in self.briefed


class Item(msgspec.Struct, omit_defaults=True):
    """One fact that was told, and why."""

    id: _Label
    reason: _Label
    # It is absent for the project's own graph.
    graph: GraphName | None = None


class Context(msgspec.Struct, omit_defaults=True):
    """The text to add to the agent's context, which is often empty."""

    text: str = ""
    items: list[Item] = []


class Telling(msgspec.Struct):
    """The record of one context. It keeps ids and no text, so that erasing a fact is enough."""

    thread: _Label
    occasion: Occasion
    # In microseconds. A captured prompt has the same time.
    at: Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
    items: Annotated[list[Item], msgspec.Meta(max_length=limits.BATCH)]


class ToldFact(msgspec.Struct, omit_defaults=True):
    id: str
    reason: str
    # With its secrets masked.
    value: str
    timestamp: str
    graph: GraphName | None = None
    # It is set if the fact has been superseded since.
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
