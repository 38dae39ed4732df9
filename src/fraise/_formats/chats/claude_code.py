"""Read Claude Code's transcripts, which have a line for each event of a session.

Qwen Code's have the same lines, with `parts` for `content`.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from .. import json_values
from ..document import Document, Entry, Where
from . import sessions, spoken, turns
from .sessions import ADDED, ASSISTANT, USER, Said

# These keys mark a message that the program wrote, and not the user or the model.
_ADDED_MARKS = ("isMeta", "isApiErrorMessage")
_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOTICES = ("[Request interrupted by user", "Caveat: The messages below were generated")
_COMMAND = re.compile(r"<command-name>/?([^<>]*)</command-name>")
# These match the tool results that quote the user's answers, and a reason for refusing a tool.
_ANSWERED = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered"
    r"|The user responded): (.*?)(?:\. (?:You can now continue|Read the answers carefully).*)?",
    re.DOTALL,
)
_REFUSED = re.compile(
    r"(?:The user doesn't want to proceed|Permission for this tool use was denied).{0,300}?"
    r"the user said:\s*(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)


class _Message(msgspec.Struct):
    content: Any = None
    parts: list[Any] | None = None
    model: str | None = None


class _Attachment(msgspec.Struct, rename="camel"):
    type: str | None = None
    prompt: Any = None
    command_mode: str | None = None
    origin: Any = None
    is_meta: bool | None = None


class _Line(msgspec.Struct, rename="camel"):
    type: str
    session_id: str
    message: _Message | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_compact_summary: bool | None = None
    attachment: _Attachment | None = None
    tool_use_result: Any = None
    # A `queue-operation` has these two. It is about a prompt typed while the agent was working.
    operation: str | None = None
    content: Any = None


def recognises(value: dict[str, Any]) -> bool:
    return "type" in value and (
        "parentUuid" in value
        or "leafUuid" in value
        or value["type"] in ("file-history-snapshot", "queue-operation")
        or ("sessionId" in value and isinstance(value.get("message"), dict))
    )


def read(document: Document) -> Iterator[Entry]:
    found: dict[str, _Session] = {}
    for where, value, _ in json_values.values(document, growing=True):
        with document.reporting_faults(where):
            event = msgspec.convert(value, dict[str, Any])
            if event.get("isSidechain"):
                document.leave_out(sessions.SUBAGENT_LINES)
            elif event.get("type") in (USER, ASSISTANT) or (
                event.get("type") in ("attachment", "queue-operation") and "sessionId" in event
            ):
                line = msgspec.convert(event, _Line)
                if (name := line.session_id) not in found:
                    found[name] = _Session(document, name)
                found[name].take(where, line, is_added=any(map(event.get, _ADDED_MARKS)))
            elif "message" in event and "parentUuid" in event:
                is_tool = event.get("type") == "tool_result"
                document.leave_out(turns.TOOLS if is_tool else sessions.UNKNOWN)
    for session in found.values():
        if session.is_wanted:
            session.close()
            yield from session.entries()


class _Session(sessions.Session):
    def __init__(self, document: Document, name: str) -> None:
        super().__init__(document, name, "claude-code", None)
        # These three are keyed by a tool call's id. They hold the tool's name, the path that the
        # call edits if it succeeds, and a proposed plan's message with the plan's own text.
        self._tools: dict[str, object] = {}
        self._edits: dict[str, object] = {}
        self._plans: dict[str, tuple[Said, str]] = {}
        # The prompts that are in the queue, and those that have left it since the agent last spoke.
        # Most appear again as an ordinary message, and are then dropped from these lists.
        self._queued: list[Said] = []
        self._dequeued: list[Said] = []

    def take(self, where: Where, line: _Line, *, is_added: bool) -> None:
        # A session's project is the folder that it began in, wherever it went afterwards.
        self.folder = self.folder or line.cwd
        self.branch = line.git_branch or self.branch
        if self.folder and not self.is_wanted:
            return
        if line.type == "queue-operation":
            self._take_queue_operation(where, line)
        elif line.type == "attachment":
            if (attached := line.attachment) and attached.type == "queued_command":
                kind = attached.origin.get("kind") if isinstance(attached.origin, dict) else None
                is_typed = kind in (None, "human") and attached.command_mode in (None, "prompt")
                text = turns.text_of(attached.prompt, self.document)
                is_added = is_added or bool(attached.is_meta) or not is_typed
                self._take_prompt(where, line, text, is_added)
            else:
                self.document.leave_out(ADDED)
        elif line.message is None:
            raise ValueError("the line has no `message`; correct it")
        else:
            self._take_message(where, line, line.message, is_added)

    def close(self) -> None:
        self._keep_dequeued()
        # A prompt that is still queued gets another time when it is sent, so would be stored twice.
        count = sum(bool(said.text) for said in self._queued)
        self.document.leave_out("prompts that were still queued", count)

    def _take_message(self, where: Where, line: _Line, message: _Message, is_added: bool) -> None:
        content = message.content
        if content is None and message.parts is not None:
            self.source = "qwen-code"
            content = [
                {"type": "thinking"} if isinstance(part, dict) and part.get("thought") else part
                for part in message.parts
            ]
        blocks = content if isinstance(content, list) else [content]
        tools = [block for block in blocks if _field(block, "type") in ("tool_use", "tool_result")]
        text = turns.text_of([block for block in blocks if block not in tools], self.document)
        if line.is_compact_summary:
            self.add_summary(where, text, line.timestamp)
        elif line.type == USER:
            self._take_prompt(where, line, text, is_added)
        elif is_added or message.model == "<synthetic>" or text == "No response requested.":
            self.document.leave_out(ADDED)
        else:
            self._keep_dequeued()
            self.add(where, ASSISTANT, text, line.timestamp)
        for block in tools:
            take = self._take_call if block["type"] == "tool_use" else self._take_result
            if not take(where, line, block):
                self.document.leave_out(turns.TOOLS)

    def _take_prompt(self, where: Where, line: _Line, text: str, is_added: bool) -> None:
        typed = _as_typed(text)
        words = spoken.own_words(typed)
        self._drop_from_queue(words)
        if is_added or words.startswith(_NOTICES):
            self.document.leave_out(ADDED)
        elif _is_bare_command(typed) and _COMMAND.search(text):
            self.document.leave_out("commands with no words")
        else:
            self.add(where, USER, typed, line.timestamp)

    def _drop_from_queue(self, prompt: str) -> None:
        """Drop the queued copies of a prompt. Several that waited are sent as its lines."""
        lines = f"\n{prompt}\n"
        for queue in (self._dequeued, self._queued):
            # If a text was queued twice, only its first copy is dropped.
            copies = {s.text: s for s in reversed(queue) if s.text and f"\n{s.text}\n" in lines}
            if copies:
                queue[:] = [said for said in queue if said not in copies.values()]
                return

    def _take_queue_operation(self, where: Where, line: _Line) -> None:
        typed = _as_typed(turns.text_of(line.content))
        if spoken.has_private(typed):
            self.note_prompt(typed)
        text = spoken.own_words(typed)
        said = Said(where, USER, text, self.document.dates.read(line.timestamp), self.branch)
        if line.operation == "enqueue":
            self._queued.append(said)
            return
        queued = next((one for one in self._queued if not line.content or one.text == text), None)
        if queued:
            self._queued.remove(queued)
        if line.operation in ("remove", "dequeue"):
            self._dequeued.append(queued or said)
        elif queued:
            self.document.leave_out("prompts that were taken back")

    def _keep_dequeued(self) -> None:
        """Keep the prompts that left the queue and never appeared as an ordinary message."""
        self.said += [one for one in self._dequeued if one.text and not _is_bare_command(one.text)]
        self._dequeued.clear()

    def _take_call(self, where: Where, line: _Line, block: dict[str, Any]) -> bool:
        """Note a tool's call. Return whether it gave a turn, which only a plan does."""
        self.note_tool_call()
        call = str(block.get("id"))
        self._tools[call] = block.get("name")
        given = block.get("input")
        if block.get("name") in _EDITING_TOOLS:
            self._edits[call] = _field(given, "file_path") or _field(given, "notebook_path")
        plan = _field(given, "plan")
        return block.get("name") == "ExitPlanMode" and self._add_plan(where, line, call, plan)

    def _add_plan(self, where: Where, line: _Line, call: str, plan: object) -> bool:
        said = self.add(where, ASSISTANT, plan, line.timestamp) if isinstance(plan, str) else None
        if said:
            self._plans[call] = said, said.text
            said.text = f"Proposed plan: {said.text}"
            # The text changes once the plan is approved or rejected, so only its time identifies
            # it. That must differ from the time of any other text in the same message.
            said.time = said.time and said.time + 1
        return said is not None

    def _take_result(self, where: Where, line: _Line, block: dict[str, Any]) -> bool:
        """Note a tool's result. Return whether it held the user's words, or approved a plan."""
        call, text = str(block.get("tool_use_id")), turns.text_of(block.get("content"))
        tool, path = self._tools.get(call), self._edits.pop(call, None)
        words = ""
        if block.get("is_error"):
            words = refused[1] if (refused := _REFUSED.fullmatch(text)) else ""
            if words.startswith("The user wants to clarify these questions"):
                words = ""
            if words and call in self._plans:
                said, plan = self._plans[call]
                said.text = f"Rejected plan: {plan}"
        elif tool == "ExitPlanMode":
            final = _field(line.tool_use_result, "plan")
            if call in self._plans or self._add_plan(where, line, call, final):
                said, plan = self._plans[call]
                # The user may edit it before approving.
                edited = spoken.answer_words(final) if isinstance(final, str) else ""
                said.text = f"Approved plan: {edited or plan}"
                return True
        elif tool in _EDITING_TOOLS:
            self.note_edits(path)
        # What any other tool returns may look like an answer, but is not the user's.
        elif tool in ("AskUserQuestion", None):
            answered = _ANSWERED.fullmatch(text)
            words = _choices(line.tool_use_result) if tool or answered else ""
            words = words or (answered[1] if answered else "")
        return self.add(where, USER, words, line.timestamp) is not None


