"""The commands that query a memory: FQL's verbs, q, shell, graphs and duplicates."""

import json
import re
import sys
from argparse import Namespace
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Any

from .._core.answers import Forgotten
from .._core.config import Settings
from .._core.facts import Body, Request, read_graph_name, write_graph_name
from .._fql import CLAUSES, parse, quote, render_graph, render_value
from .._fql.grammar import EXPLAINABLE
from ..constants import KEYWORDS
from ..errors import FraiseQueryError
from .options import JSON, Command, command, graph_options, switch
from .stores import connect, require_store, stores_a_fact
from .terminal import counted, plain, say, show, show_json, styled

_CLAUSE = re.compile(r"([A-Za-z]+):(?![\s:]|//)(.*)", re.DOTALL)
_PHRASE = re.compile(r"'(?:[^']|'')*'", re.DOTALL)


def _run_verb(args: Namespace, settings: Settings) -> None:
    verb, words, graph = args.command, args.words, args.named_graph
    if verb == "explain":
        # The verb to explain is recall, unless the first word names one.
        verb = "explain recall"
        explained, at, selector = (words[0] if words else "").partition("@")
        if explained in EXPLAINABLE:
            verb, words = f"explain {explained}", words[1:]
            if at and graph is not None and args.project:
                raise FraiseQueryError("--project and @GRAPH both name the graph; leave one out")
            if at:
                graph = read_graph_name(selector)
    request = _request(verb, words, "" if graph is None else render_graph(graph))
    request.similar = verb == "remember" and args.similar
    if words and verb not in ("forget", "describe") and not settings.addr:
        from .._embedding import read_ahead

        read_ahead(settings.embedder)
    with connect(args, settings, create=verb == "remember") as transport:
        # FRAISE_GRAPH stays out of the statement, so it names no graph for `forget all:true`.
        answer = transport.run(request, graph=args.graph if graph is None else None)
    if isinstance(answer, Forgotten) and not answer.forgotten and words == [render_value(words[0])]:
        # One bare word that erased nothing was meant as a search term. The parser raises an error
        # that says why forget does not search.
        parse(f"forget {words[0]}")
    show(answer, args.json)


def _run_raw(args: Namespace, settings: Settings) -> None:
    if len(args.words) != 1:
        raise FraiseQueryError(
            """q takes one statement, in quotes: fraise q "recall 'a parrot'" """
        )
    with connect(args, settings, create=stores_a_fact(args.words[0])) as transport:
        show(transport.run(Request(args.words[0]), graph=args.graph), args.json)


def _request(verb: str, words: list[str], graph: str) -> Request:
    """Build a statement from the shell's words, each of which is one term, phrase or clause.

    `verb` may begin with "explain", and `graph` is "@NAME" or empty.
    """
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
            next_word = words[at + 1] if at + 1 < len(words) else ""
            lacks_colon = word.lower() in CLAUSES and next_word[:1].isdigit()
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
        return f"{name}:{_value(value)}" if value else f"{name}:"
    try:
        parameters[clause.name] = json.loads(value)
    except (ValueError, RecursionError):
        example = """meta:'{"page": 3}'""" if clause.name == "meta" else "vec:'[0.1, 0.2]'"
        raise FraiseQueryError(f"here {clause.name}: takes JSON, as in {example}") from None
    return f"{name}:${clause.name}"


def _value(word: str) -> str:
    """Quote a word if FQL needs that, unless the user has quoted it already."""
    return word if _PHRASE.fullmatch(word) else render_value(word)


def _statement_command(name: str, summary: str, *examples: str) -> Command:
    arguments = [*graph_options(), JSON]
    if name == "remember":
        arguments.append(switch("--similar", "list the facts that it may outdate"))
    shown = [f"fraise {name} {example}".rstrip() for example in examples]
    run = _run_raw if name == "q" else _run_verb
    return Command(name, summary, arguments, shown, run, takes_words=True)


