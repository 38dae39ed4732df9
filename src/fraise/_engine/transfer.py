"""The store's side of import, sync and export, which all work in short transactions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from .._core import limits
from .._core.answers import Loaded
from .._core.batching import batched
from .._core.facts import Fact, GraphName
from .._store import Graph, Reader, Store, draft, forgotten, syncing
from .._store.database import Sql
from .._store.loading import Load
from .._store.syncing import Change, Tracked
from .access import Access

# A commit rewrites every index page that it touched, which in a large graph is most of them. So
# chunks grow as an import goes on, up to about two seconds of the write lock.
_FIRST_CHUNK, _LARGEST_CHUNK = 10_000, 40_000
_FACTS_IN_SMALL_CHUNKS = 100_000
_LOAD_BYTES = 32 << 20


class Synced(msgspec.Struct):
    """How many facts a sync changed, not counting their earlier versions."""

    added: int
    edited: int
    relabelled: int
    # These are hidden at once, and erased a week later.
    erased: int
    restored: int = 0
    # Lines that were left out because the user forgot or corrected their facts.
    withheld: int = 0


def sync(
    store: Store,
    graph: GraphName,
    changes: Sequence[Change],
    removed: Sequence[str],
    access: Access,
    now: int,
    dry_run: bool,
) -> Synced:
    """Make the graph match some changed and removed files, in one transaction."""

    def checked_plan(reader: Reader | None) -> syncing.Plan:
        plan = syncing.Plan(reader, changes, removed, now)
        access.check(graph, writes=True, erases=plan.erases)
        return plan

    if dry_run:
        with store.reading_graph(graph) as reader:
            done = checked_plan(reader)
    else:
        with store.writing(graph, now) as writer:
            done = checked_plan(writer)
            done.apply(writer)
    counts = len(done.added), len(done.edited), len(done.relabelled), len(done.hidden)
    return Synced(*counts, len(done.restored), done.withheld)


def tracked(store: Store, graph: GraphName, after: str | None) -> Iterator[Tracked]:
    while True:
        with store.reading_graph(graph) as reader:
            files = syncing.tracked(reader, after, limits.FILES_PAGE) if reader else []
        if not files:
            return
        yield from files
        after = files[-1].path


def load(
    store: Store,
    graph: GraphName,
    facts: Iterable[Fact],
    loading: Load,
    clock: Callable[[], int],
    dry_run: bool,
    skips_forgotten: bool,
) -> Iterator[Loaded]:
    """Import a chunk in each transaction, and yield the totals so far after each."""

    def not_forgotten(sql: Sql, chunk: list[Fact]) -> list[Fact]:
        if not skips_forgotten:
            return chunk
        kept = forgotten.drop_forgotten(sql, graph, chunk)
        return syncing.without_forgotten(Reader.of(sql, graph), kept)

    total = Loaded(0, 0)
    for chunk in _chunks(facts):
        if dry_run:
            with store.reading() as sql:
                kept = not_forgotten(sql, chunk)
                stored = loading.count_new(Reader.of(sql, graph), kept)
        else:
            # Texts are analysed before the write lock is taken.
            drafts = {id(fact): draft(fact) for fact in chunk}
            with store.writing(graph, clock()) as writer:
                kept = not_forgotten(writer.sql, chunk)
                stored = loading.store(writer, [drafts[id(fact)] for fact in kept])
        total = Loaded(
            total.stored + stored,
            total.skipped + len(kept) - stored,
            total.forgotten + len(chunk) - len(kept),
        )
        yield total


def export(store: Store, graph: GraphName, now: int, hidden: bool = False) -> Iterator[Fact]:
    """Yield the facts that the graph has now, except any that are erased before their turn.

    With `hidden`, this includes the facts that a sync has hidden.
    """
    with store.reading_graph(graph) as reader:
        if reader is None:
            return
        began, expired = reader.graph, set(reader.due(now) if hidden else reader.expired(now))
    start = 0
    while True:
        with store.reading() as sql:
            page = _page(began, start, sql)
        if not page:
            return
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


def _chunks(facts: Iterable[Fact]) -> Iterator[list[Fact]]:
    def size(fact: Fact) -> int:
        return len(fact.text) + len(fact.vector or b"")

    rest = iter(facts)
    first = islice(rest, _FACTS_IN_SMALL_CHUNKS)
    yield from batched(first, _FIRST_CHUNK, max_size=_LOAD_BYTES, size=size)
    yield from batched(rest, _LARGEST_CHUNK, max_size=_LOAD_BYTES, size=size)
