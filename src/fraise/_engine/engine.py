"""The engine. It is synchronous and thread-safe, and takes and gives the HTTP API's bodies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

from .. import _checks, _fql, _limits, _times
from .._config import Settings
from .._facts import Body, Fact, GraphName, Request
from .._search import analyser, census, scope
from .._search.index import Index
from .._search.meaning import Meaning
from .._store import Reader, Store, Writers
from ..errors import FraiseAPIError
from . import suggestions, transfer, writing
from .access import EVERYTHING, Access
from .cache import Cache, Cached, WouldBlock
from .call import Call, bound
from .embeddings import Embeddings
from .reading import NOTHING_DESCRIBED, Reading

# A caller that waits for the model also waits for this many facts: usually a few seconds' work.
_AWAITED_FACTS = 1000
_QUICK_CHARACTERS = 512
_QUICK_TOP = 50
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
        self.embeddings = Embeddings(self.store, settings.embedder, clock, waits=waits)
        self._background = background
        self._bounds = _fql.Bounds(settings.num_graphs, settings.max_top, settings.max_depth)
        try:
            self._check_numbered_graphs()
        except BaseException:
            self.store.close()
            raise
        if not waits:
            self._embed_behind()

    def close(self) -> None:
        self.embeddings.stop()
        self.cache.close()
        self.store.close()

    def execute(
        self,
        request: Request,
        access: Access = EVERYTHING,
        *,
        graph: GraphName = 0,
        explain: bool = False,
        quick: bool = False,
    ) -> Body | None:
        """Run one statement, in `graph` unless it names another. An empty graph recalls None.

        With `quick`, raises WouldBlock unless it is a small text recall on a warm index.
        """
        if quick and not (
            len(request.query) <= _QUICK_CHARACTERS and "recall" in request.query[:16]
        ):
            raise WouldBlock
        call = self._call(request, access, graph)
        statement = call.statement
        if explain:
            if statement.verb != "recall":
                raise FraiseAPIError(
                    400, f"only a recall is explained here; send a {statement.verb} to /api/v1/q"
                )
            statement.explain = True
        if quick and not self._is_quick(call):
            raise WouldBlock
        if statement.verb == "recall":
            return self._recall(call, quick)
        if statement.verb == "describe":
            return call.answer({"results": self._describe(call)})
        if statement.explain:
            with self.store.read() as sql:
                return call.answer(writing.preview(call, Reader.of(sql, call.graph)))
        return self._write(call)

    def batch(
        self, requests: Sequence[Request], access: Access = EVERYTHING, *, graph: GraphName = 0
    ) -> Body:
        """Run writes in order, all or none. Their text commits first, and is embedded behind."""
        if len(requests) > _limits.BATCH:
            raise FraiseAPIError(
                400, f"a batch holds at most {_limits.BATCH} queries, not {len(requests)}; split it"
            )
        jobs = []
        for position, request in enumerate(requests):
            with _blaming(position):
                call = self._call(request, access, graph)
                if not call.statement.writes:
                    raise FraiseAPIError(400, "a batch takes only writes: remember and forget")
                jobs.append((call, writing.job(call)))

        def run(writers: Writers) -> list[Body]:
            results = []
            for position, (call, job) in enumerate(jobs):
                with _blaming(position):
                    results.append(job(writers[call.graph]))
            return results

        calls = [call for call, _ in jobs]
        names = [call.graph for call in calls]
        results = self.store.write(names, self.clock(), run) if jobs else []
        self._embed_behind()
        return self._after_writes(calls, results, {"status": "ok", "results": results})

    def stats(self, access: Access = EVERYTHING) -> Body:
        numbers = filter(access.sees, range(self.settings.num_graphs))
        return {"graphs": [self._graph_stats(number) for number in numbers]}

    def graphs(
        self,
        access: Access = EVERYTHING,
        after: GraphName | None = None,
        limit: int = _limits.GRAPHS_PAGE,
    ) -> Body:
        self.sweep()
        visible = (row for row in self.store.graphs(after) if access.sees(row[0]))
        page = [{"id": name, "facts": facts} for name, facts in islice(visible, limit + 1)]
        return {"graphs": page[:limit]} | ({"truncated": True} if len(page) > limit else {})

    def graph_names(self) -> Iterator[GraphName]:
        return (name for name, _ in self.store.graphs())

    def dimension(self, graph: GraphName) -> int | None:
        """The size of the graph's caller vectors, once it has one."""
        with self.store.read() as sql:
            reader = Reader.of(sql, self.checked_graph(graph))
            return None if reader is None else reader.graph.dimension

    def export(self, graph: GraphName, access: Access = EVERYTHING) -> Iterator[Fact]:
        """Every version, oldest first. It reads in short snapshots, so it holds up no erasure."""
        access.check(self.checked_graph(graph))
        return transfer.export(self.store, graph, self.clock())

    def load(
        self, graph: GraphName, facts: Iterable[Fact], *, dry_run: bool = False
    ) -> Iterator[transfer.Loaded]:
        """Import checked facts that the graph lacks. Yields the totals after each commit."""
        return transfer.load(self.store, self.checked_graph(graph), facts, self.clock, dry_run)

    def sweep(self) -> None:
        """Erase what has expired. Reads hide it already, so this can wait for a full disk."""
        with suppress(FraiseAPIError):
            self.store.sweep(self.clock())

    def checked_graph(self, graph: GraphName) -> GraphName:
        try:
            return _checks.checked_graph(graph, self.settings.num_graphs)
        except ValueError as problem:
            raise FraiseAPIError(400, str(problem)) from None

    def _call(self, request: Request, access: Access, default: GraphName) -> Call:
        statement, warnings = _fql.parse(request.query, self._bounds, analyser.is_stop_word)
        graph = self.checked_graph(default) if statement.graph is None else statement.graph
        access.check(graph, statement.writes)
        call = Call(request.query, statement, graph, self.clock(), warnings)
        if statement.vec is not None:
            check = partial(_checks.checked_vector, longest=self.settings.max_vector_dimension)
            call.vector = bound(request.parameters, statement.vec, check)
        if statement.meta is not None:
            call.meta = bound(request.parameters, statement.meta, _checks.checked_meta)
        return call

    def _is_quick(self, call: Call) -> bool:
        statement = call.statement
        return (
            statement.verb == "recall"
            and call.vector is None
            and not (self.embeddings.on and statement.terms)
            and (statement.top or self.settings.default_top) <= _QUICK_TOP
            and self.cache.is_small(call.graph)
        )

    def _write(self, call: Call) -> Body:
        text = call.statement.text if call.statement.verb == "remember" else None
        passages, model = self.embeddings.for_fact(text) if text else ([], None)
        job = writing.job(call, passages)
        result = self.store.write([call.graph], call.now, lambda ws: job(ws[call.graph]), model)
        if text and model is None:
            self._embed_behind()
        return self._after_writes([call], [result], result)

    def _after_writes(self, calls: list[Call], results: list[Body], body: Body) -> Body:
        """Tell the cache of them, and warn in `body` if some erased bytes must wait."""
        for call in calls:
            self.cache.note_write(call.graph)
            if call.statement.all:
                self.cache.discard(call.graph)
        erased = [result["forgotten"] for result in results if "forgotten" in result]
        if erased and not any(erased):
            # It may be repeating a forget whose scrub was put off or killed, in any process.
            self.store.scrub()
        if erased and self.store.unscrubbed:
            body.setdefault("warnings", []).append(_UNSCRUBBED)
        return body

    def _recall(self, call: Call, quick: bool) -> Body | None:
        wording = " ".join([term.text for term in call.statement.terms])
        if wording and call.vector is None and not self.embeddings.on:
            body = self.cache.peek(call.graph, call.now, partial(self._any_hits, call, wording))
            if body is not None:
                return body
        meaning = degraded = None
        if wording and call.vector is None and self.embeddings.on:
            meaning, degraded = self.embeddings.for_query(wording)
        answer = partial(self._answer, call, wording, meaning, degraded, quick)
        if meaning is not None and self.embeddings.waits:
            try:
                return self.cache.read(call.graph, call.now, partial(_unless_pending, answer))
            except _WorthWaiting:
                self.embeddings.catch_up(call.graph)
        return self.cache.read(call.graph, call.now, answer, quick)

    def _any_hits(self, call: Call, wording: str, reader: Reader, index: Index) -> Body | None:
        results = Reading(call, reader, index, self.settings).search(wording, None)
        return call.answer({"results": results}) if results["count"] else None

    def _answer(
        self,
        call: Call,
        wording: str,
        meaning: Meaning | None,
        degraded: str | None,
        quick: bool,
        reader: Reader,
        cached: Cached,
    ) -> Body:
        if meaning is not None:
            if degraded := self.embeddings.mismatch(cached.model):
                meaning = None
            elif pending := cached.index.pending_count:
                degraded = (
                    f"{pending} of this graph's facts were searched by text alone, as they are "
                    "not embedded yet; `fraise embed` finishes them"
                )
                self._embed_behind()
        reading = Reading(call, reader, cached.index, self.settings)
        searches = wording or call.vector is not None
        results = reading.search(wording, meaning) if searches else reading.listing()
        if degraded:
            results["degraded"] = degraded
        if not results["count"] and (call.statement.topics or call.statement.entities):
            if quick:
                raise WouldBlock
            call.warnings += suggestions.unknown_anchors(reading)
        return call.answer({"results": results})

    def _describe(self, call: Call) -> Body:
        def describe(reader: Reader, cached: Cached) -> Body:
            reading = Reading(call, reader, cached.index, self.settings)
            shown = reading.description(self.embeddings.on)
            call.warnings += [] if shown["facts"] else suggestions.unknown_anchors(reading)
            return shown

        shown = self.cache.read(call.graph, call.now, describe)
        if shown and shown["pending"]:
            self._embed_behind()
        return shown or NOTHING_DESCRIBED | {"topics": [], "entities": [], "threads": []}

    def _embed_behind(self) -> None:
        if self._background:
            self.embeddings.wake()

    def _graph_stats(self, number: int) -> Body:
        def count(_: Reader, cached: Cached) -> tuple[int, int, int]:
            rows = scope.rows_in(cached.index, cached.index.view().mask)
            anchors, links = census.links(cached.index, rows)
            return len(rows) + anchors, links, int(cached.index.caller.counts(rows).sum())

        order, size, vectors = self.cache.read(number, self.clock(), count) or (0, 0, 0)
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


class _WorthWaiting(Exception):
    """A few facts are not embedded yet."""


def _unless_pending(
    answer: Callable[[Reader, Cached], Body], reader: Reader, cached: Cached
) -> Body:
    if 0 < cached.index.pending_count <= _AWAITED_FACTS:
        raise _WorthWaiting
    return answer(reader, cached)


@contextmanager
def _blaming(position: int) -> Iterator[None]:
    try:
        yield
    except FraiseAPIError as error:
        message = f"queries[{position}]: {error.message} (index {position}; nothing was written)"
        raise FraiseAPIError(error.status_code, message) from None
