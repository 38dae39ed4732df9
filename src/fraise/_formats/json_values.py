"""Stream the values of a JSON file, whether it is one list, one object or a value to a line.

ijson is not used, since it refuses NaN, comments and byte-order marks, which real files have.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from .._core import limits
from .document import Document, Unreadable, Where

_BLOCK = 1 << 16
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_decode = json.JSONDecoder().raw_decode


class Value(NamedTuple):
    where: Where
    value: Any
    # The number, from 1, of the top-level list that holds it, or 0 if it stands alone.
    list_number: int


def values(document: Document, *, growing: bool = False) -> Iterator[Value]:
    """Yield each top-level value, or each item where that is a list, holding one at a time.

    A file that may be `growing` is allowed an unfinished last line.
    """
    with document.open() as text:
        scanner = _Scanner(text)
        lists = 0
        while mark := scanner.peek():
            line = scanner.line
            if mark == "[":
                lists += 1
                yield from _list_items(scanner, lists)
                continue
            if mark in "`/#":  # A comment, or the fence around what was copied from a chat.
                scanner.skip_to("\n")
                continue
            try:
                yield Value(line, scanner.value(), 0)
            except Unreadable as problem:
                if growing and scanner.is_on_unfinished_line():
                    document.note(
                        f"line {line} is unfinished, so only the lines before it were read; if "
                        "the file is still being written, import it again later"
                    )
                    document.leave_out("unfinished lines")
                    return
                # JSON Lines goes on at the next line that starts an object.
                if not scanner.skip_to("\n{"):
                    raise
                document.bad(line, problem)


def items(
    document: Document, unwrap: Callable[[Any], list[Any] | None]
) -> Iterator[tuple[Where, Any]]:
    """Yield each value with its place or, if `unwrap` finds a list in it, each item of that."""
    for where, value, _ in values(document):
        if (listed := unwrap(value)) is None:
            yield where, value
        else:
            for number, item in enumerate(listed, 1):
                yield f"item {number}", item


def wrapped(value: object, keys: Iterable[str]) -> list[Any] | None:
    """Return the list that an object holds under one of the keys."""
    if isinstance(value, dict):
        return next((value[key] for key in keys if isinstance(value.get(key), list)), None)
    return None


def _list_items(scanner: "_Scanner", list_number: int) -> Iterator[Value]:
    scanner.at += 1
    count = 0
    while scanner.peek() != "]":
        count += 1
        yield Value(f"line {scanner.line}, item {count}", scanner.value(), list_number)
        mark = scanner.peek()
        if mark not in (",", "]"):
            problem = "a comma is missing between items" if mark else "the file is cut short"
            raise Unreadable(f"this is not JSON ({problem}); correct it", scanner.line)
        if mark == ",":
            scanner.at += 1
    scanner.at += 1


class _Scanner:
    """Decodes one value at a time. `at` is an index into the buffer, on line `line` of the file."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._is_cut_short = False
        self.at = 0
        self.line = 1

    def peek(self) -> str:
        """Skip white space and return the next character, or "" at the end of the file."""
        while not (found := _NOT_SPACE.search(self._buffer, self.at)):
            self._move(len(self._buffer))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._buffer, self.at)
            except json.JSONDecodeError as error:
                # An error near the buffer's end may only mean that a token goes on past it. The
                # longest such token is a pair of escapes, with 12 characters.
                unclosed = error.msg.startswith("Unterminated")
                if (unclosed or error.pos > len(self._buffer) - 13) and self._read_more():
                    continue
                cut = unclosed or not _NOT_SPACE.search(self._buffer, error.pos)
                self._is_cut_short = cut
                problem = "the file is cut short" if cut else error.msg.removesuffix(" at").lower()
                if self._buffer.startswith("'", error.pos):
                    problem = "it has single quotes; from Python, save it with json.dump"
                line = self.line + self._buffer.count("\n", self.at, error.pos)
                raise Unreadable(f"this is not JSON ({problem}); correct it", line) from None
            except (RecursionError, ValueError):
                raise Unreadable(
                    "the JSON nests too deeply or holds a huge number; simplify it", self.line
                ) from None
            # A number at the buffer's end may have more digits to come.
            may_go_on = end == len(self._buffer) and isinstance(value, int | float)
            if not (may_go_on and self._read_more()):
                self._move(end)
                return value

    def is_on_unfinished_line(self) -> bool:
        """Whether the value that failed is an object on the last line, with nothing to close it."""
        rest = self._buffer[self.at :].rstrip()
        if not rest.startswith("{") or "\n" in rest:
            return False
        return self._is_cut_short or not self._buffer.endswith(("}", "\n"))

    def skip_to(self, line_start: str) -> bool:
        """Move past the newline that `line_start` begins with, or to the end if there is none."""
        while (start := self._buffer.find(line_start, self.at)) < 0:
            self._move(max(self.at, len(self._buffer) - 1))
            if not self._read_more():
                self._move(len(self._buffer))
                return False
        self._move(start + 1)
        return True

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        """Quadruple the buffer, so that decoding a long value again and again stays linear."""
        unread = len(self._buffer) - self.at
        if unread >= limits.JSON_VALUE_CHARACTERS:
            raise Unreadable(
                f"one JSON value is over {limits.JSON_VALUE_CHARACTERS} characters; make the file "
                "a list, or a value to a line",
                self.line,
            )
        more = self._text.read(min(max(_BLOCK, 3 * unread), limits.JSON_VALUE_CHARACTERS - unread))
        if more:
            self._buffer, self.at = self._buffer[self.at :] + more, 0
        return bool(more)
