"""List the formats that import reads, and recognise a file's format and encoding."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from .._core.strings import encoding_of
from . import delimited, export, json_values, memory_systems, records, statements
from .chats import accounts, claude_code, codex, copilot, cursor, gemini, messages, opencode
from .document import Document, Entry, File, Report, Unreadable, Unrecognised
from .notes import markdown, plain


class Reader(NamedTuple):
    read: Callable[[Document], Iterator[Entry]]
    # For a JSON format, whether one of a file's first objects shows that the file is in it.
    recognises: Callable[[dict[str, Any]], bool] | None = None
    # A chat's secrets are masked. A table's rows get details appended if they share a text.
    kind: Literal["chat", "table", "other"] = "other"


# The JSON formats are tried in this order.
READERS = {
    "fraise": Reader(export.read, export.recognises),
    "csv": Reader(delimited.read, kind="table"),
    "tsv": Reader(delimited.read, kind="table"),
    "text": Reader(plain.read),
    "markdown": Reader(markdown.read),
    "fql": Reader(statements.read),
    "chatgpt": Reader(accounts.read_chatgpt, accounts.recognises_chatgpt, "chat"),
    "claude": Reader(accounts.read_claude, accounts.recognises_claude, "chat"),
    "claude-code": Reader(claude_code.read, claude_code.recognises, "chat"),
    "codex": Reader(codex.read, codex.recognises, "chat"),
    "opencode": Reader(opencode.read, opencode.recognises, "chat"),
    "gemini": Reader(gemini.read, gemini.recognises, "chat"),
    "copilot": Reader(copilot.read, copilot.recognises, "chat"),
    "cursor": Reader(cursor.read, kind="chat"),
    "mem0": Reader(memory_systems.read_mem0, memory_systems.recognises_mem0),
    "mcp-memory": Reader(memory_systems.read_mcp, memory_systems.recognises_mcp),
    "messages": Reader(messages.read, messages.recognises, "chat"),
    "json": Reader(records.read_json, kind="table"),
}
CHATS = {name for name, reader in READERS.items() if reader.kind == "chat"}

# The endings that are read in a folder. A .txt file is recognised by its content.
_SUFFIXES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".md", ".markdown", ".mdc", ".mdx"), "markdown"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".fql": "fql",
    ".txt": None,
}
_JSON = re.compile(r'\s*(?:\[\s*){0,2}\{\s*["\'}/]|\s*\[\s*(?:"|\]\s*\Z)')
_MARKUP = re.compile(r"\s*<(?:!doctype|html|\?xml)", re.IGNORECASE)
# A transcript may open with lines of kinds that are new to us.
_VALUES_LOOKED_AT = 20
# A larger text file is never taken for Markdown, even if a line of it starts with #.
_LARGEST_NOTE_BYTES = 1 << 20

_HEAD_BYTES = 4096
_BLOCK_CHARACTERS = 1 << 20
_SAMPLE_LINES = 200
# How files that are not text begin, and what to tell the user about each kind.
_NOT_TEXT = (
    ((b"SQLite format 3\0",), "is a database; for one of Fraise's, export from it with --db"),
    ((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"), "is compressed; unpack it first"),
    ((b"%PDF-", b"{\\rtf", b"\xd0\xcf\x11\xe0"), "is a document; save it as text or CSV first"),
)
# Python decodes each byte that is not UTF-8 as one of these surrogates.
STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def is_candidate(name: str) -> bool:
    """Whether a file in a folder or zip is worth opening."""
    path = PurePath(name.lower())
    is_history = path.name.endswith(".jsonl.zst") or path.match("opencode*.db")
    return path.suffix in _SUFFIXES or is_history


def detect_format(document: Document) -> str:
    """Choose the format by the name's ending where that settles it and otherwise by the content."""
    if opencode.is_database(document.file):
        return "opencode"
    if cursor.is_transcript(document.file):
        return "cursor"
    by_name = _SUFFIXES.get(PurePath(document.file.name).suffix.lower())
    if by_name and by_name != "json":
        return by_name
    with document.open() as text:
        head = text.read(1 << 16).lstrip("\ufeff")
    if by_name or _JSON.match(head):
        return _json_format(replace(document, report=Report()))
    if _MARKUP.match(head):
        raise Unrecognised("is HTML or XML; save it as text, or read it as such with --format text")
    if statements.recognises(head):
        return "fql"
    if document.options.columns or delimited.recognises(document):
        return "csv"
    is_note = document.file.size <= _LARGEST_NOTE_BYTES and markdown.recognises(head)
    return "markdown" if is_note else "text"


