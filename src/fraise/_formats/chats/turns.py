"""Make the messages of a conversation into the turns of a thread."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from ..._core import limits, secrets
from ..._core.facts import TITLE, Fact, digest
from ..document import Document

# What is left out, as it reads after a number.
TOOLS = "tool calls and results"
THOUGHTS = "blocks of thinking"
ATTACHMENTS = "images and attachments"
MACHINERY = "system and tool messages"

_ROLES = {"user": "User", "human": "User"}
_ROLES |= dict.fromkeys(("assistant", "ai", "bot", "model", "gpt"), "Assistant")
_MACHINERY = {"system", "developer", "tool", "function"}
_TEXT_BLOCKS = {None, "text", "Text", "input_text", "output_text", "audio_transcription"}
_BLOCK_SIGNS = {
    THOUGHTS: ("think", "thought", "reasoning"),
    TOOLS: ("tool", "function"),
    ATTACHMENTS: ("image", "file", "document", "audio", "video", "inline"),
}
_GREETING = re.compile(
    r"\W*(hi|hello|hey|hiya|yo|hola|hallo|bonjour|你好|good (morning|afternoon|evening)|test)"
    r"( there| again)?\W*",
    re.IGNORECASE,
)
# Half an emoji, left where a chat program cut a text. The gap is how stray bytes are decoded.
_HALF_PAIR = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_PIECE_CHARACTERS = limits.FACT_BYTES // 4 - limits.LABEL_CHARACTERS - 2
_LONGEST_OPENING = 8


class Message(NamedTuple):
    speaker: str
    text: str
    said: int | None = None


class Thread:
    """A conversation so far. The same messages give the same turns however many follow them."""

    def __init__(self, name: str, source: str | None, started: int | None = None) -> None:
        self.name, self.source = name, source
        self._latest = started
        self._places = 0

    def turns(self, message: Message, topics: tuple[str, ...] = ()) -> Iterator[Fact]:
        """One turn, or several for a text that is longer than a fact may be, with no secrets."""
        pieces = secrets.masked_pieces(mended(message.text), _PIECE_CHARACTERS)
        for later, piece in enumerate(pieces):
            turn = Fact(piece, topics)
            attribute(turn, message.speaker)
            yield self.placed(turn, None if later else message.said)

    def placed(self, turn: Fact, said: int | None) -> Fact:
        """A turn with no time of its own comes just after the last that had one."""
        if said is None and self._latest is not None:
            said = self._latest + 1
        turn.thread, turn.source = self.name, turn.source or self.source
        turn.said = self._latest = said
        if said is None:
            turn.place = self._places
        self._places += 1
        return turn


def attribute(turn: Fact, speaker: str) -> None:
    """Put the speaker before the text and, if a name rather than a role, among the entities."""
    role = _ROLES.get(speaker.lower())
    if speaker:
        turn.text = f"{role or speaker}: {turn.text}"
        turn.entities += () if role or is_machinery(speaker) else (speaker,)


def conversation(
    messages: Iterable[Message],
    source: str,
    known_as: object = None,
    title: object = None,
    started: int | None = None,
) -> Iterator[Fact]:
    """The turns of a whole conversation. With no id of its own, it is known by how it opens."""
    spoken = (message for message in messages if message.text.strip())
    opening = _opening(spoken)
    if not known_as:
        known_as = f"{source}-{digest(ascii((started, [tuple(m) for m in opening]))):016x}"
    thread = Thread(str(known_as), source, started)
    topics = label(title)
    turns = (turn for message in chain(opening, spoken) for turn in thread.turns(message, topics))
    for first in islice(turns, bool(topics)):
        # A topic is filed in lower case, so the title is also kept as it was written.
        first.meta = {TITLE: topics[0]}
        yield first
    yield from turns


def _opening(messages: Iterator[Message]) -> list[Message]:
    """Enough to tell chats apart: a timed message, or the first exchange past the greetings."""
    opening: list[Message] = []
    asked = False
    for message in messages:
        opening.append(message)
        if asked or message.said is not None or len(opening) == _LONGEST_OPENING:
            break
        answers = _ROLES.get(message.speaker.lower()) == "Assistant"
        asked = not answers and not _GREETING.fullmatch(message.text[:40])
    return opening


def label(title: object) -> tuple[str, ...]:
    """A title as a topic, if it is one."""
    text = secrets.masked(mended(title)) if isinstance(title, str) else ""
    text = text[: limits.LABEL_CHARACTERS]
    return (text,) if text and text.lower() != "new chat" else ()


def mended(text: str) -> str:
    return (text if text.isascii() else _HALF_PAIR.sub("\ufffd", text)).strip()


def is_machinery(role: str) -> bool:
    return role.lower() in _MACHINERY


def text_of(content: object, document: Document | None = None) -> str:
    """What a message's content says. The `document` counts its thinking, tools and images."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if text := _block_text(block):
            texts.append(text)
        elif document and isinstance(block, dict) and (name := _name_of(block)):
            document.leave_out(name)
    return "\n\n".join(texts)


def _name_of(block: dict[str, Any]) -> str | None:
    kind = str(block.get("type") or block.get("content_type") or " ".join(block)).lower()
    if kind == "text" and not block.get("text"):
        return None
    named = (name for name, signs in _BLOCK_SIGNS.items() if any(sign in kind for sign in signs))
    return next(named, "parts of messages with no text that import can read")


def _block_text(block: Any) -> str:
    if isinstance(block, dict):
        kind = block.get("type") or block.get("content_type")
        block = block.get("text") if isinstance(kind, str | None) and kind in _TEXT_BLOCKS else None
    if isinstance(block, dict):
        block = block.get("value")
    return str(block).strip() if isinstance(block, str | int | float) else ""
