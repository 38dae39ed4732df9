"""Turn remember and forget into jobs for the store, and preview a forget."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from .. import _checks, _secrets, _times
from .._answers import Forgotten, Hits, Remembered
from .._facts import ID_PATTERN, Fact, Filter
from .._store import Draft, Passage, Reader, Writer, draft, remembering, syncing
from . import hits
from .call import Call

_PREVIEWED = 100


def job(call: Call, passages: Sequence[Passage] = ()) -> Callable[[Writer], Remembered | Forgotten]:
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
        pinned=statement.pin,
        vector=call.vector,
    )
    new = draft(fact, dated=isinstance(statement.said, datetime))
    new.passages = passages
    return partial(_remember, call, new, _secrets.kinds_in_fact(fact))


def preview(call: Call, reader: Reader | None) -> Hits:
    """What `forget` would erase: how many, and the last stored of them."""
    if reader is None:
        return Hits(0, [], total=0)
    keys = sorted(set(reader.select(call.filter())).difference(reader.expired(call.now)))
    _warn_of_several_files(call, reader)
    last = keys[-_PREVIEWED:]
    newest_first = [key for _, key in sorted(zip(reader.said(last), last, strict=True))][::-1]
    fetcher = hits.Fetcher(reader, call)
    shown = list(fetcher.read(dict.fromkeys(newest_first, 1.0)))
    call.warnings += fetcher.warnings
    return Hits(len(shown), shown, len(keys) > len(shown), total=len(keys))


def _remember(call: Call, new: Draft, secrets: list[str], writer: Writer) -> Remembered:
    created = remembering.remember(writer, new, call.statement.replaces)
    warnings = call.warnings
    if secrets:
        # A new list, since a job is run again when another in its commit fails.
        warnings = [
            *warnings,
            f"the fact seems to hold a secret ({', '.join(secrets)}), and is stored as it was "
            f"sent. To erase it: forget id:{new.fact.id}",
        ]
    return Remembered("ok", new.fact.id or "", created, warnings)


def _warn_of_several_files(call: Call, reader: Reader) -> None:
    source = call.statement.source
    if source and not call.meta and (files := syncing.files_named(reader, source)) > 1:
        call.warnings.append(
            f"source: names {files} different files here, and takes the facts of them all. To "
            "bring back one file's facts, use `fraise import`"
        )


def _forget(call: Call, writer: Writer) -> Forgotten:
    everything, source = call.statement.all, call.statement.source
    _warn_of_several_files(call, writer)
    if source is not None and call.filter() == Filter(source=source):
        syncing.forget_imported(writer, source)
    keys = [] if everything else writer.select(call.filter())
    if paths := syncing.mark_forgotten(writer, keys):
        others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        call.warnings.append(
            f"the text is still in {paths[0]}{others}. Sync leaves a forgotten line out until it "
            "changes; to be rid of the text, take it out of the file too"
        )
    count = writer.erase_all() if everything else writer.erase(keys)
    text = call.statement.text
    if not count and text and ID_PATTERN.fullmatch(text) and writer.held_ids([text]):
        call.warnings.append(
            f"no fact has that text, but one has it as its id. Try: forget id:{text}"
        )
    return Forgotten("ok", count, call.warnings)
