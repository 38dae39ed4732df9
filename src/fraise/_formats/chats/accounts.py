"""Read the `conversations.json` that a ChatGPT or Claude.ai account exports.

Editing a question or retrying an answer makes a conversation a tree. Only the branch that was on
screen is read.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from .. import json_values
from ..document import Document, Entry, Where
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
    chat = (_conversations(value) or [value])[0]
    return (
        isinstance(chat, dict)
        and isinstance(chat.get("mapping"), dict)
        and ("current_node" in chat or "title" in chat)
    )


def read_chatgpt(document: Document) -> Iterator[Entry]:
    for where, value in json_values.items(document, _conversations):
        with document.reporting_faults(where):
            yield from _chatgpt_turns(document, where, msgspec.convert(value, _ChatGPTConversation))


def _chatgpt_turns(document: Document, where: Where, chat: _ChatGPTConversation) -> Iterator[Entry]:
    if chat.mapping and chat.current_node not in chat.mapping:
        document.note("where a conversation names no current message, its latest branch is read")
    branch = _branch(chat.mapping, _chatgpt_leaf(chat), lambda node: node.parent)
    on_branch = [node.message for node in branch if node.message]
    total = sum(node.message is not None for node in chat.mapping.values())
    document.leave_out(_UNSHOWN, total - len(on_branch))
    messages = []
    for message in on_branch:
        if _is_shown(message):
            text = _chatgpt_text(message, document)
            said = document.dates.read(message.create_time or None)
            messages.append(turns.Message(where, message.author.role, text, said))
        else:
            document.leave_out(turns.SYSTEM)
    started = document.dates.read(chat.create_time or None)
    known_as = chat.conversation_id or chat.id
    return turns.conversation(messages, "chatgpt", known_as, chat.title, started)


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
        not turns.is_system_role(message.author.role)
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
    chat = (_conversations(value) or [value])[0]
    return isinstance(chat, dict) and "chat_messages" in chat


def read_claude(document: Document) -> Iterator[Entry]:
    for where, value in json_values.items(document, _conversations):
        with document.reporting_faults(where):
            yield from _claude_turns(document, where, msgspec.convert(value, _ClaudeConversation))


def _claude_turns(document: Document, where: Where, chat: _ClaudeConversation) -> Iterator[Entry]:
    branch = _claude_branch(chat)
    document.leave_out(_UNSHOWN, len(chat.chat_messages) - len(branch))
    messages = []
    for message in branch:
        document.leave_out(turns.ATTACHMENTS, len(message.attachments or message.files or ()))
        # Where there are blocks, `text` repeats them with the thinking and tool calls mixed in.
        text = turns.text_of(message.content or message.text, document)
        said = document.dates.read(message.created_at)
        messages.append(turns.Message(where, message.sender, text, said))
    started = document.dates.read(chat.created_at)
    return turns.conversation(messages, "claude.ai", chat.uuid, chat.name, started)


def _claude_branch(chat: _ClaudeConversation) -> list[_ClaudeMessage]:
    """Return the branch on screen, in exports that say which message answers which."""
    by_id = {message.uuid: message for message in chat.chat_messages if message.uuid}
    if not any(message.parent_message_uuid in by_id for message in chat.chat_messages):
        return chat.chat_messages
    leaf = chat.current_leaf_message_uuid
    leaf = leaf if leaf in by_id else next(reversed(by_id))
    return _branch(by_id, leaf, lambda message: message.parent_message_uuid)


def _conversations(value: object) -> list[Any] | None:
    """Return the conversations in a wrapper such as `{"conversations": [...]}`."""
    if isinstance(value, dict) and ("mapping" in value or "chat_messages" in value):
        return None
    return json_values.wrapped(value, ("conversations", "chats", "data", "items"))


def _branch(
    nodes: Mapping[str, Node], leaf: str | None, parent: Callable[[Node], str | None]
) -> list[Node]:
    """Return the messages from the root of a conversation's tree to `leaf`."""
    path: dict[str, Node] = {}
    while leaf is not None and leaf in nodes:
        if leaf in path:
            raise ValueError("the conversation's messages are their own parents; export it again")
        path[leaf] = nodes[leaf]
        leaf = parent(nodes[leaf])
    return list(reversed(path.values()))