def _choices(result: object) -> str:
    """Return the user's answers to the agent's questions, one to a line."""
    answers, response = _field(result, "answers"), _field(result, "response")
    if not isinstance(answers, dict):
        answers = {}
    lines = []
    for question, answer in answers.items():
        notes = _field(_field(_field(result, "annotations"), question), "notes")
        chosen = answer if isinstance(answer, list) else [answer]
        kept = [part for part in (*chosen, notes) if part and part != "(notes only)"]
        lines.append(sessions.choice(question, kept))
    return "\n".join(filter(None, [*lines, turns.text_of(response)]))


def _as_typed(text: str) -> str:
    """Turn a slash command's tags back into what was typed, such as `/plan the move`.

    The hook gets the typed form, and the two must match for the prompt to be stored only once.
    """
    if not (text.startswith("<command-") and (command := _COMMAND.search(text))):
        return text
    before, _, rest = text.partition("<command-args>")
    words, _, after = rest.partition("</command-args>")
    return f"/{command[1]} {words.strip()}\n{spoken.own_words(before + after)}".strip()


def _is_bare_command(text: str) -> bool:
    return bool(re.fullmatch(r"/[\w:-]+", text))


def _field(value: object, name: str) -> object:
    return value.get(name) if isinstance(value, dict) else None
