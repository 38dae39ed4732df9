"""Hold a statement that was built in code to the rules of one that was parsed."""

from collections.abc import Callable

from msgspec.structs import replace

from .. import _limits
from .._facts import LONE_SURROGATE
from . import rules, values
from .grammar import Bounds, Statement
from .parser import parse
from .renderer import render


def accept(
    statement: Statement, bounds: Bounds, is_stop_word: Callable[[str], bool]
) -> tuple[Statement, list[str]]:
    """`parse`, for a statement that was built in code, and may hold its times as FQL's text.

    It is written out only if something is amiss, so that the complaint can point at a column.
    """
    checked = _with_values_read(statement, bounds)
    if checked is None or any(rules.faults(checked, is_stop_word)):
        return parse(render(statement), bounds, is_stop_word)
    return checked, []


def _with_values_read(statement: Statement, bounds: Bounds) -> Statement | None:
    """None if it holds a value that the parser would refuse."""
    read: dict[str, object] = {}
    texts = [statement.text or "", *[term.text for term in statement.terms]]
    for clause, given in statement.clauses():
        if clause.kind == "graph":
            continue
        texts += (spelt := list(map(values.write, given)))
        try:
            found = tuple([values.read(clause, text, bounds) for text in spelt])
        except ValueError:
            return None
        if len(found) > _limits.ANCHORS:
            return None
        read[clause.field] = found if clause.repeats else found[0]
    fits = True
    for graph in (statement.graph or "", *statement.also):
        if isinstance(graph, int):
            fits &= graph < bounds.graphs
        else:
            fits &= len(graph) <= _limits.GRAPH_NAME_CHARACTERS
            texts.append(graph)
    if not (text := "".join(texts)).isascii() and LONE_SURROGATE.search(text):
        return None
    return (
        replace(statement, **read) if fits and len(text) <= _limits.STATEMENT_CHARACTERS else None
    )
