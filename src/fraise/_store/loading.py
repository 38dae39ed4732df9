"""Import facts: add those that the graph lacks in every version, and change nothing else.

A coding agent's turn may be stored already in another form. A forked session copies turns into a
new thread, a hook dates a turn by its own clock, and another release may have cleaned or masked its
text differently.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import msgspec

from .._core.facts import CAPTURED, CODING_AGENTS, HOOK_LAG, TURN_KEY, Fact, digest, thread_digest
from . import remembering, rows, table_rows
from .reader import Reader
from .rows import Draft
from .writer import Writer

# A captured turn in other words is still known by this many characters at its start or its end.
_END_CHARACTERS = 60
_TURNS = """SELECT said, meta, text FROM facts
    WHERE graph = ? AND thread_digest = ? AND said BETWEEN ? AND ?"""


class Load:
    """One import into one graph, a chunk at a time."""

    def __init__(self, history: Iterable[str] = ()) -> None:
        """If an import comes in parts, `history` has the superseded ids of its earlier parts."""
        # An export may hold one text twice, superseded and then current. Its own earlier version
        # must not count as the graph already having that text.
        self._own_history: set[str | None] = set(history)
        self._dry_run_seen: set[int] = set()
        self._matched: set[str | None] = set()
        self._copies = _CopiedTurns()

    def store(self, writer: Writer, drafts: Sequence[Draft]) -> int:
        """Store the new facts of one chunk, and return how many were added or restored."""
        drafts, facts = list(drafts), [new.fact for new in drafts]
        for at in table_rows.settle_wording(writer, facts):
            drafts[at] = rows.draft(facts[at])
        restored = _restore_hidden(writer, facts)
        wanted = self._are_new(writer, facts)
        fresh = [new for new, keep in zip(drafts, wanted, strict=True) if keep]
        _fill_in(writer, [new.fact for new in fresh])
        linked = _link(writer, [new.fact for new in fresh])
        if fresh:
            writer.insert(fresh)
        for key, successor in linked:
            writer.supersede(key, successor)
        # Facts that have expired since they were exported are erased at once, with their history.
        may_expire = writer.has_overdue or any(new.fact.expires is not None for new in fresh)
        expired = writer.erase_due() if may_expire else 0
        remembering.settle_keys(writer, (new.fact for new in fresh))
        return restored + max(0, len(fresh) - expired)

    def count_new(self, reader: Reader | None, facts: Sequence[Fact]) -> int:
        """Return how many facts `store` would add, without writing."""
        before = len(self._dry_run_seen)
        table_rows.settle_wording(reader, facts)
        for fact, keep in zip(facts, self._are_new(reader, facts), strict=True):
            if keep:
                self._dry_run_seen.add(digest(repr(fact.id or _copy_mark(fact) or _known_by(fact))))
        return len(self._dry_run_seen) - before

    def _are_new(self, reader: Reader | None, facts: Sequence[Fact]) -> list[bool]:
        """Return, for each fact, whether the graph and the facts before it lack it."""
        self._own_history.update(fact.id for fact in facts if fact.id and fact.replaced_by)
        held: set[object] = set()
        # A hook's clock is not the transcript's, so a turn that it captured is known by its text.
        captured: dict[object, list[Fact]] = {}
        self._copies.begin_chunk()
        if reader is not None and reader.graph.facts:
            digests = {rows.fact_digest(fact) for fact in facts}
            for twin in reader.facts_by_digest(sorted(digests)).values():
                if twin.expires == rows.HIDDEN:
                    continue
                held.update(self._marks(twin))
                self._copies.hold(twin)
                if twin.meta and twin.meta.get(CAPTURED) and twin.id not in self._matched:
                    captured.setdefault((twin.thread, twin.text), []).append(twin)
            ids = [fact.id for fact in facts if fact.id]
            held.update(reader.held_ids(ids))
        wanted = []
        for fact in facts:
            is_held = _known_by(fact) in held or fact.id in held or self._copies.holds(fact)
            twins = captured.get((fact.thread, fact.text), [])
            is_held = is_held or self._was_captured(fact, twins)
            wanted.append(not is_held)
            if not is_held:
                self._copies.hold(fact)
                held.update(self._marks(fact))
        if reader is not None and reader.graph.facts:
            reworded = _reworded(reader, facts, list(compress(facts, wanted)))
            wanted = [
                keep and id(fact) not in reworded for fact, keep in zip(facts, wanted, strict=True)
            ]
        return wanted

    def _was_captured(self, turn: Fact, twins: list[Fact]) -> bool:
        """Match a transcript's turn to the earliest captured one with its text that could be it."""
        if not _is_from_transcript(turn):
            return False
        earliest = (turn.said or 0) - HOOK_LAG
        free = (t for t in twins if t.id not in self._matched and (t.said or 0) > earliest)
        if twin := min(free, key=lambda one: one.said or 0, default=None):
            self._matched.add(twin.id)
            self._copies.hold_captured(turn)
        return twin is not None

    def _marks(self, fact: Fact) -> Iterator[object]:
        """Yield each value by which an incoming fact could match this one."""
        if fact.id:
            yield fact.id
        if fact.id in self._own_history:
            return
        yield from (fact.identity, _known_by(fact))


