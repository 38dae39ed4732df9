"""Record which model the store's passages come from, and which facts still wait for it.

A model is named by a tag: its fingerprint, a space, and the name under which it can be found.
"""

import time

from . import schema
from .database import Queries, Sql
from .derived import renew_epochs
from .reader import Reader
from .rows import BLOCK, KEY_BITS
from .writer import Writer

# A lease lasts for one batch. After this long its holder is taken to have died. If it has not,
# the only cost is that some facts are embedded twice.
_LEASE_SECONDS = 3


def same_model(tag: str, other: str) -> bool:
    return tag.partition(" ")[0] == other.partition(" ")[0]


def name_of(tag: str) -> str:
    return tag.partition(" ")[2]


def drop_embeddings(sql: Sql, model: str) -> None:
    """Make `model` the store's, with every fact waiting for it."""
    renew_epochs(sql)
    for statement in (
        "DELETE FROM passages",
        "DELETE FROM packs",
        "UPDATE graphs SET embedded_to = 0",
    ):
        sql.rows(statement)
    schema.put_setting(sql, "model", model)


def adopt(sql: Sql, model: str) -> str:
    """Record the model unless the store already has one. Return the store's model."""
    sql.rows("INSERT INTO settings VALUES ('model', ?) ON CONFLICT DO NOTHING", (model,))
    return schema.settings(sql)["model"]


def rename(sql: Sql, model: str) -> None:
    """Record the model under its present name, unless the store has a different model."""
    if same_model(adopt(sql, model), model):
        schema.put_setting(sql, "model", model)


def is_first_to_advise(sql: Sql) -> bool:
    """Return True once for each store, so that the advice to change the model is given once."""
    return bool(
        sql.rows(
            "INSERT INTO settings VALUES ('model_advice', 'given') ON CONFLICT DO NOTHING "
            "RETURNING name"
        )
    )


def pending(sql: Queries) -> int:
    """Count the facts, in all graphs, that the built-in model has yet to embed."""
    [(count,)] = sql.rows(
        f"""SELECT count(*) FROM graphs CROSS JOIN facts WHERE embedded_to < next_key
        AND address >= (graphs.id << {KEY_BITS}) + embedded_to
        AND address < (graphs.id + 1) << {KEY_BITS}
        AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.address = facts.address)"""
    )
    return int(count)


def can_lease(reader: Reader) -> bool:
    """Return whether the graph has a backlog on which nobody is working."""
    found = reader.sql.rows("SELECT value FROM settings WHERE name = ?", (reader.lease_setting,))
    # Format 2 kept a list here. A lease from the future was taken before the clock was set back.
    taken = int(found[0][0]) / 1e9 if found and found[0][0].isdecimal() else 0
    is_free = abs(time.time() - taken) > _LEASE_SECONDS
    return is_free and reader.graph.embedded_to < reader.graph.next_key


def take_lease(writer: Writer) -> None:
    schema.put_setting(writer.sql, writer.lease_setting, str(time.time_ns()))


def pack_finished_blocks(writer: Writer, done: range, waiting: list[range]) -> None:
    """Pack each block that holds some of the keys `done` and none of the keys `waiting`."""
    for start in range(done.start - done.start % BLOCK, done.stop, BLOCK):
        if not any(keys.start < start + BLOCK and start < keys.stop for keys in waiting):
            writer.keep_packed(start)
