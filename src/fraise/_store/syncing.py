"""Keep a graph in step with files: it holds each line for as long as some file claims that line.

A claim is a row that says "this file has a line with this text". It holds the text's digest, and
the labels (topics, date and so on) that the file gives the fact. When several files claim one text,
the first path labels it, so the order of syncs does not matter.

A sync never erases. When a line leaves its file, the claim is kept as a dropped one, and a fact
that is left with no claim is hidden. The expiry sweep erases both a week later, and until then the
line can return whole. A claim with no labels marks a line whose fact the user forgot.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from .._core.batching import batched
from .._core.facts import Fact, digest
from .._core.limits import ANCHORS
from .._core.times import DAY
from .._language.changes import WORD
from .._language.edits import edited_pairs
from . import rows
from .reader import Reader
from .rows import HIDDEN
from .writer import Writer

_GRACE = 7 * DAY
# A line that appears this soon after leaving another file was cut and pasted.
_PASTE_WITHIN = DAY // 24
_VALUES_PER_QUERY = 2000
# A line that this many files have dropped is boilerplate, and is no sign of a rename.
_MOST_SHARERS = 20
_FORGOTTEN = b""


class Tracked(msgspec.Struct, gc=False):
    """A file as it was last synced. `stamp` and `content` tell the client whether to read it."""

    path: str
    stamp: str
    content: str


class Change(NamedTuple):
    file: Tracked
    source: str
    # None if only the file's stamp has changed.
    facts: list[Fact] | None
    # The path that the file was moved from.
    was: str | None = None
    # For each fact, how many characters of subject, headings and date come before the line itself.
    prefixes: Sequence[int] = ()


class _Labels(NamedTuple):
    """What a file says about a fact besides its text."""

    path: str
    topics: tuple[str, ...]
    entities: tuple[str, ...]
    said: int | None
    source: str | None
    meta: dict[str, Any] | None
    pinned: bool | None
    expires: int | None = None


class _Claim(NamedTuple):
    """A row of the table `claims`."""

    text: int
    file: int
    labels: bytes
    # A digest of the line without its prefix, which a rename leaves alone. Format 2 had none.
    line: int | None
    # This is set while the line is not in the file.
    erase_after: int | None = None


class _Difference(NamedTuple):
    """How the claims of a file that was read differ from its stored ones."""

    # These include the claims of the file that it was renamed from, and those dropped earlier.
    dropped: list[_Claim]
    added: list[_Claim]
    # Whether the file was missing or empty at the last sync.
    was_absent: bool


class _Correction(NamedTuple):
    """What became of a line's fact after the user corrected it with `replaces:`."""

    # The last version that the user wrote.
    by_hand: Fact
    # The current version, which is a later one if the line has been edited since.
    key: int
    current: Fact


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_Labels).decode


