"""Change one value in JSON text, and leave its layout, comments and trailing commas as they are."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_scan = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text)))


def put(text: str, keys: Keys, value: object) -> str:
    """Set or add a member of a container that exists. In a list, a new index appends."""
    opening, members, closing = _container(text, keys[:-1])
    step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
    if old := _named(members, keys[-1]):
        written = _written(value, step, _margin(text, old.start))
        return text[: old.value] + written + text[old.end :]
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    # After any comment, which belongs to the member before.
    at = len(text[:closing].rstrip())
    if not members:
        outer = _margin(text, opening)
        member = f"\n{outer}{step}{label}{_written(value, step, outer + step)}"
        rest = text[at:] if "\n" in text[at:closing] else f"\n{outer}{text[closing:]}"
        return text[:at] + member + rest
    last = members[-1]
    if "\n" in text[opening:at] or "\n" in text[at:closing]:
        margin = _margin(text, last.start)
        member = f"\n{margin}{label}{_written(value, step, margin)}"
    else:
        member = f" {label}{json.dumps(value, ensure_ascii=False)}"
    if _comma(text, last.end, closing) is not None:
        return f"{text[:at]}{member},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"


def drop(text: str, keys: Keys) -> str:
    opening, members, closing = _container(text, keys[:-1])
    if not (member := _named(members, keys[-1])):
        return text
    place = members.index(member)
    following = members[place + 1].start if member != members[-1] else closing
    before, after = text[: member.start], text[member.end :]
    if (comma := _comma(text, member.end, following)) is not None:
        after = text[member.end : comma] + text[comma + 1 :]
    elif place and (comma := _comma(text, members[place - 1].end, member.start)) is not None:
        before = before[:comma] + before[comma + 1 :]
    if len(before.rstrip()) == opening + 1 and after.lstrip()[0] in "]}":
        return before.rstrip() + after.lstrip()
    # The line break stays if more follows on this line, which a comment above would swallow.
    if re.match(r"[ \t]*\r?\n", after) or "\n" not in before[len(before.rstrip()) :]:
        before = before.rstrip()
    return before + after


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """With spaces in place of what matches outside strings, so that positions stay the same."""
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _container(text: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """Where it opens, its members, and where it closes."""
    bare = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    opening = _skip(bare, 0)
    members, closing = _members(bare, opening)
    for key in keys:
        inner = _named(members, key)
        assert inner is not None
        opening = inner.value
        members, closing = _members(bare, opening)
    return opening, members, closing


def _members(bare: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    at = _skip(bare, opening + 1)
    while bare[at] not in "]}":
        key, value = _scan(bare, at) if bare[opening] == "{" else (len(members), at)
        value = _skip(bare, value)
        members.append(_Member(key, at, value, _scan(bare, value)[1]))
        at = _skip(bare, members[-1].end)
    return members, at


def _named(members: list[_Member], key: str | int) -> _Member | None:
    """Of a key that is repeated, readers take the last."""
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(bare: str, at: int) -> int:
    gap = _GAP.match(bare, at)
    return gap.end() if gap else at


def _comma(text: str, start: int, end: int) -> int | None:
    at = _blanked(_COMMENT, text[start:end]).find(",")
    return None if at < 0 else start + at


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _written(value: object, step: str, margin: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{margin}")
