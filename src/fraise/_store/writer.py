"""Change one graph under its lock, and keep its log, counts and packs in step with its facts."""

import random
from collections.abc import Sequence

from .._core.facts import Fact, GraphName, matches_pattern, new_id
from .._core.times import NEVER
from .._index import blocks
from ..errors import FraiseAPIError
from . import rows
from .database import Queries, Sql
from .reader import Reader
from .rows import BLOCK, COLUMNS, DERIVED, GRAPH_COLUMNS, Draft, Graph, Passage

# An index is rebuilt if it is more than this many writes behind, or if one write changed more than
# this many facts.
_LOGGED_CHANGES = 4096
_LOGGED_KEYS = 4096

# The first topic of each item of a LangGraph store. Items have threads, but are no one's turns.
ITEM_TOPIC = "lgf71be624039f50aca9a7938cbf69bcf2"

_LOCK = f"UPDATE graphs SET change = change + 1 WHERE name = ? RETURNING {GRAPH_COLUMNS}"
_ALL_COLUMNS = ("address", "graph", *COLUMNS, *DERIVED)
_INSERT = (
    f"INSERT INTO facts ({', '.join(_ALL_COLUMNS)}) VALUES ({', '.join('?' * len(_ALL_COLUMNS))})"
)
_REWRITE = f"UPDATE facts SET {' = ?, '.join(COLUMNS + DERIVED)} = ? WHERE address = ?"
_PUT_VECTOR = """INSERT INTO vectors VALUES (?, ?)
    ON CONFLICT (address) DO UPDATE SET vector = excluded.vector"""
_PUT_PASSAGE = "INSERT INTO passages VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
# An import would store these again as if they were said now, so their erasure leaves a mark.
_UNDATED_TURNS = """SELECT thread_digest, place, digest FROM facts
    WHERE address IN carray(?) AND ttl_expires IS NOT NULL AND said = written"""
_BY_ADDRESS = ("facts", "vectors", "passages", "dismissals", "inherited")


def new_epoch() -> int:
    return random.SystemRandom().getrandbits(62)


def policies(sql: Queries) -> dict[str, int]:
    """Return the span of each retention policy, by its pattern."""
    return {one.decode(): span for one, span in sql.rows("SELECT pattern, span FROM retention")}


def retention_of(name: GraphName, in_force: dict[str, int]) -> int | None:
    return min((span for one, span in in_force.items() if matches_pattern(one, name)), default=None)


