"""The commands that run one statement: FQL's verbs, and `q` for FQL as it is written."""

import json
import re
from argparse import ArgumentParser, Namespace
from difflib import get_close_matches
from typing import Any

from .._core.answers import Forgotten
from .._core.config import Settings
from .._core.facts import Request, read_graph_name
from .._fql import CLAUSES, parse, quote, render_graph, render_value
from .._fql.grammar import EXPLAINABLE
from ..constants import KEYWORDS
from ..errors import FraiseQueryError
from . import display
from .command import Command, add_graph, connect, stores_a_fact


def _run_verb(args: Namespace, settings: Settings) -> None:
    verb, given, name = args.command, args.words, args.named_graph
    if verb == "explain":
        explained, at, selector = given[0].partition("@") if given else ("", "", "")
        named = explained in EXPLAINABLE
        verb, given = f"explain {explained if named else 'recall'}", given[named:]
        if named and at:
            if args.named_graph is not None and args.project:
                raise FraiseQueryError("--project and @GRAPH both name the graph; leave one out")
            name = read_graph_name(selector)
    graph = "" if name is None else render_graph(name)
    request = _request(verb, given, graph)
    request.similar = verb == "remember" and args.similar
    if given and verb not in ("forget", "describe") and not settings.addr:
        from .._embedding import read_ahead

        read_ahead(settings.embedder)
    with connect(args, settings, create=verb == "remember") as transport:
        # FRAISE_GRAPH stays out of the statement, so it names no graph for `forget all:true`.
        answer = transport.run(request, graph=args.graph if name is None else None)
    if isinstance(answer, Forgotten) and not answer.forgotten and given == [render_value(given[0])]:
        # One word that is no fact's whole text was meant as a search term; FQL says why not.
        parse(f"forget {given[0]}")
    display.show(answer, args.json)


def _run_raw(args: Namespace, settings: Settings) -> None:
    if len(args.words) != 1:
        raise FraiseQueryError(
            """q takes one statement, in quotes: fraise q "recall 'a parrot'" """
        )
    with connect(args, settings, create=stores_a_fact(args.words[0])) as transport:
        display.show(transport.run(Request(args.words[0]), graph=args.graph), args.json)


def _add_arguments(parser: ArgumentParser) -> None:
    add_graph(parser)
    parser.add_argument("--json", action="store_true", help="print the HTTP API's body")


def _add_remember_arguments(parser: ArgumentParser) -> None:
    _add_arguments(parser)
    parser.add_argument("--similar", action="store_true", help="list the facts that it may outdate")


def _verb(name: str, summary: str, *examples: str) -> Command:
    run = _run_raw if name == "q" else _run_verb
    shown = tuple(f"fraise {name} {example}".rstrip() for example in examples)
    add = _add_remember_arguments if name == "remember" else _add_arguments
    return Command(name, summary, shown, run, add, takes_words=True)


COMMANDS = (
    _verb(
        "remember",
        "store a fact",
        "'acme moved to annual billing' topic:billing entity:acme",
        "'acme is back on monthly billing' replaces:k3x7q2m5ab",
        """'the freeze ends on Friday' ttl:7d meta:'{"ticket": 41}'""",
    ),
    _verb(
        "recall",
        "find facts, best first",
        "'how does acme pay?'",
        "billing entity:acme since:30d top:5",
        "topic:billing --graph alice --json",
    ),
    _verb(
        "brief",
        "print what is known, as text for a prompt",
        "",
        "'how does acme pay?' budget:500 also:me",
    ),
    _verb(
        "forget",
        "erase facts for good",
        "id:k3x7q2m5ab",
        "'acme moved to annual billing'",
        "all:true --graph alice",
    ),
    _verb(
        "explain",
        "take a recall's scores apart, or preview a forget",
        "'how does acme pay?'",
        "forget entity:acme",
    ),
    _verb("describe", "count facts, topics, entities and threads", "", "entity:acme top:20"),
    _verb("q", "run one FQL statement as it is written", """\"recall@alice 'who keeps bees?'\""""),
)


_CLAUSE = re.compile(r"([A-Za-z]+):(?![\s:]|//)(.*)", re.DOTALL)
_PHRASE = re.compile(r"'(?:[^']|'')*'", re.DOTALL)


def _request(verb: str, words: list[str], graph: str = "") -> Request:
    """Build the statement. `verb` may begin with "explain", and `graph` is "@NAME" or empty."""
    parts = [verb + graph]
    parameters: dict[str, Any] = {}
    for at, word in enumerate(words):
        if verb == "remember" and at == 0:
            parts.append(quote(word))
        elif (clause := _CLAUSE.fullmatch(word)) and _is_clause(*clause.groups()):
            parts.append(_clause(clause[1], clause[2], parameters))
        elif verb.endswith("forget"):
            parts.append(quote(word))
        elif word.lower() in KEYWORDS:
            # `since 7d` is a clause without its colon. It stays unquoted, so the parser reports it.
            lacks_colon = (
                word.lower() in CLAUSES and words[at + 1 : at + 2] and words[at + 1][:1].isdigit()
            )
            parts.append(word if lacks_colon else quote(word))
        else:
            parts.append(_value(word))
    return Request(" ".join(parts), parameters)


def _is_clause(name: str, value: str) -> bool:
    """Return whether NAME:VALUE is meant as a clause. A misspelt one is, so that it is refused."""
    return " " not in value or bool(get_close_matches(name.lower(), CLAUSES, 1, 0.75))


def _clause(name: str, value: str, parameters: dict[str, Any]) -> str:
    clause = CLAUSES.get(name.lower())
    if clause is None or clause.kind != "parameter":
        return f"{name}:{value and _value(value)}"
    try:
        parameters[clause.name] = json.loads(value)
    except (ValueError, RecursionError):
        example = """meta:'{"page": 3}'""" if clause.name == "meta" else "vec:'[0.1, 0.2]'"
        raise FraiseQueryError(f"here {clause.name}: takes JSON, as in {example}") from None
    return f"{name}:${clause.name}"


def _value(word: str) -> str:
    return word if _PHRASE.fullmatch(word) else render_value(word)
