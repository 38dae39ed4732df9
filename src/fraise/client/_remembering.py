"""Turn `remember`'s arguments into requests, with the anchors and vectors that providers add."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from .._core.facts import GraphName, Request
from .._fql import request
from ..constants import MAX_RECENT, MAX_VOCABULARY, VECTOR_PARAM
from ..errors import FraiseQueryError
from ..models import Description, RecallResult
from ..providers import Anchor, Context
from . import _arguments
from ._providers import Providers, Vector, Wanted

_CLAUSES = _arguments.fields_of("remember")
_KEYS = {"value", "graph", "meta", "vector", "embed", "extract", *_CLAUSES}
_META_PARAM = "m"


def arguments(fact: str | Mapping[str, Any]) -> Mapping[str, Any]:
    """Convert one of `remember_many`'s facts to `remember`'s arguments."""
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
    providers: Providers,
    read_context: Callable[[GraphName | None], Context],
) -> list[Request]:
    """Make a request for each fact. `graph` is for the facts that name none."""
    drafts = [_draft(fact, graph) for fact in facts]
    contexts: dict[GraphName | None, Context] = {}

    def context_of(name: GraphName | None) -> Context:
        if name not in contexts:
            contexts[name] = read_context(name)
        return contexts[name]

    for draft in drafts:
        text, name = draft["value"], draft["graph"]
        topics, entities = providers.anchors(text, draft.get("extract"), partial(context_of, name))
        draft["topics"] += topics
        draft["entities"] += entities
        if name in contexts:
            contexts[name] = _context_after(contexts[name], text, topics, entities)
    wanted = [Wanted(draft["value"], draft.get("vector"), draft.get("embed")) for draft in drafts]
    return list(map(_request, drafts, providers.vectors(wanted)))


def context(held: Description, latest: RecallResult) -> Context:
    """Build what an extractor is shown of a graph: its latest facts and its commonest anchors."""
    used = [(tally.facts, Anchor(tally.value, "topic")) for tally in held.topics]
    used += [(tally.facts, Anchor(tally.value, "entity")) for tally in held.entities]
    used.sort(key=lambda pair: -pair[0])
    return Context(
        tuple(hit.value for hit in reversed(latest.hits)),
        tuple(anchor for _, anchor in used[:MAX_VOCABULARY]),
    )


def _context_after(
    before: Context, text: str, topics: Iterable[str], entities: Iterable[str]
) -> Context:
    """Return the context for the next fact of a batch, as if this one were stored already."""
    new = [Anchor(value, "topic") for value in topics]
    new += [Anchor(value, "entity") for value in entities]
    new = [anchor for anchor in new if anchor not in before.vocabulary][:MAX_VOCABULARY]
    vocabulary = (*before.vocabulary[: MAX_VOCABULARY - len(new)], *new)
    return Context((*before.recent, text)[-MAX_RECENT:], vocabulary)


def _draft(fact: Mapping[str, Any], graph: GraphName | None) -> dict[str, Any]:
    draft = dict(fact)
    _arguments.text(fact["value"], "the fact")
    named = fact.get("graph")
    draft["graph"] = graph if named is None else _arguments.graph_name(named)
    for name in ("topics", "entities"):
        draft[name] = () if fact.get(name) is None else _arguments.texts(fact[name], name)
    return draft


def bound(vector: Vector | None, meta: object) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the statement's fields that name its parameters, and the parameters."""
    fields, parameters = {}, dict[str, Any]()
    if vector is not None:
        fields["vec"], parameters[VECTOR_PARAM] = VECTOR_PARAM, vector
    if meta is not None:
        fields["meta"] = _META_PARAM
        parameters[_META_PARAM] = dict(meta) if isinstance(meta, Mapping) else meta
    return fields, parameters


def _request(draft: Mapping[str, Any], vector: Vector | None) -> Request:
    fields, parameters = bound(vector, draft.get("meta"))
    clauses = {name: draft.get(name) for name in _CLAUSES}
    statement = _arguments.statement(
        "remember", draft["graph"], clauses, text=draft["value"], **fields
    )
    return request(statement, parameters)
