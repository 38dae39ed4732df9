"""`fraise off` and `fraise on`: stop and restart the hooks, for this user alone."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .._core.config import Settings
from .command import Command, project_graph
from .terminal import counted, notice, plain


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


COMMANDS = (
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
