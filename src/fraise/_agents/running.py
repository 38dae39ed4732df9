"""Run the hook so that it cannot block or break the agent.

The work is done on a thread. The main thread only keeps the time. It then prints what is ready,
puts off the turns that are not stored yet, and notes any failure for `fraise doctor`.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from .._core import projects, times
from .._core.config import Settings
from .._core.facts import GraphName
from ..errors import FraiseAPIError, FraiseError
from . import events, hook, known, state

if TYPE_CHECKING:
    from .._engine import Engine
    from ..client._transport import Transport

# The time allowed for working out what to tell the agent.
_ANSWER_SECONDS = 3.5
# The further time allowed for the writes, which only another process's lock makes slow.
_WRITE_SECONDS = 1.0
_EVENT_BYTES = 64 << 20
# A run that has loaded the model embeds the last few turns. More are left to the MCP server.
_FEW_PENDING = 200
_EMBEDDING_SECONDS = 0.05
_CONVERTING = "converting the store"


class Run:
    def __init__(self, settings: Settings, options: hook.Options, api_key: str | None) -> None:
        self._settings, self._options, self._api_key = settings, options, api_key
        self._state = state.HookState(settings.addr or settings.db)
        self._event, self._sender = "", known.AGENTS[options.agent]
        self._progress = hook.Progress()

    def finish(self) -> bool:
        """Handle the event on standard input, and print the answer.

        Return False if the worker ran out of time. The caller must then exit without waiting.
        """
        worker, progress = threading.Thread(target=self._work, daemon=True), self._progress
        worker.start()
        progress.answered.wait(_ANSWER_SECONDS)
        worker.join(_WRITE_SECONDS)
        if is_late := worker.is_alive():
            state.note_fault(self._event, f"gave up on {progress.step}, which took too long")
            if progress.step == _CONVERTING:
                self._convert_in_background()
        for refusal in progress.refusals:
            state.note_fault(self._event, cause(refusal))
        try:
            if progress.unstored and not self._state.put_off(progress.graph, progress.unstored):
                state.note_fault(self._event, "a turn was not kept: too many are waiting already")
        except OSError as error:
            state.note_fault(self._event, f"a turn was not kept: {cause(error)}")
        if progress.context:
            output = self._sender.output(self._event, progress.context, progress.message)
            print(json.dumps(output), flush=True)
        state.note_run()
        return not is_late

    def _work(self) -> None:
        try:
            payload = events.parse(_read_input())
            self._event = payload["hook_event_name"][:40]
            self._sender = known.sender_of(payload, self._options.agent)
            event = self._sender.event(payload)
            if not event.session_id or self._state.claim(payload, sys.argv):
                options = self._options._replace(agent=self._sender.name)
                hook.handle(event, options, self._state, self._connect, self._progress, times.now())
        except Exception as error:
            state.note_fault(self._event, cause(error))
        finally:
            self._progress.answered.set()

    @contextmanager
    def _connect(self, searched: GraphName | None) -> Iterator["Transport"]:
        settings = self._settings
        if settings.addr:
            from ..client._http import Http

            http = Http(settings.addr, _ANSWER_SECONDS, self._api_key, "", projects.person())
            with closing(http):
                yield http
            return
        if searched is not None:
            from .._embedding import read_ahead

            read_ahead(settings.embedder)
        from .._engine import Engine

        # Opening takes long only if the store is from an earlier release.
        step, self._progress.step = self._progress.step, _CONVERTING
        with closing(Engine(settings, waits=False, background=False)) as engine:
            self._progress.step = step
            engine.embeddings.loader.downloads = False
            if searched is not None:
                engine.cache.preload([searched], engine.clock())
                engine.embeddings.loader.load()
            yield engine.for_this_user()
            self._progress.step = "embedding"
            _embed_few(engine)

    def _convert_in_background(self) -> None:
        """Start a process that converts an old store, which takes longer than a hook may run."""
        import subprocess

        from .launch import this_program

        environment = {name: value for name, value in os.environ.items() if name != "FRAISE_ADDR"}
        subprocess.Popen(
            [*this_program(), "graphs"],
            # On the command line, other users could read a database's password.
            env=environment | {"FRAISE_DB": self._settings.db},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def cause(error: BaseException) -> str:
    """Describe a failure without the user's words, which a refusal or an exception may quote."""
    if isinstance(error, FraiseAPIError):
        return "the statement was refused" if error.status_code == 400 else error.message
    if isinstance(error, OSError):
        return f"{error.filename or 'a file'}: {error.strerror}"
    return str(error) if isinstance(error, FraiseError) else f"internal {type(error).__name__}"


def _read_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise FraiseError("it reads an agent's event on standard input; run `fraise setup`")
    # A thread that waits in a buffered read would hang the interpreter's exit.
    data = bytearray()
    while len(data) <= _EVENT_BYTES and (piece := os.read(sys.stdin.fileno(), 1 << 20)):
        data += piece
    if len(data) > _EVENT_BYTES:
        raise FraiseError(f"the event is over the limit of {_EVENT_BYTES} bytes, and was ignored")
    return bytes(data)


def _embed_few(engine: "Engine") -> None:
    embeddings = engine.embeddings
    if embeddings.loader.model is not None and 0 < embeddings.pending() <= _FEW_PENDING:
        next(embeddings.drain(seconds=_EMBEDDING_SECONDS), None)
