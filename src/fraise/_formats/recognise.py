"""List the formats that import reads, and recognise which of them a file is in."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePath

from . import export, json_values, mcp_memory, mem0, statements
from .chats import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    cursor,
    gemini,
    messages,
    opencode,
)
from .document import Document, Entry, Report, Unrecognised
from .notes import markdown, plain
from .tables import delimited, json_records

_Reader = Callable[[Document], Iterator[Entry]]


READERS: dict[str, _Reader] = {
    "fraise": export.read,
    "csv": delimited.read,
    "tsv": delimited.read,
    "text": plain.read,
    "markdown": markdown.read,
    "fql": statements.read,
    "mcp-memory": mcp_memory.read,
    "mem0": mem0.read,
    "chatgpt": chatgpt.read,
    "claude": claude_ai.read,
    "claude-code": claude_code.read,
    "codex": codex.read,
    "opencode": opencode.read,
    "gemini": gemini.read,
    "copilot": copilot.read,
    "cursor": cursor.read,
    "messages": messages.read,
    "json": json_records.read,
}
# These are read through `turns.Thread.turns`, which masks their secrets.
CHATS = {"chatgpt", "claude", "claude-code", "codex", "opencode", "messages"}
CHATS |= {"gemini", "copilot", "cursor"}

# The endings that are read in a folder. A .txt file is recognised by its content.
_SUFFIXES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".md", ".markdown", ".mdc", ".mdx"), "markdown"),
    **{".csv": "csv", ".tsv": "tsv", ".fql": "fql", ".txt": None},
}
_JSON_FORMATS = {
    "fraise": export.recognises,
    "chatgpt": chatgpt.recognises,
    "claude": claude_ai.recognises,
    "claude-code": claude_code.recognises,
    "codex": codex.recognises,
    "opencode": opencode.recognises,
    "gemini": gemini.recognises,
    "copilot": copilot.recognises,
    "mem0": mem0.recognises,
    "mcp-memory": mcp_memory.recognises,
    "messages": messages.recognises,
}
_JSON = re.compile(r'\s*(?:\[\s*){0,2}\{\s*["\'}/]|\s*\[\s*(?:"|\]\s*\Z)')
_MARKUP = re.compile(r"\s*<(?:!doctype|html|\?xml)", re.IGNORECASE)
# A transcript may open with lines of kinds that are new to us.
_VALUES_LOOKED_AT = 20
# A larger text file is taken for a program's list, even if a line of it starts with #.
_LARGEST_NOTE_BYTES = 1 << 20


def is_candidate(name: str) -> bool:
    """Whether a file in a folder or zip is worth opening."""
    path = PurePath(name.lower())
    is_history = path.name.endswith(".jsonl.zst") or path.match("opencode*.db")
    return path.suffix in _SUFFIXES or is_history


def recognise(document: Document) -> str:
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
            for name, recognises in _JSON_FORMATS.items():
                if recognises(first):
                    return name
        leading.append(value)
    if not leading and document.report.left_out:
        raise Unrecognised("has no whole line")
    if leading and not any(json_records.recognises(value, document) for value in leading):
        raise json_records.unrecognised(leading[0])
    return "json"
