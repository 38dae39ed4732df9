"""The read-only commands `graphs` and `duplicates`."""

import sys
from argparse import ArgumentParser, Namespace

from .._core.config import Settings
from .._core.facts import Body, write_graph_name
from . import display
from .command import Command, add_graph, connect, require_store
from .terminal import counted, plain, say, styled


def _graphs(args: Namespace, settings: Settings) -> None:
    from ..client._transport import every_graph

    require_store(settings)
    with connect(args, settings) as transport:
        graphs = list(every_graph(transport))
    if args.json:
        display.show_json({"graphs": graphs})
        return
    if not graphs:
        say("no graphs: nothing is stored yet, or the key opens none that holds anything")
        return
    names = [write_graph_name(graph.id) for graph in graphs]
    for name, graph in zip(names, graphs, strict=True):
        if sys.stdout.isatty():
            print(f"{graph.facts:>11,}  {styled(plain(name), 'cyan')}")
        else:
            print(plain(name), graph.facts, sep="\t")
    say(
        f"{counted(sum(graph.facts for graph in graphs), 'fact')} in "
        f"{counted(len(graphs), 'graph')}, counting earlier versions; "
        "`fraise describe --graph NAME` counts the current ones"
    )
    if any(plain(name) != name for name in names):
        say("control characters in names are shown as escapes; --json gives the exact names")


def _duplicates(args: Namespace, settings: Settings) -> None:
    graph = 0 if args.graph is None else args.graph
    require_store(settings)
    with connect(args, settings) as transport:
        body = transport.duplicates(graph)
    if args.json:
        display.show_json(body)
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


def _add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the HTTP API's body")


def _add_duplicates_arguments(parser: ArgumentParser) -> None:
    add_graph(parser)
    _add_json(parser)


COMMANDS = (
    Command(
        "graphs",
        "list the graphs with their sizes, earlier versions included",
        ("fraise graphs", "fraise graphs --json"),
        _graphs,
        _add_json,
    ),
    Command(
        "duplicates",
        "list near-equal facts, with the statements that would merge them",
        ("fraise duplicates", "fraise duplicates --graph alice"),
        _duplicates,
        _add_duplicates_arguments,
    ),
)
