"""Turn an agent's event into the turns to store, with the readers that `fraise import` uses.

A prompt is stored as it is sent, so that it is kept even if no answer follows. The rest of an
exchange is read from the transcript when the agent stops. The store skips a turn that it has.
"""

import json
import os
from importlib import import_module
from pathlib import Path

from .._core import checks
from .._core.facts import ASSISTANT, BRANCH, CAPTURED, FILES, SUMMARY, USER, Fact, digest
from .._formats.chats import sessions, spoken, turns
from .._formats.document import Document, Options
from .events import COMPACTED, PROMPT, START, STOP, Event
from .state import SessionState

# An exchange that has written more than this to the transcript is read from its last part.
_TRANSCRIPT_BYTES = 32 << 20


def users_words(event: Event, session: SessionState) -> str:
    """Return what the user typed, and nothing for a prompt that a program wrote."""
    prompt = spoken.mended(event.prompt or "")
    is_scheduled = digest(prompt) in session.scheduled or event.source not in (None, "user", "sdk")
    # Codex's automatic review sends a prompt of its own, in a session with no start event.
    is_review = session.agent == "codex" and bool(session.transcript) and not session.has_started
    return "" if is_scheduled or is_review else spoken.own_words(prompt)


def new_turns(
    event: Event, session: SessionState, branch: str | None, now: int
) -> tuple[list[Fact], int | None]:
    """Return the turns that this event completes, and the transcript's offset after them."""
    name, has_transcript = event.hook_event_name, is_readable(session.transcript)
    # An exchange that was interrupted had no Stop, so the next start or prompt ends it.
    ends_exchange = name == STOP or (name in (START, PROMPT) and session.is_open)
    read, offset = list[Fact](), session.offset
    if has_transcript and ends_exchange:
        read, offset = from_transcript(session)
    elif event.transcript:
        read = _parsed(json.dumps(event.transcript).encode(), session)
    if session.is_private:
        read = prompts_among(read)
    # If the named transcript does not exist, the agent may not keep this session, so neither do we.
    if name == START or (session.transcript and not has_transcript):
        return read, offset

    reported = _reported(event, session, branch, now)
    for turn in read:
        turn.meta = ({BRANCH: branch} if branch else {}) | (turn.meta or {})
    if name == PROMPT:
        return [*read, *reported], offset
    return _with_answer(read, reported), offset


def _reported(event: Event, session: SessionState, branch: str | None, now: int) -> list[Fact]:
    """Return the prompt, summary or answer that the event itself carries."""
    name, speaker = event.hook_event_name, sessions.ASSISTANT
    if name == PROMPT:
        speaker, text = sessions.USER, users_words(event, session)
    elif name == COMPACTED and not session.withholds_summaries:
        text = sessions.summary_words(event.compact_summary or "")
    elif name == STOP and not session.is_private:
        text = spoken.answer_words(event.last_assistant_message or "")
    else:
        return []
    said = sessions.Said(0, speaker, text, now, branch, is_summary=name == COMPACTED)
    edited = [] if name == PROMPT else sessions.project_files(session.edited, session.folder)
    thread = turns.Thread(session.thread, session.agent)
    facts = sessions.facts_of(said, thread, session.folder, edited)
    for turn in facts:
        checks.checked_fact(turn).meta = (turn.meta or {}) | {CAPTURED: True}
    return facts


def _with_answer(read: list[Fact], answer: list[Fact]) -> list[Fact]:
    """Add the answer that the event reported, unless the transcript has given it already."""
    if read and answer:
        last = read[-1]
        written, reported = (turn.text.removeprefix(ASSISTANT) for turn in (last, answer[-1]))
        # Gemini CLI reports all that it said in the exchange, and its transcript has the parts.
        is_same = written.endswith(reported) or reported.endswith(written)
        if last.text.startswith(ASSISTANT) and is_same:
            return read
        # The edited files belong to the exchange's last turn, which is now the answer.
        if files := (last.meta or {}).pop(FILES, None):
            answer[-1].entities, last.entities = last.entities, ()
            answer[-1].meta = (answer[-1].meta or {}) | {FILES: files}
    return [*read, *answer]


def prompts_among(facts: list[Fact]) -> list[Fact]:
    return [turn for turn in facts if turn.text.startswith(USER)]


def from_transcript(session: SessionState) -> tuple[list[Fact], int]:
    """Read the whole lines after the session's offset. Return their turns and the new offset."""
    with Path(session.transcript or "").open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        known = session.offset if session.offset is not None and session.offset <= size else None
        start = max(known or 0, size - _TRANSCRIPT_BYTES)
        file.seek(0)
        # Codex names the session only in its first line.
        first = file.readline(_TRANSCRIPT_BYTES) if start and session.agent == "codex" else b""
        file.seek(start)
        data = file.read(size - start)
    data = data[: data.rfind(b"\n") + 1]
    read = _parsed(first + data, session)
    prompts = [place for place, turn in enumerate(read) if turn.text.startswith(USER)]
    if known is None:  # What came before may have been said while the hooks were off.
        read = read[prompts[-1] :] if prompts else []
    elif session.was_private:  # The end of a private answer may have been written down late.
        read = read[prompts[0] :] if prompts else []
    return read, start + len(data)


def is_readable(path: str | None) -> bool:
    # `Path.is_file` would raise for a name that is too long.
    return bool(path) and os.path.isfile(path or "") and os.access(path or "", os.R_OK)  # noqa: PTH113


def _parsed(data: bytes, session: SessionState) -> list[Fact]:
    """Read a part of a transcript with the agent's reader, the module of that name in `chats`."""
    reader = import_module(f"{sessions.__package__}.{session.agent.replace('-', '_')}")
    document = Document.of_bytes("transcript", data, Options(folder=session.folder))
    facts: list[Fact] = [entry.fact for entry in reader.read(document)]
    for turn in facts:
        turn.thread, turn.place = session.thread, None
    if session.withholds_summaries:
        facts = [turn for turn in facts if not (turn.meta or {}).get(SUMMARY)]
    return [checks.checked_fact(turn) for turn in facts]
