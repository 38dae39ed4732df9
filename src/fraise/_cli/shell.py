"""Run the statements of `fraise shell`, and show their answers or what is wrong with them."""

import codecs
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from .._core import limits
from .._core.answers import Answer
from .._core.facts import GraphName, Request
from ..errors import FraiseError, FraiseQueryError
from . import terminal
from .stores import stores_a_fact

if TYPE_CHECKING:
    from ..client._transport import Transport

# UTF-8 spends up to four bytes on a character.
_LINE_BYTES = 4 * limits.STATEMENT_CHARACTERS
_PARSE_ERROR = re.compile(r'parse error at column (\d+): "(.*?)" ')
_CONTEXT_CHARACTERS = 36


class Session:
    def __init__(
        self, connect: Callable[[bool], "Transport"], graph: GraphName | None, as_json: bool
    ) -> None:
        """`connect` is called at the first statement, with whether that may create the store."""
        self._connect = connect
        self._transport: Transport | None = None
        self.graph = graph
        self.as_json = as_json

    def ask(self, statement: str) -> Answer | None:
        self._transport = self._transport or self._connect(stores_a_fact(statement))
        return self._transport.run(Request(statement), graph=self.graph)

    def run(self, statement: str) -> None:
        terminal.show(self.ask(statement), self.as_json)
        # A program at the other end of a pipe waits for this answer before it writes again.
        sys.stdout.flush()

    def run_lines(self, lines: BinaryIO) -> int:
        """Run each line until one fails, and return the exit status."""
        for number, line in enumerate(iter(lambda: lines.readline(_LINE_BYTES), b""), 1):
            statement = ""
            try:
                statement = _decoded(line)
                if not is_blank(statement):
                    self.run(statement)
            except FraiseError as error:
                report(error, statement, f"line {number}: ")
                return terminal.exit_status(error)
        return 0


def is_blank(statement: str) -> bool:
    return statement.lstrip()[:1] in ("", "#")


def report(error: FraiseError, statement: str, place: str = "") -> None:
    """Print the error. If it names a token, also print the statement with that underlined."""
    message = terminal.message_of(error)
    terminal.complain(place + message)
    if found := _PARSE_ERROR.match(message):
        end = int(found[1])
        # The message shortens or escapes some tokens, and then only the token's end is known.
        size = len(found[2]) if statement[:end].endswith(found[2]) else 1
        _underline(statement, max(end - size, 0), end)


def _underline(statement: str, start: int, end: int) -> None:
    from prompt_toolkit.utils import get_cwidth

    first, last = max(min(start, end - _CONTEXT_CHARACTERS), 0), end + _CONTEXT_CHARACTERS
    before = ("…" if first else "") + terminal.plain(statement[first:start])
    token = terminal.plain(statement[start:end])
    after = terminal.plain(statement[end:last]) + ("…" if statement[last:] else "")
    marks = terminal.styled("^" * max(get_cwidth(token), 1), "red", sys.stderr)
    print(f"  {before}{token}{after}\n  {' ' * get_cwidth(before)}{marks}", file=sys.stderr)


def _decoded(line: bytes) -> str:
    if len(line) == _LINE_BYTES:
        raise FraiseQueryError(
            f"the line is over {limits.STATEMENT_CHARACTERS} characters; store a long text as "
            "several facts"
        )
    try:
        return line.removeprefix(codecs.BOM_UTF8).decode().rstrip("\r\n")
    except UnicodeDecodeError:
        raise FraiseQueryError("the line is not UTF-8; save the input in that encoding") from None
