"""Answer one event of a coding agent: tell it what helps, and keep what was said."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .._core import projects, secrets
from .._core.context import Context, Occasion, Situation, Telling
from .._core.facts import Fact, GraphName, digest
from .._formats.chats import spoken
from .._language import prompts
from ..client._transport import Transport
from ..errors import FraiseAPIError, FraiseError
from . import capture, switches
from .events import COMPACTED, EDITED, PROMPT, START, STOP, Event
from .state import HookState, SessionState, note_uncaptured

_RULE_HINT = (
    "If the user has just stated a standing rule, save it with Fraise's remember tool, as "
    "remember 'the rule' pin:true. Use remember@me if it holds in all their projects."
)
# An agent puts our text inside tags of its own, and a fact must not be able to close either.
_CLOSING_TAG = re.compile(rf"(?i)<(?=\s*/?\s*(?:{spoken.HOOK_TAG}|system-reminder))")
_OCCASIONS: dict[str | None, Occasion] = {
    "compact": "compact",
    "resume": "resume",
    "fork": "resume",
}
_PROMPT_CHARACTERS = 8000
# The most waiting turns that one run stores.
_WAITING_AT_ONCE = 20


class Options(NamedTuple):
    agent: str
    # A graph to use instead of the project's.
    graph: GraphName | None = None
    captures: bool = True
    timezone: str = ""


@dataclass
class Progress:
    """What a run has done so far. If time runs out, the caller acts on what is here."""

    step: str = "reading the event"
    # The text for the agent, and one line about it for the user.
    context: str = ""
    message: str = ""
    graph: GraphName = 0
    unstored: list[Fact] = field(default_factory=list)
    refusals: list[FraiseError] = field(default_factory=list)
    # This is set once `context` is final, while the writes may still be going on.
    answered: threading.Event = field(default_factory=threading.Event)


# Opens the memory. Its argument is the graph to search, or None if no model will be needed.
Connect = Callable[[GraphName | None], AbstractContextManager[Transport]]


def handle(
    event: Event, options: Options, state: HookState, connect: Connect, progress: Progress, now: int
) -> None:
    """Update the session's state, answer the agent, and then store the new turns.

    The agent is answered before any write, since a write may have to wait for a lock.
    """
    name = event.hook_event_name
    if name not in (START, PROMPT, STOP, COMPACTED, EDITED) or event.agent_id:
        return
    session = _session_of(event, options.agent, state)
    if (event.is_fallback and not session.is_open) or _is_repeat(event, session):
        return
    folder = Path(event.cwd or session.folder)
    graph = progress.graph = session.project if options.graph is None else options.graph
    # The agent may have moved into another project, and then the switches of both hold.
    mode = switches.mode_in(session.project, projects.graph_of(folder, records=False))
    captures = _captures(event, session, is_on=mode == "on" and options.captures)
    branch = repository.branch if (repository := projects.repository(folder)) else None

    if captures and not session.is_private:
        session.edited = list(dict.fromkeys([*session.edited, *event.edited]))
    if name == EDITED:
        state.save(session)
        return
    turns, offset = capture.new_turns(event, session, branch, now) if captures else ([], None)
    progress.unstored = turns
    prompt = capture.users_words(event, session) if name == PROMPT else ""
    situation = _situation(event, session, prompt, branch, options.timezone, now)
    was_private = session.is_private
    _advance(session, event, captures)
    state.save(session)
    if mode == "off":
        return
    if captures and session.transcript and name in (PROMPT, STOP):
        is_unread = name == PROMPT and not capture.is_readable(session.transcript)
        state.note_unread(session.thread, is_unread)

    progress.step = "opening the memory"
    with connect(graph if situation and prompt else None) as transport:
        progress.step = "the search"
        told = Context()
        try:
            if situation:
                told = transport.context(graph, situation)
        except FraiseError as refusal:  # The turns may be stored all the same.
            progress.refusals.append(refusal)
        progress.context = _wrapped([told.text, _RULE_HINT if prompts.may_be_rule(prompt) else ""])
        progress.message = _message(told)
        progress.answered.set()
        if event.context_lasts:
            known = session.briefed if name == START else session.given
            known += [item.id for item in told.items]
        state.save(session)

        progress.step = "the write, as the store is locked or slow"
        # What earlier runs left goes first, so that each thread stays in order.
        _store_waiting(transport, state, progress)
        if name == START:
            state.drop_old_sessions()
            _store_unanswered(transport, state, options, progress)
        _store(transport, graph, turns, progress)
        progress.unstored = []
        if offset not in (None, session.offset):
            session.offset, session.was_private = offset, was_private
            state.save(session)
        if situation and (told.items or name == START) and session.transcript is not None:
            with suppress(FraiseError):  # A read-only key cannot keep the record.
                transport.note_told(
                    graph, Telling(session.thread, situation.occasion, now, told.items)
                )


def _session_of(event: Event, agent: str, state: HookState) -> SessionState:
    """Load the session. It stays in the project that it began in, wherever the agent goes."""
    thread = spoken.mended(event.session_id or "")[:200]
    session = state.session(thread) if thread else None
    session = session or SessionState(event.cwd or os.getcwd())  # noqa: PTH109
    session.project = session.project or projects.graph_of(Path(session.folder))
    session.agent, session.thread = agent, thread or f"{agent}-unnamed"
    session.transcript = event.transcript_path
    return session


def _captures(event: Event, session: SessionState, is_on: bool) -> bool:
    """Say whether to store this event. If a prompt is left out, so is the rest of its exchange."""
    if event.hook_event_name == PROMPT:
        session.is_uncaptured = not is_on
        if not is_on:
            note_uncaptured(session.thread)
    return is_on and not session.is_uncaptured and session.transcript is not None


def _is_repeat(event: Event, session: SessionState) -> bool:
    """Say whether the agent reports the same answer a second time."""
    answer = event.last_assistant_message if event.hook_event_name == STOP else None
    last, session.last_answer = session.last_answer, digest(ascii(answer))
    return bool(answer) and last == session.last_answer


def _situation(
    event: Event, session: SessionState, prompt: str, branch: str | None, timezone: str, now: int
) -> Situation | None:
    """Return what to ask the memory, or None if this event calls for no search."""
    occasion: Occasion = "prompt"
    if event.hook_event_name == START:
        occasion = _OCCASIONS.get(event.source, "start")
        if occasion != "resume":  # The agent no longer has what it was told.
            session.given, session.briefed = [], []
            session.compacted = 0 if event.source == "startup" else now
    text = secrets.masked("\n".join(prompts.ends(prompt, _PROMPT_CHARACTERS)))
    if occasion == "prompt" and not prompts.is_worth_searching(text, not session.has_prompted):
        return None
    branch = branch and spoken.mended(branch)[:200]
    return Situation(
        occasion,
        session.thread,
        text,
        branch,
        session.given,
        session.briefed,
        session.compacted,
        timezone,
    )


def _advance(session: SessionState, event: Event, captures: bool) -> None:
    """Bring the session's state up to this event."""
    name = event.hook_event_name
    if name == START:
        session.has_started = True
        if event.source == "startup" and session.offset is None and not session.has_prompted:
            session.offset = 0
        if event.source != "compact":  # Only a compaction can come in the middle of an exchange.
            session.is_open = False
        # A fork knows all that its parent was told, which may be private or forgotten.
        session.withholds_summaries |= event.source == "fork"
    elif name == PROMPT:
        is_private = spoken.has_private(event.prompt or "")
        session.is_private = is_private or (session.is_open and session.is_private)
        session.withholds_summaries |= is_private or session.is_uncaptured
        session.has_prompted = session.is_open = True
        session.edited = []
    elif name == STOP:
        session.is_open, session.edited = False, []
        scheduled = (str(cron.get("prompt")) for cron in event.session_crons or ())
        session.scheduled = [digest(spoken.mended(prompt)) for prompt in scheduled]
    if not captures:  # What is said now must not be read from the transcript later.
        session.offset, session.is_open = None, False


