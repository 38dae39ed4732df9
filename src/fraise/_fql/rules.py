"""The rules that apply to a statement as a whole, and not to one token."""

from collections.abc import Iterator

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

# Where the fault is, and what it is. The place is a term's index, a clause's name, or "verb".
Fault = tuple[int | str, str]


def faults(statement: Statement) -> Iterator[Fault]:
    if statement.verb in SEARCHING:
        yield from _search_faults(statement)
    elif statement.verb == "forget":
        yield from _forget_faults(statement)
    elif statement.verb == "remember":
        yield from _remember_faults(statement)


def _remember_faults(statement: Statement) -> Iterator[Fault]:
    if statement.text is None:
        yield ("verb", f"needs a fact in single quotes, as in {VERBS['remember'].example}")
    elif len(statement.text.encode()) > limits.FACT_BYTES:
        limit = limits.FACT_BYTES
        yield (0, f"is over the limit of {limit} bytes; store it as several facts")
    if statement.key and statement.thread:
        yield ("key", "names a lasting value, so it cannot go on a turn; leave out thread:")


def _search_faults(statement: Statement) -> Iterator[Fault]:
    terms = statement.terms
    if statement.verb == "recall" and not statement.asks:
        yield (
            "verb",
            f"needs a term, a scope ({_SELECTING}, {_NARROWING} or all:true) "
            f"or a vector, as in {VERBS['recall'].example}",
        )
    if statement.searches and statement.after:
        yield (
            "after",
            "continues a listing, which has no terms or vector; for more matches raise top:, "
            "and for a time use since:",
        )
    if statement.pin is False:
        yield ("pin", f"takes only true in a {statement.verb}; leave it out to search every fact")
    if len(statement.also) > limits.ALSO:
        yield ("also", f"is past the limit of {limits.ALSO} other graphs; name fewer")
    if statement.also and statement.after:
        yield ("after", "continues the listing of one graph; leave out also:")
    is_long = len(terms) > limits.TERMS or len(statement.wording) > limits.SEARCH_CHARACTERS
    if is_long and statement.verb == "recall":
        yield (
            -1,
            f"is past the limit of {limits.TERMS} terms and {limits.SEARCH_CHARACTERS} "
            "characters to search for; shorten the search",
        )


def _forget_faults(statement: Statement) -> Iterator[Fault]:
    if not statement.all:
        if not (statement.text or statement.selects):
            yield ("verb", f"has nothing to select by: {SELECTORS}")
    elif statement.text or statement.selects:
        yield ("all", f"stands alone, or is narrowed: {SELECTORS}")
    elif statement.graph is None:
        yield ("all", f"needs its graph spelled out: {SELECTORS}")
