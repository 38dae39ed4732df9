"""Read the usual, faultless statement with one pattern, which is quicker than the parser.

Whatever is in any doubt is left to the parser, which alone can warn, or say what is wrong.
"""

import re
from collections.abc import Callable

from ..constants import KEYWORDS
from . import values
from .complaints import unquoted
from .grammar import CLAUSES, VERBS, Bounds, Statement, Term
from .lexer import OR_STOP

# Too short to pass any limit on terms, anchors or text.
_LONGEST = 2000
_WORD = r"\w[\w./-]*+"
_PHRASE = r"'(?:[^'\ud800-\udfff]++|'')++'"
_CLAUSE = re.compile(rf" ([a-z]++):(\$?)({_WORD}|{_PHRASE})")
_STATEMENT = re.compile(
    r"(recall|remember)(?:@([A-Za-z][\w./-]{0,63}+)|@([0-9]{1,3}+))?"
    rf"(?: ({_PHRASE})|((?: {_WORD}(?!:){OR_STOP})*+))"
    rf"((?: [a-z]++:(?:\$?{_WORD}|{_PHRASE}){OR_STOP})*+)"
)


def read(query: str, bounds: Bounds, is_stop_word: Callable[[str], bool]) -> Statement | None:
    if len(query) > _LONGEST or not (match := _STATEMENT.fullmatch(query)):
        return None
    verb, name, number, phrase, words, clauses = match.groups()
    if number and int(number) >= bounds.graphs:
        return None
    statement = Statement(verb, False, int(number) if number else name)
    if clauses and not _add_clauses(statement, clauses, bounds):
        return None
    if phrase:
        text = unquoted(phrase)
        if verb == "remember":
            statement.text = text
        else:
            statement.terms = (Term(text, True),)
        return statement if text.strip() else None
    if verb == "remember" or not KEYWORDS.isdisjoint(words.lower().split()):
        return None
    sought = words.split()
    if any(map(is_stop_word, sought)):
        return None
    statement.terms = tuple([Term(word, False) for word in sought])
    return statement if words or statement.vec or statement.scoped else None


def _add_clauses(statement: Statement, clauses: str, bounds: Bounds) -> bool:
    for name, dollar, text in _CLAUSE.findall(clauses):
        if name not in VERBS[statement.verb].clauses or name == "after":
            return False
        clause = CLAUSES[name]
        held = getattr(statement, clause.field)
        if (clause.kind == "parameter") != bool(dollar) or not (clause.repeats or held is None):
            return False
        try:
            value = values.read(clause, unquoted(text) if text[0] == "'" else text, bounds)
        except ValueError:
            return False
        setattr(statement, clause.field, (*held, value) if clause.repeats else value)
    return True
