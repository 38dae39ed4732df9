"""The one interface between a caller and a memory. `Engine` and `Http` both implement it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from .._core.answers import Added, Answer, Graphs, GraphSize, Loaded, Stats, Written
from .._core.context import Context, Situation, Telling, Told
from .._core.facts import Body, Chat, Fact, GraphName, Request

if TYPE_CHECKING:
    from .._engine.transfer import Synced
    from .._store.syncing import Change, Tracked


class Transport(Protocol):
    """Each call may raise FraiseError. `Engine` documents what each one does."""

    def run(
        self,
        request: Request,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer | None: ...

    def batch_size(self, requests: Sequence[Request]) -> int:
        """Return how many of these, from the first, fit in one batch. That is at least one."""

    def batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> Written: ...

    def add(self, graph: GraphName | None, chat: Chat, timeout: float | None = None) -> Added: ...
    def context(self, graph: GraphName, situation: Situation) -> Context: ...

    def note_told(self, graph: GraphName, telling: Telling) -> None: ...

    def told(self, graph: GraphName, thread: str | None = None) -> Told: ...

    def stats(self, timeout: float | None = None) -> Stats: ...

    def graphs(self, after: GraphName | None = None) -> Graphs: ...

    def duplicates(self, graph: GraphName) -> Body: ...

    def dimension(self, graph: GraphName) -> int | None: ...

    def export_lines(self, graph: GraphName | None) -> Iterator[bytes]: ...

    def load(
        self,
        graph: GraphName,
        facts: Iterable[Fact],
        *,
        dry_run: bool = False,
        revive: bool = False,
        files: Iterable[tuple[str, int]] = (),
    ) -> Iterator[Loaded]: ...

    def tracked(self, graph: GraphName) -> Iterator["Tracked"]: ...

    def sync(
        self,
        graph: GraphName,
        changes: Sequence["Change"],
        removed: Sequence[str],
        *,
        dry_run: bool = False,
    ) -> "Synced": ...

    def close(self) -> None: ...


def every_graph(transport: Transport) -> Iterator[GraphSize]:
    """List the graphs, fetching pages as they are needed."""
    page = transport.graphs()
    yield from page.graphs
    while page.truncated:
        page = transport.graphs(page.graphs[-1].id)
        yield from page.graphs
