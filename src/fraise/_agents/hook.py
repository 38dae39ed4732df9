"""Answer one event of a coding agent: tell it what memory holds, and keep what was said."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from .._core import projects, times
from .._core.answers import Answer, Briefed, Recalled, Remembered
from .._core.facts import CAPTURED, GraphName, digest
from .._formats.chats import spoken
from .._fql import Statement, Term, request
from .._ranking import briefs
from ..client._transport import Transport
from ..errors import FraiseAPIError
from ..models import Brief, Hit
from . import relevance, switches
from .state import Kept, Session, Turn

START, PROMPT, STOP = "SessionStart", "UserPromptSubmit", "Stop"

_START_TOKENS, _PROMPT_TOKENS = 1000, 490
# What is longer is mostly a pasted log or file. Only its start is searched by.
_ASKED_CHARACTERS = 2000
_TOP = 24
_TRANSCRIPT_BYTES = 4 << 20
_QUOTED_CHARACTERS = 30, 80
# An agent puts our text inside tags of its own, and a fact must not be able to close either.
_CLOSING_TAG = re.compile(rf"(?i)<(?=\s*/?\s*(?:{spoken.OURS}|system-reminder))")


class Event(msgspec.Struct):
    hook_event_name: str
    session_id: str | None = None
    cwd: str | None = None
    transcript_path: str | None = None
    # Inside a subagent, whose prompts are not the user's.
    agent_id: str | None = None
    source: str | None = None
    prompt: str | None = None
    last_assistant_message: str | None = None


class Hook:
    def __init__(self, event: Event, agent: str, graph: GraphName | None, kept: Kept) -> None:
        self.event, self._agent, self._kept, self._now = event, agent, kept, times.now()
        self._thread = spoken.mended(event.session_id or "")[:200] or f"{agent}-unnamed"
        folder, session = Path(event.cwd or Path.cwd()), kept.session(self._thread)
        # A session stays in the project that it began in, wherever the agent goes.
        if session is None:
            session = Session(str(folder), self._now)
        self._session = session
        project = projects.graph_of(Path(session.folder))
        self.graph = project if graph is None else graph
        here = projects.graph_of(folder, records=False)
        self.mode = switches.least(*map(switches.load().mode, (project, here)))
        said = event.last_assistant_message if event.hook_event_name == STOP else event.prompt
        # An answer may well speak of the tags that are added to prompts.
        words = spoken.own_words if event.hook_event_name == PROMPT else spoken.answer_words
        self._text = spoken.fit_to_keep(words(said or ""))

    def turn(self) -> Turn | None:
        """What there is to capture."""
        speaker = {PROMPT: "User", STOP: "Assistant"}.get(self.event.hook_event_name)
        if not (speaker and self._text):
            return None
        text = f"{speaker}: {self._text}"
        # An agent may report one answer twice.
        if self._session.last_turn == digest(text) and self.event.hook_event_name == STOP:
            return None
        self._session.last_turn = digest(text)
        return Turn(self.graph, self._thread, self._agent, text, self._now)

    @property
    def searches(self) -> bool:
        asked = self._text[:_ASKED_CHARACTERS]
        return self.event.hook_event_name == PROMPT and relevance.is_worth_asking(asked)

    def context(self, transport: Transport) -> str:
        """What to tell the agent, which may be nothing."""
        if self.event.hook_event_name == START:
            brief = self._at_start(transport)
        else:
            brief = self._on_prompt(transport) if self.searches else None
        if not brief:
            return ""
        self._session.given += [hit.id for hit in brief.hits]
        return f"<{spoken.OURS}>\n{_CLOSING_TAG.sub('‹', brief.text)}\n</{spoken.OURS}>"

    def keep_session(self) -> None:
        self._kept.keep_session(self._thread, self._session)

    def _at_start(self, transport: Transport) -> Brief | None:
        session, source = self._session, self.event.source
        self._kept.drop_old_sessions()
        if source in ("resume", "fork"):
            # It still has its brief and its own turns, and may lack only the rules made since.
            pinned = self._hits(transport, Statement("recall", pin=True, top=_TOP))
            return briefs.at_start(
                briefs.Pins(new := list(self._unheld(pinned)), len(new)),
                [],
                [],
                briefs.Layout(_START_TOKENS, self.graph),
            )
        session.since, session.given, session.is_compacted = self._now, [], source != "startup"
        session.transcript_start = self._transcript_size()
        answer = self._ask(transport, Statement("brief", budget=_START_TOKENS))
        return answer.results if isinstance(answer, Briefed) else None

    def _on_prompt(self, transport: Transport) -> Brief:
        asked = self._text[:_ASKED_CHARACTERS]
        search = Statement("recall", True, terms=(Term(asked, True),), top=_TOP, around=1)
        hits = self._hits(transport, search)
        if sum(map(self._is_own, hits)) > _TOP // 2:
            # A long conversation is the best match for its own prompts, and crowds out the rest.
            search.until = times.moment(self._session.since)
            hits = self._hits(transport, search)
        others = [hit for hit in hits if not self._is_own(hit)]
        # If this was asked before, the question is no news and outscores all else. Its answer is.
        again = [hit for hit in others if hit.value == f"User: {self._text}"]
        answers = [Hit(score=1, **asdict(turn)) for hit in again[:1] for turn in hit.after]
        unheld = {hit.id: hit for hit in self._unheld([*answers, *others])}
        others = [hit for hit in others if hit not in again]
        bearing = relevance.bearing(asked, others, lambda hit: hit.id in unheld)
        best = bearing[0].score if bearing else 1
        chosen = [replace(hit, score=best) for hit in answers if hit.id in unheld]
        chosen += [unheld[hit.id] for hit in bearing if hit.id in unheld]
        return briefs.on_question(
            asked, briefs.Pins(), chosen, briefs.Layout(_PROMPT_TOKENS, self.graph)
        )

    def _hits(self, transport: Transport, statement: Statement) -> list[Hit]:
        answer = self._ask(transport, statement)
        return answer.results.hits if isinstance(answer, Recalled) else []

    def _ask(self, transport: Transport, statement: Statement) -> Answer | None:
        statement.graph = self.graph
        try:
            return transport.run(request(replace(statement, also=(projects.ME,))))
        except FraiseAPIError as refusal:
            # A team's key may open the project's graph alone.
            if refusal.status_code != 403:
                raise
        return transport.run(request(statement))

    def _is_own(self, hit: Hit) -> bool:
        """Whether it is a turn that this conversation still has in its context."""
        said = times.micros(times.read_stamp(hit.timestamp))
        is_gone = self._session.is_compacted and said < self._session.since
        return hit.thread == self._thread and not is_gone

    def _unheld(self, hits: list[Hit]) -> Iterator[Hit]:
        """Leave out what it was given, and what a tool or an earlier life showed it."""
        given, transcript = set(self._session.given), self._transcript() if hits else b""

        def is_held(id_: str, text: str) -> bool:
            shortest, longest = _QUOTED_CHARACTERS
            opening = text.removeprefix("User: ").removeprefix("Assistant: ")[:longest]
            quoted = json.dumps(opening, ensure_ascii=False)[1:-1].encode()
            is_quoted = len(opening) >= shortest and quoted in transcript
            return id_ in given or id_.encode() in transcript or is_quoted or opening == self._text

        for hit in hits:
            if not is_held(hit.id, hit.value):
                before, after = (
                    [turn for turn in side if not is_held(turn.id, turn.value)]
                    for side in (hit.before, hit.after)
                )
                yield replace(hit, before=before, after=after)

    def _transcript(self) -> bytes:
        """Its format is the agent's own, so it is only searched, and only since the last start."""
        if not (size := self._transcript_size()):
            return b""
        with Path(self.event.transcript_path or "").open("rb") as file:
            file.seek(max(self._session.transcript_start, size - _TRANSCRIPT_BYTES))
            return file.read(_TRANSCRIPT_BYTES)

    def _transcript_size(self) -> int:
        path = self.event.transcript_path or ""
        is_readable = os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
        return Path(path).stat().st_size if is_readable else 0


def remember(transport: Transport, turn: Turn) -> str | None:
    """Returns its id."""
    said = times.moment(turn.said)
    statement = Statement(
        "remember", False, turn.graph, turn.text, thread=turn.thread, source=turn.agent, said=said
    )
    statement.meta = "m"
    answer = transport.run(request(statement, {"m": {CAPTURED: True}}))
    return answer.id if isinstance(answer, Remembered) else None
