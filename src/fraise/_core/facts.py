"""The plain data that every layer shares: facts, filters, graph names, anchors and their hashes."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

from .conditions import Condition

# A graph has a number or a name. 7 and "7" are different graphs.
GraphName = int | str

# A JSON object, as the HTTP API takes and gives.
Body = dict[str, Any]

# These are the keys that Fraise itself puts in a turn's meta.
# A hook stored the turn as it was said, so it has the hook's time and not the transcript's.
CAPTURED = "captured"
# An id that a turn shares with its copy in a forked session, for agents that do not copy the time.
TURN_KEY = "turn"
# The conversation's title, on its first turn.
TITLE = "title"
# A coding agent's git branch, and the files that the turn's exchange edited.
BRANCH, FILES = "branch", "files"
# The turn is the summary that a coding agent wrote when it compacted its context.
SUMMARY = "summary"

# A hook runs within this many microseconds of the agent writing a turn to its transcript.
HOOK_LAG = 10_000_000
# The sources of turns that come from coding agents.
CODING_AGENTS = ("claude-code", "qwen-code", "codex", "opencode", "gemini", "copilot", "cursor")
# How the turns of a chat between a person and an assistant begin.
USER, ASSISTANT = SPEAKERS = "User: ", "Assistant: "

ID_PATTERN = re.compile(r"[a-z2-7]{10}")
_BASE32 = b"abcdefghijklmnopqrstuvwxyz234567" * 8
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Fact(msgspec.Struct, gc=False):
    """A fact, as stored or on its way in. Times are microseconds since 1970.

    On the way in only `text` is needed, and the store fills in the rest.
    """

    text: str
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    said: int | None = None
    thread: str | None = None
    place: int | None = None
    source: str | None = None
    meta: dict[str, Any] | None = None
    id: str | None = None
    written: int | None = None
    valid_from: int | None = None
    valid_to: int | None = None
    expires: int | None = None
    # The id of one of the facts that this one supersedes. Each of those has this fact's id as its
    # `replaced_by`.
    replaces: str | None = None
    replaced_by: str | None = None
    # None leaves the pin of a fact that is remembered again, or replaced, as it is.
    pinned: bool | None = None
    # Whether a sync added the fact, and may therefore remove it.
    synced: bool = False
    # For a table's row, the length of its own text, after which details from other columns may
    # follow (see `_store/table_rows.py`). It is 0 for other facts, and is not stored.
    row_length: int = 0
    # The caller's vector, as little-endian 32-bit floats.
    vector: bytes | None = None
    # A graph has one current fact for each key. A turn has none.
    key: str | None = None
    # The name of the API key that wrote it.
    author: str | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """The values that make two facts the same. Turns and keyed facts may repeat a text."""
        if self.thread:
            return self.thread, self.source, self.said, self.text
        return (self.key, self.text) if self.key else (self.text,)


class Filter(NamedTuple):
    """Which facts a statement is about. All that is given must hold; a list means any of them.

    `_index/scope.py` applies it to an index, and `Reader.select` to the store, for forget. A field
    that has the name of a statement's field is filled from it.
    """

    # A fact's exact text, by which only forget selects.
    text: str | None = None
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    thread: str | None = None
    source: str | None = None
    since: int | None = None
    until: int | None = None
    # These test a fact's meta, and the labels that the index has no column of its own for.
    conditions: tuple[Condition, ...] = ()
    # Only reads select by these: the time at which the facts were current, periods of which they
    # were said in one, and whether they must be pinned.
    asof: int | None = None
    during: tuple[tuple[int, int], ...] = ()
    pin: bool = False


class Request(msgspec.Struct, gc=False):
    """One statement with its parameters: the body of POST /api/v1/q."""

    query: str
    parameters: Mapping[str, Any] | None = None
    timezone: str | None = None
    # Whether a remember's answer lists the facts that it may have made stale.
    similar: bool = False


class Chat(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """Messages to add to a thread: the body of POST /api/v1/add."""

    messages: list[Any]
    thread: str | None = None
    meta: dict[str, Any] | None = None


def new_id() -> str:
    return os.urandom(10).translate(_BASE32).decode()


def digest(text: str) -> int:
    """Return a hash that is the same in every process and release.

    The hash has 62 bits, so that it fits a signed SQL integer even with a turn's place added.
    """
    return xxh3_64_intdigest(text.encode()) >> 2


def anchor_name(value: str) -> str:
    """Normalise the name of a topic or an entity to the spelling that is stored."""
    return unicodedata.normalize("NFC", value.strip().lower())


TOPIC, ENTITY = 0, 1


def anchor_digest(kind: int, name: str) -> int:
    """Hash an anchor, with its kind as the lowest bit. The space makes it differ from any term."""
    return digest(" " + name) & ~1 | kind


def anchor_digests(topics: Iterable[str], entities: Iterable[str]) -> list[int]:
    return [anchor_digest(TOPIC, name) for name in topics] + [
        anchor_digest(ENTITY, name) for name in entities
    ]


def thread_digest(thread: str) -> int:
    return digest("\n" + thread)


def read_graph_name(text: str) -> GraphName:
    """Read `--graph` or `?graph=`: bare digits are a number, and `'1042'` in quotes is a name."""
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    return text[1:-1] if re.fullmatch(r"(?s)'.+'", text) else text


def write_graph_name(graph: GraphName) -> str:
    """Return the text that `read_graph_name` reads back as this graph."""
    return str(graph) if read_graph_name(str(graph)) == graph else f"'{graph}'"


def matches_pattern(pattern: str, graph: GraphName) -> bool:
    """Match a graph against a pattern in which `*` stands for any text.

    A numbered graph matches only its own number, or `*` alone.
    """
    if "*" not in pattern:
        return read_graph_name(pattern) == graph
    if isinstance(graph, int):
        return pattern == "*"
    return fnmatchcase(graph, re.sub(r"[?[]", r"[\g<0>]", pattern))
