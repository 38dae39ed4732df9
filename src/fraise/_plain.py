"""Show users' text on one line, where it can move no cursor and pass for no line of ours."""

import re

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """On one line, with control characters written as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain_json(json: str) -> str:
    """The same value. JSON's own escapes leave out some characters that a terminal obeys."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json)
