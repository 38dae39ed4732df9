"""Run an MCP tool call: check its statement, run that, and build the reply."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from .._core import times
from .._core.answers import Answer, Briefed, Described, Hits, Recalled
from .._core.config import Settings
from .._core.facts import Body, GraphName, Request
from .._core.projects import ME
from .._fql import VERBS, Bounds, Statement, corrections, parse, quote, render, render_graph
from .._ranking import briefs
from ..client._transport import Transport
from ..errors import FraiseAPIError, FraiseQueryError
from ..models import Hit
from . import fitting, wording
from .definitions import STATEMENTS, Connection

# Statements are first parsed with no limits, because a remote server applies its own.
_NO_LIMITS = Bounds(top=sys.maxsize)
_STARTS_WITH_VERB = re.compile(rf"(?i)\s*({'|'.join(VERBS)}|explain|update)\b")
_MAX_REPAIR_CHARACTERS = 400
# These are added at a query's end, where they move none of the columns that a warning points at.
_AROUND = " around:1"
_ALSO_ME = f" also:{ME}"
# A search for this many hits comes from a program, and may have more structured content.
_MANY_HITS = 100
_MANY_HITS_BYTES = 3 * fitting.ANSWER_BYTES


class Reply(NamedTuple):
    text: str
    # The structured content.
    body: Body


class Tools(NamedTuple):
    transport: Transport
    connection: Connection
    settings: Settings

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        """Run one call, or raise a FraiseError that tells the model how to correct it."""
        if tool not in STATEMENTS:
            raise FraiseQueryError(
                f"there is no tool {tool[:40]!r}; use recall (which also runs brief, describe "
                "and explain), remember or forget"
            )
        request = _request(tool, arguments)
        statement = self._parse(tool, request.query)
        self._check(tool, statement)
        request.similar = tool == "remember"
        graph = self.connection.graph
        if statement.verb == "describe" and self.connection.is_restricted and graph == 0:
            # Describing an empty default graph would name other graphs, unless it is named itself.
            request.query = render(replace(statement, graph=0))
        # A search also fetches the turns that its hits make no sense without, to save a call.
        adds_turns = (
            statement.verb == "recall"
            and statement.searches
            and statement.around is None
            and statement.budget is None
        )
        if adds_turns:
            request.query = request.query.rstrip() + _AROUND
        hints: list[str] = []
        if self.connection.has_me:
            project = _ProjectCall(self.transport, graph, request, statement)
            answer = project.run()
            statement, hints = project.statement, project.hints
        else:
            answer = self.transport.run(request, graph=graph)
        if answer is None:
            empty = msgspec.to_builtins(Recalled(Hits(0, [])))
            return Reply(wording.EMPTY_GRAPH, empty | {"hints": [wording.EMPTY_GRAPH]})
        if adds_turns and isinstance(answer, Recalled):
            answer.warnings = [warning.replace(_AROUND, "") for warning in answer.warnings]
            answer.results.hits = _with_needed_turns(answer.results.hits)
        return self._reply(answer, statement, hints)

    def _reply(self, whole: Answer, statement: Statement, first_hints: list[str]) -> Reply:
        """Word as much of the answer as fits in a reply."""
        asks_many = statement.searches and (statement.top or 0) >= _MANY_HITS
        max_body_bytes = _MANY_HITS_BYTES if asks_many else fitting.ANSWER_BYTES

        def reply(answer: Answer, cuts: list[str]) -> Reply:
            hints = [*first_hints, *cuts, *wording.hints_for(answer, statement, self.connection)]
            body = msgspec.to_builtins(answer) | ({"hints": hints} if hints else {})
            return Reply(wording.as_text(answer, hints, times.zone(self.settings.timezone)), body)

        def fits(answer: Answer, cuts: list[str]) -> bool:
            text, body = reply(answer, cuts)
            return len(text.encode()) <= fitting.ANSWER_BYTES and (
                self.connection.text_only or len(msgspec.json.encode(body)) <= max_body_bytes
            )

        return reply(*fitting.fitted(whole, statement, fits))

    def _parse(self, tool: str, query: str) -> Statement:
        if statement := _try_parse(query):
            return statement
        settings = self.settings
        bounds = Bounds(settings.num_graphs, settings.max_top, settings.max_depth)
        if not query.strip() or _STARTS_WITH_VERB.match(query):
            return parse(query, bounds)[0]  # This raises an error that gives the configured ranges.
        # The tool's name makes the verb look needless, so leaving it out is a common slip.
        repairs = [one for one in corrections(query, bounds) if len(one) <= _MAX_REPAIR_CHARACTERS]
        repairs.append(_with_verb(tool, query.strip()))
        suggestions = "  or  ".join(dict.fromkeys(repairs))
        raise FraiseQueryError(f"a query starts with its verb. Try: {suggestions}")

    def _check(self, tool: str, statement: Statement) -> None:
        """Refuse a statement that is another tool's, or that names a graph which is not open."""
        kind = ("explain " if statement.explain else "") + statement.verb
        if kind not in STATEMENTS[tool]:
            owner = next(name for name, kinds in STATEMENTS.items() if kind in kinds)
            raise FraiseQueryError(
                f"the {tool} tool does not run {kind}; send this query to the {owner} tool"
            )
        opens, named = self.connection.opens, statement.graph
        refused = [] if named is None or opens(named) else [render_graph(named)]
        refused += [
            f"also:{render_graph(other)[1:]}" for other in statement.also if not opens(other)
        ]
        if refused:
            own = render_graph(self.connection.graph)
            if self.connection.has_me:
                own += " and to @me"
            raise FraiseQueryError(
                f"this connection is kept to the graph {own}; leave out {' and '.join(refused)}"
            )


