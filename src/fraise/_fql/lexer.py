"""Split a query into tokens, and word the complaints that point at them."""

import re
from typing import NamedTuple

from .. import _limits
from .._facts import LONE_SURROGATE
from ..errors import FraiseAPIError

_WORD_RUN = r"""[^\s\x00-\x1f\x7f-\x9f:'"()@$]++"""
_LETTER = r"[^\W\d_]"
WORD = re.compile(rf"{_WORD_RUN}(?:(?<={_LETTER})'(?={_LETTER}){_WORD_RUN})*+")
_TOKEN = re.compile(rf"(?P<word>{WORD.pattern})|(?P<phrase>'(?:[^']++|'')*+')|(?P<mark>[\S\r\n])")

# Every term, anchor and id at its limit, a clause being at most four tokens.
_MOST_TOKENS = _limits.TERMS + 8 * _limits.ANCHORS
_ECHO_CHARACTERS = 60
_REPAIR_CHARACTERS = 400
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        return self.text[1:-1].replace("''", "'") if self.kind == "phrase" else self.text


def quote(text: str) -> str:
    """Any text as one phrase, in which everything is data."""
    return "'" + text.replace("'", "''") + "'"


def tokens(query: str) -> list[Token]:
    """The tokens of one statement, followed by one of kind `end`."""
    _check_text(query)
    found: list[Token] = []
    make = tuple.__new__  # several times quicker than Token(...), on the path of every query
    for match in _TOKEN.finditer(query, len(query) - len(query.lstrip()), len(query.rstrip())):
        token = make(Token, (match.lastgroup, match[0], *match.span()))
        if token.kind == "mark" and token.text not in ":@$":
            raise _stray(query, token, found)
        found.append(token)
        if len(found) > _MOST_TOKENS:
            raise error(
                token,
                f"is past the limit of {_limits.TERMS} terms and {_limits.ANCHORS} anchors; "
                "split the query",
            )
    end = found[-1].end if found else 0
    found.append(Token("end", "", end, end))
    return found


def error(token: Token, problem: str, repair: str | None = None) -> FraiseAPIError:
    return FraiseAPIError(400, _complaint("error", token, problem, repair))


def warning(token: Token, problem: str, repair: str | None = None) -> str:
    return _complaint("warning", token, problem, repair)


def clause_warning(query: str, clause: str, value: str, problem: str, instead: str | None) -> str:
    """A warning, from after parsing, about one clause's value. `instead` is FQL to put there."""
    found = tokens(query)
    token = next(
        token
        for name, colon, token in zip(found, found[1:], found[2:], strict=False)
        if (name.text.lower(), colon.text, token.value) == (clause, ":", value)
    )
    return warning(token, problem, instead and splice(query, token.start, token.end, instead))


def splice(query: str, start: int, end: int, replacement: str) -> str:
    """The corrected query or, where that is too long to show, just the corrected part."""
    whole = (query[:start] + replacement + query[end:]).strip()
    return whole if len(whole) <= _REPAIR_CHARACTERS else replacement


def _complaint(severity: str, token: Token, problem: str, repair: str | None) -> str:
    echo = token.text[:_ECHO_CHARACTERS] + ("…" if len(token.text) > _ECHO_CHARACTERS else "")
    echo = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], echo)
    message = f'parse {severity} at column {max(token.end, 1)}: "{echo}" {problem}'
    return f"{message}. Try: {repair}" if repair and len(repair) <= _REPAIR_CHARACTERS else message


def _check_text(query: str) -> None:
    if len(query) > _limits.STATEMENT_CHARACTERS:
        raise FraiseAPIError(
            400,
            f"the query has {len(query)} characters and the limit is "
            f"{_limits.STATEMENT_CHARACTERS}; store a long text as several facts",
        )
    if not query.isascii() and (lone := LONE_SURROGATE.search(query)):
        raise error(
            Token("mark", lone[0], *lone.span()),
            "is a lone surrogate, which is not text; send valid Unicode",
        )


def _stray(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
    if token.text == "'":
        return unterminated(query, token, before)
    if token.text in "\r\n":
        return error(token, "ends the statement, and a request holds only one; send them apart")
    if token.text == '"':
        return _double_quoted(query, token)
    if token.text in "()":
        return error(
            token,
            "is not FQL, which has no grouping; drop the parentheses, or quote the text",
            re.sub(r"\s*[()]\s*", " ", query).strip() if "'" not in query else None,
        )
    return error(token, "is a control character; remove it, or put it inside a quoted phrase")


def _double_quoted(query: str, token: Token) -> FraiseAPIError:
    close = query.find('"', token.end)
    inside = quote(query[token.end : close])
    repair = splice(query, token.start, close + 1, inside) if close > token.end else None
    return error(token, "is a double quote, and phrases take single quotes", repair)


def unterminated(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
    """An odd quote: either one is missing, or an apostrophe closed a phrase early."""
    problem = "leaves a phrase unterminated; close it with ', and double any apostrophe inside ('')"
    closed_early = [t for t in before if t.kind == "phrase" and query[t.end : t.end + 1].isalnum()]
    if closed_early and token.text == "'":
        start = closed_early[0].start
        inside = query[start + 1 : token.start].replace("''", "'")
        return error(token, problem, splice(query, start, token.end, quote(inside)))
    if token.text != "'":
        return error(token, problem)
    rest = query[token.start :].rstrip()
    repair = None if query[token.start - 1 : token.start].isalnum() else query.strip() + "'"
    return error(Token("phrase", rest, token.start, token.start + len(rest)), problem, repair)
