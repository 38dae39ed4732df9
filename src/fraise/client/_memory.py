"""The methods of a memory, written once for every way of reaching one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any, Self, TypeVar

import msgspec

from .._core import forks, limits
from .._core.answers import Answer, Briefed, Described, Forgotten, Recalled, Remembered
from .._core.facts import Chat, GraphName, Request, matches_pattern
from .._fql import CLAUSES, request
from ..constants import MAX_RECENT, MAX_VOCABULARY
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Brief, Description, GraphStats, RecallResult, StoredId
from ..providers import Context, Embedder, EmbedderLike, Extractor, ExtractorLike
from . import _arguments, _distilling, _remembering
from ._arguments import When
from ._providers import Providers, Wanted
from ._transport import Transport, every_graph

_FIELDS = {verb: _arguments.fields_of(verb) for verb in ("recall", "brief", "forget", "describe")}
_NARROWING = [clause.field for clause in CLAUSES.values() if clause.filter == "narrows"]
# This default tells an argument that was left out from a None that was passed by mistake.
_LEFT_OUT: Any = ...

A = TypeVar("A", bound=Answer)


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
        self._providers = Providers(embedder, extractor)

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
        key: str | None = None,
        replaces: str | Sequence[str] | None = None,
        pin: bool | None = None,
        ttl: timedelta | str | None = None,
        meta: Mapping[str, Any] | None = None,
        vector: Sequence[float] | None = None,
        embed: bool | None = None,
        extract: bool | None = None,
        similar: bool = False,
        timeout: float | None = None,
    ) -> str:
        """Store a fact, and return its id once it is durable. The same text again makes no copy.

        A fact with a `key` supersedes the current one that has that key.
        `embed` and `extract` force or skip the memory's embedder and extractor for this call. With
        `similar`, the id is a StoredId, which lists the facts that this may have made stale.
        """
        fact = locals()

        def store() -> str:
            (sent,) = self._requests([fact], timeout)
            sent.similar = similar
            answer = self._run(sent, Remembered, timeout)
            if not similar:
                return answer.id
            stored = StoredId(answer.id)
            stored.similar = answer.similar
            return stored

        # Where warnings are errors, a provider's failure must still not cost the fact.
        return _arguments.deferring_warnings(store)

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
        return _arguments.deferring_warnings(
            lambda: self._store(self._requests(given, timeout), timeout)
        )

    def add(
        self,
        messages: Iterable[Any],
        *,
        thread: str | None = None,
        graph: int | str | None = None,
        meta: Mapping[str, Any] | None = None,
        timeout: float | None = None,
    ) -> list[str]:
        """Store a chat's OpenAI- or Anthropic-shaped messages as turns, and return the new ids.

        Send the whole conversation or only its end: turns that the thread has had are skipped, even
        if they were erased since. Secrets are masked, and system prompts and tool calls left out.
        """
        named = None if thread is None else _arguments.text(thread, "thread")
        chat = Chat(_arguments.messages(messages), named, _arguments.meta(meta))
        return self._transport.add(self._named(graph), chat, timeout).ids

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
        distiller = _distilling.distiller(self._providers.extractor)
        # Wrong arguments are refused before the model is paid.
        self._requests([{**whole, "embed": False}], timeout)
        context = self._context(self._in(graph), timeout)
        known = _distilling.known(partial(self.recall, timeout=timeout), whole)
        store = partial(self.remember_many, timeout=timeout)
        return _distilling.distill(distiller, whole, context, known, store)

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
        key: str | None = None,
        author: str | None = None,
        since: When | None = None,
        until: When | None = None,
        meta: Mapping[str, Any] | None = None,
        pin: bool = False,
        asof: When | None = None,
        top: int | None = None,
        depth: int | None = None,
        budget: int | None = None,
        around: int | None = None,
        also: Sequence[int | str] | None = None,
        after: str | None = None,
        all: bool = False,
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
        key: str | None = None,
        author: str | None = None,
        since: When | None = None,
        until: When | None = None,
        meta: Mapping[str, Any] | None = None,
        pin: bool = False,
        asof: When | None = None,
        top: int | None = None,
        depth: int | None = None,
        budget: int | None = None,
        around: int | None = None,
        also: Sequence[int | str] | None = None,
        after: str | None = None,
        all: bool = False,
        vector: Sequence[float] | None = None,
        embed: bool | None = None,
        timeout: float | None = None,
    ) -> RecallResult:
        """Run `recall`, and take each hit's score apart into `contributions`."""
        return self._recall(locals(), explain=True)

    def brief(
        self,
        query: str | None = None,
        *,
        graph: int | str | None = None,
        topics: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        id: str | None = None,
        ids: Sequence[str] | None = None,
        thread: str | None = None,
        source: str | None = None,
        key: str | None = None,
        author: str | None = None,
        since: When | None = None,
        until: When | None = None,
        meta: Mapping[str, Any] | None = None,
        pin: bool = False,
        asof: When | None = None,
        budget: int | None = None,
        also: Sequence[int | str] | None = None,
        timeout: float | None = None,
    ) -> Brief:
        """Return text for a prompt, in at most `budget` tokens (1,000 by default).

        The text has the pinned facts, and then what bears on `query`. With no query, it has what is
        known of the person.
        """
        clauses, terms = _clauses(locals(), "brief"), _arguments.question(query)
        fields, parameters = _remembering.bound(None, meta)
        brief = _arguments.statement("brief", self._in(graph), clauses, terms=terms, **fields)
        return self._run(request(brief, parameters), Briefed, timeout).results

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
        key: str | None = None,
        author: str | None = _LEFT_OUT,
        since: When | None = _LEFT_OUT,
        until: When | None = _LEFT_OUT,
        meta: Mapping[str, Any] | None = _LEFT_OUT,
        all: bool = False,
        timeout: float | None = None,
    ) -> int:
        """Erase the facts that meet every argument, with their earlier versions. Returns how many.

        `value` is a fact's exact text. `all=True` erases the graph, which must be named, or what
        `since`, `until`, `meta` and `author` leave of it.
        """
        given = dict(locals())
        for name in _NARROWING:
            if given[name] is None and all:
                # Dropping it would erase the whole graph.
                raise FraiseQueryError(f"{name} is None; give it a value, or leave it out")
            given[name] = None if given[name] is _LEFT_OUT else given[name]
        clauses = _clauses(given, "forget")
        for name in ("topics", "entities", "ids"):
            if clauses[name] is not None and not (
                selected := _arguments.texts(clauses[name], name)
            ):
                # Dropping it would erase everything that the other arguments select.
                raise FraiseAPIError(400, f"{name} is empty, so it selects nothing; leave it out")
            clauses[name] = clauses[name] and selected
        text = None if value is None else _arguments.text(value, "the fact")
        fields, parameters = _remembering.bound(None, given["meta"])
        forget = _arguments.statement("forget", self._in(graph), clauses, text=text, **fields)
        return self._run(request(forget, parameters), Forgotten, timeout).forgotten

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
        key: str | None = None,
        author: str | None = None,
        since: When | None = None,
        until: When | None = None,
        meta: Mapping[str, Any] | None = None,
        top: int | None = None,
        timeout: float | None = None,
    ) -> Description:
        """Count the facts that the arguments select, and their topics, entities and threads."""
        clauses = _clauses(locals(), "describe")
        fields, parameters = _remembering.bound(None, meta)
        describe = _arguments.statement("describe", self._in(graph), clauses, **fields)
        answer = self._transport.run(request(describe, parameters), timeout=timeout)
        # The warning about an empty default graph is for people. A program can read `graphs`.
        if isinstance(answer, Described) and answer.results.graphs:
            return answer.results
        return _warned(answer, Described).results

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
        answer = self._transport.run(Request(text, parameters), graph=self._graph, timeout=timeout)
        for message in answer.warnings if answer else ():
            _arguments.warn(message)
        body: dict[str, Any] = msgspec.to_builtins(answer or {})
        return body

    def stats(self, *, timeout: float | None = None) -> list[GraphStats]:
        """Return the size of each numbered graph."""
        return self._transport.stats(timeout).graphs

    def graphs(self, pattern: str = "*") -> Iterator[int | str]:
        """Iterate over the names of the graphs that hold facts. In `pattern`, `*` is any text."""
        _arguments.text(pattern, "pattern")
        return (one.id for one in every_graph(self._transport) if matches_pattern(pattern, one.id))

    def export(self, graph: int | str | None = None) -> Iterator[dict[str, Any]]:
        """Iterate over every version of a graph's facts, as the objects of `fraise export`."""
        with forks.unforked():  # A child could not finish another thread's import.
            from .._formats.output import ExportStream

        graph = self._named(graph)
        yield from ExportStream(graph or 0, self._transport.export_lines(graph)).records()

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _in(self, graph: GraphName | None) -> GraphName | None:
        return self._graph if graph is None else graph

    def _named(self, graph: GraphName | None) -> GraphName | None:
        return self._graph if graph is None else _arguments.graph_name(graph)

    def _run(self, request: Request, kind: type[A], timeout: float | None) -> A:
        return _warned(self._transport.run(request, timeout=timeout), kind)

    def _requests(self, facts: Sequence[Mapping[str, Any]], timeout: float | None) -> list[Request]:
        context = partial(self._context, timeout=timeout)
        return _remembering.requests(facts, self._graph, self._providers, context)

    def _context(self, graph: GraphName | None, timeout: float | None) -> Context:
        """Read what an extractor is shown. It is not cached, since facts may be erased."""
        try:
            held = self.describe(graph=graph, top=MAX_VOCABULARY, timeout=timeout)
            latest = self.recall(
                graph=graph, since=_arguments.EVER, top=MAX_RECENT, timeout=timeout
            )
        except FraiseAPIError:
            return Context()
        return _remembering.context(held, latest)

    def _store(self, requests: list[Request], timeout: float | None) -> list[str]:
        return [_warned(answer, Remembered).id for answer in self._batches(requests, timeout)]

    def _batches(
        self, requests: list[Request], timeout: float | None = None
    ) -> list[Remembered | Forgotten]:
        """Send writes in as few batches as the limits allow."""
        answers: list[Remembered | Forgotten] = []
        while waiting := requests[len(answers) : len(answers) + limits.BATCH]:
            try:
                fitting = waiting[: self._transport.batch_size(waiting)]
                answers += self._transport.batch(fitting, timeout=timeout).results
            except FraiseError as error:
                if not answers:
                    raise
                stored = f"the first {len(answers)} facts are stored, and the next batch failed"
                if isinstance(error, FraiseAPIError):
                    raise FraiseAPIError(error.status_code, f"{stored}: {error.message}") from None
                raise FraiseError(f"{stored}: {error}") from error
        return answers

    def _replace_thread(self, fact: Mapping[str, Any]) -> None:
        """Erase the fact's thread and store the fact, in one transaction."""
        erase = _arguments.statement("forget", self._in(fact["graph"]), {"thread": fact["thread"]})
        self._transport.batch([request(erase), *self._requests([fact], None)])

    def _recall(self, given: Mapping[str, Any], explain: bool) -> RecallResult:
        terms = _arguments.terms(given["keywords"], given["query"])
        wording = given["query"] or " ".join(given["keywords"])
        (vector,) = self._providers.vectors([Wanted(wording, given["vector"], given["embed"])])
        fields, parameters = _remembering.bound(vector, given["meta"])
        graph, clauses = self._in(given["graph"]), _clauses(given, "recall")
        recall = request(
            _arguments.statement("recall", graph, clauses, terms=terms, **fields), parameters
        )
        answer = self._transport.run(recall, explain=explain, timeout=given["timeout"])
        if answer is None:
            return RecallResult(0, [], empty=True, background=0.0 if explain else None)
        found = _warned(answer, Recalled).results
        background = (found.background or 0.0) if explain else None
        return RecallResult(
            found.count,
            found.hits,
            answer.warnings,
            background=background,
            truncated=found.truncated,
            degraded=found.degraded,
        )


def _clauses(given: Mapping[str, Any], verb: str) -> dict[str, Any]:
    """Pick the clauses out of a method's arguments, with `id` folded into `ids`."""
    clauses = {name: given[name] for name in _FIELDS[verb]}
    if "pin" in clauses:
        clauses["pin"] = clauses["pin"] or None
    if given["id"] is not None:
        clauses["ids"] = (given["id"], *_arguments.texts(given["ids"] or (), "ids"))
    return clauses


def _warned(answer: Answer | None, kind: type[A]) -> A:
    if not isinstance(answer, kind):
        raise FraiseError("the server's answer does not fit the statement; check its address")
    for message in answer.warnings:
        _arguments.warn(message)
    return answer
