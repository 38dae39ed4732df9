"""The shell's interactive prompt, with completion of FQL.

Its history is kept only in memory. A saved line could repeat a fact after that had been erased.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.output import create_output
from prompt_toolkit.shortcuts import CompleteStyle

from .._core.answers import Described
from .._fql import CLAUSES, VERBS, render_graph, render_value
from .._fql.grammar import EXPLAINABLE
from .._fql.lexer import WORD
from .._version import __version__
from ..errors import FraiseError
from ..models import Tally, ThreadTally
from . import terminal
from .shell import Session, is_blank, report

_SHELL_WORDS = {
    "explain": "take a recall's scores apart, or preview a forget",
    "help": "list the verbs and clauses",
    "exit": "leave the shell",
}

# This matches one token. A space inside a quoted phrase, even an unclosed one, does not end it.
_TOKEN = re.compile(rf"(?:{WORD.pattern}|'(?:[^']|'')*+'?|\S)+")
# The clauses whose values are completed, with the field of a description that lists them.
_LABEL_FIELDS = {"topic": "topics", "entity": "entities", "thread": "threads"}
_MAX_LABELS = 1000
# Pasted text may hold several statements, and a line break inside a phrase ends none of them.
_STATEMENT = re.compile(rf"(?:{WORD.pattern}|'(?:[^']++|'')*+'(?!\w)|[^\n])++")


def run_prompt(session: Session) -> None:
    graph = "" if session.graph is None else terminal.plain(render_graph(session.graph))
    prompt: PromptSession[str] = PromptSession(
        f"fraise{graph}> ",
        completer=FqlCompleter(session),
        complete_while_typing=False,
        complete_style=CompleteStyle.COLUMN,
        enable_suspend=True,
        # The prompt goes to stderr, so that `fraise shell > answers` holds only the answers.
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
                _run(text, session)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _run(text: str, session: Session) -> None:
    for statement in _STATEMENT.findall(text):
        if is_blank(statement):
            continue
        try:
            session.run(statement)
        except FraiseError as error:
            report(error, statement)
            return


def _help() -> str:
    verbs = [f"  {verb.name:<10}{verb.meaning}\n{'':12}{verb.example}" for verb in VERBS.values()]
    own = [f"  {word:<10}{meaning}" for word, meaning in _SHELL_WORDS.items()]
    clauses = [
        f"  {f'{clause.name}:{clause.example}':<22}{clause.meaning}"
        for clause in CLAUSES.values()
        if clause.kind != "parameter"
    ]
    return "\n".join([*verbs, *own, "", *clauses, "", "Name another graph as in recall@alice."])


class FqlCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        text = document.text_before_cursor
        tokens = list(_TOKEN.finditer(text))
        typed = tokens.pop()[0] if tokens and tokens[-1].end() == len(text) else ""
        before = [token[0] for token in tokens]
        explains = before[:1] == ["explain"]
        statement = before[1:] if explains else before
        if not statement:
            return _verbs(typed, explains)
        verb, at, graph = statement[0].partition("@")
        if verb not in VERBS:
            return ()
        name, colon, value = typed.partition(":")
        if not colon:
            return _clauses(verb, typed, before)
        if name in _LABEL_FIELDS and name in VERBS[verb].clauses:
            return _labels(self._tallies(at + graph, name), value)
        return ()

    def _tallies(self, selector: str, clause: str) -> Iterable[Tally | ThreadTally]:
        """Fetch the graph's labels. They are not cached, so an erased one is never offered."""
        # A server's max-top may be lower than what is asked for first.
        for top in (f"top:{_MAX_LABELS}", ""):
            with suppress(FraiseError):
                answer = self._session.ask(f"describe{selector} {top}")
                if isinstance(answer, Described):
                    return list(getattr(answer.results, _LABEL_FIELDS[clause]))
        return ()


def _verbs(typed: str, explains: bool) -> Iterator[Completion]:
    meanings = {name: VERBS[name].meaning for name in (EXPLAINABLE if explains else VERBS)}
    if not explains:
        meanings |= _SHELL_WORDS
    for word, meaning in meanings.items():
        if word.startswith(typed):
            yield Completion(f"{word} ", -len(typed), word, meaning)


def _clauses(verb: str, typed: str, before: list[str]) -> Iterator[Completion]:
    used = {token.partition(":")[0] for token in before if ":" in token}
    for clause in (CLAUSES[name] for name in VERBS[verb].clauses):
        # The shell has no way to bind a parameter.
        usable = clause.kind != "parameter" and (clause.repeats or clause.name not in used)
        if usable and clause.name.startswith(typed):
            yield Completion(f"{clause.name}:", -len(typed), display_meta=clause.meaning)


def _labels(tallies: Iterable[Tally | ThreadTally], typed: str) -> Iterator[Completion]:
    start = typed.removeprefix("'").replace("''", "'").casefold()
    for tally in tallies:
        if tally.value.casefold().startswith(start):
            value, facts = render_value(tally.value), terminal.counted(tally.facts, "fact")
            yield Completion(f"{value} ", -len(typed), terminal.plain(value), facts)