class Plan:
    """The writes that would make a graph match some changed files, and some removed ones.

    Throughout this class, `text` and `file` are the digests of a fact's text and of a path.
    """

    def __init__(
        self, reader: Reader | None, changes: Sequence[Change], removed: Sequence[str], now: int
    ) -> None:
        self._reader, self._changes, self._now = reader, changes, now
        self._removed = {digest(path) for path in (*removed, *[c.was for c in changes if c.was])}
        self.restored: list[Fact] = []
        # These two hold a stored fact's key, the fact, and what it is to become.
        self.edited: list[tuple[int, Fact, Fact]] = []
        self.relabelled: list[tuple[int, Fact, Fact]] = []
        # New wordings of corrected lines. Each is stored as a version that is superseded already.
        self._still_corrected: list[Fact] = []
        # How many lines are left out because the user forgot or corrected their facts.
        self.withheld = 0
        # Whether the plan leads to any erasure later, which only some keys may cause.
        self.erases = False

        # The claims to store, by text and file. None deletes one.
        self._claims: dict[tuple[int, int], _Claim | None] = {}
        # The facts that were read from the files, by text.
        self._read: dict[int, Fact] = {}
        differences, cut = self._compare_files()
        dropped_texts = {c.text for c in chain(cut, *(one.dropped for one in differences))}
        self._load_texts(dropped_texts.union(text for text, _ in self._claims))

        for one in differences:
            self._match_moved(one.dropped, one.added)
        self._match_moved(cut, [claim for one in differences for claim in one.added])
        new = self._settle_claimed()
        for one in differences:
            self._match_edited(one, new)
        self.added = list(new.values())
        self.hidden = [fact for _, fact in self._unclaimed.values() if fact.expires != HIDDEN]
        self.erases |= bool(self.hidden) or any(f.expires is not None for f in self._read.values())

    def _compare_files(self) -> tuple[list[_Difference], list[_Claim]]:
        """Record the claims that change in `_claims`.

        Return the difference in each file that was read, and the claims that any file dropped
        so lately that their lines may have been pasted into one of these.
        """
        read = {
            digest(change.file.path): (change, self._claims_of(change))
            for change in self._changes
            if change.facts is not None
        }
        # A file that dropped these lines in an earlier sync may have been renamed to one of these.
        lines = [claim.line or 0 for _, claims in read.values() for claim in claims]
        others = {claim.file for claim in self._stored("erase_after IS NOT NULL AND line", lines)}
        earlier = defaultdict[int, list[_Claim]](list)
        for claim in self._stored("file", {*self._removed, *read, *others}):
            earlier[claim.file].append(claim)

        kept = {(claim.text, claim.file) for _, claims in read.values() for claim in claims}
        moved = {digest(change.was) for change in self._changes if change.was}
        dropped = defaultdict[int, list[_Claim]](list)
        dropped_by = defaultdict[int | None, list[int]](list)
        for claim in chain.from_iterable(earlier.values()):
            file = claim.file
            if (claim.text, file) in kept:
                continue
            if claim.erase_after is None:
                if file not in read and file not in self._removed:
                    continue
                self._claims[claim.text, file] = claim._replace(erase_after=self._now + _GRACE)
            dropped[file].append(claim)
            if file not in moved:
                dropped_by[claim.line].append(file)

        differences = []
        for file, (change, claims) in read.items():
            present = {claim.text: claim for claim in earlier[file] if claim.erase_after is None}
            added = [claim for claim in claims if claim.text not in present]
            origin = digest(change.was) if change.was else _origin(added, dropped_by, earlier)
            inherited = dropped[origin] if origin else []
            self._claims |= {(c.text, c.file): None for c in inherited if (c.text, file) in kept}
            self._claims |= {(c.text, file): c for c in claims if c != present.get(c.text)}
            gone = [c for c in (*dropped[file], *inherited) if (c.text, file) not in kept]
            differences.append(_Difference(gone, added, was_absent=not present))
        recent = self._now + _GRACE - _PASTE_WITHIN
        cut = [
            c for c in chain(*dropped.values()) if c.erase_after is None or c.erase_after > recent
        ]
        return differences, cut

    def _claims_of(self, change: Change) -> list[_Claim]:
        path, file = change.file.path, digest(change.file.path)
        claims, seen = dict[int, _Claim](), Counter[str]()
        for at, fact in enumerate(change.facts or ()):
            if (text := _text_digest(fact.text)) not in claims:
                line = fact.text[change.prefixes[at] if at < len(change.prefixes) else 0 :]
                labels = _Labels(path, *(getattr(fact, name) for name in _Labels._fields[1:]))
                claims[text] = _Claim(text, file, _encode(labels), _line_digest(line, seen[line]))
                seen[line] += 1
                self._read.setdefault(text, fact)
        return list(claims.values())

    def _load_texts(self, texts: set[int]) -> None:
        """Read the claims on these texts, and their facts."""
        before = list(self._stored("digest", texts))
        self._forgotten = {claim.text for claim in before if claim.labels == _FORGOTTEN}
        # The labels that files gave each text before this sync, and those that they give it after.
        self._old_labels = defaultdict[int, list[_Labels]](list)
        for old in before:
            self._old_labels[old.text] += [_decode(old.labels)] if old.labels else []
        self._labels: dict[int, list[_Labels]] = {}
        for claim in ({(c.text, c.file): c for c in before} | self._claims).values():
            if claim and claim.labels and claim.erase_after is None:
                self._labels.setdefault(claim.text, []).append(_decode(claim.labels))

        # The current version of each text, or else its latest.
        stored = self._reader.facts_by_digest(sorted(texts)) if self._reader else {}
        ordered = sorted(stored.items(), key=lambda item: (item[1].valid_to is None, item[0]))
        self._latest = {_text_digest(fact.text): (key, fact) for key, fact in ordered}
        self._current = {t: held for t, held in self._latest.items() if held[1].valid_to is None}
        self._forgotten -= self._current.keys()
        # The facts that sync made and no file claims any more. Those left at the end are hidden.
        self._unclaimed = {
            text: (key, fact)
            for text, (key, fact) in self._current.items()
            if fact.synced and text not in self._labels
        }
        self._corrected = {
            text: correction
            for text, (_, fact) in self._latest.items()
            if (correction := self._correction_of(fact))
        }
        # The new texts that `_match_moved` has given an existing fact.
        self._moved: set[int] = set()

    def _correction_of(self, fact: Fact) -> _Correction | None:
        """Follow a fact's later versions, if the user wrote the first of them."""
        correction = None
        while self._reader and fact.replaced_by:
            if not (later := self._reader.facts_by_id([fact.replaced_by])):
                return None
            [(key, fact)] = later.items()
            if not fact.synced:
                correction = _Correction(fact, key, fact)
            elif correction:
                correction = _Correction(correction.by_hand, key, fact)
            else:
                return None
        is_gone = fact.expires == HIDDEN and _text_digest(fact.text) not in self._unclaimed
        return None if is_gone else correction

    def _match_moved(self, dropped: list[_Claim], added: list[_Claim]) -> None:
        """Carry over each line whose text changed only in its prefix, as it does in a rename."""
        by_line = {
            line: claim for claim in self._unmatched(dropped) for line in self._line_digests(claim)
        }
        for new in added:
            if new.text in self._current or new.text in self._moved or new.line not in by_line:
                continue
            old = by_line[new.line]
            if old.text in self._forgotten:
                self._forgotten.add(new.text)
            elif old.text in self._corrected and new.text not in self._corrected:
                self._keep_corrected(old.text, new.text)
            elif old.text in self._unclaimed and not self._is_withheld(new.text):
                key, fact = self._take_unclaimed(old.text)
                self.relabelled.append((key, fact, self._labelled(new.text, fact)))
                self._moved.add(new.text)
            else:
                continue
            self._claims[old.text, old.file] = None

    def _unmatched(self, dropped: list[_Claim]) -> list[_Claim]:
        """Leave out the claims that a new line has taken the place of."""
        return [claim for claim in dropped if self._claims.get((claim.text, claim.file), claim)]

    def _keep_corrected(self, old: int, new: int) -> None:
        """Make the correction of one text hold for its new wording too."""
        _, fact = self._latest[new] = self._latest[old]
        self._corrected[new] = self._corrected[old]
        text = self._read[new].text
        self._still_corrected.append(
            replace(fact, text=text, id=None, replaces=None, valid_from=fact.valid_to)
        )

    def _line_digests(self, claim: _Claim) -> list[int | None]:
        """For a claim that format 2 stored, guess the line from its fact's text."""
        if claim.line is not None or claim.text not in self._latest:
            return [claim.line]
        text = self._latest[claim.text][1].text
        return [_line_digest(text, 0), _line_digest(text.partition(": ")[2], 0)]

    def _settle_claimed(self) -> dict[int, Fact]:
        """Bring up to date the facts that will be claimed. Return those that the graph lacks."""
        new, changed = {}, {text for (text, _), claim in self._claims.items() if claim}
        fresh = {c.text for c in self._claims.values() if c and c.erase_after is None}
        for text in dict.fromkeys((*self._read, *changed)):
            if text not in changed or text not in self._labels or text in self._moved:
                continue
            if text in self._current:
                self._relabel(text, *self._current[text])
            elif text in fresh and self._is_withheld(text):
                self.withheld += 1
                self._reinstate_correction(text)
            elif text in fresh:
                new[text] = self._labelled(text, None)
        for (text, file), claim in self._claims.items():
            if claim and text in self._forgotten:
                self._claims[text, file] = claim._replace(labels=_FORGOTTEN)
        return new

    def _relabel(self, text: int, key: int, fact: Fact) -> None:
        wanted = self._labelled(text, fact)
        if fact.expires == HIDDEN:
            self.restored.append(fact)
            fact = replace(fact, expires=None)
        elif not fact.synced:
            # Sync takes over a fact that was imported from this file, and leaves any other alone.
            if (fact.source, fact.expires) != (wanted.source, wanted.expires):
                return
            self.erases = True
        if wanted != fact:
            self.erases |= wanted.expires != fact.expires
            self.relabelled.append((key, fact, wanted))

    def _reinstate_correction(self, text: int) -> None:
        """If a checkout undoes the edit of a corrected line, make the correction current again."""
        if text not in self._corrected:
            return
        by_hand, _, current = self._corrected[text]
        if (edit := _text_digest(current.text)) in self._unclaimed and current is not by_hand:
            # The copy is marked as synced, or it would count as a correction of the edit.
            copy = replace(
                by_hand, id=None, valid_to=None, replaced_by=None, expires=None, synced=True
            )
            self.edited.append((*self._take_unclaimed(edit), copy))

    def _match_edited(self, difference: _Difference, new: dict[int, Fact]) -> None:
        """Take out of `new` each line that is plainly a dropped one, edited."""
        olds = {
            claim.text: claim
            for claim in self._unmatched(difference.dropped)
            # Only a file that was away as a whole can edit a line that an earlier sync dropped.
            if (difference.was_absent or claim.erase_after is None) and self._can_edit(claim.text)
        }
        dropped, added = list(olds), [claim.text for claim in difference.added if claim.text in new]
        for old_at, new_at in edited_pairs(
            [self._latest[text][1].text for text in dropped], [new[text].text for text in added]
        ):
            old, text = dropped[old_at], added[new_at]
            line = new.pop(text)
            self._claims[old, olds[old].file] = None
            if old in self._unclaimed:
                key, fact = self._take_unclaimed(old)
            elif old in self._current:
                key, fact = self._current[old]
            elif self._overrules_correction(old, line):
                _, key, fact = self._corrected[old]
            else:
                self._keep_corrected(old, text)
                self.withheld += 1
                continue
            self.edited.append((key, fact, self._with_users_labels(line, fact)))

    def _can_edit(self, text: int) -> bool:
        """Return whether a dropped line's fact is synced, was corrected, or is a correction."""
        if text in self._unclaimed:
            return True
        if text in self._current:
            _, fact = self._current[text]
            return bool(fact.replaces) and not fact.synced and self._can_supersede(fact)
        return text in self._corrected and text not in self._labels

    def _overrules_correction(self, old: int, edited: Fact) -> bool:
        """Return whether the edit of a corrected line changes a word that the correction removed.

        If it changes none, the line is still wrong. Otherwise the edit is the user's latest word.
        """
        correction, words = self._corrected[old], _words(self._latest[old][1])
        wrong = words - _words(correction.by_hand) or words
        return not wrong <= _words(edited) and self._can_supersede(correction.current)

    def _can_supersede(self, correction: Fact) -> bool:
        """Return False for another line's fact, and for one with a key, a thread or an expiry."""
        text = _text_digest(correction.text)
        if text in self._latest:
            is_taken = text in self._labels or text in self._unclaimed
        else:
            is_taken = any(claim.erase_after is None for claim in self._stored("digest", [text]))
        is_taken |= any(fact.id == correction.id for _, fact, _ in self.edited)
        return not (is_taken or correction.key or correction.thread or correction.expires)

    def _take_unclaimed(self, text: int) -> tuple[int, Fact]:
        key, fact = self._unclaimed.pop(text)
        if fact.expires == HIDDEN:
            self.restored.append(fact)
        else:
            self.erases |= fact.expires is not None
        return key, fact

    def _labelled(self, text: int, earlier: Fact | None) -> Fact:
        """Return the fact with its first file's labels, and what it keeps of an earlier version."""
        labels = min(self._labels[text], key=lambda one: one.path)._asdict()
        del labels["path"]
        labels["pinned"] = bool(labels["pinned"])
        if earlier is None:
            return replace(self._read[text], synced=True, **labels)
        labels["said"] = earlier.said if labels["said"] is None else labels["said"]
        fact = replace(earlier, text=self._read.get(text, earlier).text, synced=True, **labels)
        return self._with_users_labels(fact, earlier)

    def _with_users_labels(self, fact: Fact, earlier: Fact) -> Fact:
        """Add the pin and the anchors of an earlier version that no file gave it."""
        given = self._old_labels[_text_digest(earlier.text)]
        fact.pinned = fact.pinned or (earlier.pinned and not any(one.pinned for one in given))
        for kind in ("topics", "entities"):
            by_files = {name for one in given for name in getattr(one, kind)}
            own = [name for name in getattr(earlier, kind) if name not in by_files]
            setattr(fact, kind, (*dict.fromkeys((*getattr(fact, kind), *own)),)[:ANCHORS])
        return fact

    def _is_withheld(self, text: int) -> bool:
        return text in self._forgotten or text in self._corrected

    def _stored(self, column: str, wanted: Iterable[int]) -> Iterator[_Claim]:
        query = f"""SELECT digest, file, labels, line, erase_after FROM claims
            WHERE graph = ? AND {column} IN carray(?)"""
        return map(_Claim._make, _rows(self._reader, query, wanted))

    def apply(self, writer: Writer) -> None:
        """Write the plan to the graph."""
        self._store_files(writer)
        self._store_claims(writer)
        writer.restore(self.restored)
        now, successors = writer.now, self.edited[:]
        for key, held, wanted in self.relabelled:
            keeps_anchors = {*held.topics} <= {*wanted.topics}
            keeps_anchors &= {*held.entities} <= {*wanted.entities}
            if keeps_anchors and held.text == wanted.text:
                wanted.valid_from = min(held.valid_from or now, wanted.said or now)
                writer.rewrite(key, rows.draft(wanted))
            else:
                # An index cannot change a fact's text or drop an anchor, so this takes a new
                # version. The id passes to that version, since it is still the same line.
                successors.append((key, held, wanted))
        writer.renumber([held for _, held, wanted in successors if wanted.id])
        for _, held, fact in successors:
            fact.replaces, fact.valid_from = held.id, max(now, held.valid_from or now)
        facts = [*[fact for _, _, fact in successors], *self.added, *self._still_corrected]
        for fact in facts:
            fact.written, fact.said = now, now if fact.said is None else fact.said
            fact.valid_from = fact.said if fact.valid_from is None else fact.valid_from
        first_key = writer.graph.next_key
        if facts:
            writer.insert(list(map(rows.draft, facts)))
        for new_key, (key, held, fact) in enumerate(successors, first_key):
            writer.supersede(key, fact)
            if fact.text == held.text:
                writer.copy_vectors(key, new_key)
        writer.hide(self.hidden, now + _GRACE)

    def _store_files(self, writer: Writer) -> None:
        sql, graph = writer.sql, writer.graph.id
        query = "DELETE FROM files WHERE graph = ? AND file = ?"
        sql.many(query, [(graph, file) for file in self._removed])
        sql.many(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (graph, file) DO UPDATE SET "
            "path = excluded.path, source_digest = excluded.source_digest, "
            "stamp = excluded.stamp, content = excluded.content",
            [
                (graph, digest(f.path), f.path.encode(), digest(source), f.stamp, f.content)
                for f, source, facts, *_ in self._changes
                if facts is not None
            ],
        )
        # The content differs if another process has synced or imported the file meanwhile.
        sql.many(
            "UPDATE files SET stamp = ? WHERE graph = ? AND file = ? AND content = ?",
            [
                (f.stamp, graph, digest(f.path), f.content)
                for f, _, facts, *_ in self._changes
                if facts is None
            ],
        )

    def _store_claims(self, writer: Writer) -> None:
        sql, graph = writer.sql, writer.graph.id
        sql.many(
            "DELETE FROM claims WHERE graph = ? AND digest = ? AND file = ?",
            [(graph, *names) for names, claim in self._claims.items() if claim is None],
        )
        sql.many(
            "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (graph, digest, file) "
            "DO UPDATE SET labels = excluded.labels, line = excluded.line, "
            "erase_after = excluded.erase_after",
            [(graph, *claim) for claim in self._claims.values() if claim],
        )


