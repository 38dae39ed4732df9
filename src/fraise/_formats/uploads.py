"""Build and check the request bodies that carry imported and synced facts to a server."""

from datetime import datetime

import msgspec

from .._core import checks, limits, times
from .._core.facts import Fact
from .._store.syncing import Change, Tracked
from . import export


class SentFact(export.Record, omit_defaults=True, kw_only=True):
    row_length: int = 0


class Import(msgspec.Struct, omit_defaults=True):
    facts: list[SentFact]
    dry_run: bool = False
    # The ids of superseded facts that earlier parts of the same import held.
    history: list[str] = []
    # For each file that was read: its facts' source, and a digest of its path in decimal.
    files: list[tuple[str, str]] = []
    # Whether to store turns that were forgotten.
    revive: bool = False


class SentFile(msgspec.Struct, omit_defaults=True):
    path: str
    stamp: str
    content: str
    source: str
    facts: list[SentFact] | None = None
    was: str | None = None
    prefixes: list[int] = []


class Sync(msgspec.Struct, omit_defaults=True):
    files: list[SentFile]
    removed: list[str] = []
    dry_run: bool = False


def sent(fact: Fact) -> SentFact:
    return SentFact(**msgspec.structs.asdict(export.record(fact)), row_length=fact.row_length)


def size(fact: Fact) -> int:
    """Return how many bytes a fact takes in a request's body."""
    return len(msgspec.json.encode(sent(fact))) + 1


def sent_file(change: Change) -> SentFile:
    facts = None if change.facts is None else list(map(sent, change.facts))
    file = change.file
    return SentFile(
        file.path, file.stamp, file.content, change.source, facts, change.was, [*change.prefixes]
    )


def received(record: SentFact, longest_vector: int) -> Fact:
    """Check a fact that a client sent. Raises ValueError, as for the same fact in a file."""
    return checks.checked_fact(export.fact_of(record, _instant, longest_vector))


def _instant(text: str) -> int:
    moment = msgspec.convert(text, datetime)
    if moment.utcoffset() is None:
        raise ValueError(f"{text} has no time zone; end it with Z or an offset")
    return times.micros(moment)


def received_file(file: SentFile, longest_vector: int) -> Change:
    longest = max(map(len, (file.path, file.source, file.was or "")))
    if not file.path or longest > limits.PATH_CHARACTERS:
        raise ValueError(f"a path has 1 to {limits.PATH_CHARACTERS} characters")
    marks = file.stamp + file.content
    if not (marks.isascii() and marks.isprintable() and len(marks) <= limits.PATH_CHARACTERS):
        raise ValueError("stamp and content are short, and in printable ASCII")
    facts = None if file.facts is None else [received(one, longest_vector) for one in file.facts]
    if any(
        f.thread or f.key or f.id or f.replaces or f.replaced_by or f.valid_to is not None
        for f in facts or ()
    ):
        raise ValueError("a sync takes plain, new facts; import turns and exports instead")
    tracked = Tracked(file.path, file.stamp, file.content)
    return Change(tracked, file.source, facts, file.was, file.prefixes)


def received_origins(files: list[tuple[str, str]]) -> list[tuple[str, int]]:
    if not all(
        file.isascii() and file.isdigit() and len(file) < 20 and int(file) < 1 << 62
        for _, file in files
    ):
        raise ValueError("a file's digest is a whole number of up to 62 bits")
    return [(source, int(file)) for source, file in files]
