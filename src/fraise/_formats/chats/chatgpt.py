"""Read ChatGPT's `conversations.json`, in which a conversation is a tree of messages."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from ..._core.facts import Fact
from .. import json_values
from ..document import Document, Entry
from . import turns

# Citations and cards are written between private-use characters. An entity's card holds its name.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_MARKER = re.compile(" ?(?:\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】)|[\ue203-\ue206]")


class _Author(msgspec.Struct):
    role: str


class _Content(msgspec.Struct):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None


class _ChatGPTMessage(msgspec.Struct):
    author: _Author
    content: _Content | None = None
    create_time: float | str | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(msgspec.Struct):
    parent: str | None = None
    message: _ChatGPTMessage | None = None


class _ChatGPTConversation(msgspec.Struct):
    mapping: dict[str, _Node]
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: float | str | None = None


def recognises(value: dict[str, Any]) -> bool:
    return any(
        isinstance(one, dict)
        and isinstance(one.get("mapping"), dict)
        and bool({"current_node", "title"} & set(one))
        for one in turns.unwrapped(value)[:1]
    )


def read(document: Document) -> Iterator[Entry]:
    def facts(value: object) -> Iterator[Fact]:
        chat = msgspec.convert(value, _ChatGPTConversation)
        if chat.mapping and chat.current_node not in chat.mapping:
            document.note(
                "where a conversation names no current message, its latest branch is read"
            )
        path = turns.branch(chat.mapping, _leaf(chat), lambda node: node.parent)
        on_path = {id(node) for node in path}
        for node in chat.mapping.values():
            if node.message and not (id(node) in on_path and _is_shown(node.message)):
                document.leave_out(turns.MACHINERY if id(node) in on_path else turns.UNSHOWN)
        messages = [
            turns.Message(
                m.author.role, _text(m, document), document.dates.read(m.create_time or None)
            )
            for node in path
            if (m := node.message) and _is_shown(m)
        ]
        started = document.dates.read(chat.create_time or None)
        known_as = chat.conversation_id or chat.id
        return turns.conversation(messages, "chatgpt", known_as, chat.title, started)

    return json_values.each(document, facts, turns.unwrapped)


def _leaf(chat: _ChatGPTConversation) -> str | None:
    """Return the message on screen or, where the export does not say, the last one written."""
    if chat.current_node in chat.mapping:
        return chat.current_node
    parents = {node.parent for node in chat.mapping.values()}
    leaves = [name for name in reversed(chat.mapping) if name not in parents]

    def written(name: str) -> float:
        message = chat.mapping[name].message
        return message.create_time if message and isinstance(message.create_time, float) else 0

    return max(leaves, key=written, default=None)


def _is_shown(message: _ChatGPTMessage) -> bool:
    return (
        not turns.is_machinery(message.author.role)
        and message.recipient in (None, "all")
        and not (message.metadata or {}).get("is_visually_hidden_from_conversation")
    )


def _text(message: _ChatGPTMessage, document: Document) -> str:
    content = message.content or _Content()
    parts = content.text if content.content_type == "code" else content.parts
    text = turns.text_of({"type": content.content_type} if parts is None else parts, document)
    return text if text.isascii() else _MARKER.sub("", _ENTITY.sub(r"\1", text))
