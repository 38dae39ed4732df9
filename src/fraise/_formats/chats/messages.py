"""Read OpenAI-style messages: one list, one to a line, or `{"messages": [...]}` for each chat."""

import io
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ..._core import checks, limits
from ..._core.facts import ASSISTANT, SPEAKERS, Chat, Fact
from .. import json_values
from ..dates import Dates
from ..document import Document, Entry, File, Options, Report, Where
from . import turns

_SOURCE = "chat"
_LISTS = ("messages", "conversation", "conversations", "history", "chat_history")
_ROLE = ("role", "speaker", "sender", "from")
_CONTENT = ("content", "text", "parts", "value", "message")
_TIME = ("timestamp", "chat_time", "created_at", "createdAt", "create_time", "time", "date")
_THREAD = ("conversation_id", "conversationId", "thread_id", "thread", "session_id", "sessionId")


def recognises(value: dict[str, Any]) -> bool:
    first = (json_values.wrapped(value, _LISTS) or [value])[0]
    return (
        isinstance(first, dict)
        and isinstance(_first(first, _ROLE), str)
        and any(key in first for key in _CONTENT)
    )


def read(document: Document) -> Iterator[Entry]:
    threads: dict[object, turns.Thread] = {}
    for (_, whole, name), run in groupby(json_values.values(document, growing=True), _chat_of):
        if whole:
            for where, value, _ in run:
                yield from _whole_chat(document, where, value)
            continue
        reader = _MessageReader(document)
        messages = reader.messages((where, value) for where, value, _ in run)
        if name:
            # The messages of several conversations may come interleaved, as in a log.
            thread = threads.setdefault(name, turns.Thread(name, _SOURCE))
            facts: Iterator[Fact] = (turn for m in messages for turn in thread.turns(m))
        else:
            facts = turns.conversation(messages, _SOURCE)
        yield from (Entry(reader.where, reader.by_role(fact)) for fact in facts)


def turns_of(chat: Chat) -> list[Fact]:
    """Return the checked turns of the messages that a program sent. Raises ValueError."""
    if len(chat.messages) > limits.MESSAGES:
        raise ValueError(f"add takes at most {limits.MESSAGES} messages; send only the latest")
    file = File("messages", None, 0, io.BytesIO)
    document = Document(file, "utf-8", Options(), Dates(None), Report())
    numbered = ((f"index {at}", value) for at, value in enumerate(chat.messages))
    thread = turns.Thread(_SOURCE if chat.thread is None else chat.thread, _SOURCE)
    reader = _MessageReader(document)
    found = [reader.by_role(turn) for m in reader.messages(numbered) for turn in thread.turns(m)]
    if document.report.problems:
        raise ValueError(document.report.problems[0])
    for turn in found:
        turn.meta = chat.meta
    return list(map(checks.checked_fact, found))


def _chat_of(item: json_values.Value) -> tuple[int, bool, str]:
    """Return the key that groups values: their list, whether they are chats, and a chat's id."""
    if isinstance(item.value, list) or json_values.wrapped(item.value, _LISTS) is not None:
        return item.list_number, True, ""
    name = _first(item.value, _THREAD) if isinstance(item.value, dict) else None
    return item.list_number, False, "" if name is None else str(name).strip()


def _whole_chat(document: Document, where: Where, value: Any) -> Iterator[Entry]:
    chat = value if isinstance(value, dict) else {"messages": value}
    known_as = _first(chat, _THREAD)
    # A bare `id` is often a row number, which the next file will use for another chat.
    if known_as is None and isinstance(chat.get("id"), str) and len(chat["id"]) >= 16:
        known_as = chat["id"]
    try:
        started = document.dates.read(_first(chat, _TIME) or None)
    except ValueError as problem:
        document.bad(where, problem)
        return
    listed = json_values.wrapped(chat, _LISTS) or []
    reader = _MessageReader(document)
    messages = reader.messages((where, message) for message in listed)
    for fact in turns.conversation(messages, _SOURCE, known_as, chat.get("title"), started):
        yield Entry(where, reader.by_role(fact))


class _MessageReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.where: Where = 1
        # The role of each name, as of its latest message.
        self._roles: dict[str, str] = {}

    def by_role(self, turn: Fact) -> Fact:
        """Begin a named assistant's turn as any assistant's, or it would pass for a person's."""
        for name in turn.entities:
            if _prefix(self._roles[name]) == ASSISTANT:
                turn.text = ASSISTANT + turn.text.removeprefix(_prefix(name))
        return turn

    def messages(self, values: Iterable[tuple[Where, Any]]) -> Iterator[turns.Message]:
        for self.where, value in values:
            try:
                yield from self._spoken(value)
            except ValueError as problem:
                self._document.bad(self.where, problem)

    def _spoken(self, value: Any) -> Iterator[turns.Message]:
        role = _first(value, _ROLE) if isinstance(value, dict) else None
        if role is None and isinstance(value, dict) and value.get("type") in ("human", "ai"):
            role = value["type"]  # This is how LangChain gives the role.
        if not isinstance(role, str):
            # The Responses API lists tool calls and reasoning beside the messages.
            if isinstance(value, dict) and value.get("type") not in (None, "message"):
                turns.text_of({"type": value["type"]}, self._document)
                return
            raise ValueError('a message needs a role, as in {"role": "user", "content": "Hi"}')
        if turns.is_machinery(role):
            self._document.leave_out(turns.MACHINERY)
        else:
            name = value.get("name")
            name = name.strip() if isinstance(name, str) else ""
            # A name such as "Ai" or "user" must not be taken for a role.
            speaker = name if name and _prefix(name) not in SPEAKERS else role.strip()
            self._roles[speaker] = role.strip()
            said = self._document.dates.read(_first(value, _TIME) or None)
            for _ in json_values.wrapped(value, ["tool_calls"]) or ():
                self._document.leave_out(turns.TOOLS)
            yield turns.Message(speaker, self._text(_first(value, _CONTENT)), said)

    def _text(self, content: object) -> str:
        # Cursor nests the content in `message`, and puts what was typed in a tag, after context.
        inner = _first(content, ("content", "parts")) if isinstance(content, dict) else None
        if inner is None or turns.text_of(content):
            return turns.text_of(content, self._document)
        text = turns.text_of(inner, self._document)
        _, tag, query = text.partition("<user_query>")
        return query.rpartition("</user_query>")[0].strip() or text if tag else text


def _prefix(speaker: str) -> str:
    """Return how a speaker's turns begin."""
    turns.attribute(turn := Fact(""), speaker)
    return turn.text


def _first(value: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((value[key] for key in keys if value.get(key) is not None), None)
