"""Read a file of FQL `remember` statements. One may span lines inside its quoted text."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from .._core import limits, times
from .._core.facts import Fact
from .._fql import Statement, parse
from .._fql.lexer import WORD
from ..errors import FraiseAPIError
from .document import Document, Entry, Feed

_COMMENTS = ("#", "--", "//")
_START = re.compile(r"remember(?:@\S+|@'[^']*')?\s+'")
_QUOTED_TEXT = "(?:[^']++|'')*+"
# A quote that is followed by a letter is a stray apostrophe, so such a line does not match.
_ENDS_INSIDE_QUOTES = re.compile(
    rf"(?:{WORD.pattern}|'{_QUOTED_TEXT}'(?!\w)|[^'])*+'{_QUOTED_TEXT}"
)


def recognises(head: str) -> bool:
    lines = (line.strip() for line in head.split("\n"))
    first = next((line for line in lines if line and not line.startswith(_COMMENTS)), "")
    return bool(_START.match(first))


def read(document: Document) -> Iterator[Entry]:
    feed = Feed(document.lines())
    clock = times.now()
    places: Counter[object] = Counter()
    for line in feed:
        if line.strip() and not line.lstrip().startswith(_COMMENTS):
            try:
                statement, _ = parse(_statement_text(line, feed).strip().removesuffix(";"))
                if statement.writes:
                    yield Entry(feed.first, _fact(statement, clock, places), statement.graph)
                else:
                    document.leave_out("that only read")
            except FraiseAPIError as problem:
                feed.give_back()
                document.bad(feed.first, problem.message)
            except ValueError as problem:
                document.bad(feed.first, problem)
        feed.begin_record()


def _statement_text(line: str, feed: Feed) -> str:
    """Take more lines until the statement's quotes are closed."""
    size = len(line)
    while size <= limits.STATEMENT_CHARACTERS and _ENDS_INSIDE_QUOTES.fullmatch(line):
        if (following := next(feed, None)) is None:
            break
        # The next line begins inside the quotes.
        line, size = "'" + following, size + len(following)
    return "".join(feed.taken)


def _fact(statement: Statement, clock: int, places: Counter[object]) -> Fact:
    if statement.verb != "remember" or statement.replaces or statement.key:
        raise ValueError("import only adds facts; run forget, replaces: and key: with fraise q")
    if statement.vec or statement.meta:
        raise ValueError(
            "a file of statements has no parameters for vec: or meta:; import JSON with the keys "
            "text, vector and meta instead"
        )
    fact = Fact(
        statement.text or "",
        statement.topics,
        statement.entities,
        said=None if statement.said is None else times.resolve(statement.said, clock),
        thread=statement.thread,
        source=statement.source,
        pinned=statement.pin,
        expires=None if statement.ttl is None else clock + times.span(statement.ttl),
    )
    if fact.thread is not None:
        # "2d ago" is another instant at each import, so only its place can identify such a turn.
        if not isinstance(statement.said, datetime):
            fact.place = places[statement.graph, fact.thread]
        places[statement.graph, fact.thread] += 1
    return fact
