"""Write FQL without sending it. Whatever the values hold, they are quoted and stay data."""

from collections.abc import Sequence

from . import _arguments
from ._fql import render
from .constants import VECTOR_PARAM

__all__ = ["VECTOR_PARAM", "build_recall", "build_remember"]


def build_remember(
    value: str,
    *,
    graph: int | str = 0,
    topics: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
    with_vector: bool = False,
) -> str:
    """With `with_vector`, the query takes its vector from the parameter VECTOR_PARAM."""
    statement = _arguments.statement(
        "remember",
        graph,
        {"topics": topics, "entities": entities},
        text=_arguments.text(value, "the fact"),
        vec=VECTOR_PARAM if with_vector else None,
    )
    return render(statement)


def build_recall(
    keywords: Sequence[str] | None = None,
    *,
    graph: int | str = 0,
    query: str | None = None,
    topics: Sequence[str] | None = None,
    entities: Sequence[str] | None = None,
    top: int | None = None,
    depth: int | None = None,
    with_vector: bool = False,
) -> str:
    """`query` is a whole question, and each of `keywords` is one more term."""
    statement = _arguments.statement(
        "recall",
        graph,
        {"topics": topics, "entities": entities, "top": top, "depth": depth},
        terms=_arguments.terms(_arguments.texts(keywords or (), "keywords"), query),
        vec=VECTOR_PARAM if with_vector else None,
    )
    return render(statement)
