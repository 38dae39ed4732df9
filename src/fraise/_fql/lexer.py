"""Split a query into tokens."""

import re

from .._core import limits
from .._core.facts import LONE_SURROGATE
from ..errors import FraiseAPIError
from .complaints import Token, error, splice, warning, with_repairs
from .grammar import CLAUSES

# Never matches. It ends a group under `*+`, where Python before 3.11.5, Debian 12's included,
# would otherwise go on from the middle of the repeat that failed.
OR_STOP = "|(?!)"
_WORD_RUN = r"""[^\s\x00-\x1f\x7f-\x9f:'"()@$]++"""
# An accent may be a character of its own, after its letter.
_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
WORD = re.compile(rf"{_WORD_RUN}(?:(?<={_LETTER})'(?={_LETTER}){_WORD_RUN}{OR_STOP})*+")
_TOKEN = re.compile(rf"(?P<word>{WORD.pattern})|(?P<phrase>'(?:[^']++|'')*+')|(?P<mark>[\S\r\n])")

# Every term, anchor and id at its limit, a clause being at most four tokens.
_MOST_TOKENS = limits.TERMS + 8 * limits.ANCHORS
# Where a phrase was meant to end: best before a clause or the end, and otherwise before a space.
_CLOSING_QUOTES = re.compile(rf"'(?=\s*+$|\s++(?:{'|'.join(CLAUSES)}):)"), re.compile(r"'(?=\s)")
_UP_TO_SPACE = re.compile(r"\S*")


def quote(text: str) -> str:
    """Any text as one phrase, in which everything is data."""
    return "'" + text.replace("'", "''") + "'"


def tokens(query: str) -> list[Token]:
    """The tokens of one statement, followed by one of kind `end`."""
    _check_text(query)
    found: list[Token] = []
    for match in _TOKEN.finditer(query, len(query) - len(query.lstrip()), len(query.rstrip())):
        token = Token(match.lastgroup or "", match[0], *match.span())
        if token.kind == "mark" and token.text not in ":@$":
            raise _stray(query, token, found)
        found.append(token)
        if len(found) > _MOST_TOKENS:
            raise error(
                token,
                f"is past the limit of {limits.TERMS} terms and {limits.ANCHORS} anchors; "
                "split the query",
            )
    end = found[-1].end if found else 0
    found.append(Token("end", "", end, end))
    return found


def clause_warning(query: str, clause: str, value: str, problem: str, instead: str | None) -> str:
    """A warning, from after parsing, about one clause's value. `instead` is FQL to put there."""
    found = tokens(query)
    token = next(
        token
        for name, colon, token in zip(found, found[1:], found[2:], strict=False)
        if (name.text.lower(), colon.text, token.value) == (clause, ":", value)
    )
    repairs = [splice(query, token.start, token.end, instead)] if instead else []
    return with_repairs(warning(token, problem), query, repairs)


def run_around(query: str, token: Token) -> tuple[int, int]:
    """Where the characters that touch the token, with no space between, start and end."""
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


def _stray(query: str, token: Token, before: list[Token]) -> FraiseAPIError:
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
    """An odd quote: either one is missing, or an apostrophe closed a phrase early."""
    problem = "leaves a phrase unterminated; close it with ', and double any apostrophe inside ('')"
    phrases = [t for t in before if t.kind == "phrase" and t.start < token.start]
    opens = token.text == "'" and not query[token.start - 1 : token.start].strip().strip(":@")
    cut_short = [t for t in phrases if query[t.end : t.end + 1].isalnum()]
    for phrase in cut_short[:1] or ([] if opens else phrases[-1:]):
        return error(token, problem, _with_apostrophes_doubled(query, phrase))
    if opens:
        rest = query[token.start :].rstrip()
        blamed = Token("phrase", rest, token.start, token.start + len(rest))
        return error(blamed, problem, query.strip() + "'")
    start, end = run_around(query, token)
    start = max(start, query.rfind(":", start, token.start) + 1)
    return error(token, problem, splice(query, start, end, quote(query[start:end])))


def _with_apostrophes_doubled(query: str, phrase: Token) -> str | None:
    for pattern in _CLOSING_QUOTES:
        if close := pattern.search(query, phrase.end):
            inside = query[phrase.start + 1 : close.start()].replace("''", "'")
            return splice(query, phrase.start, close.end(), quote(inside))
    return None
