"""Which model the store's passages come from, and which facts still wait for it."""

from . import schema
from .database import Queries, Sql
from .derived import renew_epochs
from .rows import KEY_BITS


def same_model(tag: str, other: str) -> bool:
    """A tag is a fingerprint, a space and a name. The name says where to look for it."""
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
    """Record the model unless another writer just has. Returns the one that is the store's."""
    sql.rows("INSERT INTO settings VALUES ('model', ?) ON CONFLICT DO NOTHING", (model,))
    return schema.settings(sql)["model"]


def rename(sql: Sql, model: str) -> None:
    """Record the model, or the name that it now goes by, unless the store has another."""
    if same_model(adopt(sql, model), model):
        schema.put_setting(sql, "model", model)


def is_first_to_advise(sql: Sql) -> bool:
    """True once in a store's life, for whoever is to say that the model cannot read its facts."""
    return bool(
        sql.rows(
            "INSERT INTO settings VALUES ('model_advice', 'given') ON CONFLICT DO NOTHING "
            "RETURNING name"
        )
    )


def pending(sql: Queries) -> int:
    """How many facts, in all graphs, the built-in model has yet to read."""
    [(count,)] = sql.rows(
        f"""SELECT count(*) FROM graphs CROSS JOIN facts WHERE embedded_to < next_key
        AND address >= (graphs.id << {KEY_BITS}) + embedded_to
        AND address < (graphs.id + 1) << {KEY_BITS}
        AND NOT EXISTS (SELECT 1 FROM passages WHERE passages.address = facts.address)"""
    )
    return int(count)
