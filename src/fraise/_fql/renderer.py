"""Write a statement as FQL. Whatever its values hold, they read back as the same values."""

from collections.abc import Mapping
from typing import Any

from .._core.facts import GraphName, Request
from ..constants import KEYWORDS
from ..models import Hit
from . import values
from .grammar import Clause, Statement
from .lexer import WORD, quote


def render(statement: Statement) -> str:
    graph = "" if statement.graph is None else render_graph(statement.graph)
    parts = [("explain " if statement.explain else "") + statement.verb + graph]
    if statement.text is not None:
        parts.append(quote(statement.text))
    for term in statement.terms:
        parts.append(quote(term.text) if term.quoted or needs_quotes(term.text) else term.text)
    for clause, given in statement.clauses():
        parts += [f"{clause.name}:{_render_clause_value(clause, value)}" for value in given]
    return " ".join(parts)


def request(statement: Statement, parameters: Mapping[str, Any] | None = None) -> Request:
    """Make the request that runs a statement which was built in code."""
    return Request(render(statement), parameters)


def needs_quotes(term: str) -> bool:
    return term.lower() in KEYWORDS or render_value(term) != term


def render_labels(hit: Hit, caller: str | None = None) -> list[str]:
    """Return a hit's graph and labels as clauses. The author is left out if it is `caller`."""
    labels = [("key", hit.key), ("author", None if hit.author == caller else hit.author)]
    labels += [("topic", name) for name in hit.topics] + [("entity", name) for name in hit.entities]
    labels += [(name, getattr(hit, name)) for name in ("thread", "source", "replaced_by", "newer")]
    # The path of a synced file is shown too, since several files may have the same name.
    file = (hit.meta or {}).get("file")
    if isinstance(file, str) and hit.source and file.replace("\\", "/").endswith(hit.source):
        labels.append(("file", file))
    labels.append(("pin", "true" if hit.pinned else None))
    graph = [] if hit.graph is None else [render_graph(hit.graph)]
    return graph + [f"{name}:{render_value(value)}" for name, value in labels if value]


def render_graph(graph: GraphName) -> str:
    if isinstance(graph, int):
        return f"@{graph}"
    return "@" + (render_value(graph) if graph[:1].isalpha() else quote(graph))


def render_value(text: str) -> str:
    """Return the text bare if it would be read back as one word, and otherwise quoted."""
    return text if WORD.fullmatch(text) and text[0] not in "-+~" else quote(text)


def _render_clause_value(clause: Clause, value: object) -> str:
    if clause.kind == "graph" and isinstance(value, int | str):
        return render_graph(value).removeprefix("@")
    text = values.write(value)
    if clause.kind == "parameter":  # After $, a leading sign is part of the name.
        return "$" + (text if WORD.fullmatch(text) else quote(text))
    return render_value(text)
