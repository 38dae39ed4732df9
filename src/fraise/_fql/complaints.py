"""Word the errors and warnings that point at a token, and show their repairs."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import FraiseAPIError

_ECHO_CHARACTERS = 60
_REPAIR_CHARACTERS = 400
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        return self.text[1:-1].replace("''", "'") if self.kind == "phrase" else self.text


class Complaint(FraiseAPIError):
    """An error with guesses at the whole corrected query. `parse` shows those that hold up."""

    repairs: tuple[str, ...] = ()


def error(token: Token, problem: str, *repairs: str | None) -> Complaint:
    complaint = Complaint(400, _pointing("error", token, problem))
    complaint.repairs = tuple(filter(None, repairs))
    return complaint


def warning(token: Token, problem: str) -> str:
    return _pointing("warning", token, problem)


def splice(query: str, start: int, end: int, replacement: str) -> str:
    return (query[:start] + replacement + query[end:]).strip()


def with_repairs(message: str, query: str, repairs: Sequence[str]) -> str:
    shown = [_shortened(query.strip(), repair) for repair in dict.fromkeys(repairs)]
    fitting = [repair for repair in shown if len(repair) <= _REPAIR_CHARACTERS]
    return f"{message}. Try: {'  or  '.join(fitting)}" if fitting else message


def _shortened(query: str, repair: str) -> str:
    """Of a long query, only the words that changed."""
    if len(repair) <= _REPAIR_CHARACTERS:
        return repair
    head = len(os.path.commonprefix([query, repair]))  # noqa: RUF071
    tail = len(os.path.commonprefix([query[head:][::-1], repair[head:][::-1]]))  # noqa: RUF071
    start, end = repair.rfind(" ", 0, head) + 1, repair.find(" ", len(repair) - tail)
    return ("… " if start else "") + (repair[start:] if end < 0 else f"{repair[start:end]} …")


def _pointing(severity: str, token: Token, problem: str) -> str:
    echo = token.text[:_ECHO_CHARACTERS] + ("…" if len(token.text) > _ECHO_CHARACTERS else "")
    echo = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], echo)
    return f'parse {severity} at column {max(token.end, 1)}: "{echo}" {problem}'