def tracked(reader: Reader, after: str | None, limit: int) -> list[Tracked]:
    """Return one page of the graph's synced files, starting after the given path."""
    found = reader.sql.rows(
        "SELECT path, stamp, content FROM files WHERE graph = ? AND file > ? AND path IS NOT NULL "
        "ORDER BY file LIMIT ?",
        (reader.graph.id, -1 if after is None else digest(after), limit),
    )
    return [Tracked(path.decode(), stamp, content) for path, stamp, content in found]


def mark_forgotten(writer: Writer, keys: Sequence[int]) -> list[str]:
    """Keep sync from bringing back these facts, which the caller is about to erase.

    Returns the paths of the files that still hold their lines.
    """
    graph, doomed = writer.graph.id, set(keys)
    query = """SELECT digest FROM claims WHERE graph = ? AND digest IN
        (SELECT digest FROM facts WHERE address IN carray(?))"""
    texts = {text for (text,) in _rows(writer, query, [writer.base + key for key in keys])}
    query = """SELECT digest, address FROM facts
        WHERE graph = ? AND valid_to IS NULL AND digest IN carray(?)"""
    texts -= {text for text, at in _rows(writer, query, texts) if at - writer.base not in doomed}
    query = """SELECT labels FROM claims
        WHERE graph = ? AND erase_after IS NULL AND digest IN carray(?)"""
    paths = {_decode(labels).path for (labels,) in _rows(writer, query, texts) if labels}
    query = "UPDATE claims SET labels = ? WHERE graph = ? AND digest = ?"
    writer.sql.many(query, [(_FORGOTTEN, graph, text) for text in texts])
    return sorted(paths)


