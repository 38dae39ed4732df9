"""Tell how a file's text is encoded, and refuse to guess where a guess would garble it."""

import codecs
import re
from collections.abc import Iterator

from .document import File, Unreadable, Unrecognised

WESTERN = "cp1252"

_BLOCK_BYTES = 1 << 20
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_NOT_TEXT = (
    ((b"SQLite format 3\0",), "is a database; for one of Fraise's, export from it with --db"),
    ((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"), "is compressed; unpack it first"),
    ((b"%PDF-", b"{\\rtf", b"\xd0\xcf\x11\xe0"), "is a document; save it as text or CSV first"),
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_STRAY = re.compile("[\udc80-\udcff]")
_SOUND = re.compile("[^\x00-\x7f\udc80-\udcff]")
# What other code pages look like when read as the Western one: signs that nobody types, long runs
# of accented letters, and signs inside words.
_GARBLED = re.compile(
    r"[\ufffdƒˆ‰¤¦¨¬¯¸]|[À-ÿ]{4}|(?:[¡-ÿ](?<![«»­·]) ?){5}|[a-zA-Z][¹³¿±¶¼¾¥ŠŽŒŸ‹›‡†][a-z]"
    r"|[a-z][À-Þ][a-z]"
)


def detect(file: File) -> str:
    with file.open() as stream:
        head = stream.read(4096)
    if len(head) < 4096 and not head.strip(b"\xef\xbb\xbf\xff\xfe\0\r\n\t "):
        raise Unrecognised("is empty; check what wrote it")
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    for signatures, problem in _NOT_TEXT:
        if head.startswith(signatures):
            raise Unrecognised(problem)
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) // 8 and min(even, odd) * 8 < max(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(_CONTROL.findall(head)) > max(4, len(head) // 20):
        raise Unrecognised("is not text; save it as text, Markdown, CSV or JSON")
    if _is_utf8(file):
        return "utf-8"
    _check_western(file)
    return WESTERN


def _decoded(file: File, encoding: str, errors: str) -> Iterator[str]:
    with file.open() as stream:
        yield from codecs.iterdecode(iter(lambda: stream.read(_BLOCK_BYTES), b""), encoding, errors)


def _is_utf8(file: File) -> bool:
    """True of a UTF-8 file with a few stray bytes too, which are then reported line by line."""
    try:
        for _ in _decoded(file, "utf-8", "strict"):
            pass
    except UnicodeDecodeError as error:
        # A transcript that is being written may end in the middle of a character.
        if error.reason == "unexpected end of data" and file.name.endswith(".jsonl"):
            return True
        blocks = _decoded(file, "utf-8", "surrogateescape")
        return sum(len(_SOUND.findall(text)) - len(_STRAY.findall(text)) for text in blocks) >= 0
    return True


def _check_western(file: File) -> None:
    line = 1
    for text in _decoded(file, WESTERN, "replace"):
        if garbled := _GARBLED.search(text):
            raise Unreadable(
                "the text is neither UTF-8 nor Western European; name its encoding with "
                "--encoding (such as cp1250, cp1251, cp932, gbk or cp949), or save it as UTF-8",
                line + text.count("\n", 0, garbled.start()),
            )
        line += text.count("\n")
