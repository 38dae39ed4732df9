"""Import and sync on a server, with the methods that an engine has for them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

from .._batching import batched
from .._engine.transfer import Loaded, Synced
from .._facts import Body, Fact, GraphName, digest, write_graph_name
from .._formats import uploads
from .._store.syncing import Change, Tracked
from ..errors import FraiseAPIError, FraiseError
from ._http import Http

# Under the server's default limit on a body, with room for what surrounds the facts.
_BODY_BYTES = 900_000


class RemoteStore:
    def __init__(self, http: Http) -> None:
        self._http = http

    def close(self) -> None:
        self._http.close()

    def checked_graph(self, graph: GraphName) -> GraphName:
        self.dimension(graph)
        return graph

    def dimension(self, graph: GraphName) -> int | None:
        """It also finds out, before anything is stored, whether the key may write there."""
        size: int | None = self._post("import", graph, uploads.Import([], dry_run=True)).get(
            "dimension"
        )
        return size

    def load(
        self,
        graph: GraphName,
        facts: Iterable[Fact],
        *,
        dry_run: bool = False,
        files: Iterable[tuple[str, int]] = (),
    ) -> Iterator[Loaded]:
        stored = skipped = 0
        # By their text's digest, the superseded facts that were sent: see `Load`.
        history: dict[int, list[str]] = {}
        rehearsed: set[int] = set()
        for chunk in batched(facts, max_size=_BODY_BYTES, size=uploads.size):
            if dry_run:  # The server keeps nothing, so it would count a repeat again.
                size, known = len(chunk), {digest(repr(f.id or f.identity)): f for f in chunk}
                chunk[:] = [fact for mark, fact in known.items() if mark not in rehearsed]
                rehearsed.update(known)
                skipped += size - len(chunk)
            earlier = [id_ for fact in chunk for id_ in history.get(digest(fact.text), ())]
            sent = uploads.Import(list(map(uploads.sent, chunk)), dry_run, [*{*earlier}])
            answer = self._post("import", graph, sent)
            for fact in (fact for fact in chunk if fact.id and fact.replaced_by):
                history.setdefault(digest(fact.text), []).append(fact.id or "")
            stored, skipped = stored + answer["stored"], skipped + answer["skipped"]
            yield Loaded(stored, skipped)
        named = [(source, str(file)) for source, file in files]
        for some in batched([] if dry_run else named, 500):
            self._post("import", graph, uploads.Import([], files=some))

    def tracked(self, graph: GraphName) -> Iterator[Tracked]:
        query = {"graph": write_graph_name(graph)}
        while page := msgspec.convert(self._get(query)["files"], list[Tracked]):
            yield from page
            query["after"] = page[-1].path

    def sync(
        self,
        graph: GraphName,
        changes: Sequence[Change],
        removed: Sequence[str],
        *,
        dry_run: bool = False,
    ) -> Synced:
        sent = uploads.Sync(list(map(uploads.sent_file, changes)), list(removed), dry_run)
        return msgspec.convert(self._post("sync", graph, sent), Synced)

    def _get(self, query: dict[str, str]) -> Body:
        with self._offered():
            return self._http.get("/api/v1/sync", query)

    def _post(self, route: str, graph: GraphName, sent: object) -> Body:
        with self._offered():
            return self._http.post(f"/api/v1/{route}", graph, msgspec.json.encode(sent))

    @contextmanager
    def _offered(self) -> Iterator[None]:
        try:
            yield
        except FraiseAPIError as refusal:
            if refusal.status_code not in (404, 405):
                raise
            raise FraiseError(
                f"the server at {self._http.base_url} takes no imports or syncs; upgrade it"
            ) from None
