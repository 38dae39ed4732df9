"""Read the `conversations.json` that a ChatGPT or Claude.ai account exports.

Editing a question or retrying an answer makes a conversation a tree. Only the branch that was on
screen is read.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from ..._core.facts import Fact
from .. import json_values
from ..document import Document, Entry
from . import turns

Node = TypeVar("Node")

_UNSHOWN = "messages on branches that were not on screen"
# ChatGPT writes citations and cards between private-use characters. An entity's card has its name.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"\ue200]*", ?"([^"\ue200]*)"[^\ue200\ue201]*\ue201')
_MARKER = re.compile(" ?(?:\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】)|[\ue203-\ue206]")


class _ChatGPTAuthor(msgspec.Struct):
    role: str


class _ChatGPTContent(msgspec.Struct):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None


class _ChatGPTMessage(msgspec.Struct):
    author: _ChatGPTAuthor
    content: _ChatGPTContent | None = None
    create_time: float | str | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _ChatGPTNode(msgspec.Struct):
    parent: str | None = None
    message: _ChatGPTMessage | None = None


class _ChatGPTConversation(msgspec.Struct):
    mapping: dict[str, _ChatGPTNode]
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: float | str | None = None


def recognises_chatgpt(value: dict[str, Any]) -> bool:
    return any(
        isinstance(one, dict)
        and isinstance(one.get("mapping"), dict)
        and bool({"current_node", "title"} & set(one))
        for one in _conversations(value)[:1]
    )


def read_chatgpt(document: Document) -> Iterator[Entry]:
    def facts(value: object) -> Iterator[Fact]:
        chat = msgspec.convert(value, _ChatGPTConversation)
        if chat.mapping and chat.current_node not in chat.mapping:
            document.note(
                "where a conversation names no current message, its latest branch is read"
            )
        path = _branch(chat.mapping, _chatgpt_leaf(chat), lambda node: node.parent)
        on_path = {id(node) for node in path}
        for node in chat.mapping.values():
            if node.message and not (id(node) in on_path and _is_shown(node.message)):
                document.leave_out(turns.MACHINERY if id(node) in on_path else _UNSHOWN)
        messages = [
            turns.Message(
                m.author.role,
                _chatgpt_text(m, document),
                document.dates.read(m.create_time or None),
            )
            for node in path
            if (m := node.message) and _is_shown(m)
        ]
        started = document.dates.read(chat.create_time or None)
        known_as = chat.conversation_id or chat.id
        return turns.conversation(messages, "chatgpt", known_as, chat.title, started)

    return json_values.each(document, facts, _conversations)


def _chatgpt_leaf(chat: _ChatGPTConversation) -> str | None:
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


def _chatgpt_text(message: _ChatGPTMessage, document: Document) -> str:
    content = message.content or _ChatGPTContent()
    parts = content.text if content.content_type == "code" else content.parts
    text = turns.text_of({"type": content.content_type} if parts is None else parts, document)
    return text if text.isascii() else _MARKER.sub("", _ENTITY.sub(r"\1", text))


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


def recognises_claude(value: dict[str, Any]) -> bool:
    return any(
        isinstance(one, dict) and "chat_messages" in one for one in _conversations(value)[:1]
    )


def read_claude(document: Document) -> Iterator[Entry]:
    def facts(value: object) -> Iterator[Fact]:
        chat = msgspec.convert(value, _ClaudeConversation)
        shown = _claude_branch(chat)
        for _ in range(len(chat.chat_messages) - len(shown)):
            document.leave_out(_UNSHOWN)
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

    return json_values.each(document, facts, _conversations)


def _claude_branch(chat: _ClaudeConversation) -> list[_ClaudeMessage]:
    """Return the branch on screen, in exports that say which message answers which."""
    by_id = {message.uuid: message for message in chat.chat_messages if message.uuid}
    if not any(message.parent_message_uuid in by_id for message in chat.chat_messages):
        return chat.chat_messages
    leaf = chat.current_leaf_message_uuid
    leaf = leaf if leaf in by_id else next(reversed(by_id))
    return _branch(by_id, leaf, lambda message: message.parent_message_uuid)


def _conversations(value: object) -> list[Any]:
    """The conversations in `{"conversations": [...]}`, or else the value as the only one."""
    listed = json_values.wrapped(value, ("conversations", "chats", "data", "items"))
    is_one = isinstance(value, dict) and ("mapping" in value or "chat_messages" in value)
    return [value] if listed is None or is_one else listed


def _branch(
    nodes: Mapping[str, Node], leaf: str | None, parent: Callable[[Node], str | None]
) -> list[Node]:
    """The path from the root to `leaf`, which leaves out edited questions and retried answers."""
    path: dict[str, Node] = {}
    while leaf is not None and leaf in nodes:
        if leaf in path:
            raise ValueError("the conversation's messages are their own parents; export it again")
        path[leaf] = nodes[leaf]
        leaf = parent(nodes[leaf])
    return list(reversed(path.values()))
