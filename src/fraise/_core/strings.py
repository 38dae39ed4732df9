"""Decode bytes as text, and show users' text where it cannot pass for output of ours."""

import re

WESTERN = "cp1252"

_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# The library's default refuses short Western text with many accents. Other code pages score 1 or
# more when they are read as the Western one.
_MOST_MESS = 0.8
# The library lets a few garbled words pass in a longer text. These patterns show them: four
# accented letters in a row (Cyrillic, Greek), or a sign inside a word (Polish, Excel for the Mac).
_GARBLED = re.compile("[À-ÿ]{4}|[a-zA-Z][¹³¿±¶¼¾¥ŠŽŒŸ‹›‡†ƒˆ][a-z]".encode(WESTERN))


def encoding_of(data: bytes) -> str | None:
    """Return the Unicode or Western encoding of some bytes, or None if they are in neither."""
    is_wide = b"\0" in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
    if not is_wide and data.decode(errors="ignore").encode() == data:
        return "utf-8-sig"
    if not is_wide and _GARBLED.search(data):
        return None
    from charset_normalizer import from_bytes

    # Given a free choice, the library takes many short Western texts for other code pages.
    best = from_bytes(
        data, cp_isolation=_WIDE if is_wide else [WESTERN], threshold=_MOST_MESS
    ).best()
    return best.encoding if best else None


_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Return the text on one line, with its control characters written as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def plain_json(json: str) -> str:
    """Escape the characters that a terminal obeys and that JSON encoders leave as they are."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json)


def both_ends(text: str, each: int) -> str:
    """Cut the middle out of a text that is well over twice as long as each end."""
    return text if len(text) <= 3 * each else f"{text[:each]}\n{text[-each:]}"
