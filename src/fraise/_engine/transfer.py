"""Move whole graphs in and out, a bounded piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from .._facts import Fact, GraphName
from .._store import Draft, Reader, Store, Writers, draft
from .._store.loading import Load

# A commit rewrites every index page that it touched, which in a large graph is most of them. So
# chunks grow as an import goes on, up to about two seconds of the write lock.
_FIRST_CHUNK, _LARGEST_CHUNK = 10_000, 40_000
_LOAD_BYTES = 32 << 20
_EXPORT_FACTS = 256


class Loaded(NamedTuple):
    stored: int
    skipped: int


def load(
    store: Store, graph: GraphName, facts: Iterable[Fact], clock: Callable[[], int], dry_run: bool
) -> Iterator[Loaded]:
    loading, stored, seen = Load(), 0, 0
    for chunk in _chunks(facts):
        if dry_run:
            with store.read() as sql:
                stored += loading.rehearse(Reader.of(sql, graph), chunk)
        else:
            job = partial(_store_chunk, loading, graph, [draft(fact) for fact in chunk])
            stored += store.write([graph], clock(), job)
        seen += len(chunk)
        yield Loaded(stored, seen - stored)


def export(store: Store, graph: GraphName, now: int) -> Iterator[Fact]:
    """The facts that there were when it began, less those erased before it reached them."""
    with store.read() as sql:
        if (reader := Reader.of(sql, graph)) is None:
            return
        began, expired = reader.graph, set(reader.expired(now))
    for start in range(0, began.next_key, _EXPORT_FACTS):
        with store.read() as sql:
            reader = Reader(sql, began)
            page = reader.facts_between(start, min(start + _EXPORT_FACTS, began.next_key))
            _undo_later_replacements(reader, page.values())
        yield from (fact for key, fact in page.items() if key not in expired)


def _undo_later_replacements(reader: Reader, facts: Iterable[Fact]) -> None:
    """A successor that came after the export began is not in it, so its fact must stay current."""
    replaced = {fact.replaced_by: fact for fact in facts if fact.replaced_by}
    for key, successor in reader.facts_by_id(list(replaced)).items():
        if key >= reader.graph.next_key and successor.id:
            replaced[successor.id].valid_to = replaced[successor.id].replaced_by = None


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
