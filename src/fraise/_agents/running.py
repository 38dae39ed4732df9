"""Run a hook so that it cannot block or break the agent.

The work is done on a thread. This one only keeps the time, and then prints what is ready, puts off
a turn that is not stored yet, and notes the cause for `fraise doctor`.
"""

import json
import os
import sys
import threading
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from .._core import projects
from .._core.config import Settings
from .._core.facts import GraphName
from ..errors import FraiseAPIError, FraiseError
from . import hook, state

if TYPE_CHECKING:
    from .._engine import Engine
    from ..client._transport import Transport

# For the answer, and then for the writes, which only another process's lock makes slow.
_ANSWER_SECONDS, _WRITE_SECONDS = 3.5, 1.0
EVENT_BYTES = 64 << 20
# The last few turns are embedded in passing. More are a backlog, for the MCP server or `embed`.
_FEW_PENDING, _EMBEDDING_SECONDS = 32, 0.05
_CATCHING_UP = 20


class Options(NamedTuple):
    agent: str
    graph: GraphName | None
    captures: bool
    api_key: str | None


class Run:
    def __init__(self, settings: Settings, options: Options) -> None:
        self._settings, self._options = settings, options
        self._kept = state.Kept(settings.addr or settings.db)
        self._event, self._context, self._step = "", "", "reading the event"
        self._unstored: state.Turn | None = None
        self._answered = threading.Event()

    def finish(self) -> bool:
        """False if the work is still going on, so that the process must be ended under it."""
        worker = threading.Thread(target=self._guarded, daemon=True)
        worker.start()
        self._answered.wait(_ANSWER_SECONDS)
        worker.join(_WRITE_SECONDS)
        if is_late := worker.is_alive():
            state.note_fault(self._event, f"gave up on {self._step}, which took too long")
        if self._unstored is not None:
            self._put_off(self._unstored)
        if self._context:
            output = {"hookEventName": self._event, "additionalContext": self._context}
            print(json.dumps({"hookSpecificOutput": output}), flush=True)
        state.note_run()
        return not is_late

    def _guarded(self) -> None:
        try:
            self._work()
        except Exception as error:
            state.note_fault(self._event, cause(error))
        finally:
            self._answered.set()

    def _work(self) -> None:
        event = _read_event()
        self._event = name = event.hook_event_name[:40]
        if name not in (hook.START, hook.PROMPT, hook.STOP) or event.agent_id:
            return
        this = hook.Hook(event, self._options.agent, self._options.graph, self._kept)
        if this.mode == "off" or os.environ.get("FRAISE_HOOK", "").lower() == "off":
            return
        self._unstored = this.turn() if self._options.captures and this.mode == "on" else None
        if name == hook.STOP:
            self._answered.set()
        self._step = "opening the memory"
        transport, engine = self._connect(this.searches)
        with closing(transport):
            self._step = "the search"
            if engine is not None and this.searches:
                engine.cache.preload([this.graph], engine.clock())
                engine.embeddings.loader.load()
            self._context = this.context(transport)
            self._answered.set()
            # A full disk here must not keep the turn from a store that is elsewhere.
            with suppress(OSError):
                this.keep_session()
            self._step = "the write, as the store is locked or slow"
            self._store(transport)
            if engine is not None and name != hook.STOP:
                self._step = "embedding"
                _embed_few(engine)

    def _connect(self, searches: bool) -> "tuple[Transport, Engine | None]":
        settings = self._settings
        if settings.addr:
            from ..client._http import Http

            key, zone = self._options.api_key, settings.timezone
            return Http(settings.addr, _ANSWER_SECONDS, key, zone, projects.person()), None
        if searches:
            from .._embedding import read_ahead

            read_ahead(settings.embedder)
        from .._engine import Engine

        engine = Engine(settings, waits=False, background=False)
        engine.embeddings.loader.downloads = False
        return engine.for_this_user(), engine

    def _store(self, transport: "Transport") -> None:
        """Those that were put off go first, so that a thread stays in order."""
        for count, (path, turn) in enumerate(self._kept.waiting()):
            if count == _CATCHING_UP:
                return
            self._send(transport, turn)
            path.unlink(missing_ok=True)
        if self._unstored is not None:
            self._send(transport, self._unstored)
            self._unstored = None

    def _send(self, transport: "Transport", turn: state.Turn) -> None:
        try:
            hook.remember(transport, turn)
        except FraiseAPIError as refusal:
            # No later try would do better, and it would hold up the turns behind it.
            if refusal.status_code not in (400, 403):
                raise
            state.note_fault(self._event, f"a turn was not kept: {cause(refusal)}")

    def _put_off(self, turn: state.Turn) -> None:
        try:
            if not self._kept.put_off(turn):
                state.note_fault(self._event, "a turn was not kept: too many are waiting already")
        except OSError as error:
            state.note_fault(self._event, f"a turn was not kept: {cause(error)}")


def cause(error: BaseException) -> str:
    """Never the user's words, which a refusal of a statement or a stray exception may quote."""
    if isinstance(error, FraiseAPIError):
        return "the statement was refused" if error.status_code == 400 else error.message
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror}"
    return str(error) if isinstance(error, FraiseError) else f"internal {type(error).__name__}"


def _read_event() -> hook.Event:
    if sys.stdin is None or sys.stdin.isatty():
        raise FraiseError("it reads an agent's event on standard input; run `fraise setup`")
    # Unbuffered, since a thread that waits in a buffered read would hang the interpreter's exit.
    data = bytearray()
    while len(data) <= EVENT_BYTES and (piece := os.read(sys.stdin.fileno(), 1 << 20)):
        data += piece
    if len(data) > EVENT_BYTES:
        raise FraiseError(f"the event is over the limit of {EVENT_BYTES} bytes, and was ignored")
    try:
        # The standard decoder lets half an emoji through, which JavaScript programs do send.
        return msgspec.convert(json.loads(data.decode("utf-8-sig", "replace")), hook.Event)
    except (ValueError, RecursionError):
        raise FraiseError("its input is not an agent's event; run `fraise setup` again") from None


def _embed_few(engine: "Engine") -> None:
    embeddings = engine.embeddings
    if embeddings.on and 0 < embeddings.pending() <= _FEW_PENDING and embeddings.loader.load():
        next(embeddings.drain(seconds=_EMBEDDING_SECONDS), None)
