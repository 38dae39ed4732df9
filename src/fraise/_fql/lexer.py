"""Split a query into tokens."""

import re

from .._core import limits
from .._core.facts import LONE_SURROGATE
from ..errors import FraiseAPIError
from .diagnostics import Token, error, splice, warning, with_repairs
from .grammar import CLAUSES

# Put this last in a group that is repeated with `*+`. It never matches, but it avoids a bug of
# Python before 3.11.5 (as in Debian 12), which keeps the input that a failed repeat had consumed.
OR_STOP = "|(?!)"
_WORD_RUN = r"""[^\s\x00-\x1f\x7f-\x9f:'"()@$]++"""
# An accent may be a character of its own, after its letter.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
WORD = re.compile(rf"{_WORD_RUN}(?:(?<={_LETTER})'(?={_LETTER}){_WORD_RUN}{OR_STOP})*+")
_TOKEN = re.compile(rf"(?P<word>{WORD.pattern})|(?P<phrase>'(?:[^']++|'')*+')|(?P<mark>[\S\r\n])")

# This is enough for a query with every list at its limit.
_MAX_TOKENS = limits.TERMS + 8 * limits.ANCHORS
# The quote that was probably meant to end a phrase: one before a clause or the end of the query,
# or failing that, one before a space.
_CLOSING_QUOTES = re.compile(rf"'(?=\s*+$|\s++(?:{'|'.join(CLAUSES)}):)"), re.compile(r"'(?=\s)")
_UP_TO_SPACE = re.compile(r"\S*")


def quote(text: str) -> str:
    """Return the text as one quoted phrase, in which no character has a special meaning."""
    return "'" + text.replace("'", "''") + "'"


def tokenise(query: str) -> list[Token]:
    """Return the tokens of one statement, followed by one of kind `end`."""
    _check_text(query)
    found: list[Token] = []
    for match in _TOKEN.finditer(query, len(query) - len(query.lstrip()), len(query.rstrip())):
        token = Token(match.lastgroup or "", match[0], *match.span())
        if token.kind == "mark" and token.text not in ":@$":
            raise _unexpected_character(query, token, found)
        found.append(token)
        if len(found) > _MAX_TOKENS:
            raise error(
                token,
                f"is past the limit of {limits.TERMS} terms and {limits.ANCHORS} anchors; "
                "split the query",
            )
    end = found[-1].end if found else 0
    found.append(Token("end", "", end, end))
    return found


def clause_warning(query: str, clause: str, value: str, problem: str, instead: str | None) -> str:
    """Format a warning about a clause's value in a valid query. `instead` is a better value."""
    found = tokenise(query)
    token = next(
        token
        for name, colon, token in zip(found, found[1:], found[2:], strict=False)
        if (name.text.lower(), colon.text, token.value) == (clause, ":", value)
    )
    repairs = [splice(query, token.start, token.end, instead)] if instead else []
    return with_repairs(warning(token, problem), query, repairs)


def run_around(query: str, token: Token) -> tuple[int, int]:
    """Return the start and end of the run of non-space characters that the token is in."""
    start = token.start + 1 - len(query[: token.start + 1].rsplit(None, 1)[-1])
    return start, _UP_TO_SPACE.match(query, token.start).end()  # type: ignore[union-attr]


def _check_text(query: str) -> None:
    if len(query) > limits.STATEMENT_CHARACTERS:
        raise FraiseAPIError(
            400,
            f"the query has {len(query)} characters and the limit is "
            f"{limits.STATEMENT_CHARACTERS}; store a long text as several facts",
        )
    if not query.isascii() and (lone := LONE_SURROGATE.search(query)):
        raise error(
            Token("mark", lone[0], *lone.span()),
            "is a lone surrogate, which is not text; send valid Unicode",
        )


def _unexpected_character(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
    if token.text == "'":
        return unterminated(query, token, before)
    if token.text in "\r\n":
        return error(token, "ends the statement, and a request holds only one; send them apart")
    if token.text == '"':
        return _double_quoted(query, token, before)
    if token.text in "()":
        return error(
            token,
            "is not FQL, which has no grouping; drop the parentheses, or quote the text",
            " ".join(re.sub(r"[()]", " ", query).split()) if "'" not in query else None,
        )
    return error(token, "is a control character; remove it, or put it inside a quoted phrase")


def _double_quoted(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
    if [t.text for t in before[-3:]] == ["meta", ":", "{"]:
        return error(token, 'is JSON, which goes in "parameters"; write meta:$m and send it as m')
    close = query.find('"', token.end)
    inside = quote(query[token.end : close])
    repair = splice(query, token.start, close + 1, inside) if close > token.end else None
    return error(token, "is a double quote, and phrases take single quotes", repair)


def unterminated(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
    """Return the error for an unpaired quote, with a guess at what was meant."""
    problem = "leaves a phrase unterminated; close it with ', and double any apostrophe inside ('')"
    phrases = [t for t in before if t.kind == "phrase" and t.start < token.start]
    starts_word = token.text == "'" and not query[token.start - 1 : token.start].strip().strip(":@")
    # An apostrophe may have closed an earlier phrase, as in 'it's blue' or 'the dogs' bowl'.
    if cut_short := [t for t in phrases if query[t.end : t.end + 1].isalnum()]:
        return error(token, problem, _with_apostrophes_doubled(query, cut_short[0]))
    if phrases and not starts_word:
        return error(token, problem, _with_apostrophes_doubled(query, phrases[-1]))
    if starts_word:  # The closing quote is missing.
        rest = query[token.start :].rstrip()
        blamed = Token("phrase", rest, token.start, token.start + len(rest))
        return error(blamed, problem, query.strip() + "'")
    # The quote is an apostrophe at the end of a bare word, which needs quoting.
    start, end = run_around(query, token)
    start = max(start, query.rfind(":", start, token.start) + 1)
    return error(token, problem, splice(query, start, end, quote(query[start:end])))


def _with_apostrophes_doubled(query: str, phrase: Token) -> str | None:
    for pattern in _CLOSING_QUOTES:
        if close := pattern.search(query, phrase.end):
            inside = query[phrase.start + 1 : close.start()].replace("''", "'")
            return splice(query, phrase.start, close.end(), quote(inside))
    return None
