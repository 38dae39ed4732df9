"""Make a coding agent's session into a thread. Every agent's reader is built on this.

A reader goes through its transcript and tells a `Session` of each message, tool call and edit.
The `Session` decides what is kept, and yields the turns.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import zip_longest
from pathlib import Path, PureWindowsPath

from ..._core import projects
from ..._core.facts import BRANCH, FILES, SUMMARY, TURN_KEY, Fact
from ..document import Document, Entry, Where
from . import spoken, turns

USER, ASSISTANT = "user", "assistant"

# Reasons for leaving something out. The user reads each after a count.
ADDED = "messages that a program added"
ELSEWHERE = "sessions of other projects"
UNKNOWN = "messages of a kind that import does not know"
SUMMARIES = "summaries of earlier turns"
SUBAGENT_LINES = "lines from subagents"

# An agent's announcement of a step that decides nothing, such as "Let me read the tests". It does
# not match "I'll use DuckDB" or "The test fails. Let me look".
_NARRATION = re.compile(
    r"(?:(?:good|great|perfect|excellent|ok|okay|now|next|first|then)[,.!]? ){0,3}"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i need to) "
    r"(?:(?:now|also|first|just|quickly|start by|try to) ){0,2}"
    r"(?:check|look|take a look|read|run|search|find|see|examin|explor|inspect|verify|test|review"
    r"|investigat|open|list)(?:e|n?ing)?\b(?:(?![.!?;:] |because|since| — ).){0,160}",
    re.IGNORECASE,
)
# What surrounds a compaction's summary, and the code that is quoted in it.
_SUMMARY_FRAME = re.compile(
    r"(?s)\AThis session is being continued[^\n]*|<analysis>.*?</analysis>|</?summary>"
    r"|\AAnalysis:.*?(?=\nSummary:)|\n(?:If you need specific details|Please continue the conv).*"
    r"|```.*?```"
)
# Worktrees that are kept inside a project have its files under the same names.
_WORKTREE = re.compile(r"\.(?:claude/)?worktrees/[^/]+/")
# The most edited files that one exchange is filed under.
_MOST_FILES = 100
_LONGEST_PATH = 300


@dataclass(eq=False)
class Said:
    """One message of a session, before it becomes a turn."""

    where: Where
    speaker: str
    text: str
    time: int | None
    branch: str | None = None
    # If a fork copied the message, the id of the session that it was first said in.
    thread: str | None = None
    # Identifies the message and its copies in forks, for an agent that gives copies a new time.
    key: str | None = None
    # The paths that were edited between this message and the next.
    edited: list[str] = field(default_factory=list)
    is_summary: bool = False


class Session:
    """Collects a session's messages until its end, since a later line can change an earlier one."""

    def __init__(self, document: Document, name: str, source: str, folder: str | None) -> None:
        self.document, self.name, self.source = document, name, source
        self.folder = document.options.folder or folder
        self.said: list[Said] = []
        self.branch: str | None = None
        # In a subagent's session the "user" is the model, so none of it is kept.
        self.is_subagent = False
        # Whether the user chose this session by naming its file, or the folder that the file is in.
        self.is_chosen = "/" not in (document.file.source or "")
        # The paths that were edited before any turn, if reading began in the middle of an exchange.
        self._edited_first: list[str] = []
        # Whether the agent has yet to answer the latest prompt.
        self._is_working = False
        # Whether the current exchange has a private part, and whether any so far has had one.
        self._is_private = self._had_private = False

    @cached_property
    def is_wanted(self) -> bool:
        """Decide, once, whether to keep the session, and report it if it is left out.

        With `--project`, a chosen session is kept wherever it began, since a project may move.
        """
        if self.is_subagent:
            self.document.leave_out("subagents' sessions")
            return False
        project = self.document.options.project
        if project is None or self.is_chosen:
            return True
        if project_of(self.folder, self.branch, (os.getcwd(),)) == project:  # noqa: PTH109
            return True
        self.document.leave_out(ELSEWHERE)
        return False

    def add(self, where: Where, speaker: str, text: str, time: object) -> Said | None:
        """Keep a message without its private and injected parts. Return None if nothing is left."""
        words = spoken.own_words(text) if speaker == USER else spoken.answer_words(text)
        if speaker == USER and (words or spoken.has_private(text)):
            self.note_prompt(text)
        elif words:
            self._is_working = False
        # An answer to a prompt with a private part may repeat that part.
        if not words or (speaker == ASSISTANT and self._is_private):
            if text.strip():
                self.document.leave_out("messages that were private, or all markup")
            return None
        self.said.append(Said(where, speaker, words, self.document.dates.read(time), self.branch))
        return self.said[-1]

    def add_summary(self, where: Where, text: str, time: object) -> None:
        """Keep the summary that the agent's model wrote at a compaction, without quoted code."""
        if not self._had_private and (summary := summary_words(text)):
            instant = self.document.dates.read(time)
            self.said.append(Said(where, ASSISTANT, summary, instant, self.branch, is_summary=True))

    def note_prompt(self, prompt: str) -> None:
        """Record whether the answers that follow this prompt are private."""
        self._is_private = spoken.has_private(prompt) or (self._is_private and self._is_working)
        self._had_private |= self._is_private
        self._is_working = True

    def note_tool_call(self) -> None:
        """Record that the agent is still working, and drop a message that only announced this."""
        self._is_working = True
        if self.said and self.said[-1].speaker == ASSISTANT:
            last = self.said[-1]
            if not last.edited and _NARRATION.fullmatch(last.text):
                self.said.pop()
                self.document.leave_out("announcements of an agent's next step")

    def note_edits(self, *paths: object) -> None:
        """Record the files that the agent edited. Anything that is not a string is ignored."""
        if not self._is_private:
            edited = self.said[-1].edited if self.said else self._edited_first
            edited += [path for path in paths if isinstance(path, str)]

    def entries(self) -> Iterator[Entry]:
        """Yield the turns. The last of each exchange is filed under the files that it edited."""
        threads: dict[str, turns.Thread] = {}
        edited, root = self._edited_first, _root(self.folder)
        for said, following in zip_longest(self.said, self.said[1:]):
            edited += said.edited
            files: list[str] = []
            if following is None or following.speaker == USER:
                files, edited = _relative(edited, root, self.folder), []
            name = said.thread or self.name
            thread = threads.setdefault(name, turns.Thread(name, self.source))
            for turn in facts_of(said, thread, self.folder, files):
                yield Entry(said.where, turn)