def without_forgotten(reader: Reader | None, facts: list[Fact]) -> list[Fact]:
    """Drop the incoming facts that are forgotten lines of synced files. An export's are kept."""
    query = "SELECT 1 FROM claims WHERE graph = ? LIMIT 1"
    if reader is None or not reader.sql.rows(query, (reader.graph.id,)):
        return facts
    texts = [None if fact.id or fact.thread else _text_digest(fact.text) for fact in facts]
    query = """SELECT digest FROM claims WHERE graph = ? AND digest IN carray(?)
        AND length(labels) = 0 AND NOT EXISTS
        (SELECT 1 FROM facts WHERE facts.graph = claims.graph AND facts.digest = claims.digest)"""
    forgotten = {text for (text,) in _rows(reader, query, filter(None, texts))}
    return [fact for fact, text in zip(facts, texts, strict=True) if text not in forgotten]


def note_imported(writer: Writer, files: Iterable[tuple[str, int]]) -> None:
    """Record each imported file's source and the digest of its path, for `files_named`.

    If the file is synced too, the next sync reads it again and takes over the imported facts.
    """
    writer.sql.many(
        "INSERT INTO files VALUES (?, ?, NULL, ?, '', '') "
        "ON CONFLICT (graph, file) DO UPDATE SET content = ''",
        [(writer.graph.id, file, digest(source)) for source, file in files],
    )


