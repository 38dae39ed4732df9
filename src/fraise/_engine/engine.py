"""The engine. It is synchronous and thread-safe, and takes and gives the HTTP API's bodies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice

from .. import _checks, _fql, _limits, _times
from .._config import Settings
from .._facts import Body, Fact, GraphName, Request
from .._search import analyser, census, scope
from .._search.meaning import Meaning
from .._store import Reader, Store, Writers
from .._store.store import erasures
from ..errors import FraiseAPIError
from . import suggestions, transfer, writing
from .access import EVERYTHING, Access
from .cache import Cache, Cached
from .call import Call, bound
from .embeddings import Embeddings
from .reading import NOTHING_DESCRIBED, Reading

# A caller that waits for the model also waits for this many facts: usually a few seconds' work.
_AWAITED_FACTS = 1000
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
    ) -> Body | None:
        """Run one statement, in `graph` unless it names another. An empty graph recalls None."""
        call = self._call(request, access, graph)
        statement = call.statement
        if explain:
            if statement.verb != "recall":
                raise FraiseAPIError(
                    400, f"only a recall is explained here; send a {statement.verb} to /api/v1/q"
                )
            statement.explain = True
        if statement.verb == "recall":
            return self._recall(call)
        if statement.verb == "describe":
            return call.answer({"results": self._describe(call)})
        if statement.explain:
            preview = self.store.read(lambda sql: writing.preview(call, Reader.of(sql, call.graph)))
            return call.answer(preview)
        return self._write(call, access)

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
        forgets = any(call.statement.verb == "forget" for call in calls)
        results = self.store.write(names, self.clock(), run, alone=forgets) if jobs else []
        self._embed_behind()
        return self._after_writes(access, calls, results, {"status": "ok", "results": results})

    def stats(self, access: Access = EVERYTHING) -> Body:
        numbers = filter(access.sees, range(self.settings.num_graphs))
        return {"graphs": [self._graph_stats(number) for number in numbers]}

    def graphs(
        self,
        access: Access = EVERYTHING,
        after: GraphName | None = None,
        limit: int = _limits.GRAPHS_PAGE,
    ) -> Body:
        now = self.clock()
        due = set(self.store.with_expired_facts(now))
        sizes = (
            (name, facts - (self.store.expired_count(name, now) if name in due else 0))
            for name, facts in self.store.graphs(after)
            if access.sees(name)
        )
        held = ({"id": name, "facts": facts} for name, facts in sizes if facts > 0)
        page = list(islice(held, limit + 1))
        return {"graphs": page[:limit]} | ({"truncated": True} if len(page) > limit else {})

    def graph_names(self) -> Iterator[GraphName]:
        return (name for name, _ in self.store.graphs())

    def dimension(self, graph: GraphName) -> int | None:
        """The size of the graph's caller vectors, once it has one."""
        reader = Reader.of(self.store.database, self.checked_graph(graph))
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

    def sweep(self, thorough: bool = False) -> None:
        """Erase what has expired. Reads hide it already, so this can wait for a full disk."""
        with suppress(FraiseAPIError):
            self.store.sweep(self.clock(), thorough)

    def checked_graph(self, graph: GraphName) -> GraphName:
        try:
            return _checks.checked_graph(graph, self.settings.num_graphs)
        except ValueError as problem:
            raise FraiseAPIError(400, str(problem)) from None

    def _call(self, request: Request, access: Access, default: GraphName) -> Call:
        statement, warnings = _fql.parse(request.query, self._bounds, analyser.is_stop_word)
        graph = self.checked_graph(default) if statement.graph is None else statement.graph
        access.check(graph, statement.writes, statement.erases)
        call = Call(request.query, statement, graph, self.clock(), warnings)
        if statement.vec is not None:
            check = partial(_checks.checked_vector, longest=self.settings.max_vector_dimension)
            call.vector = bound(request.parameters, statement.vec, check)
        if statement.meta is not None:
            call.meta = bound(request.parameters, statement.meta, _checks.checked_meta)
        return call

    def _write(self, call: Call, access: Access) -> Body:
        text = call.statement.text if call.statement.verb == "remember" else None
        passages, model = self.embeddings.for_fact(text) if text else ([], None)
        job = writing.job(call, passages)
        result = self.store.write(
            [call.graph], call.now, lambda ws: job(ws[call.graph]), model, alone=text is None
        )
        if text and model is None:
            self._embed_behind()
        return self._after_writes(access, [call], [result], result)

    def _after_writes(
        self, access: Access, calls: list[Call], results: list[Body], body: Body
    ) -> Body:
        """Log what was erased and clear its bytes, or warn in `body` that they must wait."""
        forgets = [
            (c, r["forgotten"]) for c, r in zip(calls, results, strict=True) if "forgotten" in r
        ]
        for call, count in forgets:
            if count:
                details = {"key": access.key, "graph": call.graph, "count": count}
                erasures.info("erased", extra={"details": details})
            if call.statement.all:
                self.cache.discard(call.graph)
        # Even if nothing was erased: it may repeat a forget whose scrub was put off or killed.
        if forgets and not self.store.scrub():
            body.setdefault("warnings", []).append(_UNSCRUBBED)
        return body

    def _recall(self, call: Call) -> Body | None:
        wording = " ".join([term.text for term in call.statement.terms])
        meaning = degraded = None
        if wording and call.vector is None and self.embeddings.on:
            meaning, degraded = self.embeddings.for_query(wording)
        if meaning is not None and self.embeddings.waits:
            pending = self.cache.read(call.graph, call.now, lambda _, c: c.index.pending_count)
            if 0 < (pending or 0) <= _AWAITED_FACTS:
                self.embeddings.catch_up(call.graph)
        answer = partial(self._answer, call, wording, meaning, degraded)
        return self.cache.read(call.graph, call.now, answer)

    def _answer(
        self,
        call: Call,
        wording: str,
        meaning: Meaning | None,
        degraded: str | None,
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


@contextmanager
def _blaming(position: int) -> Iterator[None]:
    try:
        yield
    except FraiseAPIError as error:
        message = f"queries[{position}]: {error.message} (index {position}; nothing was written)"
        raise FraiseAPIError(error.status_code, message) from None
