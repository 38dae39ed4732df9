"""What a sync means: the graph holds each line for as long as some file claims it.

A claim names its fact by the text's digest, and holds the labels that its file would give it. Of
several claims, that of the first path labels the fact, so the order of syncs makes no difference.
Only facts that a sync made are ever changed: remembering one by hand takes it out of sync's hands.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from .._facts import Fact, digest
from .._language.edits import same_lines
from . import rows
from .reader import Reader
from .writer import Writer

_AT_ONCE = 2000


class Tracked(msgspec.Struct, gc=False):
    """A file as it was last synced. `stamp` and `content` tell the client whether to read it."""

    path: str
    stamp: str
    content: str


class Change(NamedTuple):
    file: Tracked
    source: str
    # None if it was only touched.
    facts: list[Fact] | None
    # The path that it was moved from.
    was: str | None = None


class _Labels(NamedTuple):
    path: str
    topics: tuple[str, ...]
    entities: tuple[str, ...]
    said: int | None
    source: str | None
    meta: dict[str, Any] | None
    pinned: bool


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_Labels).decode
# By a text's digest, then by file: the encoded labels.
_Claims = dict[int, dict[int, bytes]]


@dataclass
class Plan:
    changes: Sequence[Change]
    removed: list[int]
    # Claims by (digest, file), to store or, with None, to drop.
    claims: dict[tuple[int, int], bytes | None] = field(default_factory=dict)
    added: list[Fact] = field(default_factory=list)
    # Each with the key of the fact that it supersedes, or that it is.
    edited: list[tuple[int, Fact]] = field(default_factory=list)
    relabelled: list[tuple[int, Fact, Fact]] = field(default_factory=list)
    gone: dict[int, Fact] = field(default_factory=dict)
    # The sources under which some new lines were found to be imported already.
    imported: set[str] = field(default_factory=set)


def tracked(reader: Reader, after: str | None, limit: int) -> list[Tracked]:
    found = reader.sql.rows(
        "SELECT path, stamp, content FROM files WHERE graph = ? AND file > ? AND path IS NOT NULL "
        "ORDER BY file LIMIT ?",
        (reader.graph.id, -1 if after is None else digest(after), limit),
    )
    return [Tracked(path.decode(), stamp, content) for path, stamp, content in found]


def plan(reader: Reader | None, changes: Sequence[Change], removed: Sequence[str]) -> Plan:
    """What would make the graph match these files, and no longer those."""
    moved = [change.was for change in changes if change.was]
    made = Plan(changes, [digest(path) for path in (*removed, *moved)])
    read = [change for change in changes if change.facts is not None]
    before = _claimed_by(reader, [*made.removed, *[digest(c.file.path) for c in read]])
    made.claims = {(text, file): None for file, claims in before.items() for text in claims}
    formerly = _current(
        reader, {_known_as(f.formerly) for c in read for f in c.facts or () if f.formerly}
    )
    # The facts that some file has not claimed before, and each file's new and dropped ones.
    fresh: dict[int, Fact] = {}
    differences = []
    for change in read:
        file, lines = digest(change.file.path), _lines(change, formerly)
        had = {**before.get(digest(change.was or ""), {}), **before.get(file, {})}
        for text, fact in lines.items():
            made.claims[text, file] = labels = _encode(_labels(change.file.path, fact))
            if before.get(file, {}).get(text) == labels:
                del made.claims[text, file]
            elif text not in had:
                fresh.setdefault(text, fact)
        differences.append((had.keys() - lines.keys(), [t for t in lines if t not in had]))

    claims = _claims_on(reader, made.claims)
    held = _current(reader, claims)
    new: dict[int, Fact] = {}
    for text, by_file in claims.items():
        key, stored = held.get(text, (0, None))
        first = min(map(_decode, by_file.values()), key=lambda one: one.path, default=None)
        if first is None:
            made.gone |= {key: stored} if stored and stored.synced else {}
        elif stored is None:
            # An old claim with no fact was corrected by hand, and must not come back.
            new |= {text: _labelled(fresh[text], first)} if text in fresh else {}
        elif stored.synced and (wanted := _labelled(stored, first)) != stored:
            made.relabelled.append((key, stored, wanted))
        elif not stored.synced and text in fresh and stored.source == (first.source or ""):
            made.imported.add(stored.source)
    for dropped, added in differences:
        olds = [
            held[text] for text in sorted(dropped) if text in held and held[text][0] in made.gone
        ]
        news = [text for text in added if text in new]
        for old, at in same_lines([fact.text for _, fact in olds], [new[t].text for t in news]):
            key, fact = olds[old]
            made.edited.append((key, replace(new.pop(news[at]), replaces=fact.id)))
            del made.gone[key]
    made.added = [new[text] for text in fresh if text in new]
    return made


def apply(writer: Writer, made: Plan) -> None:
    _keep_claims(writer, made)
    now, successors = writer.now, made.edited[:]
    for key, held, wanted in made.relabelled:
        wanted.valid_from = min(held.valid_from or now, wanted.said or now)
        if {*held.topics} <= {*wanted.topics} and {*held.entities} <= {*wanted.entities}:
            writer.rewrite(key, rows.draft(wanted))
        else:  # An index cannot take an anchor off a fact, so that takes a new version.
            successors.append((key, replace(wanted, id=None, replaces=held.id)))
    olds = writer.facts_by_key([key for key, _ in successors]) if successors else {}
    for fact in made.added:
        fact.said = fact.valid_from = now if fact.said is None else fact.said
    for key, fact in successors:
        fact.said = now if fact.said is None else fact.said
        fact.valid_from = max(now, olds[key].valid_from or now)
    first_key, facts = writer.graph.next_key, [*[fact for _, fact in successors], *made.added]
    if facts:
        writer.insert([rows.draft(_stamped(fact, now)) for fact in facts])
    for new_key, (key, fact) in enumerate(successors, first_key):
        writer.supersede(key, fact)
        if fact.text == olds[key].text:
            writer.copy_vectors(key, new_key)
    writer.erase(writer.versions([fact.id or "" for fact in made.gone.values()]))


def note_imported(writer: Writer, files: Iterable[tuple[str, int]]) -> None:
    """Each file's source and a digest of its path, so that `forget source:` can warn."""
    writer.sql.many(
        "INSERT INTO files VALUES (?, ?, NULL, ?, '', '') ON CONFLICT DO NOTHING",
        [(writer.graph.id, file, digest(source)) for source, file in files],
    )


