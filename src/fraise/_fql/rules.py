"""The rules that need the whole statement."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._core import limits
from .grammar import FILTERS, SEARCHING, VERBS, Statement

_SELECTING, _NARROWING = (
    ", ".join(f"{clause.name}:" for clause in FILTERS if clause.filter == role)
    for role in ("selects", "narrows")
)
SELECTORS = (
    f"forget selects by 'the exact text', {_SELECTING} or a whole graph with forget@GRAPH "
    f"all:true ({_NARROWING} only narrow)"
)


class Fault(NamedTuple):
    # What is blamed: a term or the text by its index, a clause by its name, or "verb".
    at: int | str
    problem: str
    only_warns: bool = False
    # Whether the repair is to quote the terms.
    quotes_terms: bool = False


def faults(statement: Statement, is_stop_word: Callable[[str], bool]) -> Iterator[Fault]:
    if statement.verb in SEARCHING:
        yield from _of_search(statement)
        # Programs pass a brief whatever a person typed, so no wording of its question is a fault.
        if statement.verb == "recall":
            yield from _of_stop_words(statement, is_stop_word)
    elif statement.verb == "forget":
        yield from _of_forget(statement)
    elif statement.verb == "remember":
        yield from _of_remember(statement)


def _of_remember(statement: Statement) -> Iterator[Fault]:
    if statement.text is None:
        yield Fault("verb", f"needs a fact in single quotes, as in {VERBS['remember'].example}")
    elif len(statement.text.encode()) > limits.FACT_BYTES:
        limit = limits.FACT_BYTES
        yield Fault(0, f"is over the limit of {limit} bytes; store it as several facts")
    if statement.key and statement.thread:
        yield Fault("key", "names a lasting value, so it cannot go on a turn; leave out thread:")


def _of_search(statement: Statement) -> Iterator[Fault]:
    terms = statement.terms
    if statement.verb == "recall" and not statement.asks:
        yield Fault(
            "verb",
            f"needs a term, a scope ({_SELECTING}, {_NARROWING} or all:true) "
            f"or a vector, as in {VERBS['recall'].example}",
        )
    if statement.searches and statement.after:
        yield Fault(
            "after",
            "continues a listing, which has no terms or vector; for more matches raise top:, "
            "and for a time use since:",
        )
    if statement.pin is False:
        yield Fault(
            "pin", f"takes only true in a {statement.verb}; leave it out to search every fact"
        )
    if len(statement.also) > limits.ALSO:
        yield Fault("also", f"is past the limit of {limits.ALSO} other graphs; name fewer")
    if statement.also and statement.after:
        yield Fault("after", "continues the listing of one graph; leave out also:")
    is_long = len(terms) > limits.TERMS or len(statement.wording) > limits.SEARCH_CHARACTERS
    if is_long and statement.verb == "recall":
        yield Fault(
            -1,
            f"is past the limit of {limits.TERMS} terms and {limits.SEARCH_CHARACTERS} "
            "characters to search for; shorten the search",
        )


def _of_stop_words(statement: Statement, is_stop_word: Callable[[str], bool]) -> Iterator[Fault]:
    terms = statement.terms
    stops = [at for at, term in enumerate(terms) if not term.quoted and is_stop_word(term.text)]
    if stops and len(stops) == len(terms) and not statement.vec:
        problem = "leaves only stop words to search for; add a telling word, or quote them"
        yield Fault(-1, problem, quotes_terms=True)
    for at in stops:
        yield Fault(at, "is a stop word, and was ignored", only_warns=True)


def _of_forget(statement: Statement) -> Iterator[Fault]:
    if not statement.all:
        if not (statement.text or statement.selects):
            yield Fault("verb", f"has nothing to select by: {SELECTORS}")
    elif statement.text or statement.selects:
        yield Fault("all", f"stands alone, or is narrowed: {SELECTORS}")
    elif statement.graph is None:
        yield Fault("all", f"needs its graph spelled out: {SELECTORS}")