class Writer(Reader):
    sql: Sql

    def __init__(self, sql: Sql, name: GraphName, now: int) -> None:
        """Take the graph's lock, creating the graph if need be."""
        self.name = name
        self._name = rows.stored_name(name)
        self.now = now
        self.keeps_passages = False
        self.sql = sql
        self._lock()

    def _lock(self) -> None:
        while not (found := self.sql.rows(_LOCK, (self._name,))):
            self.sql.rows(
                "INSERT INTO graphs (name, epoch, retention) VALUES (?, ?, ?) "
                "ON CONFLICT DO NOTHING",
                (self._name, new_epoch(), retention_of(self.name, policies(self.sql))),
            )
        super().__init__(self.sql, Graph(*found[0]))
        self._first_new = self.graph.next_key
        self._to_pack: frozenset[int] = frozenset()
        self._touched: set[int] = set()
        # Whether this writer has stored a turn that is past the graph's retention already.
        self.has_overdue = False

    def insert(self, drafts: Sequence[Draft]) -> None:
        """Add facts that are complete but for their ids, which are filled in where missing."""
        graph, facts = self.graph, [new.fact for new in drafts]
        self._assign_ids(facts)
        keyed = list(enumerate(drafts, graph.next_key))
        graph.next_key += len(drafts)
        graph.facts += len(drafts)
        self.sql.many(
            _INSERT,
            [
                (self.base + key, graph.id, *self._encode(d.fact), *rows.derive(d))
                for key, d in keyed
            ],
        )
        self._put_vectors([(key, new.fact.vector) for key, new in keyed if new.fact.vector])
        self._put_passages([(key, new.passages) for key, new in keyed if new.passages])

    def rewrite(self, key: int, new: Draft) -> None:
        """Store a fact's new state. Its text stays, and so does its vector unless it brings one."""
        self.sql.rows(_REWRITE, (*self._encode(new.fact), *rows.derive(new), self.base + key))
        self._put_vectors([(key, new.fact.vector)] if new.fact.vector else [])
        self._touched.add(key)

    def copy_vectors(self, key: int, new_key: int) -> None:
        """Copy a fact's vectors to a new version that has the same text."""
        for table, columns in (("passages", "codes, bits"), ("vectors", "vector")):
            query = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE address = ?"
            self.sql.rows(query, (self.base + new_key, self.base + key))

    def mark_changed(self, keys: Sequence[int]) -> None:
        """Have every index read these facts again."""
        self._touched.update(keys)

    def supersede(self, key: int, successor: Fact, when: int | None = None) -> None:
        """End a fact at `when`, which is by default when its successor became current."""
        self.sql.rows(
            "UPDATE facts SET valid_to = ?, replaced_by = ? WHERE address = ?",
            (successor.valid_from if when is None else when, successor.id, self.base + key),
        )
        self._touched.add(key)

    def embed(self, passages: Sequence[tuple[int, Sequence[Passage]]]) -> None:
        """Attach passages to those of these facts that remain."""
        if passages:
            query = "SELECT address FROM facts WHERE address IN carray(?)"
            held = self.sql.rows(query, (self.among([key for key, _ in passages]),))
            keys = {address - self.base for (address,) in held}
            self._put_passages([(key, parts) for key, parts in passages if key in keys])
            self._touched |= keys

    def keep_packed(self, start: int) -> None:
        """Have `finish` pack this block, if it has no pack by then."""
        self._to_pack |= {start}

    def drop_lease(self) -> None:
        self.sql.rows("DELETE FROM settings WHERE name = ?", (self.lease_setting,))

    def erase(self, keys: Sequence[int]) -> int:
        """Erase facts, and return how many.

        They go a piece at a time, because SQLite keeps a statement's changes in memory until it
        ends.
        """
        for piece in self.pieces(keys):
            among = self.among(piece)
            self.sql.rows(
                "UPDATE facts SET replaces = NULL WHERE graph = ? AND id IN "
                "(SELECT replaced_by FROM facts WHERE address IN carray(?)) "
                "AND replaces IN (SELECT id FROM facts WHERE address IN carray(?))",
                (self.graph.id, among, among),
            )
            for table in _BY_ADDRESS:
                self.sql.rows(f"DELETE FROM {table} WHERE address IN carray(?)", (among,))
            self.sql.rows("DELETE FROM dismissals WHERE other IN carray(?)", (among,))
        self.graph.facts -= len(keys)
        self._touched.update(keys)
        if keys and self._is_empty():
            self.erase_all()
        return len(keys)

    def erase_due(self, most: int = NEVER) -> int:
        """Erase the facts and the dropped claims whose time is up, and return how many facts."""
        query = "DELETE FROM claims WHERE erase_after <= ? AND graph + 0 = ?"
        self.sql.rows(query, (self.now, self.graph.id))
        keys, self.has_overdue = self.due(self.now, most), False
        if self.graph.retention:
            for piece in self.pieces(keys):
                turns = self.sql.rows(_UNDATED_TURNS, (self.among(piece),))
                marks = [(rows.expired_mark(self.name, *turn),) for turn in turns]
                self.sql.many("INSERT INTO expired_turns VALUES (?) ON CONFLICT DO NOTHING", marks)
        return self.erase(keys)

    def hide(self, facts: Sequence[Fact], until: int) -> None:
        """Take facts and their earlier versions out of every read, and erase them at `until`."""
        self._update_versions(
            facts,
            f"SET erase_after = CASE WHEN expires < {until} THEN expires ELSE {until} END, "
            f"expires = {rows.HIDDEN} WHERE (expires IS NULL OR valid_to IS NULL)",
        )

    def restore(self, facts: Sequence[Fact]) -> None:
        """Undo `hide`."""
        change = "SET expires = NULL, erase_after = NULL WHERE erase_after IS NOT NULL"
        self._update_versions(facts, change)

    def _update_versions(self, facts: Sequence[Fact], change: str) -> None:
        keys = self.versions([fact.id for fact in facts if fact.id])
        for piece in self.pieces(keys):
            self.sql.rows(f"UPDATE facts {change} AND address IN carray(?)", (self.among(piece),))
        self._touched.update(keys)

    def renumber(self, facts: list[Fact]) -> None:
        """Give stored facts new ids, so that their next versions can take the old ones."""
        old_ids = [fact.id for fact in facts]
        for fact in facts:
            fact.id = None
        self._assign_ids(facts)
        changes = [(f.id, self.graph.id, old) for f, old in zip(facts, old_ids, strict=True)]
        for column in ("id", "replaced_by"):
            query = f"UPDATE facts SET {column} = ? WHERE graph = ? AND {column} = ?"
            self.sql.many(query, changes)

    def erase_all(self) -> int:
        """Erase the graph, and return its count of facts. Later writes start a new graph."""
        count = self.graph.facts
        for table in (*_BY_ADDRESS, "packs"):
            self.sql.rows(f"DELETE FROM {table} WHERE address >= ? AND address < ?", self.whole())
        self._drop_graph()
        self._lock()
        return count

    def put_pack(self, start: int) -> None:
        # A block that was full is no longer so if its graph has been erased and started again.
        if start + BLOCK <= self.graph.next_key:
            put_pack(self.sql, self, start)

    def finish(self) -> None:
        """Store the graph's log, packs and counts. Call this last, before the commit."""
        graph = self.graph
        if self._is_empty():
            # The graph's row goes too, since its name may be a customer's.
            self._drop_graph()
            return
        self._log(sorted(key for key in self._touched if key < self._first_new))
        # A block is packed when its last fact arrives, and again when the model has read them all.
        for start in self._to_pack.union(_filled(self._first_new, graph.next_key)):
            if not self.sql.rows("SELECT 1 FROM packs WHERE address = ?", (self.base + start,)):
                self.put_pack(start)
        self.sql.rows(
            "UPDATE graphs SET logged = ?, pruned = ?, next_key = ?, embedded_to = ?, facts = ?, "
            "dimension = ? WHERE id = ?",
            (
                *(graph.logged, graph.pruned, graph.next_key, graph.embedded_to),
                *(graph.facts, graph.dimension, graph.id),
            ),
        )

    def _encode(self, fact: Fact) -> tuple[object, ...]:
        retention = None if fact.topics[:1] == (ITEM_TOPIC,) else self.graph.retention
        end = rows.retained_until(fact, retention)
        self.has_overdue |= end is not None and end <= self.now
        return rows.encode(fact, retention)

    def _drop_graph(self) -> None:
        self.drop_lease()
        for table in ("changes", "files", "claims"):
            self.sql.rows(f"DELETE FROM {table} WHERE graph = ?", (self.graph.id,))
        self.sql.rows("DELETE FROM graphs WHERE id = ?", (self.graph.id,))

    def _is_empty(self) -> bool:
        """Return whether the graph has no facts, and no claims that keep a forgotten line out.

        The tables are checked too, so that a wrong count cannot delete a graph.
        """
        facts = "SELECT 1 FROM facts WHERE address >= ? AND address < ? LIMIT 1"
        claims = "SELECT 1 FROM claims WHERE graph = ? LIMIT 1"
        return self.graph.facts <= 0 and not (
            self.sql.rows(facts, self.whole()) or self.sql.rows(claims, (self.graph.id,))
        )

    def _log(self, keys: list[int]) -> None:
        if not keys:
            return
        graph = self.graph
        stale = sorted({key - key % BLOCK for key in keys})
        self.sql.many("DELETE FROM packs WHERE address = ?", [(self.base + at,) for at in stale])
        graph.logged = graph.change
        if len(keys) > _LOGGED_KEYS:
            oldest_kept = graph.pruned = graph.change
        else:
            entries = [(graph.id, graph.change, key) for key in keys]
            self.sql.many("INSERT INTO changes VALUES (?, ?, ?)", entries)
            oldest_kept = graph.change - _LOGGED_CHANGES
        if oldest_kept > 0:
            query = "DELETE FROM changes WHERE graph = ? AND change <= ? RETURNING change"
            dropped = self.sql.rows(query, (graph.id, oldest_kept))
            graph.pruned = max([graph.pruned, *(change for (change,) in dropped)])

    def _assign_ids(self, facts: list[Fact]) -> None:
        """Give a new id to each fact that has none."""
        taken = {fact.id for fact in facts}
        unnamed = [fact for fact in facts if fact.id is None]
        while unnamed:
            ids = {new_id() for _ in unnamed} - taken
            taken |= ids
            ids.difference_update(self.held_ids(list(ids)))
            for fresh in ids:
                unnamed.pop().id = fresh

    def _put_vectors(self, vectors: list[tuple[int, bytes]]) -> None:
        for _, vector in vectors:
            self.graph.dimension = self.graph.dimension or len(vector) // 4
            check_dimension(self.graph, len(vector) // 4)
        if vectors:
            self.sql.many(_PUT_VECTOR, [(self.base + key, vector) for key, vector in vectors])

    def _put_passages(self, passages: list[tuple[int, Sequence[Passage]]]) -> None:
        if not (passages and self.keeps_passages):
            return
        self.sql.many(
            _PUT_PASSAGE,
            [(self.base + key, *rows.encode_passages(parts)) for key, parts in passages],
        )
        for key, _ in passages:
            self.graph.embedded_to += key == self.graph.embedded_to


def put_pack(sql: Sql, reader: Reader, start: int) -> None:
    packed = blocks.pack(blocks.build(reader.source_between(start, start + BLOCK)))
    sql.rows(
        "INSERT INTO packs VALUES (?, ?) ON CONFLICT (address) DO UPDATE SET pack = excluded.pack",
        (reader.base + start, packed),
    )


def check_dimension(graph: Graph, size: int) -> None:
    if graph.dimension not in (None, size):
        raise FraiseAPIError(
            400,
            f"the vector has {size} numbers, and this graph's have {graph.dimension}; "
            "use the same embedder throughout, or another graph",
        )


def _filled(before: int, after: int) -> range:
    """Return the first key of each block that became full between two values of `next_key`."""
    return range(before - before % BLOCK, after - BLOCK + 1, BLOCK)
