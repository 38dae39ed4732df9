"""The commands that look after the hooks: `doctor`, `told`, `off` and `on`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .._core.config import Settings
from .._core.times import read_stamp
from . import display
from .command import (
    Command,
    add_graph,
    agents_other_store,
    connect,
    project_graph,
    say_where_agents_remember,
)
from .terminal import counted, notice, plain, say, styled

_SHOWN_CHARACTERS = 160


def _doctor(args: Namespace, settings: Settings) -> int:
    from .._agents.doctor import examine

    graph, problems = project_graph(records=False), 0
    key = args.api_key or os.environ.get("FRAISE_API_KEY")
    for subject, text, is_wrong in examine(settings, key, Path.cwd(), graph):
        mark = f"{styled('wrong:', 'red')} " if is_wrong else ""
        print(f"{subject:<13}{mark}{plain(text)}", flush=True)
        problems += is_wrong
    print(counted(problems, "problem") if problems else "nothing is wrong")
    return 1 if problems else 0


def _told(args: Namespace, settings: Settings) -> None:
    from .._agents.setup import wired_stores

    graph = project_graph() if args.graph is None else args.graph
    if other := agents_other_store(args, settings, wired_stores(Path.cwd())):
        option, place = other
        # A project's files may have come with a clone, and must not choose where the key goes.
        if other in wired_stores(Path.home()):
            settings.addr, settings.db = (place, settings.db) if option == "addr" else ("", place)
        else:
            say_where_agents_remember(option, place)
    with connect(args, settings) as transport:
        told = transport.told(graph, args.session)
    if args.json:
        display.show_json(told)
        return
    if not told.events:
        say(f"the hooks have no record of {'that' if args.session else 'any'} session in {graph}")
        return
    print(plain(f"session {told.thread}"))
    for event in told.events:
        when = f"{read_stamp(event.timestamp).astimezone():%Y-%m-%d %H:%M}"
        what = _opening(event.prompt or "") or f"({event.occasion})"
        print(f"\n{styled(when, 'dim')}  {styled(what, 'bold')}")
        for fact in event.facts:
            where = "" if fact.graph is None else f" @{plain(str(fact.graph))}"
            print(f"  {styled(fact.id, 'cyan')}{where}  {_opening(fact.value)}")
            print(styled(f"    why: it {plain(fact.reason)}", "dim"))
        if not event.facts:
            print(styled("  nothing was told", "dim"))


def _opening(text: str) -> str:
    words = " ".join(text.split())
    return plain(words[:_SHOWN_CHARACTERS]) + "…" * (len(words) > _SHOWN_CHARACTERS)


def _off(args: Namespace, settings: Settings) -> None:
    from .._agents import switches

    current, project = switches.load(), None if args.everywhere else project_graph()
    current.turn_down("recall" if args.capture else "off", project)
    current.save()
    mode = current.everywhere if project is None else current.mode(project)
    undo = "fraise on --everywhere" if project is None else "fraise on"
    print(plain(f"In {project or 'every project'}, the hooks now {switches.MEANINGS[mode]}."))
    print(f"What is stored stays, and the agent keeps its memory tools. `{undo}` undoes this.")


def _on(args: Namespace, settings: Settings) -> None:
    from .._agents import setup, switches

    current, project = switches.load(), None if args.everywhere else project_graph()
    current.turn_on(project)
    current.save()
    print(plain(f"In {project or 'every project'}, the hooks now store and tell."))
    if project is None and (off := [n for n, mode in current.projects.items() if mode != "on"]):
        but = f"That leaves out {counted(len(off), 'project')}, where `fraise on` does it"
        print(plain(f"{but}: {', '.join(off)}"))
    for agent, words in setup.wired_hooks(Path.cwd()):
        if "--no-capture" in words:
            notice(f"{agent}'s hook has --no-capture; run `fraise setup {agent}`, then this again")


def _add_scope(parser: ArgumentParser) -> None:
    parser.add_argument("--everywhere", action="store_true", help="in every project")


def _add_off_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--capture", action="store_true", help="stop only the storing")
    _add_scope(parser)


def _add_told_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="?", metavar="SESSION", help="its id; by default the latest"
    )
    add_graph(parser, "by default this project's")
    parser.add_argument("--json", action="store_true", help="print the HTTP API's body")


COMMANDS = (
    Command(
        "doctor",
        "say which agents, store, model and graphs are in use, and what is wrong",
        ("fraise doctor",),
        _doctor,
    ),
    Command(
        "told",
        "show what the hooks told a session, prompt by prompt, and why",
        ("fraise told",),
        _told,
        _add_told_arguments,
    ),
    Command(
        "off",
        "make the hooks store and tell nothing in this project",
        ("fraise off", "fraise off --capture --everywhere"),
        _off,
        _add_off_arguments,
    ),
    Command(
        "on", "turn the hooks on again", ("fraise on", "fraise on --everywhere"), _on, _add_scope
    ),
)
