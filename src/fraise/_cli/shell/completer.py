"""Complete FQL: verbs and clauses from the grammar, and anchors from the graph."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from ..._facts import Body
from ..._fql import CLAUSES, VERBS, render_value
from ..._fql.grammar import EXPLAINABLE
from ..._fql.lexer import WORD
from ...errors import FraiseError
from .. import terminal
from .session import Session

OWN_WORDS = {
    "explain": "take a recall's scores apart, or preview a forget",
    "help": "list the verbs and clauses",
    "exit": "leave the shell",
}

# What stands between spaces, counting none inside a phrase, even one that is still open.
_PIECE = re.compile(rf"(?:{WORD.pattern}|'(?:[^']|'')*+'?|\S)+")
_TALLIES = {"topic": "topics", "entity": "entities", "thread": "threads"}
_MOST_ANCHORS = 1000


class Fql(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterable[Completion]:
        text = document.text_before_cursor
        pieces = list(_PIECE.finditer(text))
        typed = pieces.pop()[0] if pieces and pieces[-1].end() == len(text) else ""
        before = [piece[0] for piece in pieces]
        explains = before[:1] == ["explain"]
        if not before[explains:]:
            return _verbs(typed, explains)
        verb, at, graph = before[explains].partition("@")
        if verb not in VERBS:
            return ()
        name, colon, value = typed.partition(":")
        if not colon:
            return _clauses(verb, typed, before)
        if name in _TALLIES and name in VERBS[verb].clauses:
            return _anchors(self._described(at + graph).get(_TALLIES[name], ()), value)
        return ()

    def _described(self, selector: str) -> Body:
        """Asked for at each Tab, so that what has been erased is never offered."""
        # A server's max-top may be lower than what is asked for first.
        for top in (f"top:{_MOST_ANCHORS}", ""):
            with suppress(FraiseError):
                body = self._session.ask(f"describe{selector} {top}") or {}
                return dict(body.get("results", {}))
        return {}


def _verbs(typed: str, explains: bool) -> Iterator[Completion]:
    meanings = {name: VERBS[name].meaning for name in (EXPLAINABLE if explains else VERBS)}
    for word, meaning in (meanings if explains else meanings | OWN_WORDS).items():
        if word.startswith(typed):
            yield Completion(f"{word} ", -len(typed), word, meaning)


def _clauses(verb: str, typed: str, before: list[str]) -> Iterator[Completion]:
    used = {piece.partition(":")[0] for piece in before if ":" in piece}
    for clause in (CLAUSES[name] for name in VERBS[verb].clauses):
        # The shell has no way to bind a parameter.
        usable = clause.kind != "parameter" and (clause.repeats or clause.name not in used)
        if usable and clause.name.startswith(typed):
            yield Completion(f"{clause.name}:", -len(typed), display_meta=clause.meaning)


def _anchors(tallies: Iterable[Body], typed: str) -> Iterator[Completion]:
    start = typed.removeprefix("'").replace("''", "'").casefold()
    for tally in tallies:
        if tally["value"].casefold().startswith(start):
            value, facts = render_value(tally["value"]), terminal.counted(tally["facts"], "fact")
            yield Completion(f"{value} ", -len(typed), terminal.plain(value), facts)
