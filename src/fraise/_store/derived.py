"""Check and rebuild what is derived from the facts: terms, counts and packs."""

from collections import Counter
from collections.abc import Iterator

from .._index import blocks
from .._language import analyser
from . import rows, schema
from .database import Queries, Sql
from .reader import Reader
from .rows import BLOCK, DERIVED, FACT_COLUMNS, GRAPH_COLUMNS, Graph
from .writer import new_epoch, put_pack

_ORPHANS = {
    table: f"{table} WHERE NOT EXISTS (SELECT 1 FROM facts WHERE facts.address = {table}.address)"
    for table in ("vectors", "passages")
}


def faults(sql: Sql) -> Counter[str]:
    """Count the faults in the derived data, by kind. `rebuild` repairs all of them."""
    found: Counter[str] = Counter()
    for reader in _readers(sql):
        found["facts whose search terms do not match their text"] += sum(1 for _ in _stale(reader))
        found["graphs whose count of facts is wrong"] += reader.graph.facts != _count(reader)
        for start in range(0, reader.graph.next_key, BLOCK):
            found["packs that do not match their facts"] += not _pack_is_valid(reader, start)
    for table, orphans in _ORPHANS.items():
        [(count,)] = sql.rows(f"SELECT count(*) FROM {orphans}")
        found[f"{table} that belong to no fact"] += count
    return +found


def rebuild(sql: Sql) -> None:
    """Derive every fact's terms, every count and every pack again."""
    renew_epochs(sql)
    sql.rows("DELETE FROM packs")
    for orphans in _ORPHANS.values():
        sql.rows(f"DELETE FROM {orphans}")
    for reader in _readers(sql):
        for values in _stale(reader):
            sql.rows(f"UPDATE facts SET {' = ?, '.join(DERIVED)} = ? WHERE address = ?", values)
        sql.rows("UPDATE graphs SET facts = ? WHERE id = ?", (_count(reader), reader.graph.id))
        for start in range(0, reader.graph.next_key - BLOCK + 1, BLOCK):
            put_pack(sql, reader, start)
    schema.put_setting(sql, "analyser", analyser.VERSION)


def is_outdated(sql: Queries) -> bool:
    """Return whether the store's terms were made by another release's analyser."""
    return schema.settings(sql).get("analyser") != analyser.VERSION


def bring_up_to_date(sql: Sql) -> None:
    """Rebuild outdated terms, unless another process has done so while this one waited."""
    sql.exclude_writers()
    if is_outdated(sql):
        rebuild(sql)


def renew_epochs(sql: Sql) -> None:
    """Stop all other writing, and make every index start afresh."""
    sql.exclude_writers()
    graphs = sql.rows("SELECT id FROM graphs")
    sql.many("UPDATE graphs SET epoch = ? WHERE id = ?", [(new_epoch(), id_) for (id_,) in graphs])


def _readers(sql: Sql) -> list[Reader]:
    return [Reader(sql, Graph(*row)) for row in sql.rows(f"SELECT {GRAPH_COLUMNS} FROM graphs")]


def _count(reader: Reader) -> int:
    query = "SELECT count(*) FROM facts WHERE address >= ? AND address < ?"
    return int(reader.sql.rows(query, reader.whole())[0][0])


def _stale(reader: Reader) -> Iterator[tuple[object, ...]]:
    """Yield the correct DERIVED values and the address of each fact whose values are wrong."""
    query = f"""SELECT {FACT_COLUMNS}, {", ".join(DERIVED)}, address FROM facts
        WHERE address IN carray(?)"""
    for piece in reader.pieces(range(reader.graph.next_key)):
        for row in reader.sql.rows(query, (reader.among(piece),)):
            right = rows.derive(rows.draft(rows.decode(row)))
            if right != tuple(row[-len(DERIVED) - 1 : -1]):
                yield *right, row[-1]


def _pack_is_valid(reader: Reader, start: int) -> bool:
    """Compare a pack with its facts. A pack in another layout passes, as loading replaces it."""
    if (packed := reader.pack(start)) is None or not packed.startswith(blocks.LAYOUT):
        return True
    source = reader.source_between(start, start + BLOCK)
    return packed == blocks.pack(blocks.build(source))