def _known_by(fact: Fact) -> tuple[object, ...]:
    """Return a fact's identity in an import. A file may give a turn's place but no fixed time."""
    if fact.thread and fact.place is not None:
        return fact.thread, fact.place, fact.text
    if fact.key and fact.said is not None:  # A key's value may return at another time.
        return fact.key, fact.text, fact.said
    return fact.identity


def _restore_hidden(writer: Writer, facts: list[Fact]) -> int:
    """Bring back those of these facts that a sync has hidden, and return how many there were."""
    query = "SELECT 1 FROM facts WHERE expires = ? AND graph + 0 = ? LIMIT 1"
    if not writer.sql.rows(query, (rows.HIDDEN, writer.graph.id)):
        return 0
    digests = {rows.fact_digest(fact) for fact in facts}
    twins = writer.facts_by_digest(sorted(digests)).items()
    hidden = {key: f for key, f in twins if f.expires == rows.HIDDEN and f.valid_to is None}
    writer.restore(list(hidden.values()))
    for key, fact in hidden.items():
        fact.expires, fact.synced = None, False
        writer.rewrite(key, rows.draft(fact))
    return len(hidden)


def _fill_in(writer: Writer, facts: list[Fact]) -> None:
    """Fill in the times and the places that the imported facts lack."""
    places: dict[str, int] = {}
    for fact in facts:
        fact.said = writer.now if fact.said is None else fact.said
        fact.written = writer.now if fact.written is None else fact.written
        fact.valid_from = fact.said if fact.valid_from is None else fact.valid_from
        if fact.replaced_by and fact.valid_to is None:
            fact.valid_to = fact.valid_from
        if not fact.thread:
            fact.place = None
            continue
        if fact.thread not in places:
            places[fact.thread] = writer.next_place(fact.thread)
        fact.place = places[fact.thread] if fact.place is None else fact.place
        places[fact.thread] = max(places[fact.thread], fact.place + 1)


def _is_same_kind(old: Fact, new: Fact) -> bool:
    """Return whether `new` may supersede a current fact without changing what can erase that."""
    return old.key == new.key and bool(old.thread or not new.thread)


def _link(writer: Writer, facts: list[Fact]) -> list[tuple[int, Fact]]:
    """Link the facts to their earlier versions. Return each stored key that gets a successor."""
    stored = writer.facts_by_id([fact.replaces for fact in facts if fact.replaces])
    earlier: dict[str | None, tuple[int | None, Fact]] = {f.id: (k, f) for k, f in stored.items()}
    superseded = []
    for fact in facts:
        if fact.replaces:
            key, old = earlier.get(fact.replaces, (None, None))
            if (
                old is None
                or fact.id is None
                or old.replaced_by not in (None, fact.id)
                or (old.replaced_by is None and not _is_same_kind(old, fact))
            ):
                fact.replaces = None
            elif old.replaced_by is None:
                old.valid_to, old.replaced_by = fact.valid_from, fact.id
                if key is not None:
                    superseded.append((key, fact))
        earlier[fact.id] = None, fact
    return superseded


