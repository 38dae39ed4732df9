"""Read OpenAI-style messages: one list, one to a line, or `{"messages": [...]}` for each chat."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from ..._core import checks, limits
from ..._core.facts import Chat, Fact
from .. import json_values
from ..document import Document, Entry, Options, Where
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
    threads: dict[str, turns.Thread] = {}
    for (_, are_chats, name), run in groupby(json_values.values(document, growing=True), _group_of):
        values = ((where, value) for where, value, _ in run)
        if are_chats:
            for where, value in values:
                with document.reporting_faults(where):
                    yield from _whole_chat(document, where, value)
        elif name:
            # The messages of several conversations may come interleaved, as in a log.
            thread = threads.setdefault(name, turns.Thread(name, _SOURCE))
            for message in _messages(document, values):
                yield from (Entry(message.where, turn) for turn in thread.turns(message))
        else:
            yield from turns.conversation(_messages(document, values), _SOURCE)


def turns_of(chat: Chat) -> list[Fact]:
    """Return the checked turns of the messages that a program sent. Raises ValueError."""
    if len(chat.messages) > limits.MESSAGES:
        raise ValueError(f"add takes at most {limits.MESSAGES} messages; send only the latest")
    document = Document.of_bytes("messages", b"", Options())
    numbered = ((f"index {at}", value) for at, value in enumerate(chat.messages))
    thread = turns.Thread(_SOURCE if chat.thread is None else chat.thread, _SOURCE)
    found = [turn for message in _messages(document, numbered) for turn in thread.turns(message)]
    if document.report.problems:
        raise ValueError(document.report.problems[0])
    for turn in found:
        turn.meta = chat.meta
    return list(map(checks.checked_fact, found))


def _group_of(item: json_values.Value) -> tuple[int, bool, str]:
    """Return a value's list, whether it is a whole chat, and the id of a message's chat."""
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
    started = document.dates.read(_first(chat, _TIME) or None)
    listed = json_values.wrapped(chat, _LISTS) or []
    messages = _messages(document, ((where, message) for message in listed))
    return turns.conversation(messages, _SOURCE, known_as, chat.get("title"), started)


def _messages(document: Document, values: Iterable[tuple[Where, Any]]) -> Iterator[turns.Message]:
    for where, value in values:
        with document.reporting_faults(where):
            if message := _message(document, where, value if isinstance(value, dict) else {}):
                yield message


def _message(document: Document, where: Where, value: dict[str, Any]) -> turns.Message | None:
    """Return None for what neither a person nor an assistant said."""
    role, kind = _first(value, _ROLE), value.get("type")
    if role is None and kind in ("human", "ai"):  # This is how LangChain gives the role.
        role = kind
    if not isinstance(role, str):
        if kind in (None, "message"):
            raise ValueError('a message needs a role, as in {"role": "user", "content": "Hi"}')
        # The Responses API lists tool calls and reasoning beside the messages.
        turns.leave_out_block({"type": kind}, document)
        return None
    if turns.is_system_role(role):
        document.leave_out(turns.SYSTEM)
        return None
    role, name = role.strip(), value.get("name")
    name = name.strip() if isinstance(name, str) else ""
    # A name such as "Ai" or "user" must not be taken for a role.
    speaker = name if name and not turns.is_speaking_role(name) else role
    said = document.dates.read(_first(value, _TIME) or None)
    document.leave_out(turns.TOOLS, len(json_values.wrapped(value, ["tool_calls"]) or ()))
    text = _text(document, _first(value, _CONTENT))
    return turns.Message(where, speaker, text, said, turns.is_assistant_role(role))


def _text(document: Document, content: object) -> str:
    # Cursor nests the content in `message`, and puts what was typed in a tag, after context.
    inner = _first(content, ("content", "parts")) if isinstance(content, dict) else None
    if inner is None or turns.text_of(content):
        return turns.text_of(content, document)
    text = turns.text_of(inner, document)
    query = text.partition("<user_query>")[2].rpartition("</user_query>")[0]
    return query.strip() or text


def _first(value: dict[str, Any], keys: Iterable[str]) -> Any:
    return next((value[key] for key in keys if value.get(key) is not None), None)