def files_named(reader: Reader, source: str) -> int:
    query = "SELECT count(*) FROM files WHERE graph = ? AND source_digest = ?"
    return int(reader.sql.rows(query, (reader.graph.id, digest(source)))[0][0])


def forget_imported(writer: Writer, source: str) -> None:
    query = "DELETE FROM files WHERE graph = ? AND source_digest = ? AND path IS NULL"
    writer.sql.rows(query, (writer.graph.id, digest(source)))


def _keep_claims(writer: Writer, made: Plan) -> None:
    sql, graph = writer.sql, writer.graph.id
    sql.many("DELETE FROM files WHERE graph = ? AND file = ?", [(graph, f) for f in made.removed])
    sql.many(
        "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (graph, file) DO UPDATE SET "
        "path = excluded.path, source_digest = excluded.source_digest, stamp = excluded.stamp, "
        "content = excluded.content",
        [
            (graph, digest(file.path), file.path.encode(), digest(source), file.stamp, file.content)
            for file, source, facts, _ in made.changes
            if facts is not None
        ],
    )
    # Unless one of its facts was forgotten meanwhile, which has cleared `content`.
    sql.many(
        "UPDATE files SET stamp = ? WHERE graph = ? AND file = ? AND content = ?",
        [
            (f.stamp, graph, digest(f.path), f.content)
            for f, _, facts, _ in made.changes
            if facts is None
        ],
    )
    sql.many(
        "DELETE FROM claims WHERE graph = ? AND digest = ? AND file = ?",
        [(graph, *claim) for claim, labels in made.claims.items() if labels is None],
    )
    sql.many(
        "INSERT INTO claims VALUES (?, ?, ?, ?) "
        "ON CONFLICT (graph, digest, file) DO UPDATE SET labels = excluded.labels",
        [(graph, *claim, labels) for claim, labels in made.claims.items() if labels],
    )


def _lines(change: Change, formerly: dict[int, tuple[int, Fact]]) -> dict[int, Fact]:
    """A line that an earlier release imported in other words is claimed in those."""
    lines: dict[int, Fact] = {}
    for fact in change.facts or ():
        imported = formerly.get(_known_as(fact.formerly or ""), (0, None))[1]
        is_imported = imported and not imported.synced and imported.source == fact.source
        lines.setdefault(_known_as(imported.text if imported and is_imported else fact.text), fact)
    return lines


def _known_as(text: str) -> int:
    return rows.text_digest(text, False)


def _labels(path: str, fact: Fact) -> _Labels:
    pinned = bool(fact.pinned)
    return _Labels(path, fact.topics, fact.entities, fact.said, fact.source, fact.meta, pinned)


def _labelled(fact: Fact, labels: _Labels) -> Fact:
    own = labels._asdict() | {"said": fact.said if labels.said is None else labels.said}
    del own["path"]
    return replace(fact, **own)


def _stamped(fact: Fact, now: int) -> Fact:
    fact.written, fact.synced = now, True
    return fact


def _claimed_by(reader: Reader | None, files: list[int]) -> dict[int, dict[int, bytes]]:
    """By file, then by a text's digest."""
    found: dict[int, dict[int, bytes]] = {}
    for text, file, labels in _claim_rows(reader, "file", files):
        found.setdefault(file, {})[text] = labels
    return found


def _claims_on(reader: Reader | None, changed: dict[tuple[int, int], bytes | None]) -> _Claims:
    """All the claims on the texts that have some changed, as they will be."""
    claims: _Claims = {text: {} for text, _ in changed}
    for text, file, labels in _claim_rows(reader, "digest", list(claims)):
        claims[text][file] = labels
    for (text, file), labels in changed.items():
        claims[text].pop(file, None)
        claims[text] |= {file: labels} if labels else {}
    return claims


def _claim_rows(reader: Reader | None, column: str, wanted: list[int]) -> Iterator[Any]:
    query = f"SELECT digest, file, labels FROM claims WHERE graph = ? AND {column} IN carray(?)"
    for start in range(0, len(wanted), _AT_ONCE):
        if reader is not None:
            some = reader.sql.array(wanted[start : start + _AT_ONCE])
            yield from reader.sql.rows(query, (reader.graph.id, some))


def _current(reader: Reader | None, digests: Iterable[int]) -> dict[int, tuple[int, Fact]]:
    """By digest, the key and the fact."""
    found = reader.facts_by_digest(sorted(digests)) if reader else {}
    return {_known_as(f.text): (key, f) for key, f in found.items() if f.valid_to is None}
