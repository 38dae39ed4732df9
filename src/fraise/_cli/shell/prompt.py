"""The shell at a terminal."""

import re
import sys

from prompt_toolkit import PromptSession
from prompt_toolkit.output import create_output
from prompt_toolkit.shortcuts import CompleteStyle

from ..._config import Settings
from ..._fql import CLAUSES, VERBS, render_graph
from ..._fql.lexer import WORD
from ..._version import __version__
from ...errors import FraiseError
from .. import terminal
from .completer import OWN_WORDS, Fql
from .history import Searches, usual_path
from .session import Session, is_blank, report

# Pasted text may hold several statements, and a line break inside a phrase ends none of them.
_STATEMENT = re.compile(rf"(?:{WORD.pattern}|'(?:[^']++|'')*+'(?!\w)|[^\n])++")


def converse(session: Session, settings: Settings) -> None:
    history = Searches(None if settings.db == ":memory:" else usual_path())
    graph = "" if session.graph is None else terminal.plain(render_graph(session.graph))
    prompt: PromptSession[str] = PromptSession(
        f"fraise{graph}> ",
        history=history,
        completer=Fql(session),
        complete_while_typing=False,
        complete_style=CompleteStyle.COLUMN,
        enable_suspend=True,
        # So that `fraise shell > answers` holds nothing but the answers.
        output=create_output(sys.stderr),
    )
    terminal.say(f"Fraise {__version__}. Tab completes, `help` shows FQL, and Ctrl-D leaves.")
    while True:
        try:
            text = prompt.prompt()
            if text.strip() in ("exit", "quit"):
                return
            if text.strip() == "help":
                print(_help())
            else:
                _run(text, session, history)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _run(text: str, session: Session, history: Searches) -> None:
    for statement in _STATEMENT.findall(text):
        if is_blank(statement):
            continue
        try:
            body = session.run(statement)
        except FraiseError as error:
            report(error, statement)
            return
        if body.get("forgotten"):
            history.erase()
        history.save(statement)


def _help() -> str:
    verbs = [f"  {verb.name:<10}{verb.meaning}\n{'':12}{verb.example}" for verb in VERBS.values()]
    own = [f"  {word:<10}{meaning}" for word, meaning in OWN_WORDS.items()]
    clauses = [
        f"  {f'{clause.name}:{clause.example}':<22}{clause.meaning}"
        for clause in CLAUSES.values()
        if clause.kind != "parameter"
    ]
    return "\n".join([*verbs, *own, "", *clauses, "", "Name another graph as in recall@alice."])
