"""What an extractor is shown of a graph. It is read afresh, so it never holds what was erased."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from .. import _limits
from .._facts import GraphName
from ..constants import MAX_RECENT, MAX_VOCABULARY
from ..errors import FraiseAPIError
from ..providers import Anchor, Context

if TYPE_CHECKING:
    from ._memory import Memory

EVER = timedelta(days=_limits.DURATION_DAYS)


def read(memory: "Memory", graph: GraphName | None, timeout: float | None) -> Context:
    try:
        held = memory.describe(graph=graph, top=MAX_VOCABULARY, timeout=timeout)
        latest = memory.recall(graph=graph, since=EVER, top=MAX_RECENT, timeout=timeout)
    except FraiseAPIError:
        return Context()
    used = [(tally.facts, Anchor(tally.value, "topic")) for tally in held.topics]
    used += [(tally.facts, Anchor(tally.value, "entity")) for tally in held.entities]
    used.sort(key=lambda pair: -pair[0])
    return Context(
        tuple(hit.value for hit in reversed(latest.hits)),
        tuple(anchor for _, anchor in used[:MAX_VOCABULARY]),
    )


def after(context: Context, text: str, topics: Iterable[str], entities: Iterable[str]) -> Context:
    """The context of the next fact in a batch, none of which is stored yet."""
    new = [Anchor(value, "topic") for value in topics]
    new += [Anchor(value, "entity") for value in entities]
    new = [anchor for anchor in new if anchor not in context.vocabulary][:MAX_VOCABULARY]
    vocabulary = (*context.vocabulary[: MAX_VOCABULARY - len(new)], *new)
    return Context((*context.recent, text)[-MAX_RECENT:], vocabulary)
