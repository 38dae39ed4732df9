"""The methods of a memory, written once for every way of reaching one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Self

from .. import _arguments, _limits
from .._arguments import When
from .._facts import Body, GraphName, Request
from ..constants import VECTOR_PARAM
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Description, GraphStats, RecallResult
from ..providers import Embedder, EmbedderLike, Extractor, ExtractorLike
from . import _context, _distilling, _remembering
from ._assistants import Assistants, Wanted
from ._transport import Transport

_SCOPE = ("topics", "entities", "thread", "source", "since", "until")
_RECALL = (*_SCOPE, "asof", "top", "depth", "budget", "after")


class Memory:
    """A memory, from `fraise.open` or FraiseClient. It is safe to share between threads.

    Each clause of FQL is a keyword argument. A time is an aware datetime, a date, a timedelta
    (that long ago) or FQL's text for one. Arguments that cannot be written as FQL raise
    FraiseQueryError, the database's refusals raise FraiseAPIError, and its warnings are issued
    as FraiseWarning.
    """

    def __init__(
        self,
        transport: Transport,
        *,
        graph: int | str | None = None,
        embedder: Embedder | EmbedderLike | None = None,
        extractor: Extractor | ExtractorLike | None = None,
    ) -> None:
        self._transport = transport
        self._graph = None if graph is None else _arguments.graph_name(graph)
        self._assistants = Assistants(embedder, extractor)

    def remember(
        self,
        value: str,
        *,
        graph: int | str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        said: When | None = None,
        thread: str | None = None,
        source: str | None = None,
        replaces: str | None = None,
        ttl: timedelta | str | None = None,
        meta: Mapping[str, Any] | None = None,
        vector: Sequence[float] | None = None,
        embed: bool | None = None,
        extract: bool | None = None,
        timeout: float | None = None,
    ) -> str:
        """Store a fact, and return its id once it is durable. The same text again makes no copy.

        `embed` and `extract` force or skip the memory's embedder and extractor for this call.
        """
        fact = locals()
        # Where warnings are errors, a provider's failure must still not cost the fact.
        body = _arguments.warning_after(
            lambda: self._run(self._requests([fact], timeout)[0], timeout)
        )
        # The Go server gives no ids.
        return str(body.get("id", ""))

    def remember_many(
        self,
        facts: Iterable[str | Mapping[str, Any]],
        *,
        graph: int | str | None = None,
        timeout: float | None = None,
    ) -> list[str]:
        """Store facts in order, and return their ids. Each is text, or `remember`'s arguments.

        Up to 1,000 (and over HTTP, 1 MiB) are stored all or nothing. More go as several such
        batches, and an error says how many were stored before it.
        """
        if isinstance(facts, str | Mapping):
            raise FraiseQueryError("remember_many takes a list of facts; for one, use remember")
        given = [{"graph": graph, **_remembering.arguments(fact)} for fact in facts]
        return _arguments.warning_after(
            lambda: self._store(self._requests(given, timeout), timeout)
        )

    def distill(
        self,
        message: str,
        *,
        graph: int | str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        said: When | None = None,
        source: str | None = None,
        meta: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> list[str]:
        """Have the extractor split a message into facts, store those, and return their ids.

        Each fact supersedes the one it contradicts, and gets the other arguments. If the model
        fails or answers nonsense, the message is stored as it is, with a warning.
        """
        whole = {
            "value": message,
            "graph": self._in(graph),
            "topics": _arguments.texts(topics or (), "topics"),
            "entities": _arguments.texts(entities or (), "entities"),
            "said": said,
            "source": source,
            "meta": meta,
            "extract": False,
        }
        return _distilling.distill(self, whole, timeout)

    def recall(
        self,
        *keywords: str,
        graph: int | str | None = None,
        query: str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        thread: str | None = None,
        source: str | None = None,
        since: When | None = None,
        until: When | None = None,
        asof: When | None = None,
        top: int | None = None,
        depth: int | None = None,
        budget: int | None = None,
        after: str | None = None,
        vector: Sequence[float] | None = None,
        embed: bool | None = None,
        timeout: float | None = None,
    ) -> RecallResult:
        """Find facts by keywords, a whole question (`query`) or a vector, best first.

        The other arguments filter. With nothing to search for, it lists what they select.
        """
        return self._recall(locals(), explain=False)

    def explain(
        self,
        *keywords: str,
        graph: int | str | None = None,
        query: str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        thread: str | None = None,
        source: str | None = None,
        since: When | None = None,
        until: When | None = None,
        asof: When | None = None,
        top: int | None = None,
        depth: int | None = None,
        budget: int | None = None,
        after: str | None = None,
        vector: Sequence[float] | None = None,
        embed: bool | None = None,
        timeout: float | None = None,
    ) -> RecallResult:
        """`recall`, with each hit's score taken apart into `contributions`."""
        return self._recall(locals(), explain=True)

    def forget(
        self,
        value: str | None = None,
        *,
        graph: int | str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        thread: str | None = None,
        source: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all: bool = False,
        timeout: float | None = None,
    ) -> int:
        """Erase the facts that meet every argument, with their earlier versions. Returns how many.

        `value` is a fact's exact text. `all=True` erases the graph, which must be named.
        """
        clauses = _clauses(locals(), _SCOPE)
        for name in ("topics", "entities", "ids"):
            if clauses[name] is not None and not (
                selected := _arguments.texts(clauses[name], name)
            ):
                # Dropping it would erase everything that the other arguments select.
                raise FraiseAPIError(400, f"{name} is empty, so it selects nothing; leave it out")
            clauses[name] = clauses[name] and selected
        text = None if value is None else _arguments.text(value, "the fact")
        fql = _arguments.fql("forget", self._in(graph), clauses, text=text, all=all is True or None)
        return int(self._run(Request(fql), timeout)["forgotten"])

    def describe(
        self,
        *,
        graph: int | str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        thread: str | None = None,
        source: str | None = None,
        since: When | None = None,
        until: When | None = None,
        top: int | None = None,
        timeout: float | None = None,
    ) -> Description:
        """Count the facts that the arguments select, and their topics, entities and threads."""
        fql = _arguments.fql("describe", self._in(graph), _clauses(locals(), (*_SCOPE, "top")))
        return Description.from_json(self._run(Request(fql), timeout)["results"])

    def query(
        self,
        text: str,
        *,
        parameters: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Run one FQL statement, and return the HTTP API's body: `{}` if the graph is empty."""
        if not isinstance(text, str):
            raise FraiseQueryError(f"a query is a string, not {type(text).__name__}")
        query = Request(text, parameters)
        return _warned(self._transport.run(query, graph=self._graph, timeout=timeout) or {})

    def stats(self, *, timeout: float | None = None) -> list[GraphStats]:
        """The size of each numbered graph."""
        return [GraphStats.from_json(row) for row in self._transport.stats(timeout)["graphs"]]

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _in(self, graph: GraphName | None) -> GraphName | None:
        return self._graph if graph is None else graph

    def _run(self, query: Request, timeout: float | None) -> Body:
        return _warned(self._transport.run(query, timeout=timeout) or {})

    def _requests(self, facts: Sequence[Mapping[str, Any]], timeout: float | None) -> list[Request]:
        return _remembering.requests(
            facts, self._graph, self._assistants, lambda graph: _context.read(self, graph, timeout)
        )

    def _store(self, requests: list[Request], timeout: float | None) -> list[str]:
        ids: list[str] = []
        while waiting := requests[len(ids) : len(ids) + _limits.BATCH]:
            try:
                fitting = waiting[: self._transport.batch_size(waiting)]
                body = self._transport.batch(fitting, timeout)
            except FraiseError as error:
                if not ids:
                    raise
                stored = f"the first {len(ids)} facts are stored, and the next batch failed"
                if isinstance(error, FraiseAPIError):
                    raise FraiseAPIError(error.status_code, f"{stored}: {error.message}") from None
                raise FraiseError(f"{stored}: {error}") from error
            ids += [_warned(result)["id"] for result in body["results"]]
        return ids

    def _recall(self, given: Mapping[str, Any], explain: bool) -> RecallResult:
        terms = _arguments.terms(given["keywords"], given["query"])
        wording = given["query"] or " ".join(given["keywords"])
        (vector,) = self._assistants.vectors([Wanted(wording, given["vector"], given["embed"])])
        vec, parameters = (None, None) if vector is None else (VECTOR_PARAM, {VECTOR_PARAM: vector})
        clauses = _clauses(given, _RECALL)
        fql = _arguments.fql("recall", self._in(given["graph"]), clauses, terms=terms, vec=vec)
        body = self._transport.run(
            Request(fql, parameters), explain=explain, timeout=given["timeout"]
        )
        if body is None:
            return RecallResult(0, [], empty=True, background=0.0 if explain else None)
        return RecallResult.from_json(
            _warned(body)["results"], body.get("warnings"), explain=explain
        )


def _clauses(given: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """The clauses among a method's arguments, with `id` folded into `ids`."""
    clauses = {name: given[name] for name in (*names, "ids")}
    if given["id"] is not None:
        clauses["ids"] = (given["id"], *_arguments.texts(given["ids"] or (), "ids"))
    return clauses


def _warned(body: Body) -> Body:
    for message in body.get("warnings") or ():
        _arguments.warn(message)
    return body
