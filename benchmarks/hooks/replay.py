"""Run a project's events through the hook in order of time, on the transcripts' own clock."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import msgspec

from fraise._agents import events, hook, state
from fraise._core.config import Settings
from fraise._engine import Engine

from .sessions import Exchange, Session, Step

GRAPH = "project"


@dataclass
class Outcome:
    step: Step
    text: str
    # The exchange of each item that was told.
    told: list[Exchange]
    # The earlier exchanges of other sessions that edited a file which this answer edits.
    related: set[Exchange]


def exchange_at(session: Session, said: int) -> Exchange | None:
    return next((one for one in reversed(session.exchanges) if one.start <= said), None)


def replay(sessions: list[Session], embedder: str) -> Iterator[Outcome]:
    by_name = {session.name: session for session in sessions}
    now, earlier = 0, list[Exchange]()
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, XDG_STATE_HOME=scratch, XDG_CONFIG_HOME=scratch),
        closing(
            Engine(Settings(db=":memory:", embedder=embedder), background=False, clock=lambda: now)
        ) as engine,
    ):

        @contextmanager
        def connect(searched: object) -> Iterator[Engine]:
            yield engine

        written = dict.fromkeys(by_name, 0)
        for step in sorted(
            (one for session in sessions for one in session.steps), key=lambda s: s.time
        ):
            now, name = step.time, step.session.name
            folder = _grow(Path(scratch), step, written[name])
            written[name] = max(step.lines, written[name])
            fields = {"session_id": name, "cwd": str(folder), "transcript_path": f"{folder}.jsonl"}
            event, progress = msgspec.convert(step.event | fields, events.Event), hook.Progress()
            options = hook.Options("claude-code", GRAPH)
            hook.handle(event, options, state.HookState("replay"), connect, progress, now)
            assert not progress.refusals, progress.refusals
            sum(engine.embeddings.drain())

            told, related = [], set()
            if step.exchange:
                facts = [engine.fact(GRAPH, id_) for id_ in _ids(progress.context)]
                told = [exchange_at(by_name[f.thread], f.said) for f in facts if f and f.thread]
                related = {
                    e for e in earlier if e.session != name and e.files & step.exchange.files
                }
                earlier.append(step.exchange)
            yield Outcome(step, progress.context, told, related)


def _ids(context: str) -> list[str]:
    return re.findall(r"(?m)^\[[\d-]{10} ([a-z2-7]{10})", context)


def _grow(scratch: Path, step: Step, written: int) -> Path:
    """Give the session a working tree on its branch, and its transcript as it was by now."""
    session, folder = step.session, scratch / step.session.name / GRAPH
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text(f"ref: refs/heads/{step.branch}\n")
    with Path(f"{folder}.jsonl").open("a", encoding="utf-8") as transcript:
        for row in session.rows[written : step.lines]:
            line = json.dumps(row | {"sessionId": session.name})
            for key in ("cwd", "file_path"):
                line = line.replace(f'"{key}": "{session.folder}', f'"{key}": "{folder}')
            transcript.write(line + "\n")
    return folder
