"""Choose the encoding of a file of any size, or say why the file is not text."""

import io
import re

from .._core.strings import encoding_of
from .document import File, Unreadable, Unrecognised

_HEAD_BYTES = 4096
_BLOCK_CHARACTERS = 1 << 20
_SAMPLE_LINES = 200
_NOT_TEXT = (
    ((b"SQLite format 3\0",), "is a database; for one of Fraise's, export from it with --db"),
    ((b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"), "is compressed; unpack it first"),
    ((b"%PDF-", b"{\\rtf", b"\xd0\xcf\x11\xe0"), "is a document; save it as text or CSV first"),
)
# Python decodes each byte that is not UTF-8 as one of these surrogates.
STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def detect(file: File) -> str:
    with file.open() as stream:
        head = stream.read(_HEAD_BYTES)
    if _is_blank(head):
        raise Unrecognised("is empty; check what wrote it")
    for signatures, problem in _NOT_TEXT:
        if head.startswith(signatures):
            raise Unrecognised(problem)
    # UTF-16 and UTF-32 have a byte-order mark or many NULs.
    is_wide = head.count(0) > len(head) // 20 or head.startswith((b"\xff\xfe", b"\xfe\xff"))
    if encoding := encoding_of(head if is_wide else _sample(file)):
        return encoding
    if b"\0" in head:
        raise Unrecognised("is not text, or is cut short; save it as text, Markdown, CSV or JSON")
    raise Unreadable(
        "the text is neither UTF-8 nor Western European; name its encoding with --encoding (such "
        "as cp1250, cp1251, cp932, gbk or cp949), or save it as UTF-8"
    )


def is_blank(file: File) -> bool:
    with file.open() as stream:
        return _is_blank(stream.read(_HEAD_BYTES))


def _is_blank(head: bytes) -> bool:
    """Whether these are all of a file's bytes, and only white space and byte-order marks."""
    return len(head) < _HEAD_BYTES and not head.strip(b"\xef\xbb\xbf\xff\xfe\0\r\n\t ")


def _sample(file: File) -> bytes:
    """Return some lines that are not UTF-8, or nothing if the file is mostly UTF-8.

    A few stray bytes in a UTF-8 file then spoil only their own lines, which are reported.
    """
    lines: list[str] = []
    # How many more valid characters than stray bytes the file has, leaving out ASCII.
    balance = 0
    with io.TextIOWrapper(file.open(), "utf-8", "surrogateescape") as text:
        while block := text.read(_BLOCK_CHARACTERS):
            if block.isascii():
                continue
            balance += _NOT_ASCII.subn("", block)[1] - STRAY_BYTE.subn("", block)[1]
            if len(lines) < _SAMPLE_LINES:
                lines += filter(STRAY_BYTE.search, block.splitlines(keepends=True))
    # A transcript that is being written may end in the middle of a character.
    is_cut = (
        file.name.endswith(".jsonl") and len(lines) == 1 and bool(STRAY_BYTE.match(lines[0][-1]))
    )
    sample = "" if balance >= 0 or is_cut else "".join(lines[:_SAMPLE_LINES])
    return sample.encode(errors="surrogateescape")
