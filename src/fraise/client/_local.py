"""A memory in this process, straight on the store."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import _arguments, _forks
from .._answers import Answer, Written, to_json
from .._facts import Body, GraphName, Request
from .._fql import Built
from ..errors import FraiseQueryError
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from ._memory import Memory

if TYPE_CHECKING:
    from .._engine import Access, Engine


class Local:
    """There is no network to time out, so `timeout` is ignored."""

    def __init__(
        self, engine: "Engine", access: "Access | None" = None, default: GraphName = 0
    ) -> None:
        from .._engine import EVERYTHING

        self.engine = engine
        self._default = default
        self._access = EVERYTHING if access is None else access

    def run(
        self,
        request: Request | Built,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer | None:
        graph = self._default if graph is None else graph
        return self.engine.execute(request, self._access, graph=graph, explain=explain)

    def query(
        self, request: Request, *, graph: GraphName | None = None, timeout: float | None = None
    ) -> Body | None:
        body: Body | None = to_json(self.run(request, graph=graph))
        return body

    def batch_size(self, requests: Sequence[Built]) -> int:
        return len(requests)

    def batch(self, requests: Sequence[Built], timeout: float | None) -> Written:
        return self.engine.batch(requests, self._access, graph=self._default)

    def stats(self, timeout: float | None) -> Body:
        return self.engine.stats(self._access)

    def close(self) -> None:
        self.engine.close()


def open(
    path: str | os.PathLike[str] | None = None,
    *,
    graph: int | str | None = None,
    model: str | os.PathLike[str] | None = None,
    embedder: Embedder | EmbedderLike | None = None,
    extractor: Extractor | ExtractorLike | None = None,
    timezone: str | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Memory:
    """Open a store in this process, creating it if need be. Other processes may have it open too.

    `path` is a file, ":memory:" or a postgresql:// URL. Without one, this is the store that the
    command line uses, with its config file. `model` is the built-in model: "multilingual", a name,
    a folder or "none", and by default the store's own. `graph` is the graph of calls that name
    none, by default FRAISE_GRAPH or 0. `embedder` gives facts and requests vectors of your own, and
    `extractor` adds anchors to facts. `timezone` is where a question's dates are read: an IANA name
    or an offset, and by default this machine's. `config` is a config file to read instead of yours.
    """
    with _forks.unforked():  # A child could not finish another thread's import.
        from .. import _config
        from .._engine import Engine

    if path == "":
        raise FraiseQueryError("the path is empty; name a file, or leave it out for the default")
    flags = {"db": path and os.fspath(path), "embedder": model and os.fspath(model)}
    flags["timezone"] = _arguments.timezone(timezone)
    # Not as the memory's own graph, which `forget(all=True)` would take as spelled out.
    default = (_config.default_graph() or 0) if graph is None else 0
    file = None if config is None else os.fspath(config)
    engine = Engine(_config.load(flags, file, _arguments.warn, use_default_file=path is None))
    try:
        return Memory(
            Local(engine, default=default), graph=graph, embedder=embedder, extractor=extractor
        )
    except BaseException:
        engine.close()
        raise
