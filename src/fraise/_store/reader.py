"""Read one graph within one transaction. Callers name facts by key, and never by address."""

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import msgspec

from .._core.batching import batched
from .._core.conditions import Field
from .._core.facts import (
    Fact,
    Filter,
    GraphName,
    anchor_digests,
    digest,
    thread_digest,
)
from .._core.times import NEVER
from .._index import blocks
from ..models import Hit
from . import rows, schema
from .database import Queries, Sql
from .rows import BLOCK, FACT_COLUMNS, GRAPH_COLUMNS, HIT_COLUMNS, KEY_BITS, Graph

_KEY = f"address & {(1 << KEY_BITS) - 1}"
_INDEXED = f"""{_KEY}, said, valid_from, coalesce(valid_to, {NEVER}), coalesce(expires, {NEVER}),
    coalesce(thread_digest, 0), coalesce(place, 0), source_digest,
    shape + CASE WHEN thread_digest IS NULL THEN 0 ELSE {blocks.TURN} END
        + pinned * {blocks.PINNED}, terms, counts, anchors"""
_GRAPH = f"SELECT {GRAPH_COLUMNS} FROM graphs WHERE name = ?"
_FACTS = f"SELECT {FACT_COLUMNS}, {_KEY} FROM facts WHERE "
_SIZE = "length(text) + length(filed_under) + length(terms) + coalesce(length(meta), 0)"
_AMONG = "address IN carray(?)"
_BETWEEN = "address >= ? AND address < ?"
_LASTING = "valid_to IS NULL AND expires IS NULL AND thread IS NULL AND key IS NULL"
_KEYED = "graph = ? AND key_digest = ? AND key = ?"
_MOST_ANCHORS_IN_SQL = 16
# The most that is read or erased at a time, unless one fact alone is larger.
_PIECE_BYTES, _PIECE_FACTS = 4 << 20, 256
# How many facts' token bits are read at a time. The longest have 400 KB.
_LONG_FACTS = 96
_IDS_AT_ONCE = 4096


Names = tuple[str, ...]


def graphs_by_last_write(sql: Queries) -> list[tuple[GraphName, int, int]]:
    """List each graph's name, count of facts and time of last write, the latest first."""
    size = 1 << KEY_BITS
    found = sql.rows(
        f"SELECT name, facts, (SELECT written FROM facts WHERE address >= graphs.id * {size} "
        f"AND address < (graphs.id + 1) * {size} ORDER BY address DESC LIMIT 1) AS written "
        "FROM graphs WHERE facts > 0 ORDER BY written DESC, name"
    )
    return [(rows.graph_name(name), facts, written or 0) for name, facts, written in found]