def facts_of(said: Said, thread: turns.Thread, folder: str | None, files: list[str]) -> list[Fact]:
    """Make the stored form of a turn, which is the same for a live session and a past one."""
    # A Windows path takes either slash, so this reads a history from any system.
    topics = turns.label(PureWindowsPath(folder or "").name)
    branch = None if said.branch == "HEAD" else spoken.mended(said.branch or "")[:_LONGEST_PATH]
    meta = {"cwd": folder, BRANCH: branch, TURN_KEY: said.key, SUMMARY: said.is_summary}
    facts = list(
        thread.turns(turns.Message(said.where, said.speaker, said.text, said.time), topics)
    )
    for turn in facts:
        turn.meta = {key: value for key, value in meta.items() if value} or None
    if facts and files:
        facts[-1].entities, facts[-1].meta = tuple(files), (facts[-1].meta or {}) | {FILES: files}
    return facts


def summary_words(summary: str) -> str:
    """Return a compaction's summary without the agent's boilerplate, or nothing if it is empty."""
    text = spoken.answer_words(summary)
    for _ in range(2):  # An analysis is at the start only once the line before it is gone.
        text = _SUMMARY_FRAME.sub("", text).strip()
    text = text.removeprefix("Summary:").strip()
    return text and f"Summary of the session so far: {text}"


def project_files(paths: list[str], folder: str | None) -> list[str]:
    """Return the names under which the edits of a session that began in `folder` are stored."""
    return _relative(paths, _root(folder), folder) if paths else []


def _root(folder: str | None) -> str:
    """Return the top of the repository that a folder is in, or else the folder."""
    found = projects.repository(Path(folder)) if folder and _is_local(folder) else None
    return str(found.root) if found else folder or ""


def _relative(paths: list[str], root: str, folder: str | None) -> list[str]:
    """Name the files from the top of the project, and drop those that are outside it."""
    files = []
    for path in paths:
        whole = PureWindowsPath(folder or "", path)
        top = next(filter(whole.is_relative_to, filter(None, (root, folder))), None)
        if top is not None and ".." not in whole.parts and len(path) <= _LONGEST_PATH:
            files.append(_WORKTREE.sub("", spoken.mended(whole.relative_to(top).as_posix())))
    return list(dict.fromkeys(files))[:_MOST_FILES]


@lru_cache(1024)
def project_of(folder: str | None, branch: str | None, known: tuple[str, ...]) -> str | None:
    """Return the graph of the project that a session began in.

    A deleted folder joins a repository among the `known` folders, if it was a worktree of that one.
    """
    if not (folder and _is_local(folder)):
        return None
    path = Path(folder)
    if not path.exists() and projects.repository(path) is None:
        repositories = filter(None, (projects.repository(Path(one)) for one in known))
        owners = {one.main for one in repositories if _was_worktree(path, branch, one)}
        path = owners.pop() if len(owners) == 1 else path
    return projects.graph_of(path, records=False)


def _was_worktree(path: Path, branch: str | None, repository: projects.Repository) -> bool:
    """Whether a deleted folder was one of a repository's worktrees.

    A similar name is not enough, since `app-store-scraper` may have nothing to do with `app`.
    """
    name = re.escape(repository.main.name)
    # The places where tools keep worktrees, as in `.codex/worktrees/ab12/shop`.
    places = (
        rf"/(?:worktrees|conductor/workspaces)/{name}/|/\.codex/worktrees/[^/]+/{name}/"
        rf"|/{name}[-_.]worktrees/"
    )
    if re.search(places, f"{path.as_posix()}/") or path.resolve() in repository.worktrees:
        return True
    # People name a worktree after its branch: `shop-fix-login` or `shop-login` for `fix/login`.
    suffix = re.fullmatch(rf"{name}[-_.](.+)", path.name)
    if not (suffix and branch and path.parent == repository.main.parent):
        return False
    return suffix[1] in (branch.replace("/", "-"), branch.rpartition("/")[2])


def _is_local(folder: str) -> bool:
    """Whether a path is absolute on this system. Any other would resolve under our own folder."""
    return "\0" not in folder and Path(folder).is_absolute()


def choice(question: object, answer: object) -> str:
    """Write the user's answer to an agent's question after the question, which gives it meaning."""
    chosen = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
    return f"{question} → {chosen}" if chosen else ""


def patched_files(patch: str) -> list[str]:
    """Return the paths in a patch of the `apply_patch` format, which several agents use."""
    return re.findall(r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\n|\\n)", patch)
