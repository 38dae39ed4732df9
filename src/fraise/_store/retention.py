"""Retention policies: in the graphs that a pattern matches, turns expire so long after being said.

A graph's row holds the shortest span that applies to it, so a write needs no look-up. That span is
written into each turn's `expires`, so reads and the sweep treat the turn as they do one with a ttl.
The turn's own expiry waits in `ttl_expires`, and is put back when the policy changes.
"""

from collections.abc import Iterator

from .._core.facts import TOPIC, GraphName, anchor_digest, matches_pattern
from .._core.times import LATEST, NEVER
from ..errors import FraiseAPIError
from . import rows, schema
from .database import Queries, Sql
from .rows import BLOCK, KEY_BITS
from .writer import ITEM_TOPIC, Writer, policies, retention_of

_TURNS = "address >= ? AND address < ? AND thread_digest IS NOT NULL AND pinned = 0"
# `anchors` begins with the digest of a fact's first topic.
_NO_ITEM = "substr(anchors, 1, 8) IS DISTINCT FROM ?"
_ITEM = anchor_digest(TOPIC, ITEM_TOPIC).to_bytes(8, "little")
_RESET = f"""UPDATE facts SET expires = nullif(ttl_expires, {NEVER}), ttl_expires = NULL
    WHERE {_TURNS} AND ttl_expires IS NOT NULL RETURNING address"""
_APPLY = f"""UPDATE facts SET ttl_expires = coalesce(expires, {NEVER}), expires = said + ?
    WHERE {_TURNS} AND {_NO_ITEM} AND said + ? < coalesce(expires, {LATEST}) RETURNING address"""
_OVERDUE = f"""SELECT count(*) FROM facts
    WHERE {_TURNS} AND {_NO_ITEM} AND said <= ? AND coalesce(expires, {NEVER}) > ?"""


def overdue(sql: Queries, pattern: str, span: int, now: int) -> int:
    """Count the turns that this policy would erase at once."""
    ranges = ((id_ << KEY_BITS, id_ + 1 << KEY_BITS) for _, id_, _ in _graphs(sql, pattern))
    return sum(sql.rows(_OVERDUE, (*whole, _ITEM, now - span, now))[0][0] for whole in ranges)


def put(sql: Sql, pattern: str, span: int | None, now: int) -> int:
    """Set a policy, or remove it if `span` is None, and bring its graphs' turns into line.

    Returns how many of those graphs another policy holds to a shorter span.
    """
    sql.exclude_writers()
    schema.current_settings(sql)
    query = "DELETE FROM retention WHERE pattern = ? RETURNING span"
    if not sql.rows(query, (pattern.encode(),)) and span is None:
        raise FraiseAPIError(400, "no policy has that pattern; `fraise retention list` shows them")
    if span is not None:
        sql.rows("INSERT INTO retention VALUES (?, ?)", (pattern.encode(), span))
    in_force, shorter = policies(sql), 0
    for name, _, held in _graphs(sql, pattern):
        wanted = retention_of(name, in_force)
        shorter += wanted is not None and wanted < (span or NEVER)
        if wanted != held:
            writer = Writer(sql, name, now)
            # A turn that has expired stays gone, even if no sweep has erased it yet.
            writer.erase_due()
            _retain(writer, wanted)
            writer.finish()
    return shorter


def _graphs(sql: Queries, pattern: str) -> Iterator[tuple[GraphName, int, int | None]]:
    for stored, id_, span in sql.rows("SELECT name, id, retention FROM graphs ORDER BY name"):
        if matches_pattern(pattern, name := rows.graph_name(stored)):
            yield name, id_, span


def _retain(writer: Writer, span: int | None) -> None:
    sql, base = writer.sql, writer.base
    sql.rows("UPDATE graphs SET retention = ? WHERE id = ?", (span, writer.graph.id))
    # SQLite keeps what a statement changes in memory, so each takes one block.
    for low in range(base, base + writer.graph.next_key, BLOCK):
        changed = sql.rows(_RESET, (low, low + BLOCK))
        if span is not None:
            changed += sql.rows(_APPLY, (span, low, low + BLOCK, _ITEM, span))
        writer.mark_changed([address - base for (address,) in changed])
