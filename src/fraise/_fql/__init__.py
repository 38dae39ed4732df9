"""FQL: text to statements and back. No I/O, and no clock."""

from .grammar import CLAUSES, VERBS, Bounds, Statement, Term
from .lexer import clause_warning
from .parser import parse
from .renderer import quote, render, render_graph, render_value

__all__ = [
    "CLAUSES",
    "VERBS",
    "Bounds",
    "Statement",
    "Term",
    "clause_warning",
    "parse",
    "quote",
    "render",
    "render_graph",
    "render_value",
]