STATEMENTS = (
    _statement_command(
        "remember",
        "store a fact",
        "'acme moved to annual billing' topic:billing entity:acme",
        "'acme is back on monthly billing' replaces:k3x7q2m5ab",
        """'the freeze ends on Friday' ttl:7d meta:'{"ticket": 41}'""",
    ),
    _statement_command(
        "recall",
        "find facts, best first",
        "'how does acme pay?'",
        "billing entity:acme since:30d top:5",
        "topic:billing --graph alice --json",
    ),
    _statement_command(
        "brief",
        "print what is known, as text for a prompt",
        "",
        "'how does acme pay?' budget:500 also:me",
    ),
    _statement_command(
        "forget",
        "erase facts for good",
        "id:k3x7q2m5ab",
        "'acme moved to annual billing'",
        "all:true --graph alice",
    ),
    _statement_command(
        "explain",
        "take a recall's scores apart, or preview a forget",
        "'how does acme pay?'",
        "forget entity:acme",
    ),
    _statement_command(
        "describe", "count facts, topics, entities and threads", "", "entity:acme top:20"
    ),
    _statement_command(
        "q", "run one FQL statement as it is written", """\"recall@alice 'who keeps bees?'\""""
    ),
)


@command(
    "shell",
    "type FQL at a prompt, with history and completion",
    *graph_options("the graph of statements that name none; FRAISE_GRAPH or 0 by default"),
    switch("--json", "print the HTTP API's bodies"),
    examples=[
        "fraise shell",
        "fraise shell --graph alice --addr localhost:9876",
        "echo 'recall parrot' | fraise shell --json",
    ],
)
def shell(args: Namespace, settings: Settings) -> int:
    from .shell import Session

    with ExitStack() as stack:
        session = Session(
            lambda create: stack.enter_context(connect(args, settings, create=create)),
            args.graph,
            args.json,
        )
        if not sys.stdin.isatty():
            return session.run_lines(sys.stdin.buffer)
        from .prompt import run_prompt

        run_prompt(session)
    return 0


@command(
    "graphs",
    "list the graphs with their sizes, earlier versions included",
    JSON,
    examples=["fraise graphs", "fraise graphs --json"],
)
def graphs(args: Namespace, settings: Settings) -> None:
    from ..client._transport import every_graph

    require_store(settings)
    with connect(args, settings) as transport:
        sizes = list(every_graph(transport))
    if args.json:
        show_json({"graphs": sizes})
        return
    if not sizes:
        say("no graphs: nothing is stored yet, or the key opens none that holds anything")
        return
    names = [write_graph_name(graph.id) for graph in sizes]
    for name, graph in zip(names, sizes, strict=True):
        if sys.stdout.isatty():
            print(f"{graph.facts:>11,}  {styled(plain(name), 'cyan')}")
        else:
            print(plain(name), graph.facts, sep="\t")
    say(
        f"{counted(sum(graph.facts for graph in sizes), 'fact')} in "
        f"{counted(len(sizes), 'graph')}, counting earlier versions; "
        "`fraise describe --graph NAME` counts the current ones"
    )
    if any(plain(name) != name for name in names):
        say("control characters in names are shown as escapes; --json gives the exact names")


@command(
    "duplicates",
    "list near-equal facts, with the statements that would merge them",
    *graph_options(),
    JSON,
    examples=["fraise duplicates", "fraise duplicates --graph alice"],
)
def duplicates(args: Namespace, settings: Settings) -> None:
    graph = 0 if args.graph is None else args.graph
    require_store(settings)
    with connect(args, settings) as transport:
        body = transport.duplicates(graph)
    if args.json:
        show_json(body)
        return
    groups = body["groups"]
    for group in groups:
        _show_group(group)
    if not groups:
        say(f"no duplicates in graph {write_graph_name(graph)}")
        return
    say(
        f"{counted(len(groups), 'group')}; nothing was changed. To merge one, give its statement "
        "to `fraise q` or `fraise shell`"
    )
    if body.get("truncated"):
        say("there are more: merge these, and run it again")


def _show_group(group: Body) -> None:
    """Print the facts as comments and then the statement, so that `fraise shell` can run it."""
    for place, fact in enumerate(group["facts"]):
        label = f"# {'merge' if place else 'keep '}  {fact['id']}  {fact['timestamp'][:10]}"
        print(styled(plain(label), "dim"), plain(fact["value"]), sep="  ")
    if plain(merge := group["merge"]) == merge:
        print(styled(merge, "bold"), end="\n\n")
    else:
        # Printed with escapes, the statement would store a different text.
        print("# its statement has line breaks or control characters; take it from --json\n")
