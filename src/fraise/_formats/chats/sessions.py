"""What the histories of all coding agents share: a session in a folder becomes a thread."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from ..._core import projects
from ..._core.facts import TURN_KEY
from ..document import Document, Entry, Where
from . import spoken, turns

USER, ASSISTANT = "user", "assistant"

# What is left out, as it reads after a number.
ADDED = "messages that a program added"
ELSEWHERE = "sessions of other projects"
UNKNOWN = "messages of a kind that import does not know"
SUBAGENTS = "subagents' sessions"

# Only a step that decides nothing. "I'll use DuckDB" and "The test fails. Let me look" are kept.
_NARRATION = re.compile(
    r"(?:(?:good|great|perfect|excellent|ok|okay|now|next|first|then)[,.!]? ){0,3}"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i need to) "
    r"(?:(?:now|also|first|just|quickly|start by|try to) ){0,2}"
    r"(?:check|look|take a look|read|run|search|find|see|examin|explor|inspect|verify|test|review"
    r"|investigat|open|list)(?:e|n?ing)?\b(?:(?![.!?;:] |because|since| — ).){0,160}",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Said:
    where: Where
    speaker: str
    text: str
    time: int | None
    # The session that it was first said in, if a fork names another.
    thread: str | None = None
    # What a fork's copy has in common with it, where the time is not copied.
    key: str | None = None


class Session:
    """Held until it is whole, since later lines settle what earlier ones meant."""

    def __init__(self, document: Document, name: str, source: str, folder: str | None) -> None:
        self.document, self.name, self.source, self.folder = document, name, source, folder
        self.said: list[Said] = []

    def add(self, where: Where, speaker: str, text: str, time: object) -> Said | None:
        """The text is cleaned as the hook cleans it, so that a captured turn is known again."""
        words = spoken.own_words(text) if speaker == USER else spoken.answer_words(text)
        if not words:
            if text.strip():
                self.document.leave_out("messages that were private, or all markup")
            return None
        self.said.append(Said(where, speaker, words, self.document.dates.read(time)))
        return self.said[-1]

    def acts(self) -> None:
        """The agent calls a tool, so what it has just said was not its answer."""
        last = self.said[-1] if self.said else None
        if last and last.speaker == ASSISTANT and _NARRATION.fullmatch(last.text):
            self.said.pop()
            self.document.leave_out("announcements of an agent's next step")

    def entries(self) -> Iterator[Entry]:
        # A Windows path takes either slash, so this reads a history from any system.
        topics = turns.label(PureWindowsPath(self.folder or "").name)
        threads: dict[str, turns.Thread] = {}
        for said in self.said:
            name = said.thread or self.name
            thread = threads.setdefault(name, turns.Thread(name, self.source))
            meta = {"cwd": self.folder, TURN_KEY: said.key}
            message = turns.Message(said.speaker, said.text, said.time)
            for turn in thread.turns(message, topics):
                turn.meta = {key: value for key, value in meta.items() if value} or None
                yield Entry(said.where, turn)


def is_wanted(document: Document, folder: str | None, *, among_many: bool = False) -> bool:
    """Of a whole history, --project takes that project's part. A session that is named, or lies
    right in the named folder, is always taken: its project may have been moved since."""
    project, is_chosen = document.options.project, "/" not in (document.file.source or "")
    if project is None or (is_chosen and not among_many) or _project(folder) == project:
        return True
    document.leave_out(ELSEWHERE)
    return False


@lru_cache(1024)
def _project(folder: str | None) -> str | None:
    # Another system's path would be looked for under the current folder, which is the project.
    if folder and "\0" not in folder and Path(folder).is_absolute():
        return projects.graph_of(Path(folder), records=False)
    return None


def choice(question: object, answer: object) -> str:
    """An answer means nothing without its question."""
    chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
    return f"{question} → {chosen}" if chosen else ""
