"""Turn remember and forget into jobs for the store, and preview a forget."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import repeat

from .. import _checks, _times
from .._facts import ID_PATTERN, Body, Fact
from .._store import Draft, Passage, Reader, Writer, draft, remembering
from . import hits
from .call import Call

_PREVIEWED = 100


def job(call: Call, passages: Sequence[Passage] = ()) -> Callable[[Writer], Body]:
    """Everything that needs no lock is done here, and the rest when the job is called."""
    statement = call.statement
    if statement.verb == "forget":
        return partial(_forget, call)
    assert statement.text is not None
    fact = Fact(
        statement.text,
        _checks.anchor_names(statement.topics),
        _checks.anchor_names(statement.entities),
        said=call.instant(statement.said),
        thread=statement.thread,
        source=statement.source,
        meta=call.meta,
        expires=None if statement.ttl is None else call.now + _times.span(statement.ttl),
        replaces=statement.replaces,
        vector=call.vector,
    )
    new = draft(fact, dated=isinstance(statement.said, datetime))
    new.passages = passages
    return partial(_remember, call, new)


def preview(call: Call, reader: Reader | None) -> Body:
    """What `forget` would erase: how many, and the last stored of them."""
    keys: list[int] = []
    found: list[Body] = []
    if reader is not None:
        keys = sorted(set(reader.select(call.selector())).difference(reader.expired(call.now)))
    if reader is not None and (last := keys[-_PREVIEWED:]):
        newest_first = [key for _, key in sorted(zip(reader.said(last), last, strict=True))][::-1]
        found = list(hits.fetch(call, reader, newest_first, repeat(1.0), listing=True).values())
    results = hits.results(found, len(keys) > len(found))
    return {"results": results | {"total": len(keys)}}


def _remember(call: Call, new: Draft, writer: Writer) -> Body:
    created = remembering.remember(writer, new)
    return call.answer({"status": "ok", "id": new.fact.id, "created": created})


def _forget(call: Call, writer: Writer) -> Body:
    everything = call.statement.all
    count = writer.erase_all() if everything else writer.erase(writer.select(call.selector()))
    text = call.statement.text
    if not count and text and ID_PATTERN.fullmatch(text) and writer.held_ids([text]):
        call.warnings.append(
            f"no fact has that text, but one has it as its id. Try: forget id:{text}"
        )
    return call.answer({"status": "ok", "forgotten": count})
