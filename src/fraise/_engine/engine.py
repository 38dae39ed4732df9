"""The engine: it runs statements on one store. It is synchronous and thread-safe."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

from .. import _limits, _times
from .._answers import Answer, Briefed, Described, Forgotten, Recalled, Remembered, Written
from .._config import Settings
from .._facts import Body, Fact, GraphName, Request
from .._fql import Built, quote
from .._store import Store, syncing
from .._store.loading import Load
from .._store.reader import graphs_by_last_write
from .._store.store import erasures
from ..errors import FraiseAPIError
from ..models import Hit
from . import describe, transfer, writing
from .access import EVERYTHING, Access
from .brief import brief
from .cache import Cache
from .call import Call, checked_graph, prepare
from .embeddings import Embeddings
from .recall import recall
from .similar import similar

_UNSCRUBBED = (
    "erased from every search, but a long read in another process holds the store's log, so the "
    "bytes are still in it; once that ends, `fraise check` or any forget clears them"
)


class Engine:
    def __init__(
        self,
        settings: Settings,
        *,
        waits: bool = True,
        background: bool = True,
        clock: Callable[[], int] = _times.now,
    ) -> None:
        """With `waits`, calls wait for the model. With `background`, a thread embeds the rest."""
        self.settings = settings
        self.clock = clock
        self.store = Store(settings.db)
        self.cache = Cache(self.store, settings.memory_budget_mb << 20)
        try:
            self.embeddings = Embeddings(
                self.store, settings, clock, waits=waits, background=background
            )
            self._check_numbered_graphs()
        except BaseException:
            self.store.close()
            raise
        if not waits:
            self.embeddings.wake()

    def close(self) -> None:
        self.embeddings.stop()
        self.cache.close()
        self.store.close()

    def execute(
        self,
        request: Request | Built,
        access: Access = EVERYTHING,
        *,
        graph: GraphName = 0,
        explain: bool = False,
    ) -> Answer | None:
        """Run one statement, in `graph` unless it names another. An empty graph recalls None."""
        call = prepare(request, access, graph, self.settings, self.clock())
        statement = call.statement
        if explain:
            if statement.verb != "recall":
                raise FraiseAPIError(
                    400, f"only a recall is explained here; send a {statement.verb} to /api/v1/q"
                )
            statement.explain = True
        if statement.verb == "recall":
            found = recall(call, self.cache, self.embeddings)
            return None if found is None else Recalled(found, call.warnings)
        if statement.verb == "brief":
            return Briefed(brief(call, self.cache, self.embeddings), call.warnings)
        if statement.verb == "describe":
            return self._describe(call, access)
        if statement.explain:
            with self.store.reading_graph(call.graph) as reader:
                return Recalled(writing.preview(call, reader), call.warnings)
        written = self._write(call, access)
        return self._with_similar(call, written) if request.similar else written

    def batch(
        self,
        requests: Sequence[Request | Built],
        access: Access = EVERYTHING,
        *,
        graph: GraphName = 0,
    ) -> Written:
        """Run writes in order, all or none. Their text commits first, and is embedded later."""
        if len(requests) > _limits.BATCH:
            raise FraiseAPIError(
                400, f"a batch holds at most {_limits.BATCH} queries, not {len(requests)}; split it"
            )
        jobs = []
        for position, request in enumerate(requests):
            with _blaming(position):
                call = prepare(request, access, graph, self.settings, self.clock())
                if not call.statement.writes:
                    raise FraiseAPIError(400, "a batch takes only writes: remember and forget")
                jobs.append((call, writing.job(call)))
        calls = [call for call, _ in jobs]
        names = [call.graph for call in calls]
        forgets = any(call.statement.verb == "forget" for call in calls)
        results = []
        if jobs:
            with self.store.writing_graphs(names, self.clock()) as writers:
                for position, (call, job) in enumerate(jobs):
                    with _blaming(position):
                        results.append(job(writers[call.graph]))
        self.embeddings.wake()
        if advice := self._advice(calls):
            next(one for one in results if isinstance(one, Remembered)).warnings += advice
        for request, call, result in zip(requests, calls, results, strict=True):
            if request.similar:
                self._with_similar(call, result)
        return Written(
            "ok", results, self._after_forgets(access, calls, results) if forgets else []
        )

    def stats(self, access: Access = EVERYTHING) -> Body:
        numbers = filter(access.sees, range(self.settings.num_graphs))
        return {"graphs": [self._graph_stats(number) for number in numbers]}

    def graphs(
        self,
        access: Access = EVERYTHING,
        after: GraphName | None = None,
        limit: int = _limits.GRAPHS_PAGE,
    ) -> Body:
        return self._page_of_graphs(access, self.store.graphs(after), limit)

    def latest_graphs(self, access: Access = EVERYTHING, limit: int = _limits.GRAPHS_PAGE) -> Body:
        """As `graphs`, but by when each stored its last fact, the latest first."""
        with self.store.reading() as sql:
            found = graphs_by_last_write(sql)
        page = self._page_of_graphs(access, (row[:2] for row in found), limit)
        written = {name: when for name, _, when in found}
        for graph in page["graphs"]:
            graph["written"] = _times.stamp(written[graph["id"]])
        return page

    def duplicates(self, graph: GraphName, access: Access = EVERYTHING) -> Body:
        """Groups of near-equal facts. It reads in short snapshots, and never runs the model."""
        from .duplicates import duplicates  # Its patterns would slow the start of every command.

        access.check(self.checked_graph(graph))
        return duplicates(self.store, graph)

    def review(
        self, graph: GraphName, access: Access = EVERYTHING, start: int | None = None
    ) -> Body:
        """A page of the facts that may be outdated or hold a secret. It runs a recall for each."""
        from .review import review

        def search(words: str) -> list[Hit]:
            try:
                found = self.execute(Request(f"recall {quote(words)}"), access, graph=graph)
            except FraiseAPIError as error:
                if error.status_code != 400:
                    raise
                return []  # It has no word to search for.
            return found.results.hits if isinstance(found, Recalled) else []

        access.check(self.checked_graph(graph))
        return review(self.store, graph, start, self.clock(), search)

    def fact(self, graph: GraphName, id_: str, access: Access = EVERYTHING) -> Fact | None:
        """One version as it is exported, with what a hit leaves out, such as its expiry."""
        access.check(self.checked_graph(graph))
        with self.store.reading_graph(graph) as reader:
            key = reader.held_ids([id_]).get(id_) if reader else None
            if reader is None or key is None or key in reader.expired(self.clock()):
                return None
            return reader.facts_between(key, key + 1)[key]

    def graph_names(self) -> Iterator[GraphName]:
        return (name for name, _ in self.store.graphs())

    def dimension(self, graph: GraphName) -> int | None:
        """The size of the graph's caller vectors, once it has one."""
        with self.store.reading_graph(self.checked_graph(graph)) as reader:
            return None if reader is None else reader.graph.dimension

    def export(
        self, graph: GraphName, access: Access = EVERYTHING, *, hidden: bool = False
    ) -> Iterator[Fact]:
        """Every version, oldest first. It reads in short snapshots, so it holds up no erasure."""
        access.check(self.checked_graph(graph))
        return transfer.export(self.store, graph, self.clock(), hidden)

    def load(
        self,
        graph: GraphName,
        facts: Iterable[Fact],
        *,
        dry_run: bool = False,
        files: Iterable[tuple[str, int]] = (),
        history: Iterable[str] = (),
    ) -> Iterator[transfer.Loaded]:
        """Import checked facts that the graph lacks. Yields the totals after each commit."""
        loading = Load(history)
        yield from transfer.load(
            self.store, self.checked_graph(graph), facts, loading, self.clock, dry_run
        )
        if not dry_run and (files := list(files)):
            with self.store.writing(graph, self.clock()) as writer:
                syncing.note_imported(writer, files)
        self.embeddings.wake()

    def tracked(
        self, graph: GraphName, access: Access = EVERYTHING, after: str | None = None
    ) -> Iterator[syncing.Tracked]:
        """The files that the graph is kept in sync with."""
        access.check(self.checked_graph(graph))
        return transfer.tracked(self.store, graph, after)

    def sync(
        self,
        graph: GraphName,
        changes: Sequence[syncing.Change],
        removed: Sequence[str],
        access: Access = EVERYTHING,
        *,
        dry_run: bool = False,
    ) -> transfer.Synced:
        access.check(self.checked_graph(graph), writes=True)
        done = transfer.sync(self.store, graph, changes, removed, access, self.clock(), dry_run)
        if not dry_run:
            self.embeddings.wake()
            _log_erasure(access, graph, done.erased)
        return done

    def sweep(self, thorough: bool = False) -> None:
        """Erase what has expired. Reads hide it already, so this can wait for a full disk."""
        with suppress(FraiseAPIError):
            self.store.sweep(self.clock(), thorough)

    def checked_graph(self, graph: GraphName) -> GraphName:
        return checked_graph(graph, self.settings)

    def _write(self, call: Call, access: Access) -> Remembered | Forgotten:
        text = call.statement.text if call.statement.verb == "remember" else None
        passages, model = self.embeddings.for_fact(text) if text else ([], None)
        job = writing.job(call, passages)
        with self.store.writing(call.graph, call.now, model) as writer:
            result = job(writer)
        if text is None:
            result.warnings += self._after_forgets(access, [call], [result])
        elif model is None:
            self.embeddings.wake()
        result.warnings += self._advice([call])
        return result

    def _with_similar(self, call: Call, result: Remembered | Forgotten) -> Remembered | Forgotten:
        if isinstance(result, Remembered):
            result.similar = similar(call, result.id, self.cache, self.embeddings)
        return result

    def _advice(self, calls: list[Call]) -> list[str]:
        """A fact with a vector of the caller's is searched by that, whatever the model reads."""
        plain = (call.statement for call in calls if call.vector is None)
        return self.embeddings.advice(s.text for s in plain if s.verb == "remember" and s.text)

    def _after_forgets(
        self, access: Access, calls: list[Call], results: list[Remembered | Forgotten]
    ) -> list[str]:
        """Log what was erased and clear its bytes. Returns a warning if they have to wait."""
        for call, result in zip(calls, results, strict=True):
            if isinstance(result, Forgotten):
                _log_erasure(access, call.graph, result.forgotten)
            if call.statement.all:
                self.cache.discard(call.graph)
        # Even if nothing was erased: it may repeat a forget whose scrub was put off or killed.
        return [] if self.store.scrub() else [_UNSCRUBBED]

    def _describe(self, call: Call, access: Access) -> Described:
        counts_pending = self.embeddings.on
        shown = None
        with self.cache.reading(call.graph, call.now) as view:
            if view:
                shown = describe.description(call, view.reader, view.cached.index, counts_pending)
        if shown and shown.pending:
            self.embeddings.wake()
        if shown is None and call.statement.graph is None and call.graph == 0:
            held = self.graphs(access, limit=describe.POINTED_TO + 1)["graphs"]
            shown = describe.elsewhere(call, [(one["id"], one["facts"]) for one in held])
        return Described(shown or describe.nothing(), call.warnings)

    def _page_of_graphs(
        self, access: Access, stored: Iterable[tuple[GraphName, int]], limit: int
    ) -> Body:
        now = self.clock()
        due = set(self.store.with_expired_facts(now))
        sizes = (
            (name, facts - (self.store.expired_count(name, now) if name in due else 0))
            for name, facts in stored
            if access.sees(name)
        )
        held = ({"id": name, "facts": facts} for name, facts in sizes if facts > 0)
        page = list(islice(held, limit + 1))
        return {"graphs": page[:limit]} | ({"truncated": True} if len(page) > limit else {})

    def _graph_stats(self, number: int) -> Body:
        with self.cache.reading(number, self.clock()) as view:
            order, size, vectors = describe.size(view.cached.index) if view else (0, 0, 0)
        return {
            **{"id": number, "order": order, "size": size, "nodes": order + size},
            **{"vectors": vectors, "forest_entries": vectors, "relevance": "bm25"},
        }

    def _check_numbered_graphs(self) -> None:
        count = self.settings.num_graphs
        for name, _ in islice(self.store.graphs(count - 1), 1):
            if isinstance(name, int):
                raise FraiseAPIError(
                    503,
                    f"num-graphs is {count}, but graph {name} holds facts; raise it to at least "
                    f"{name + 1}, or forget that graph first",
                )


def _log_erasure(access: Access, graph: GraphName, count: int) -> None:
    if count:
        erasures.info(
            "erased", extra={"details": {"key": access.key, "graph": graph, "count": count}}
        )


@contextmanager
def _blaming(position: int) -> Iterator[None]:
    try:
        yield
    except FraiseAPIError as error:
        message = f"queries[{position}]: {error.message} (index {position}; nothing was written)"
        raise FraiseAPIError(error.status_code, message) from None
