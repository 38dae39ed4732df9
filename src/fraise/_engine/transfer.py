"""Move whole graphs in and out, a bounded piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from .. import _limits
from .._facts import Fact, GraphName
from .._fql import render_value
from .._store import Draft, Graph, Reader, Store, Writers, draft, syncing
from .._store.database import Sql
from .._store.loading import Load
from .._store.syncing import Change, Tracked
from .access import Access

# A commit rewrites every index page that it touched, which in a large graph is most of them. So
# chunks grow as an import goes on, up to about two seconds of the write lock.
_FIRST_CHUNK, _LARGEST_CHUNK = 10_000, 40_000
_LOAD_BYTES = 32 << 20


class Loaded(NamedTuple):
    stored: int
    skipped: int


class Synced(msgspec.Struct):
    """How many facts a sync changed. Those erased are counted without their earlier versions."""

    added: int
    edited: int
    relabelled: int
    erased: int
    warnings: list[str] = []


def sync(
    store: Store,
    graph: GraphName,
    changes: Sequence[Change],
    removed: Sequence[str],
    access: Access,
    now: int | None,
) -> Synced:
    """In one transaction. With no `now`, it only says what it would do."""

    def planned(reader: Reader | None) -> syncing.Plan:
        plan = syncing.plan(reader, changes, removed)
        expires = any(f.expires is not None for change in changes for f in change.facts or ())
        access.check(graph, writes=True, erases=bool(plan.gone) or expires)
        return plan

    def job(writers: Writers) -> syncing.Plan:
        syncing.apply(writers[graph], plan := planned(writers[graph]))
        return plan

    if now is None:
        done = store.read(lambda sql: planned(Reader.of(sql, graph)))
    else:
        done = store.write([graph], now, job, alone=True)
    warnings = [
        f"some lines of {source} were imported before, so sync will never change or erase them. To "
        f"hand them over, run `forget source:{render_value(source)}` once, and sync again"
        for source in sorted(done.imported)[:1]
    ]
    counts = len(done.added), len(done.edited), len(done.relabelled), len(done.gone)
    return Synced(*counts, warnings)


def tracked(store: Store, graph: GraphName, after: str | None) -> Iterator[Tracked]:
    def page(sql: Sql) -> list[Tracked]:
        reader = Reader.of(sql, graph)
        return syncing.tracked(reader, after, _limits.FILES_PAGE) if reader else []

    while files := store.read(page):
        yield from files
        after = files[-1].path


def load(
    store: Store,
    graph: GraphName,
    facts: Iterable[Fact],
    loading: Load,
    clock: Callable[[], int],
    dry_run: bool,
) -> Iterator[Loaded]:
    stored = seen = 0
    for chunk in _chunks(facts):
        if dry_run:
            stored += store.read(partial(_rehearse_chunk, loading, graph, chunk))
        else:
            job = partial(_store_chunk, loading, graph, [draft(fact) for fact in chunk])
            stored += store.write([graph], clock(), job, alone=True)
        seen += len(chunk)
        yield Loaded(stored, seen - stored)


def export(store: Store, graph: GraphName, now: int) -> Iterator[Fact]:
    """The facts that there were when it began, less those erased before it reached them."""

    def begin(sql: Sql) -> tuple[Graph | None, set[int]]:
        reader = Reader.of(sql, graph)
        return (None, set()) if reader is None else (reader.graph, set(reader.expired(now)))

    began, expired = store.read(begin)
    start = 0
    while began is not None and (page := store.read(partial(_page, began, start))):
        yield from (fact for key, fact in page.items() if key not in expired)
        start = max(page) + 1


def _page(began: Graph, start: int, sql: Sql) -> dict[int, Fact]:
    reader = Reader(sql, began)
    if (keys := next(reader.pieces(range(start, began.next_key)), None)) is None:
        return {}
    page = reader.facts_between(keys[0], keys[-1] + 1)
    # A successor that came after the export began is not in it, so its fact must stay current.
    successors = reader.held_ids([fact.replaced_by for fact in page.values() if fact.replaced_by])
    for fact in page.values():
        if successors.get(fact.replaced_by or "", 0) >= began.next_key:
            fact.valid_to = fact.replaced_by = None
    return page


def _rehearse_chunk(loading: Load, graph: GraphName, facts: list[Fact], sql: Sql) -> int:
    return loading.rehearse(Reader.of(sql, graph), facts)


def _store_chunk(loading: Load, graph: GraphName, drafts: list[Draft], writers: Writers) -> int:
    return loading.store(writers[graph], drafts)


def _chunks(facts: Iterable[Fact]) -> Iterator[list[Fact]]:
    chunk: list[Fact] = []
    size = done = 0
    for fact in facts:
        chunk.append(fact)
        size += len(fact.text) + len(fact.vector or b"")
        if len(chunk) >= min(max(_FIRST_CHUNK, done // 5), _LARGEST_CHUNK) or size > _LOAD_BYTES:
            yield chunk
            chunk, size, done = [], 0, done + len(chunk)
    if chunk:
        yield chunk