class Reader:
    def __init__(self, sql: Sql, graph: Graph) -> None:
        self.sql = sql
        self.graph = graph
        # A fact's address is this plus its key.
        self.base = graph.id << KEY_BITS

    @staticmethod
    def of(sql: Sql, name: GraphName) -> "Reader | None":
        """Return a reader of the named graph, or None if the graph holds nothing."""
        found = sql.rows(_GRAPH, (rows.stored_name(name),))
        return Reader(sql, Graph(*found[0])) if found else None

    def model(self) -> str | None:
        """Return the tag of the model that made the store's passages."""
        return schema.current_settings(self.sql).get("model")

    def pieces(self, keys: Sequence[int]) -> Iterator[list[int]]:
        """Yield the keys that exist, in order, in groups whose facts take little memory."""
        for some in batched(keys, _PIECE_FACTS):
            sizes = self._each(some, _SIZE)
            for piece in batched(sizes, max_size=_PIECE_BYTES, size=lambda row: row[1]):
                yield [key for key, _ in piece]

    def hits(self, scores: dict[int, float]) -> Iterator[tuple[Hit, int]]:
        """Yield each key's hit, and its size in bytes. A large fact is read only when reached."""

        def read(keys: list[int], most_bytes: int) -> dict[int, Any]:
            found = self._each(keys, f"{_SIZE}, {HIT_COLUMNS}", f"{_SIZE} <= ?", most_bytes)
            return {row[0]: row for row in found}

        small = read(list(scores), _PIECE_BYTES // max(len(scores), 1))
        for key, score in scores.items():
            row = small.get(key) or read([key], NEVER)[key]
            yield rows.decode_hit(row[2:], score), row[1]

    def labels(self, keys: Sequence[int]) -> Iterator[tuple[int, Names, Names, str]]:
        """Yield each fact's key, topics, entities and thread, which is "" for a plain fact."""
        for piece in self.pieces(keys):
            for key, names, thread in self._each(piece, "filed_under, thread"):
                yield key, *rows.decode_names(names), (thread or b"").decode()

    def values(self, field: Field, keys: Sequence[int]) -> Iterator[tuple[int, Any]]:
        """Yield the key and the field's value for those of these facts that have the field."""
        column, name = field
        for some in batched(keys, _PIECE_FACTS):
            for key, stored in self._each(some, column, f"{column} IS NOT NULL"):
                if name is None:
                    yield key, stored.decode()
                elif name in (members := msgspec.json.decode(stored)):
                    yield key, members[name]

    def heads(self, keys: Sequence[int], size: int) -> dict[int, tuple[str, dict[str, Any]]]:
        """Return the first `size` bytes of each fact's text, and its meta."""
        return {
            key: (text.decode(errors="ignore"), msgspec.json.decode(meta or b"{}"))
            for key, text, meta in self._each(keys, f"substr(text, 1, {size}), meta")
        }

    def said(self, keys: Sequence[int]) -> dict[int, int]:
        return dict(self._each(keys, "said"))

    def terms(self, keys: Sequence[int]) -> dict[int, tuple[int, ...]]:
        found = self._each(keys, "terms")
        return {key: struct.unpack(f"<{len(terms) // 8}q", terms) for key, terms in found}

    def facts_between(self, low: int, high: int) -> dict[int, Fact]:
        """Return the facts in this range of keys, in order and with their vectors."""
        span = self.base + low, self.base + high
        found = self._facts(_BETWEEN + " ORDER BY address", *span)
        for key, vector in self._vectors(_BETWEEN, span):
            if key in found:
                found[key].vector = vector
        return found

    def lasting_texts(self, low: int, high: int, most_bytes: int) -> list[tuple[int, int, str]]:
        """List the key, time and text of each current fact with no thread, key or expiry."""
        found = self.sql.rows(
            f"SELECT {_KEY}, said, text FROM facts "
            f"WHERE {_BETWEEN} AND {_LASTING} AND length(text) <= ?",
            (self.base + low, self.base + high, most_bytes),
        )
        return [(key, said, text.decode()) for key, said, text in found]

    def lasting_facts(self, keys: Sequence[int]) -> dict[int, Fact]:
        """Return those of these facts that are current, and have no thread, key or expiry."""
        return self._facts(f"{_AMONG} AND {_LASTING}", self.among(keys))

    def passage_codes(self, keys: Sequence[int]) -> dict[int, list[bytes]]:
        """Return the built-in model's vectors for those of these facts that it has embedded."""
        found = self._each(keys, "codes", table="passages")
        return {key: rows.decode_parts(codes) for key, codes in found}

    def facts_by_key(self, keys: Sequence[int]) -> dict[int, Fact]:
        return self._facts(_AMONG, self.among(keys)) if keys else {}

    def facts_by_id(self, ids: Sequence[str]) -> dict[int, Fact]:
        if not ids:
            return {}
        return self._facts("graph = ? AND id IN carray(?)", self.graph.id, self.sql.array(ids))

    def predecessors(self, id_: str) -> dict[int, Fact]:
        """Return the facts that this one superseded."""
        return self._facts("graph = ? AND replaced_by = ?", self.graph.id, id_)

    def held_ids(self, ids: Sequence[str]) -> dict[str, int]:
        """Map each of these ids that the graph has to its key."""
        query = f"SELECT id, {_KEY} FROM facts WHERE graph = ? AND id IN carray(?)"
        return dict(self.sql.rows(query, (self.graph.id, self.sql.array(ids))) if ids else [])

    def facts_by_digest(self, digests: Sequence[int]) -> dict[int, Fact]:
        where = "graph = ? AND digest IN carray(?)"
        return self._facts(where, self.graph.id, self.sql.array(digests)) if digests else {}

    def current_twin(self, fact: Fact) -> tuple[int, Fact] | None:
        """Return the key and the current fact that has this one's identity, if there is one."""
        if fact.key:
            holders = self.holders(fact.key).items()
            return next(((key, held) for key, held in holders if held.text == fact.text), None)
        where = "graph = ? AND digest = ? AND valid_to IS NULL"
        values: tuple[object, ...] = (self.graph.id, rows.fact_digest(fact))
        if fact.thread:
            where, values = where + " AND said = ?", (*values, fact.said)
        alike = self._facts(where, *values).items()
        return next(((key, held) for key, held in alike if held.identity == fact.identity), None)

    def holders(self, name: str) -> dict[int, Fact]:
        """Return the current facts with this `key:`. Outside a write there is one at most."""
        return self._facts(
            f"{_KEYED} AND valid_to IS NULL", self.graph.id, digest(name), name.encode()
        )

    def version_ending_after(self, name: str, instant: int) -> dict[int, Fact]:
        """Return the first superseded value of this `key:` that outlasted `instant`."""
        where = f"{_KEYED} AND valid_to > ? ORDER BY valid_to, valid_from LIMIT 1"
        return self._facts(where, self.graph.id, digest(name), name.encode(), instant)

    def pinned_texts(self) -> list[str]:
        query = "SELECT text FROM facts WHERE graph = ? AND pinned = 1 AND valid_to IS NULL LIMIT ?"
        return [text.decode() for (text,) in self.sql.rows(query, (self.graph.id, _PIECE_FACTS))]

    def next_place(self, thread: str) -> int:
        last = self.sql.rows(
            "SELECT place FROM facts WHERE graph = ? AND thread_digest = ? "
            "ORDER BY place DESC LIMIT 1",
            (self.graph.id, thread_digest(thread)),
        )
        return int(last[0][0]) + 1 if last else 0

    def vectors(self, keys: list[int]) -> list[bytes]:
        """Return the caller's vector of each of these facts that has one."""
        return [vector for _, vector in self._each(keys, "vector", table="vectors")]

    def token_bits(self, keys: list[int], passages: list[int]) -> list[bytes]:
        """Return the token bits of one passage of each fact, or b"" if it is not embedded."""
        bits = []
        for some in batched(zip(keys, passages, strict=True), _LONG_FACTS):
            found = dict(self._each([key for key, _ in some], "bits", table="passages"))
            bits += [rows.decode_parts(found[key])[at] if key in found else b"" for key, at in some]
        return bits

    def versions(self, ids: Sequence[str]) -> list[int]:
        """Return the keys of these facts and of their earlier versions."""
        return self._with_ancestors(self.held_ids(ids)) if ids else []

    def expired(self, now: int) -> list[int]:
        """Return the keys that reads leave out: expired or hidden facts, and their history."""
        # `+ 0` makes the planner use the index of expiries, which is by far the smaller.
        query = f"SELECT id, {_KEY} FROM facts WHERE expires <= ? AND graph + 0 = ?"
        return self._with_ancestors(dict(self.sql.rows(query, (now, self.graph.id))))

    def due(self, now: int, most: int = NEVER) -> list[int]:
        """Return the keys of the facts that are due to be erased, and of their history."""
        query = f"SELECT id, {_KEY} FROM facts WHERE {rows.DUE} AND graph + 0 = ? LIMIT ?"
        return self._with_ancestors(dict(self.sql.rows(query, (now, self.graph.id, most))))

    def select(self, selector: Filter) -> list[int]:
        """Return the keys of the selected facts, current or not, and of their history."""
        conditions = list(self._where(selector))
        where = " AND ".join(condition for condition, *_ in conditions)
        values = [value for _, *values in conditions for value in values]
        ids = dict(self.sql.rows(f"SELECT {_KEY}, id FROM facts WHERE {where}", values))
        keys = list(ids)
        if selector.topics or selector.entities:
            wanted = set(selector.topics), set(selector.entities)
            keys = [
                key
                for key, *names, _ in self.labels(keys)
                if all(
                    not kind or not kind.isdisjoint(own)
                    for kind, own in zip(wanted, names, strict=True)
                )
            ]
        for test in selector.conditions:
            keys = [key for key, value in self.values(test.field, keys) if test.holds(value)]
        return self._with_ancestors({ids[key]: key for key in keys})

    def changed_since(self, change: int) -> list[int]:
        """Return the keys of the facts that later writes altered or erased."""
        if self.graph.logged <= change:
            return []
        query = "SELECT key FROM changes WHERE graph = ? AND change > ?"
        return sorted({key for (key,) in self.sql.rows(query, (self.graph.id, change))})

    def source_of(self, keys: Sequence[int]) -> blocks.Source:
        return self._source(_AMONG, (self.among(keys),))

    def source_between(self, low: int, high: int) -> blocks.Source:
        return self._source(_BETWEEN, (self.base + low, self.base + high))

    def blocks_from(self, low: int, unpacked: list[int]) -> Iterator[blocks.Block]:
        """Yield the facts from key `low` on, as blocks for an index.

        The first key of each full block that has no usable pack is appended to `unpacked`.
        """
        for start in range(low - low % BLOCK, self.graph.next_key, BLOCK):
            block = None
            if low <= start <= self.graph.next_key - BLOCK:
                block = blocks.unpack(self.pack(start) or b"")
                unpacked += [start] if block is None else []
            if block is None:
                block = blocks.build(self.source_between(max(start, low), start + BLOCK))
            if block:
                yield block

    def pack(self, start: int) -> bytes | None:
        return self.sql.pack(self.base + start)

    def unembedded(
        self, low: int, high: int, most: int, most_bytes: int
    ) -> tuple[list[tuple[int, str]], bool]:
        """Return the newest facts in this range that are not embedded, and whether that is all.

        Each is a key and a text. The last of them may take the total past `most_bytes`.
        """
        sizes = self.sql.rows(
            f"SELECT {_KEY}, length(text) FROM facts WHERE {_BETWEEN} AND NOT EXISTS "
            "(SELECT 1 FROM passages WHERE passages.address = facts.address) "
            "ORDER BY address DESC LIMIT ?",
            (self.base + low, self.base + high, most + 1),
        )
        before = accumulate((size for _, size in sizes[:most]), initial=0)
        keys = [
            key for (key, _), used in zip(sizes[:most], before, strict=False) if used < most_bytes
        ]
        texts = [(key, text.decode()) for key, text in self._each(keys, "text")]
        return texts, len(keys) == len(sizes)

    @property
    def lease_setting(self) -> str:
        """The name of the setting that holds the lease on this graph's backlog."""
        return f"backlog {self.graph.id}"

    def among(self, keys: Sequence[int]) -> object:
        """Return these facts' addresses, as the value to bind to `carray(?)`."""
        base = self.base
        return self.sql.array([base + key for key in keys])

    def whole(self) -> tuple[int, int]:
        """Return the range of the graph's addresses."""
        return self.base, self.base + (1 << KEY_BITS)

    def _each(
        self,
        keys: Sequence[int],
        columns: str,
        where: str = "TRUE",
        *values: object,
        table: str = "facts",
    ) -> list[Any]:
        """Return a row with the key and these columns for each key that matches, in their order."""
        if not keys:
            return []
        # A join is quicker than IN, which first builds an index of the list.
        query = f"""SELECT wanted.value, {columns} FROM carray(?) AS wanted CROSS JOIN {table}
            WHERE address = ? + wanted.value AND {where}"""
        return self.sql.rows(query, (self.sql.array(keys), self.base, *values))

    def _facts(self, where: str, *values: object) -> dict[int, Fact]:
        return {row[-1]: rows.decode(row) for row in self.sql.rows(_FACTS + where, values)}

    def _vectors(self, where: str, values: Sequence[object]) -> list[tuple[int, bytes]]:
        if self.graph.dimension is None:
            return []
        query = f"SELECT {_KEY}, vector FROM vectors WHERE {where} ORDER BY address"
        return self.sql.rows(query, values)

    def _source(self, where: str, values: Sequence[object]) -> blocks.Source:
        query = f"SELECT {_KEY}, codes FROM passages WHERE {where} ORDER BY address"
        embedded = self.sql.rows(query, values)
        return blocks.Source(
            self.sql.rows(f"SELECT {_INDEXED} FROM facts WHERE {where} ORDER BY address", values),
            self._vectors(where, values),
            [(key, code) for key, codes in embedded for code in rows.decode_parts(codes)],
        )

    def _with_ancestors(self, keys_by_id: dict[str, int]) -> list[int]:
        query = f"SELECT id, {_KEY} FROM facts WHERE graph = ? AND replaced_by IN carray(?)"
        keys, waiting = set(keys_by_id.values()), list(keys_by_id)
        while waiting:
            ids, waiting[-_IDS_AT_ONCE:] = waiting[-_IDS_AT_ONCE:], []
            for id_, key in self.sql.rows(query, (self.graph.id, self.sql.array(ids))):
                if key not in keys:
                    keys.add(key)
                    waiting.append(id_)
        return sorted(keys)

    def _where(self, selector: Filter) -> Iterator[tuple[Any, ...]]:
        """Yield the conditions of a WHERE clause, each followed by its values."""
        text, ids, thread, source = selector.text, selector.ids, selector.thread, selector.source
        # If no SQL index helps, scanning the graph's own range of addresses reads the least.
        yield ("graph = ?", self.graph.id) if text or ids or thread else (_BETWEEN, *self.whole())
        if text is not None:
            digests = [rows.text_digest(text, is_turn) for is_turn in (False, True)]
            yield "digest IN (?, ?) AND text = ?", *digests, text.encode()
        if ids:
            yield "id IN carray(?)", self.sql.array(ids)
        if thread is not None:
            yield "thread_digest = ? AND thread = ?", thread_digest(thread), thread.encode()
        if source is not None:
            yield "source_digest = ? AND source = ?", digest(source), source.encode()
        if selector.since is not None:
            yield "said >= ?", selector.since
        if selector.until is not None:
            yield "said < ?", selector.until
        # These only narrow the search: `select` compares the names themselves.
        for digests in (anchor_digests(selector.topics, ()), anchor_digests((), selector.entities)):
            if 0 < len(digests) <= _MOST_ANCHORS_IN_SQL:
                either = " OR ".join(["instr(anchors, ?) > 0"] * len(digests))
                yield f"({either})", *[struct.pack("<q", anchor) for anchor in digests]
