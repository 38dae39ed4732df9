"""Make the messages of a conversation into the turns of a thread."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from ..._core import limits, secrets
from ..._core.facts import ASSISTANT, TITLE, USER, Fact, digest
from ..document import Document, Entry, Where

# Reasons for leaving something out. The user reads each after a count.
TOOLS = "tool calls and results"
THOUGHTS = "blocks of thinking"
ATTACHMENTS = "images and attachments"
SYSTEM = "system and tool messages"

_USER_ROLES = {"user", "human"}
_ASSISTANT_ROLES = {"assistant", "ai", "bot", "model", "gpt"}
_SYSTEM_ROLES = {"system", "developer", "tool", "function"}
_TEXT_BLOCKS = {None, "text", "Text", "input_text", "output_text", "audio_transcription"}
# A block with no text is counted under the first reason that has a word in its type.
_BLOCK_TYPES = {
    THOUGHTS: ("think", "thought", "reasoning"),
    TOOLS: ("tool", "function"),
    ATTACHMENTS: ("image", "file", "document", "audio", "video", "inline"),
}
_GREETING = re.compile(
    r"\W*(hi|hello|hey|hiya|yo|hola|hallo|bonjour|你好|good (morning|afternoon|evening)|test)"
    r"( there| again)?\W*",
    re.IGNORECASE,
)
# A lone surrogate is left where a program cut a text inside an emoji. U+DC80 to U+DCFF are not
# matched: they stand for bytes of another encoding, which are reported as a fault.
_HALF_PAIR = re.compile("[\ud800-\udc7f\udd00-\udfff]")
# This much text fits in a fact beside a speaker's name, at 4 bytes a character.
_PIECE_CHARACTERS = limits.FACT_BYTES // 4 - limits.LABEL_CHARACTERS - 2
_LONGEST_OPENING = 8


class Message(NamedTuple):
    where: Where
    # A role or a name.
    speaker: str
    text: str
    said: int | None = None
    # Set this for an assistant that has a name, or its turns would pass for a person's.
    is_assistant: bool = False


class Thread:
    """Gives a conversation's turns their times and places, which later turns never change."""

    def __init__(self, name: str, source: str | None, started: int | None = None) -> None:
        self.name, self.source = name, source
        self._latest = started
        self._places = 0

    def turns(self, message: Message, topics: tuple[str, ...] = ()) -> Iterator[Fact]:
        """Mask a message's secrets, and yield one turn, or several if it is too long for one."""
        pieces = secrets.masked_pieces(_mended(message.text), _PIECE_CHARACTERS)
        for number, piece in enumerate(pieces):
            turn = Fact(piece, topics)
            attribute(turn, message.speaker, message.is_assistant)
            yield self.placed(turn, message.said if number == 0 else None)

    def placed(self, turn: Fact, said: int | None) -> Fact:
        """Add a turn to the thread. One with no time is dated just after the one before it."""
        if said is None and self._latest is not None:
            said = self._latest + 1
        turn.thread, turn.source = self.name, turn.source or self.source
        turn.said = self._latest = said
        if said is None:
            turn.place = self._places
        self._places += 1
        return turn


def attribute(turn: Fact, speaker: str, is_assistant: bool = False) -> None:
    """Put the speaker before a turn's text. A speaker's name also becomes an entity."""
    if is_assistant or is_assistant_role(speaker):
        turn.text = ASSISTANT + turn.text
    elif speaker.lower() in _USER_ROLES:
        turn.text = USER + turn.text
    elif speaker:
        turn.text = f"{speaker}: {turn.text}"
    # An assistant may have a name such as "Developer", which would otherwise be a role.
    is_role = is_speaking_role(speaker) or (is_system_role(speaker) and not is_assistant)
    if speaker and not is_role:
        turn.entities += (speaker,)


def is_assistant_role(speaker: str) -> bool:
    return speaker.lower() in _ASSISTANT_ROLES


def is_speaking_role(speaker: str) -> bool:
    return speaker.lower() in _USER_ROLES or is_assistant_role(speaker)


def is_system_role(speaker: str) -> bool:
    return speaker.lower() in _SYSTEM_ROLES


def conversation(
    messages: Iterable[Message],
    source: str,
    known_as: object = None,
    title: object = None,
    started: int | None = None,
) -> Iterator[Entry]:
    """Yield a whole conversation's turns. With no id, its thread is named by how it opens."""
    spoken = (message for message in messages if message.text.strip())
    opening = _opening(spoken)
    if not known_as:
        identity = started, [(one.speaker, one.text, one.said) for one in opening]
        known_as = f"{source}-{digest(ascii(identity)):016x}"
    thread, topics = Thread(str(known_as), source, started), label(title)
    # A topic is filed in lower case, so the first turn also keeps the title as it was written.
    meta = {TITLE: topics[0]} if topics else None
    for message in chain(opening, spoken):
        for turn in thread.turns(message, topics):
            turn.meta, meta = meta, None
            yield Entry(message.where, turn)


def _opening(messages: Iterator[Message]) -> list[Message]:
    """Take enough messages to tell one chat from another.

    That is up to the first one with a time, or to the reply to the first that is not a greeting.
    """
    opening: list[Message] = []
    asked = False
    for message in messages:
        opening.append(message)
        if asked or message.said is not None or len(opening) == _LONGEST_OPENING:
            break
        asked = not (is_assistant_role(message.speaker) or _GREETING.fullmatch(message.text[:40]))
    return opening


def label(title: object) -> tuple[str, ...]:
    """Return a title as a tuple of one topic, or of none if it is empty or a placeholder."""
    text = secrets.masked(_mended(title)) if isinstance(title, str) else ""
    text = text[: limits.LABEL_CHARACTERS]
    return (text,) if text and text.lower() != "new chat" else ()


def _mended(text: str) -> str:
    return (text if text.isascii() else _HALF_PAIR.sub("\ufffd", text)).strip()


def text_of(content: object, document: Document | None = None) -> str:
    """Return the text in a message's content. A `document` counts the other blocks as left out."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        if text := _block_text(block):
            texts.append(text)
        elif document and isinstance(block, dict):
            leave_out_block(block, document)
    return "\n\n".join(texts)


def leave_out_block(block: dict[str, Any], document: Document) -> None:
    """Count a block that gave no text as thinking, a tool's call, an attachment or unknown."""
    kind = str(block.get("type") or block.get("content_type") or " ".join(block)).lower()
    if kind == "text" and not block.get("text"):
        return
    reasons = (why for why, words in _BLOCK_TYPES.items() if any(word in kind for word in words))
    document.leave_out(next(reasons, "parts of messages with no text that import can read"))


def _block_text(block: Any) -> str:
    if isinstance(block, dict):
        kind = block.get("type") or block.get("content_type")
        block = block.get("text") if isinstance(kind, str | None) and kind in _TEXT_BLOCKS else None
    if isinstance(block, dict):
        block = block.get("value")
    return str(block).strip() if isinstance(block, str | int | float) else ""
