"""What an import means: add what the graph lacks in every version, and change nothing else."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from .._core.facts import CAPTURED, Fact, digest
from . import copied_turns, remembering, rows, table_rows
from .reader import Reader
from .rows import Draft
from .writer import Writer


class Load:
    """One import into one graph, a chunk at a time."""

    def __init__(self, history: Iterable[str] = ()) -> None:
        """`history` is for an import that comes in parts: what `_own_history` held of this one."""
        # An export may hold one text twice, superseded and then current. Its own earlier version
        # must not count as the graph already having that text.
        self._own_history: set[str | None] = set(history)
        self._dry_run_seen: set[int] = set()
        self._matched: set[str | None] = set()
        self._copies = copied_turns.CopiedTurns()

    def store(self, writer: Writer, drafts: Sequence[Draft]) -> int:
        drafts, facts = list(drafts), [new.fact for new in drafts]
        for at in table_rows.settle_wording(writer, facts):
            drafts[at] = rows.draft(facts[at])
        restored = _restore_hidden(writer, facts)
        wanted = self._unheld(writer, facts)
        fresh = [new for new, keep in zip(drafts, wanted, strict=True) if keep]
        _fill_in(writer, [new.fact for new in fresh])
        linked = _link(writer, [new.fact for new in fresh])
        if fresh:
            writer.insert(fresh)
        for key, successor in linked:
            writer.supersede(key, successor)
        # Those that expired since they were exported go at once, with their earlier versions.
        may_expire = writer.has_overdue or any(new.fact.expires is not None for new in fresh)
        expired = writer.erase_due() if may_expire else 0
        remembering.settle_keys(writer, (new.fact for new in fresh))
        return restored + max(0, len(fresh) - expired)

    def rehearse(self, reader: Reader | None, facts: Sequence[Fact]) -> int:
        """How many `store` would add."""
        before = len(self._dry_run_seen)
        table_rows.settle_wording(reader, facts)
        for fact, keep in zip(facts, self._unheld(reader, facts), strict=True):
            if keep:
                self._dry_run_seen.add(
                    digest(repr(fact.id or copied_turns.mark_of(fact) or _known_by(fact)))
                )
        return len(self._dry_run_seen) - before

    def _unheld(self, reader: Reader | None, facts: Sequence[Fact]) -> list[bool]:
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
            wanted.append(not is_held)
            if wanted[-1] and self._was_captured(fact, captured.get((fact.thread, fact.text), [])):
                wanted[-1] = False
            if wanted[-1]:
                self._copies.hold(fact)
                held.update(self._marks(fact))
        if reader is not None and reader.graph.facts:
            reworded = copied_turns.reworded(reader, facts, list(compress(facts, wanted)))
            wanted = [
                keep and id(fact) not in reworded for fact, keep in zip(facts, wanted, strict=True)
            ]
        return wanted

    def _was_captured(self, turn: Fact, twins: list[Fact]) -> bool:
        """Match a transcript's turn to the earliest captured one with its text that could be it."""
        if turn.id or (turn.meta or {}).get(CAPTURED):
            return False
        earliest = (turn.said or 0) - copied_turns.HOOK_LAG
        free = (t for t in twins if t.id not in self._matched and (t.said or 0) > earliest)
        if twin := min(free, key=lambda one: one.said or 0, default=None):
            self._matched.add(twin.id)
            self._copies.hold_captured(turn)
        return twin is not None

    def _marks(self, fact: Fact) -> Iterator[object]:
        """Every way in which an incoming fact could be this one."""
        if fact.id:
            yield fact.id
        if fact.id in self._own_history:
            return
        yield from (fact.identity, _known_by(fact))


def _known_by(fact: Fact) -> tuple[object, ...]:
    """A file may give a turn's place and no steady time, and then the place identifies it."""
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
    """Whether `new` may supersede a current fact without changing what can erase that fact."""
    return old.key == new.key and bool(old.thread or not new.thread)


def _link(writer: Writer, facts: list[Fact]) -> list[tuple[int, Fact]]:
    """Join versions up. Returns the stored facts that a new one supersedes, by key."""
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
                superseded += [] if key is None else [(key, fact)]
        earlier[fact.id] = None, fact
    return superseded
