"""Run `remember` and `forget`, alone or as a batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from .._core import checks, secrets, times
from .._core.answers import Forgotten, Hits, Remembered, Written
from .._core.facts import ID_PATTERN, SPEAKERS, Fact, Filter
from .._fql import render_graph
from .._ranking import briefs
from .._store import (
    Draft,
    Reader,
    Rights,
    Store,
    Writer,
    draft,
    forgotten,
    remembering,
    syncing,
    told,
)
from .._store.store import erasures
from ..errors import FraiseAPIError
from . import hits, similar
from .cache import Cache
from .call import Call
from .embeddings import Embeddings

_PREVIEWED = 100
# A forget looks for the turns that repeat this many of the facts that it erased.
_TRACED = 10
UNSCRUBBED = (
    "erased from every search, but a long read in another process holds the store's log, so the "
    "bytes are still in it; once that ends, `fraise check` or any forget clears them"
)


def remember(call: Call, store: Store, embeddings: Embeddings) -> Remembered:
    """Store one fact. It is analysed and embedded before the lock is taken."""
    new = _draft(call)
    new.passages, model = embeddings.for_fact(new.fact.text)
    with store.writing(call.graph, call.now, model) as writer:
        answer = _remember(call, new, writer)
    if model is None:
        embeddings.wake()
    answer.warnings += _script_warnings([call], embeddings)
    return answer


def forget(call: Call, store: Store, cache: Cache, embeddings: Embeddings) -> Forgotten:
    """Erase the selected facts, clear their bytes from the files, and name what repeats them."""
    with store.writing(call.graph, call.now) as writer:
        answer, texts = _forget(call, writer)
    _after_forget(call, answer, cache)
    # This runs even if nothing was erased, since it may finish an earlier forget's scrub.
    if not store.scrub():
        answer.warnings.append(UNSCRUBBED)
    if ids := similar.echoes(call, texts, cache, embeddings):
        graph = render_graph(call.graphs[call.graph])
        answer.warnings.append(
            f"{len(ids)} stored turn{'s repeat' if len(ids) > 1 else ' repeats'} what was erased, "
            f"and can still be recalled. To erase that too: forget{graph} id:{' id:'.join(ids)}"
        )
    return answer


def batch(calls: list[Call], store: Store, cache: Cache, embeddings: Embeddings) -> Written:
    """Run writes in order, in one transaction. Their text commits first, and is embedded later."""
    drafts = [_draft(call) if call.statement.verb == "remember" else None for call in calls]
    written = Written("ok", [])
    with store.writing_graphs([call.graph for call in calls], calls[-1].now) as writers:
        for position, (call, new) in enumerate(zip(calls, drafts, strict=True)):
            writer = writers[call.graph]
            with blaming(position):
                answer = _remember(call, new, writer) if new else _forget(call, writer)[0]
            written.results.append(answer)
    embeddings.wake()
    for call, answer in zip(calls, written.results, strict=True):
        if isinstance(answer, Forgotten):
            _after_forget(call, answer, cache)
    if warnings := _script_warnings(calls, embeddings):
        next(one for one in written.results if isinstance(one, Remembered)).warnings += warnings
    has_forget = not all(drafts)
    if has_forget and not store.scrub():
        written.warnings.append(UNSCRUBBED)
    return written


def preview(call: Call, reader: Reader | None) -> Hits:
    """Count what a forget would erase, and fetch the last stored of those facts."""
    if reader is None:
        _refuse_pattern(call)
        return Hits(0, [], total=0)
    keys = sorted(set(reader.select(call.filter())).difference(reader.expired(call.now)))
    _warn_of_several_files(call, reader)
    said = reader.said(keys[-_PREVIEWED:])
    newest_first = sorted(said, key=lambda key: (said[key], key), reverse=True)
    fetcher = hits.Fetcher(reader, call)
    shown = list(fetcher.read(dict.fromkeys(newest_first, 1.0)))
    call.warnings += fetcher.warnings
    return Hits(len(shown), shown, len(keys) > len(shown), total=len(keys))


@contextmanager
def blaming(position: int) -> Iterator[None]:
    """Make an error say which query of a batch it is about."""
    try:
        yield
    except FraiseAPIError as error:
        message = f"queries[{position}]: {error.message} (index {position}; nothing was written)"
        raise FraiseAPIError(error.status_code, message) from None


def _draft(call: Call) -> Draft:
    statement = call.statement
    fact = Fact(
        statement.text or "",
        checks.anchor_names(statement.topics),
        checks.anchor_names(statement.entities),
        said=call.instant(statement.said),
        thread=statement.thread,
        source=statement.source,
        meta=call.meta,
        expires=None if statement.ttl is None else call.now + times.span(statement.ttl),
        pinned=statement.pin,
        vector=call.vector,
        key=statement.key,
        author=call.access.key,
    )
    new = draft(fact, dated=isinstance(statement.said, datetime))
    new.secrets = secrets.kinds_in_fact(fact)
    return new


def _remember(call: Call, new: Draft, writer: Writer) -> Remembered:
    statement = call.statement
    may_erase = call.access.rights is Rights.READ_WRITE
    created = remembering.remember(writer, new, statement.replaces, may_erase)
    if new.secrets:
        call.warnings.append(
            f"the fact seems to hold a secret ({', '.join(new.secrets)}). It is stored as it was "
            f"sent, and masked in briefs. To erase it: forget id:{new.fact.id}"
        )
    if statement.pin and not briefs.pins_fit(writer.pinned_texts()):
        call.warnings.append(
            f"the pins no longer all fit in a brief of {briefs.DEFAULT_BUDGET} tokens, so older "
            "ones are left out. List them with recall pin:true, and unpin some with pin:false"
        )
    return Remembered("ok", new.fact.id or "", created, call.warnings)


def _forget(call: Call, writer: Writer) -> tuple[Forgotten, list[str]]:
    """Erase the facts. Return the answer, and the texts whose repeats are worth looking for."""
    statement, wanted = call.statement, call.filter()
    if not writer.graph.facts:
        _refuse_pattern(call)
    if statement.erases_graph:
        forgotten.note_all(writer)
        told.erase(writer.sql, call.graph)
        return Forgotten("ok", writer.erase_all(), call.warnings), []
    _warn_of_several_files(call, writer)
    if statement.source is not None and wanted == Filter(source=statement.source):
        syncing.forget_imported(writer, statement.source)
    keys = writer.select(wanted)
    if paths := syncing.mark_forgotten(writer, keys):
        others = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
        call.warnings.append(
            f"the text is still in {paths[0]}{others}. Sync leaves a forgotten line out until it "
            "changes; to be rid of the text, take it out of the file too"
        )
    whole_thread = wanted.thread if wanted == Filter(thread=wanted.thread) else None
    forgotten.note(writer, keys, whole_thread)
    if whole_thread:
        told.erase(writer.sql, call.graph, whole_thread)
    latest = writer.facts_by_key(keys[-_TRACED:]).values()
    texts = [fact.text for fact in latest if not fact.thread]
    if statement.ids or statement.text:  # These turns were picked one by one, for what they say.
        texts += [turn.text.partition(":")[2] for turn in latest if turn.text.startswith(SPEAKERS)]
    text = statement.text
    if not keys and text and ID_PATTERN.fullmatch(text) and writer.held_ids([text]):
        call.warnings.append(
            f"no fact has that text, but one has it as its id. Try: forget id:{text}"
        )
    return Forgotten("ok", writer.erase(keys), call.warnings), texts


def _after_forget(call: Call, answer: Forgotten, cache: Cache) -> None:
    if answer.forgotten:
        details = {"key": call.access.key, "graph": call.graph, "count": answer.forgotten}
        erasures.info("erased", extra={"details": details})
    if call.statement.erases_graph:
        cache.discard(call.graph)


def _refuse_pattern(call: Call) -> None:
    """Refuse to answer "ok" to someone who expects a pattern to erase many graphs."""
    if "*" in str(call.graph):
        raise FraiseAPIError(
            400,
            "no graph has that name, and forget takes no pattern, so nothing was erased. List the "
            "graphs with `fraise graphs`, and forget each by its name",
        )


def _warn_of_several_files(call: Call, reader: Reader) -> None:
    source = call.statement.source
    if source and not call.meta and (files := syncing.files_named(reader, source)) > 1:
        call.warnings.append(
            f"source: names {files} different files here, and takes the facts of them all. To "
            "bring back one file's facts, use `fraise import --revive`"
        )


def _script_warnings(calls: list[Call], embeddings: Embeddings) -> list[str]:
    """Warn if the model cannot read a new fact's script, unless the fact brought its own vector."""
    plain = (call.statement for call in calls if call.vector is None)
    return embeddings.advice(s.text for s in plain if s.verb == "remember" and s.text)