class _CopiedTurns:
    """The turns that a graph already holds, in any thread."""

    def __init__(self) -> None:
        self._held: set[object] = set()
        self._captured: dict[object, list[Fact]] = {}
        # The marks of imported turns that matched a hook's turn, which is stored without a mark.
        self._found: set[object] = set()

    def begin_chunk(self) -> None:
        self._held.clear()
        self._captured.clear()

    def hold(self, turn: Fact) -> None:
        """Note a turn that the graph has, or is about to get."""
        if turn.meta and turn.meta.get(CAPTURED):
            self._captured.setdefault((turn.source, turn.text), []).append(turn)
        elif mark := _copy_mark(turn):
            self._held.add(mark)

    def hold_captured(self, turn: Fact) -> None:
        """Note a transcript's turn that the graph has in the form that a hook stored."""
        self._found.add(_copy_mark(turn))

    def holds(self, turn: Fact) -> bool:
        if not (_is_from_transcript(turn) and (mark := _copy_mark(turn))):
            return False
        if mark in self._held or mark in self._found:
            return True
        return any(
            other.thread != turn.thread and abs((other.said or 0) - (turn.said or 0)) < HOOK_LAG
            for other in self._captured.get((turn.source, turn.text), ())
        )


def _reworded(reader: Reader, facts: Sequence[Fact], new: Sequence[Fact]) -> set[int]:
    """Find the `new` turns among `facts` that their thread already holds in other words.

    Returns their `id()`. Each stored turn stands for one of them at most.
    """
    by_thread: dict[str, list[Fact]] = {}
    for turn in new:
        if _copy_mark(turn) and _is_from_transcript(turn):
            by_thread.setdefault(turn.thread or "", []).append(turn)
    texts, found = {fact.text for fact in facts}, set[int]()
    for thread, turns in by_thread.items():
        times = [turn.said or 0 for turn in turns]
        span = min(times) - HOOK_LAG, max(times) + HOOK_LAG
        for said, meta, data in reader.sql.rows(
            _TURNS, (reader.graph.id, thread_digest(thread), *span)
        ):
            if (text := data.decode()) in texts:
                continue
            is_captured = bool(meta and msgspec.json.decode(meta).get(CAPTURED))
            for turn in turns:
                if id(turn) not in found and _is_same(turn, said, text, is_captured):
                    found.add(id(turn))
                    break
    return found


def _is_from_transcript(turn: Fact) -> bool:
    """Return whether a turn was read from a transcript, and so may be a copy of a stored one.

    An export's turns have ids, and a hook's turns are marked as captured.
    """
    return not (turn.id or (turn.meta or {}).get(CAPTURED))


def _is_same(turn: Fact, said: int, text: str, is_captured: bool) -> bool:
    if turn.text.partition(":")[0] != text.partition(":")[0]:
        return False
    if not is_captured:
        return turn.said == said
    words = turn.text.partition(": ")[2]
    is_alike = words[:_END_CHARACTERS] in text or words[-_END_CHARACTERS:] in text
    return is_alike and abs((turn.said or 0) - said) < HOOK_LAG


def _copy_mark(turn: Fact) -> tuple[object, ...] | None:
    """Return the values that every copy of an agent's turn shares, or None for other facts."""
    # Only agents give exact times. Elsewhere, two different chats can share a time and a text.
    if not (turn.thread and turn.source in CODING_AGENTS and turn.said):
        return None
    return turn.source, str((turn.meta or {}).get(TURN_KEY) or turn.said), turn.text
