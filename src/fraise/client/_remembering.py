"""Turn `remember`'s arguments into requests, with the anchors and vectors that providers add."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from .. import _arguments
from .._facts import GraphName, Request
from ..constants import VECTOR_PARAM
from ..errors import FraiseQueryError
from ..providers import Context
from . import _context
from ._assistants import Assistants, Vector, Wanted

_CLAUSES = ("topics", "entities", "said", "thread", "source", "replaces", "ttl")
_KEYS = {"value", "graph", "meta", "vector", "embed", "extract", *_CLAUSES}
_META_PARAM = "m"


def arguments(fact: str | Mapping[str, Any]) -> Mapping[str, Any]:
    """One of `remember_many`'s facts, as `remember`'s arguments."""
    if not isinstance(fact, Mapping):
        return {"value": fact}
    if "value" not in fact or not fact.keys() <= _KEYS:
        raise FraiseQueryError(
            f"a fact has the keys {', '.join(map(str, fact))}; it needs value, and takes "
            + ", ".join(sorted(_KEYS))
        )
    return fact


def requests(
    facts: Sequence[Mapping[str, Any]],
    graph: GraphName | None,
    assistants: Assistants,
    read_context: Callable[[GraphName | None], Context],
) -> list[Request]:
    """`graph` is for the facts that name none."""
    drafts = [_draft(fact, graph) for fact in facts]
    contexts: dict[GraphName | None, Context] = {}

    def context(name: GraphName | None) -> Context:
        if name not in contexts:
            contexts[name] = read_context(name)
        return contexts[name]

    for draft in drafts:
        text, name = draft["value"], draft["graph"]
        topics, entities = assistants.anchors(text, draft.get("extract"), partial(context, name))
        draft["topics"] += topics
        draft["entities"] += entities
        if name in contexts:
            contexts[name] = _context.after(contexts[name], text, topics, entities)
    wanted = [Wanted(draft["value"], draft.get("vector"), draft.get("embed")) for draft in drafts]
    return list(map(_request, drafts, assistants.vectors(wanted)))


def _draft(fact: Mapping[str, Any], graph: GraphName | None) -> dict[str, Any]:
    draft = dict(fact)
    _arguments.text(fact["value"], "the fact")
    named = fact.get("graph")
    draft["graph"] = graph if named is None else _arguments.graph_name(named)
    for name in ("topics", "entities"):
        draft[name] = () if fact.get(name) is None else _arguments.texts(fact[name], name)
    return draft


def _request(draft: Mapping[str, Any], vector: Vector | None) -> Request:
    parameters: dict[str, Any] = {}
    bound = {}
    if vector is not None:
        parameters[VECTOR_PARAM], bound["vec"] = vector, VECTOR_PARAM
    if (meta := draft.get("meta")) is not None:
        parameters[_META_PARAM] = dict(meta) if isinstance(meta, Mapping) else meta
        bound["meta"] = _META_PARAM
    clauses = {name: draft.get(name) for name in _CLAUSES}
    fql = _arguments.fql("remember", draft["graph"], clauses, text=draft["value"], **bound)
    return Request(fql, parameters)
