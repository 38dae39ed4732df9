"""Read Claude.ai's `conversations.json`, in which a conversation is a list of messages."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..._core.facts import Fact
from .. import json_values
from ..document import Document, Entry
from . import turns


class _ClaudeMessage(msgspec.Struct):
    sender: str
    text: str | None = None
    content: Any = None
    created_at: str | float | None = None
    attachments: list[Any] | None = None
    files: list[Any] | None = None
    uuid: str | None = None
    parent_message_uuid: str | None = None


class _ClaudeConversation(msgspec.Struct):
    chat_messages: list[_ClaudeMessage]
    uuid: str | None = None
    name: str | None = None
    created_at: str | float | None = None
    current_leaf_message_uuid: str | None = None


def recognises(value: dict[str, Any]) -> bool:
    return any(
        isinstance(one, dict) and "chat_messages" in one for one in turns.unwrapped(value)[:1]
    )


def read(document: Document) -> Iterator[Entry]:
    def facts(value: object) -> Iterator[Fact]:
        chat = msgspec.convert(value, _ClaudeConversation)
        shown = _shown(chat)
        for _ in range(len(chat.chat_messages) - len(shown)):
            document.leave_out(turns.UNSHOWN)
        for _ in (file for m in shown for file in m.attachments or m.files or ()):
            document.leave_out(turns.ATTACHMENTS)
        # Where there are blocks, `text` repeats them with the thinking and tool calls mixed in.
        messages = [
            turns.Message(
                m.sender,
                turns.text_of(m.content or m.text, document),
                document.dates.read(m.created_at),
            )
            for m in shown
        ]
        started = document.dates.read(chat.created_at)
        return turns.conversation(messages, "claude.ai", chat.uuid, chat.name, started)

    return json_values.each(document, facts, turns.unwrapped)


def _shown(chat: _ClaudeConversation) -> list[_ClaudeMessage]:
    """Return the branch on screen, in exports that say which message answers which."""
    by_id = {message.uuid: message for message in chat.chat_messages if message.uuid}
    if not any(message.parent_message_uuid in by_id for message in chat.chat_messages):
        return chat.chat_messages
    leaf = chat.current_leaf_message_uuid
    leaf = leaf if leaf in by_id else next(reversed(by_id))
    return turns.branch(by_id, leaf, lambda message: message.parent_message_uuid)
