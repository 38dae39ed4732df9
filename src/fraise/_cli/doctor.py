"""`fraise doctor`: what is in use, and what is wrong with it."""

import os
from argparse import Namespace
from pathlib import Path

from .._core.config import Settings
from .command import Command, project_graph
from .terminal import counted, plain, styled


def _run(args: Namespace, settings: Settings) -> int:
    from .._agents.doctor import examine

    graph, problems = project_graph(records=False), 0
    key = args.api_key or os.environ.get("FRAISE_API_KEY")
    for subject, text, is_wrong in examine(settings, key, Path.cwd(), graph):
        mark = f"{styled('wrong:', 'red')} " if is_wrong else ""
        print(f"{subject:<13}{mark}{plain(text)}", flush=True)
        problems += is_wrong
    print(counted(problems, "problem") if problems else "nothing is wrong")
    return 1 if problems else 0


COMMANDS = (
    Command(
        "doctor",
        "say which agents, store, model and graphs are in use, and what is wrong",
        ("fraise doctor",),
        _run,
    ),
)
