"""FQL: text to statements and back. No I/O, and no clock."""

from .built import accept
from .grammar import CLAUSES, VERBS, Bounds, Built, Statement, Term
from .lexer import clause_warning, quote
from .parser import parse
from .renderer import needs_quotes, render, render_graph, render_labels, render_value

__all__ = [
    "CLAUSES",
    "VERBS",
    "Bounds",
    "Built",
    "Statement",
    "Term",
    "accept",
    "clause_warning",
    "needs_quotes",
    "parse",
    "quote",
    "render",
    "render_graph",
    "render_labels",
    "render_value",
]
