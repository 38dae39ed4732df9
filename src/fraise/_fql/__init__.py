"""FQL: text to statements and back. No I/O, and no clock."""

from .grammar import CLAUSES, VERBS, Bounds, Statement, Term
from .lexer import clause_warning, quote
from .parser import corrections, parse
from .renderer import needs_quotes, render, render_graph, render_labels, render_value, request

__all__ = [
    "CLAUSES",
    "VERBS",
    "Bounds",
    "Statement",
    "Term",
    "clause_warning",
    "corrections",
    "needs_quotes",
    "parse",
    "quote",
    "render",
    "render_graph",
    "render_labels",
    "render_value",
    "request",
]