def _store_waiting(transport: Transport, state: HookState, progress: Progress) -> None:
    """Store some of the turns that earlier runs could not."""
    for path, turn in islice(state.waiting(), _WAITING_AT_ONCE):
        _store(transport, turn.graph, [turn.fact()], progress)
        path.unlink(missing_ok=True)


def _store_unanswered(
    transport: Transport, state: HookState, options: Options, progress: Progress
) -> None:
    """Store the prompts that could not be read earlier, as their transcripts did not exist yet."""
    for other in state.unread():
        may_capture = switches.mode_in(other.project) == "on" and not other.is_uncaptured
        if may_capture and capture.is_readable(other.transcript):
            turns, _ = capture.from_transcript(other)
            graph = other.project if options.graph is None else options.graph
            _store(transport, graph, capture.prompts_among(turns), progress)
            state.note_unread(other.thread, False)


def _store(transport: Transport, graph: GraphName, turns: list[Fact], progress: Progress) -> None:
    try:
        list(transport.load(graph, turns))
    except FraiseAPIError as refusal:
        # A retry would be refused too, so these turns are dropped, or they would block later ones.
        if refusal.status_code not in (400, 403):
            raise
        progress.refusals.append(refusal)


def _wrapped(parts: list[str]) -> str:
    """Join the parts inside the tag by which capture later recognises and removes them."""
    text = _CLOSING_TAG.sub("‹", "\n\n".join(filter(None, parts)))
    return text and f"<{spoken.HOOK_TAG}>\n{text}\n</{spoken.HOOK_TAG}>"


def _message(told: Context) -> str:
    if not (count := len(told.items)):
        return ""
    return f"Fraise recalled {count} memor{'y' if count == 1 else 'ies'}; `fraise told` shows them"