def _json_format(document: Document) -> str:
    leading = []
    # A session that has only just begun is no reason to refuse the folder that it is in.
    growing = not document.file.named and document.file.name.endswith(".jsonl")
    for _, value, _ in islice(json_values.values(document, growing=growing), _VALUES_LOOKED_AT):
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and "text" not in document.options.columns:
            for name, reader in READERS.items():
                if reader.recognises and reader.recognises(first):
                    return name
        leading.append(value)
    if not leading and document.report.left_out:
        raise Unrecognised("has no whole line")
    if leading and not any(records.recognises_json(value, document) for value in leading):
        raise records.unrecognised_json(leading[0])
    return "json"


def detect_encoding(file: File) -> str:
    """Return a file's encoding, or raise Unreadable with the reason why it is not text."""
    if opencode.is_database(file):  # Its reader opens it with SQLite, and not as text.
        return "utf-8"
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    if _is_blank(head):
        raise Unrecognised("is empty; check what wrote it")
    for signatures, problem in _NOT_TEXT:
        if head.startswith(signatures):
            raise Unrecognised(problem)
    # UTF-16 and UTF-32 have a byte-order mark or many NULs.
    is_wide = head.count(0) > len(head) // 20 or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    if encoding := encoding_of(head if is_wide else _non_utf8_sample(file)):
        return encoding
    if b"\0" in head:
        raise Unrecognised("is not text, or is cut short; save it as text, Markdown, CSV or JSON")
    raise Unreadable(
        "the text is neither UTF-8 nor Western European; name its encoding with --encoding (such "
        "as cp1250, cp1251, cp932, gbk or cp949), or save it as UTF-8"
    )


def is_blank(file: File) -> bool:
    with file.open() as stream:
        return _is_blank(stream.read(_HEAD_BYTES))


def _is_blank(head: bytes) -> bool:
    """Whether these are all of a file's bytes, and only white space and byte-order marks."""
    return len(head) < _HEAD_BYTES and not head.strip(b"\xef\xbb\xbf\xff\xfe\0\r\n\t ")


def _non_utf8_sample(file: File) -> bytes:
    """Return some lines that are not UTF-8, or nothing if the file is mostly UTF-8.

    A few stray bytes in a UTF-8 file then spoil only their own lines, which are reported.
    """
    lines: list[str] = []
    # The number of valid characters outside ASCII, minus the number of stray bytes.
    balance = 0
    with io.TextIOWrapper(file.open(), "utf-8", "surrogateescape") as text:
        while block := text.read(_BLOCK_CHARACTERS):
            if block.isascii():
                continue
            balance += _NOT_ASCII.subn("", block)[1] - STRAY_BYTE.subn("", block)[1]
            if len(lines) < _SAMPLE_LINES:
                lines += filter(STRAY_BYTE.search, block.splitlines(keepends=True))
    # A transcript that is being written may end in the middle of a character.
    is_cut = (
        file.name.endswith(".jsonl") and len(lines) == 1 and bool(STRAY_BYTE.match(lines[0][-1]))
    )
    sample = "" if balance >= 0 or is_cut else "".join(lines[:_SAMPLE_LINES])
    return sample.encode(errors="surrogateescape")
