"""A memory in this process, straight on the store."""

import os

from .. import _arguments, _forks
from ..errors import FraiseQueryError
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from ._memory import Memory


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
    file = None if config is None else os.fspath(config)
    engine = Engine(_config.load(flags, file, _arguments.warn, use_default_file=path is None))
    try:
        # This is not the memory's own graph, which `forget(all=True)` would take as spelled out.
        engine.default_graph = (_config.default_graph() or 0) if graph is None else 0
        return Memory(engine, graph=graph, embedder=embedder, extractor=extractor)
    except BaseException:
        engine.close()
        raise