def files_named(reader: Reader, source: str) -> int:
    """Count the imported and synced files that have this source."""
    query = "SELECT count(*) FROM files WHERE graph = ? AND source_digest = ?"
    return int(reader.sql.rows(query, (reader.graph.id, digest(source)))[0][0])


def forget_imported(writer: Writer, source: str) -> None:
    query = "DELETE FROM files WHERE graph = ? AND source_digest = ? AND path IS NULL"
    writer.sql.rows(query, (writer.graph.id, digest(source)))


def _origin(
    added: list[_Claim], dropped_by: dict[int | None, list[int]], earlier: dict[int, list[_Claim]]
) -> int | None:
    """Find the file that was renamed to this one: it lost half of its lines or more to it."""
    holders = (set(dropped_by.get(c.line, ())[: _MOST_SHARERS + 1]) - {c.file} for c in added)
    shared = Counter(file for files in holders if len(files) < _MOST_SHARERS for file in files)
    return next((file for file, n in shared.most_common() if len(earlier[file]) <= 2 * n), None)


def _rows(reader: Reader | None, query: str, wanted: Iterable[int]) -> Iterator[Any]:
    """Run a query that takes the graph's id and an array, on a part of the array at a time."""
    if reader is not None:
        for some in batched(wanted, _VALUES_PER_QUERY):
            yield from reader.sql.rows(query, (reader.graph.id, reader.sql.array(some)))


def _words(fact: Fact) -> set[str]:
    return set(WORD.findall(fact.text.lower()))


def _text_digest(text: str) -> int:
    return rows.text_digest(text, is_turn=False)


def _line_digest(line: str, repeats: int) -> int:
    """Hash a line. `repeats` counts its earlier occurrences in the file, under other headings."""
    return digest(f"{repeats} {line}")