class _ProjectCall:
    """One call in a project, whose memory is its own graph together with `me`.

    After `run`, `statement` is the statement that really ran, and `hints` say what is in `me`.
    """

    def __init__(
        self, transport: Transport, graph: GraphName, request: Request, statement: Statement
    ) -> None:
        self._transport, self._graph, self._request = transport, graph, request
        self.statement = statement
        self.hints: list[str] = []

    def run(self) -> Answer | None:
        statement = self.statement
        if statement.graph is not None:
            answer = self._send(self._request.query)
        elif statement.verb in ("recall", "brief") and not (statement.also or statement.after):
            answer = self._read_both()
        else:
            answer = self._run_in_project()
        if isinstance(answer, Recalled | Briefed):
            answer.results.hits[:] = map(self._without_project_name, answer.results.hits)
        return answer

    def _read_both(self) -> Answer | None:
        try:
            answer = self._send(self._request.query.rstrip() + _ALSO_ME)
        except FraiseAPIError as error:
            if error.status_code not in (400, 403):
                raise
            # An error should quote what the model sent, and a team's key may not open `me`.
            return self._send(self._request.query)
        self.statement = replace(self.statement, also=(ME,))
        if answer is not None:
            answer.warnings = [warning.replace(_ALSO_ME, "") for warning in answer.warnings]
        return answer

    def _run_in_project(self) -> Answer | None:
        """Run the statement in the project's graph, and point to `me` if that has the facts."""
        statement, in_me = self.statement, replace(self.statement, graph=ME)
        try:
            answer = self._send(self._request.query)
        except FraiseAPIError as error:
            # The statement may have been refused for naming an id that is in `me`.
            ids = (statement.after,) if statement.after else statement.replaces
            by_id = Statement("forget", ids=ids)
            if not (error.status_code == 400 and ids and self._count_in_me(by_id)):
                raise
            if statement.writes:  # That would change every project, so the model has to ask for it.
                again = wording.suggested(in_me, f"remember@{ME} with the same text and clauses")
                raise FraiseAPIError(400, f"that fact is in @{ME}. Try: {again}") from None
            self.statement = in_me
            return self._send(render(in_me))
        if statement.verb in ("forget", "describe") and (count := self._count_in_me(statement)):
            again = wording.suggested(in_me, f"{statement.verb}@{ME}")
            self.hints.append(f"{count} more in @{ME}, which every project shares: {again}")
        return answer

    def _count_in_me(self, statement: Statement) -> int:
        """Count the facts of `me` that a forget or a describe selects, and erase nothing."""
        asked = replace(statement, graph=ME, explain=statement.verb == "forget")
        with suppress(FraiseAPIError):
            match self._send(render(asked)):
                case Recalled(results=preview):
                    return preview.total or 0
                case Described(results=description):
                    return description.facts
        return 0

    def _without_project_name(self, hit: Hit) -> Hit:
        """Drop the graph's name from a hit of the project, since it is long and is the default."""
        if hit.graph != self._graph or self.statement.graph == ME:
            return hit
        before = hit.before and [replace(turn, graph=None) for turn in hit.before]
        after = hit.after and [replace(turn, graph=None) for turn in hit.after]
        return replace(hit, graph=None, before=before, after=after)

    def _send(self, query: str) -> Answer | None:
        return self._transport.run(replace(self._request, query=query), graph=self._graph)


def _with_needed_turns(hits: list[Hit]) -> list[Hit]:
    """Trim each hit's neighbours to those that it needs, and that are not shown elsewhere."""
    shown = {hit.id for hit in hits}
    trimmed = []
    for hit in hits:
        needed = briefs.with_needed_turns(hit, 0)
        before = [turn for turn in needed.before if turn.id not in shown]
        after = [turn for turn in needed.after if turn.id not in shown]
        shown.update(turn.id for turn in (*before, *after))
        # JSON omits an empty tuple, where it would show an empty list.
        trimmed.append(replace(needed, before=before or (), after=after or ()))
    return trimmed


def _try_parse(query: str) -> Statement | None:
    try:
        return parse(query, _NO_LIMITS)[0]
    except FraiseAPIError:
        return None


def _with_verb(tool: str, query: str) -> str:
    """Return the query with the tool's verb before it if that parses, or else an example."""
    repairs = [f"{tool} {query}"]
    if not query.startswith("'"):
        repairs.append(f"{tool} {quote(query)}")
    short = (repair for repair in repairs if len(repair) <= _MAX_REPAIR_CHARACTERS)
    return next(filter(_try_parse, short), VERBS[tool].example)


def _request(tool: str, arguments: Mapping[str, Any]) -> Request:
    example = f'{{"query": "{VERBS[tool].example}"}}'
    # Ignoring {"top": 3} or {"topic": "a"} would answer a wider question than was asked.
    if extra := sorted(arguments.keys() - {"query", "parameters"}):
        raise FraiseQueryError(
            f"{extra[0][:40]!r} is not an argument; everything goes in the query. Send {example}"
        )
    query, parameters = arguments.get("query"), arguments.get("parameters")
    if not isinstance(query, str):
        raise FraiseQueryError(f"query takes one FQL statement, as a string. Send {example}")
    if isinstance(parameters, str):  # Some clients send every object as its JSON text.
        with suppress(ValueError, RecursionError):
            parameters = msgspec.json.decode(parameters.strip() or "null")
    if not (parameters is None or isinstance(parameters, dict)):
        raise FraiseQueryError('parameters takes a JSON object, such as {"m": {"page": 3}}')
    return Request(query, parameters)
