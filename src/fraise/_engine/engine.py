"""The engine runs requests on one store. It is the transport of a memory in this process.

Modules that a recall or a write does not need are imported where they are used, since compiling
their patterns would slow the start of every command.
"""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from .._core import limits, projects, times
from .._core.answers import (
    Added,
    Answer,
    Briefed,
    Described,
    Graphs,
    GraphSize,
    Loaded,
    Recalled,
    Remembered,
    Stats,
    Written,
)
from .._core.config import Settings
from .._core.context import Context, Sessions, Situation, Telling, Told
from .._core.facts import Body, Chat, Fact, GraphName, Request
from .._fql import quote
from .._store import Store, adding, decisions, draft, syncing, told
from .._store.loading import Load
from .._store.reader import graphs_by_last_write
from .._store.store import erasures
from ..errors import FraiseAPIError
from ..models import GraphStats, Hit
from . import transfer, writing
from .access import EVERYTHING, Access
from .cache import Cache
from .call import Call, checked_graph, prepare
from .embeddings import Embeddings
from .recall import recall
from .similar import similar
from .told import what_was_told

if TYPE_CHECKING:
    from .review import Guess


class Engine:
    """A synchronous, thread-safe engine. With no network to wait for, it ignores any `timeout`."""

    def __init__(
        self,
        settings: Settings,
        *,
        waits: bool = True,
        background: bool = True,
        clock: Callable[[], int] = times.now,
    ) -> None:
        """With `waits`, calls wait for the model. With `background`, a thread embeds the rest."""
        self.settings = settings
        self.clock = clock
        self.access = EVERYTHING
        self.default_graph: GraphName = 0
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

    def for_caller(self, access: Access) -> "Engine":
        """Return a view that shares this engine's store and indexes, and has only these rights."""
        view = copy.copy(self)
        view.access = access
        return view

    def for_this_user(self) -> "Engine":
        """Return the view in which `me` is this user's own, even if others share the store."""
        return self.for_caller(Access(owner=projects.person())) if self.store.is_shared else self

    def close(self) -> None:
        self.embeddings.stop()
        self.cache.close()
        self.store.close()

    def run(
        self,
        request: Request,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer | None:
        """Run one statement, in `graph` unless it names another.

        A recall of an empty graph returns None.
        """
        call = self._prepare(request, graph)
        statement = call.statement
        if explain:
            if statement.verb != "recall":
                raise FraiseAPIError(
                    400, f"only a recall is explained here; send a {statement.verb} to /api/v1/q"
                )
            statement.explain = True
        match statement.verb:
            case "recall":
                found = recall(call, self.cache, self.embeddings)
                return None if found is None else Recalled(found, call.warnings, self.access.key)
            case "brief":
                from .brief import brief

                return Briefed(brief(call, self.cache, self.embeddings), call.warnings)
            case "describe":
                return self._describe(call)
            case "forget" if statement.explain:
                with self.store.reading_graph(call.graph) as reader:
                    return Recalled(writing.preview(call, reader), call.warnings, self.access.key)
            case "forget":
                return writing.forget(call, self.store, self.cache, self.embeddings)
        answer = writing.remember(call, self.store, self.embeddings)
        if request.similar:
            answer.similar = similar(call, answer.id, self.cache, self.embeddings)
        return answer

    def batch_size(self, requests: Sequence[Request]) -> int:
        """Return how many of these fit in one batch. In process, no size limit applies."""
        return len(requests)

    def batch(
        self,
        requests: Sequence[Request],
        *,
        graph: GraphName | None = None,
        timeout: float | None = None,
    ) -> Written:
        """Run writes in order, all or none."""
        if len(requests) > limits.BATCH:
            raise FraiseAPIError(
                400, f"a batch holds at most {limits.BATCH} queries, not {len(requests)}; split it"
            )
        calls = []
        for position, request in enumerate(requests):
            with writing.blaming(position):
                calls.append(self._prepare(request, graph))
                if not calls[-1].statement.writes:
                    raise FraiseAPIError(400, "a batch takes only writes: remember and forget")
        if not calls:
            return Written("ok", [])
        written = writing.batch(calls, self.store, self.cache, self.embeddings)
        for request, call, answer in zip(requests, calls, written.results, strict=True):
            if request.similar and isinstance(answer, Remembered):
                answer.similar = similar(call, answer.id, self.cache, self.embeddings)
        return written

    def add(self, graph: GraphName | None, chat: Chat, timeout: float | None = None) -> Added:
        """Store the messages that their thread has not had yet, all or none."""
        from .._formats.chats import messages

        graph = self.open_graph(self.default_graph if graph is None else graph, writes=True)
        try:
            drafts = [draft(self._signed(turn)) for turn in messages.turns_of(chat)]
        except ValueError as problem:
            raise FraiseAPIError(400, f"{problem} (nothing was written)") from None
        if not drafts:
            return Added("ok", [])
        with self.store.writing(graph, self.clock()) as writer:
            ids = adding.add(writer, drafts[0].fact.thread or "", drafts)
        self.embeddings.wake()
        return Added("ok", ids)

    def context(self, graph: GraphName, situation: Situation) -> Context:
        """Decide what to tell a coding agent, from its project's graph and from `me`."""
        from . import context

        query = "brief" + f" also:{projects.ME}" * self.access.sees(projects.ME)
        call = self._prepare(Request(query, timezone=situation.timezone), graph)
        tell = context.on_prompt if situation.occasion == "prompt" else context.at_start
        return tell(call, situation, self.cache, self.embeddings)

    def note_told(self, graph: GraphName, telling: Telling) -> None:
        graph = self.open_graph(graph, writes=True)
        with self.store.database.writing() as sql:
            told.add(sql, graph, telling, self.clock())

    def told(self, graph: GraphName, thread: str | None = None) -> Told:
        """List what the hooks told a session, which is by default the latest."""
        with self.store.reading() as sql:
            return what_was_told(sql, self.open_graph(graph), thread, self.access, self.clock())

    def sessions(
        self, graph: GraphName, file: str | None = None, branch: str | None = None, offset: int = 0
    ) -> Sessions:
        """List a page of the graph's coding sessions, the latest first."""
        from . import sessions

        with self.cache.reading(self.open_graph(graph), self.clock()) as view:
            return sessions.listed(view, file, branch, offset) if view else Sessions([])

    def stats(self, timeout: float | None = None) -> Stats:
        numbers = filter(self.access.sees, range(self.settings.num_graphs))
        return Stats([self._graph_stats(number) for number in numbers])

    def graphs(self, after: GraphName | None = None, limit: int = limits.GRAPHS_PAGE) -> Graphs:
        """List one page of the graphs that hold facts, by name."""
        start = None if after is None else checked_graph(after, self.settings)
        stored = self.store.graphs(start if start is None else self.access.stored_name(start))
        return self._page_of_graphs(((name, facts, None) for name, facts in stored), limit)

    def latest_graphs(self, limit: int = limits.GRAPHS_PAGE) -> Graphs:
        """List the graphs by when each stored its last fact, the latest first."""
        with self.store.reading() as sql:
            return self._page_of_graphs(graphs_by_last_write(sql), limit)

    def duplicates(self, graph: GraphName, dismissed: bool = False) -> Body:
        """List the groups of near-equal facts. This never runs the model."""
        from .duplicates import duplicates

        return duplicates(self.store, self.open_graph(graph), graph, dismissed)

    def review(self, graph: GraphName, start: int | None = None, dismissed: bool = False) -> Body:
        """List a page of the facts that may be outdated or hold a secret. Each costs a recall."""
        from .review import review

        def search(words: str) -> list[Hit]:
            try:
                found = self.run(Request(f"recall {quote(words)}"), graph=graph)
            except FraiseAPIError as error:
                if error.status_code != 400:
                    raise
                return []  # The text has no word to search for.
            return found.results.hits if isinstance(found, Recalled) else []

        return review(self.store, self.open_graph(graph), start, self.clock(), search, dismissed)

    def dismiss(self, graph: GraphName, guess: "Guess", ids: list[str], dismissed: bool) -> None:
        """Record that one of the review's guesses is wrong, or take that back."""
        from .review import dismiss

        with self.store.writing(self.open_graph(graph, writes=True), self.clock()) as writer:
            dismiss(writer, guess, ids, dismissed)

    def restore(self, graph: GraphName, ids: list[str]) -> None:
        """Make superseded facts current again, beside the facts that superseded them."""
        with self.store.writing(self.open_graph(graph, writes=True), self.clock()) as writer:
            decisions.restore(writer, ids)

    def mentions(self, forget: Request, graph: GraphName) -> list[Body]:
        """List the facts that name a forget's entities, and that it would leave."""
        from .review import mentions

        return mentions(self.store, self._prepare(forget, graph))

    def fact(self, graph: GraphName, id_: str) -> Fact | None:
        """Return one version of a fact in full, with its vector, as an export has it."""
        graph = self.open_graph(graph)
        with self.store.reading_graph(graph) as reader:
            key = reader.held_ids([id_]).get(id_) if reader else None
            if reader is None or key is None or key in reader.expired(self.clock()):
                return None
            return reader.facts_between(key, key + 1)[key]

    def dimension(self, graph: GraphName) -> int | None:
        """Check that the caller may write to the graph, and return the size of its vectors."""
        with self.store.reading_graph(self.open_graph(graph, writes=True)) as reader:
            return None if reader is None else reader.graph.dimension

    def export(self, graph: GraphName, *, hidden: bool = False) -> Iterator[Fact]:
        """Yield every version, oldest first, from short snapshots that hold up no erasure."""
        graph = self.open_graph(graph)
        return transfer.export(self.store, graph, self.clock(), hidden)

    def export_lines(self, graph: GraphName | None, id_: str | None = None) -> Iterator[bytes]:
        """Yield the graph's export as JSON Lines, or that of one version of a fact."""
        from .._formats.export import lines

        graph = self.default_graph if graph is None else graph
        facts = self.export(graph) if id_ is None else filter(None, [self.fact(graph, id_)])
        return lines(graph, facts, self.embeddings.store_model())

    def load(
        self,
        graph: GraphName,
        facts: Iterable[Fact],
        *,
        dry_run: bool = False,
        revive: bool = False,
        files: Iterable[tuple[str, int]] = (),
        history: Iterable[str] = (),
    ) -> Iterator[Loaded]:
        """Import checked facts that the graph lacks, and yield the totals after each commit.

        Turns that were forgotten are left out, unless `revive` is set.
        """
        graph, loading = self.open_graph(graph, writes=True), Load(history)
        facts = map(self._signed, facts)
        yield from transfer.load(self.store, graph, facts, loading, self.clock, dry_run, not revive)
        if not dry_run and (files := list(files)):
            with self.store.writing(graph, self.clock()) as writer:
                syncing.note_imported(writer, files)
        self.embeddings.wake()

    def tracked(self, graph: GraphName, after: str | None = None) -> Iterator[syncing.Tracked]:
        """Yield the files that the graph is kept in sync with."""
        graph = self.open_graph(graph)
        return transfer.tracked(self.store, graph, after)

    def sync(
        self,
        graph: GraphName,
        changes: Sequence[syncing.Change],
        removed: Sequence[str],
        *,
        dry_run: bool = False,
    ) -> transfer.Synced:
        """Make the graph match some changed and removed files."""
        graph = self.open_graph(graph, writes=True)
        changes = [c._replace(facts=c.facts and [*map(self._signed, c.facts)]) for c in changes]
        done = transfer.sync(
            self.store, graph, changes, removed, self.access, self.clock(), dry_run
        )
        if not dry_run:
            self.embeddings.wake()
            if done.erased:
                details = {"key": self.access.key, "graph": graph, "count": done.erased}
                erasures.info("erased", extra={"details": details})
        return done

    def sweep(self, thorough: bool = False) -> None:
        """Erase what has expired. Reads hide it already, so this can wait for a full disk."""
        with suppress(FraiseAPIError):
            self.store.sweep(self.clock(), thorough)

    def open_graph(self, graph: GraphName, writes: bool = False, erases: bool = False) -> GraphName:
        """Check a graph's name and the caller's rights to it, and return its stored name."""
        return self.access.check(checked_graph(graph, self.settings), writes, erases)

    def _signed(self, fact: Fact) -> Fact:
        """Make the caller's key the author. With no key, an export's own author is kept."""
        fact.author = self.access.key or fact.author
        return fact

    def _prepare(self, request: Request, graph: GraphName | None) -> Call:
        graph = self.default_graph if graph is None else graph
        return prepare(request, self.access, graph, self.settings, self.clock())

    def _describe(self, call: Call) -> Described:
        from . import describe

        with self.cache.reading(call.graph, call.now) as view:
            counts_pending = self.embeddings.on
            shown = view and describe.description(
                call, view.reader, view.cached.index, counts_pending
            )
        if shown and shown.pending:
            self.embeddings.wake()
        if not shown and call.statement.graph is None and call.graph == 0:
            held = self.graphs(limit=describe.SUGGESTED_GRAPHS + 1).graphs
            shown = describe.elsewhere(call, [(one.id, one.facts) for one in held])
        return Described(shown or describe.nothing(), call.warnings)

    def _page_of_graphs(
        self, stored: Iterable[tuple[GraphName, int, int | None]], limit: int
    ) -> Graphs:
        now, page = self.clock(), list[GraphSize]()
        due = set(self.store.with_expired_facts(now))
        for name, facts, written in stored:
            if not self.access.sees(listed := self.access.listed_name(name)):
                continue
            if (facts := facts - (self.store.expired_count(name, now) if name in due else 0)) <= 0:
                continue
            if len(page) == limit:
                return Graphs(page, truncated=True)
            page.append(GraphSize(listed, facts, None if written is None else times.stamp(written)))
        return Graphs(page)

    def _graph_stats(self, number: int) -> GraphStats:
        from . import describe

        with self.cache.reading(number, self.clock()) as view:
            vertices, edges, vectors = describe.size(view.cached.index) if view else (0, 0, 0)
        return GraphStats(number, vertices, edges, vertices + edges, vectors, vectors, "bm25")

    def _check_numbered_graphs(self) -> None:
        count = self.settings.num_graphs
        for name, _ in islice(self.store.graphs(count - 1), 1):
            if isinstance(name, int):
                raise FraiseAPIError(
                    503,
                    f"num-graphs is {count}, but graph {name} holds facts; raise it to at least "
                    f"{name + 1}, or forget that graph first",
                )
