"""Run an MCP tool call: check that it is the tool's to run, run it, and word the answer."""

import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..._core import times
from ..._core.answers import Answer, Hits, Recalled
from ..._core.config import Settings
from ..._core.facts import Body, Request
from ..._fql import VERBS, Bounds, Statement, corrections, parse, quote, render, render_graph
from ..._ranking import briefs
from ...client._transport import Transport
from ...errors import FraiseAPIError, FraiseQueryError
from ...models import Hit
from .. import wording
from . import Connection, fitting, hints
from .definitions import STATEMENTS
from .project import Project

# The settings of a bridge's server are not known here, so it is left to hold to its own ranges.
_ANY_SETTINGS = Bounds(top=sys.maxsize)
_STARTS_WITH_VERB = re.compile(rf"(?i)\s*({'|'.join(VERBS)}|explain|update)\b")
_NO_VERB = "a query starts with its verb. Try:"
_AROUND = " around:1"
_MANY_HITS, _MANY_TIMES = 100, 3
_REPAIR_CHARACTERS = 400


class Reply(NamedTuple):
    text: str
    body: Body


class Tools(NamedTuple):
    transport: Transport
    connection: Connection
    settings: Settings

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        """Raises FraiseError, whose message holds the repair."""
        if tool not in STATEMENTS:
            raise FraiseQueryError(
                f"there is no tool {tool[:40]!r}; use recall (which also runs brief, describe "
                "and explain), remember or forget"
            )
        request = _request(tool, arguments)
        statement = self._statement(tool, request.query)
        self._check(tool, statement)
        request.similar = tool == "remember"
        graph = self.connection.graph
        if statement.verb == "describe" and self.connection.is_kept and graph == 0:
            # Unless it is named, an empty default graph points to the others.
            request.query = render(replace(statement, graph=0))
        # One call should do, so a search brings the turns that its hits cannot be read without.
        adds_turns = (
            statement.verb == "recall"
            and statement.searches
            and statement.around is None
            and statement.budget is None
        )
        if adds_turns:
            request.query = request.query.rstrip() + _AROUND
        pointers: list[str] = []
        if self.connection.has_me:
            project = Project(self.transport, graph, request, statement)
            answer, statement, pointers = project.run(), project.statement, project.hints
        else:
            answer = self.transport.run(request, graph=graph)
        if answer is None:
            empty = msgspec.to_builtins(Recalled(Hits(0, [])))
            return Reply(hints.EMPTY_GRAPH, empty | {"hints": [hints.EMPTY_GRAPH]})
        if adds_turns and isinstance(answer, Recalled):
            answer.warnings = [warning.replace(_AROUND, "") for warning in answer.warnings]
            answer.results.hits = _with_needed_turns(answer.results.hits)
        return self._reply(answer, statement, pointers)

    def _reply(self, whole: Answer, statement: Statement, pointers: list[str]) -> Reply:
        def reply(answer: Answer, notes: list[str]) -> Reply:
            told = [*pointers, *notes, *hints.of(answer, statement, self.connection)]
            body = msgspec.to_builtins(answer) | ({"hints": told} if told else {})
            return Reply(wording.of(answer, told, times.zone(self.settings.timezone)), body)

        def fits(answer: Answer, notes: list[str]) -> bool:
            text, body = reply(answer, notes)
            # A program that asks for many hits reads the structured content, and gets them.
            asks_many = statement.searches and (statement.top or 0) >= _MANY_HITS
            most = fitting.ANSWER_BYTES * (_MANY_TIMES if asks_many else 1)
            return len(text.encode()) <= fitting.ANSWER_BYTES and (
                self.connection.text_only or len(msgspec.json.encode(body)) <= most
            )

        return reply(*fitting.fitted(whole, statement, fits))

    def _statement(self, tool: str, query: str) -> Statement:
        if statement := _parsed(query):
            return statement
        settings = self.settings
        bounds = Bounds(settings.num_graphs, settings.max_top, settings.max_depth)
        if not query.strip() or _STARTS_WITH_VERB.match(query):
            return parse(query, bounds)[0]  # This raises an error that gives the configured ranges.
        # The tool's name makes the verb look needless, so leaving it out is a common slip.
        repairs = [one for one in corrections(query, bounds) if len(one) <= _REPAIR_CHARACTERS]
        repairs.append(_with_verb(tool, query.strip()))
        raise FraiseQueryError(f"{_NO_VERB} {'  or  '.join(dict.fromkeys(repairs))}")

    def _check(self, tool: str, statement: Statement) -> None:
        kind = ("explain " if statement.explain else "") + statement.verb
        if kind not in STATEMENTS[tool]:
            owner = next(name for name, kinds in STATEMENTS.items() if kind in kinds)
            raise FraiseQueryError(
                f"the {tool} tool does not run {kind}; send this query to the {owner} tool"
            )
        opens, named = self.connection.opens, statement.graph
        strays = [] if named is None or opens(named) else [render_graph(named)]
        strays += [
            f"also:{render_graph(other)[1:]}" for other in statement.also if not opens(other)
        ]
        if strays:
            own = render_graph(self.connection.graph) + " and to @me" * self.connection.has_me
            raise FraiseQueryError(
                f"this connection is kept to the graph {own}; leave out {' and '.join(strays)}"
            )


def _with_needed_turns(hits: list[Hit]) -> list[Hit]:
    """Trim each hit's neighbours to those that it needs, and that are not shown elsewhere."""
    shown, trimmed = {hit.id for hit in hits}, []
    for hit in (briefs.with_needed_turns(hit, 0) for hit in hits):
        before, after = (
            [t for t in side if t.id not in shown] or () for side in (hit.before, hit.after)
        )
        shown.update(turn.id for turn in (*before, *after))
        trimmed.append(replace(hit, before=before, after=after))
    return trimmed


def _parsed(query: str) -> Statement | None:
    try:
        return parse(query, _ANY_SETTINGS)[0]
    except FraiseAPIError:
        return None


def _with_verb(tool: str, query: str) -> str:
    repairs = [f"{tool} {query}"] + ([] if query[0] == "'" else [f"{tool} {quote(query)}"])
    short = (repair for repair in repairs if len(repair) <= _REPAIR_CHARACTERS)
    return next(filter(_parsed, short), VERBS[tool].example)


def _request(tool: str, arguments: Mapping[str, Any]) -> Request:
    example = f'{{"query": "{VERBS[tool].example}"}}'
    # To pass over {"top": 3} or {"topic": "a"} would answer a wider question than was asked.
    if extra := sorted(arguments.keys() - {"query", "parameters"}):
        raise FraiseQueryError(
            f"{extra[0][:40]!r} is not an argument; everything goes in the query. Send {example}"
        )
    query, parameters = arguments.get("query"), arguments.get("parameters")
    if not isinstance(query, str):
        raise FraiseQueryError(f"query takes one FQL statement, as a string. Send {example}")
    if isinstance(parameters, str):  # Some clients send every object as its JSON text.
        try:
            parameters = msgspec.json.decode(parameters.strip() or "null")
        except (ValueError, RecursionError):
            parameters = False
    if not (parameters is None or isinstance(parameters, dict)):
        raise FraiseQueryError('parameters takes a JSON object, such as {"m": {"page": 3}}')
    return Request(query, parameters)
