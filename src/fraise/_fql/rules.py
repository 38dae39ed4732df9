"""The rules that need the whole statement."""

from collections.abc import Callable
from typing import NamedTuple

from .. import _limits
from .complaints import Token, error, splice, warning
from .grammar import VERBS, Statement
from .lexer import quote

SELECTORS = (
    "forget selects by 'the exact text', id:, topic:, entity:, thread: or source: (since: and "
    "until: only narrow), or a whole graph with forget@GRAPH all:true"
)


class Written(NamedTuple):
    """A query, and the tokens that a broken rule is blamed on."""

    query: str
    verb: Token
    terms: list[Token]
    clauses: dict[str, Token]


def check(statement: Statement, written: Written, is_stop_word: Callable[[str], bool]) -> list[str]:
    """Raises for a rule that is broken, and returns the warnings."""
    if statement.verb == "recall":
        _check_recall(statement, written)
        return _check_stop_words(statement, written, is_stop_word)
    if statement.verb == "forget":
        _check_forget(statement, written)
    elif statement.verb == "remember":
        _check_remember(statement, written)
    return []


def _check_remember(statement: Statement, written: Written) -> None:
    if statement.text is None:
        example = VERBS["remember"].example
        raise error(written.verb, f"needs a fact in single quotes, as in {example}")
    if len(statement.text.encode()) > _limits.FACT_BYTES:
        raise error(
            written.terms[0],
            f"is over the limit of {_limits.FACT_BYTES} bytes; store it as several facts",
        )


def _check_recall(statement: Statement, written: Written) -> None:
    terms = written.terms
    searches = terms or statement.vec
    if not (searches or statement.scoped or statement.asof is not None):
        raise error(
            written.verb,
            "needs a term, a scope (topic:, entity:, id:, thread:, source:, since: or until:) "
            f"or a vector, as in {VERBS['recall'].example}",
        )
    if searches and statement.after:
        raise error(
            written.clauses["after"],
            "continues a listing, which has no terms or vector; for more matches raise top:, "
            "and for a time use since:",
        )
    if terms and (
        len(terms) > _limits.TERMS or terms[-1].end - terms[0].start > _limits.SEARCH_CHARACTERS
    ):
        raise error(
            terms[-1],
            f"is past the limit of {_limits.TERMS} terms and {_limits.SEARCH_CHARACTERS} "
            "characters to search for; shorten the search",
        )


def _check_stop_words(
    statement: Statement, written: Written, is_stop_word: Callable[[str], bool]
) -> list[str]:
    stops = [t for t in written.terms if t.kind == "word" and is_stop_word(t.text)]
    if stops and len(stops) == len(written.terms) and not statement.vec:
        query, start, end = written.query, stops[0].start, stops[-1].end
        raise error(
            stops[-1],
            "leaves only stop words to search for; add a telling word, or quote them",
            splice(query, start, end, quote(query[start:end])),
        )
    return [warning(token, "is a stop word, and was ignored") for token in stops]


def _check_forget(statement: Statement, written: Written) -> None:
    if not statement.all:
        if not (statement.text or statement.selects):
            raise error(written.verb, f"has nothing to select by: {SELECTORS}")
    elif statement.text or statement.scoped:
        raise error(written.clauses["all"], f"stands alone: {SELECTORS}")
    elif statement.graph is None:
        raise error(written.clauses["all"], f"needs its graph spelled out: {SELECTORS}")
