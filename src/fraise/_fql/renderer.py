"""Write a statement as FQL. Whatever its values hold, they read back as the same values."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import astuple

from .._facts import GraphName
from ..constants import KEYWORDS
from .grammar import CLAUSES, VERBS, Clause, Statement
from .lexer import WORD, quote
from .values import UNIT_SECONDS

__all__ = ["quote", "render", "render_graph", "render_value"]

_CLAUSES_OF = {verb.name: [CLAUSES[name] for name in verb.clauses] for verb in VERBS.values()}


def render(statement: Statement) -> str:
    graph = "" if statement.graph is None else render_graph(statement.graph)
    parts = [("explain " if statement.explain else "") + statement.verb + graph]
    if statement.text is not None:
        parts.append(quote(statement.text))
    for text, quoted in map(astuple, statement.terms):
        parts.append(quote(text) if quoted or text.lower() in KEYWORDS else render_value(text))
    for clause in _CLAUSES_OF[statement.verb]:
        value = getattr(statement, clause.field)
        if value is not None:
            for one in value if clause.repeats else (value,):
                parts.append(f"{clause.name}:{_render_clause_value(clause, one)}")
    return " ".join(parts)


def render_graph(graph: GraphName) -> str:
    if isinstance(graph, int):
        return f"@{graph}"
    return "@" + (render_value(graph) if graph[:1].isalpha() else quote(graph))


def render_value(text: str) -> str:
    """Bare where that reads back as one word, and quoted otherwise."""
    return text if WORD.fullmatch(text) and text[0] not in "-+~" else quote(text)


def _render_clause_value(clause: Clause, value: object) -> str:
    if isinstance(value, datetime):
        return quote(value.astimezone(UTC).isoformat().replace("+00:00", "Z"))
    if isinstance(value, timedelta):
        seconds = value // timedelta(seconds=1)
        unit = next(unit for unit, size in UNIT_SECONDS.items() if seconds % size == 0)
        return f"{seconds // UNIT_SECONDS[unit]}{unit}"
    if isinstance(value, bool):
        return str(value).lower()
    text = str(value)
    if clause.kind == "parameter":  # After $, a leading sign is part of the name.
        return "$" + (text if WORD.fullmatch(text) else quote(text))
    return render_value(text)
