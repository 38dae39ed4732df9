"""Format errors and warnings, which point at a token and may suggest a corrected query."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import FraiseAPIError

_ECHO_CHARACTERS = 60
_REPAIR_CHARACTERS = 400
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")


class Token(NamedTuple):
    # This is "word", "phrase" (in quotes), "mark" (any other character) or "end".
    kind: str
    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        return self.text[1:-1].replace("''", "'") if self.kind == "phrase" else self.text


class ParseError(FraiseAPIError):
    """An error, with guesses at the corrected query. `parse` shows only the valid guesses."""

    repairs: tuple[str, ...] = ()


def error(token: Token, problem: str, *repairs: str | None) -> ParseError:
    parse_error = ParseError(400, _message("error", token, problem))
    parse_error.repairs = tuple(filter(None, repairs))
    return parse_error


def warning(token: Token, problem: str) -> str:
    return _message("warning", token, problem)


def splice(query: str, start: int, end: int, replacement: str) -> str:
    return (query[:start] + replacement + query[end:]).strip()


def with_repairs(message: str, query: str, repairs: Sequence[str]) -> str:
    shown = [_shortened(query.strip(), repair) for repair in dict.fromkeys(repairs)]
    fitting = [repair for repair in shown if len(repair) <= _REPAIR_CHARACTERS]
    return f"{message}. Try: {'  or  '.join(fitting)}" if fitting else message


def _shortened(query: str, repair: str) -> str:
    """Return a short repair whole, and only the changed words of a long one."""
    if len(repair) <= _REPAIR_CHARACTERS:
        return repair
    head = len(os.path.commonprefix([query, repair]))  # noqa: RUF071
    tail = len(os.path.commonprefix([query[head:][::-1], repair[head:][::-1]]))  # noqa: RUF071
    start, end = repair.rfind(" ", 0, head) + 1, repair.find(" ", len(repair) - tail)
    return ("… " if start else "") + (repair[start:] if end < 0 else f"{repair[start:end]} …")


def _message(severity: str, token: Token, problem: str) -> str:
    echo = token.text[:_ECHO_CHARACTERS] + ("…" if len(token.text) > _ECHO_CHARACTERS else "")
    echo = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], echo)
    return f'parse {severity} at column {max(token.end, 1)}: "{echo}" {problem}'
