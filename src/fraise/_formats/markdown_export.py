"""Write the current facts as Markdown, for reading. A fact's text is never taken for markup."""

import re
from collections.abc import Iterable, Iterator

from .._facts import GraphName
from .export import Record

_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[#+=-]")
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def lines(graph: GraphName, records: Iterable[Record]) -> Iterator[bytes]:
    yield f"# Graph {_inline(str(graph))}\n".encode()
    day = None
    for record in records:
        if (said := (record.said or "")[:10]) != day:
            day = said
            yield f"\n## {day}\n\n".encode()
        about = [
            f"{name}: {_inline(', '.join(filter(None, values)))}"
            for name, values in (
                ("id", [record.id]),
                ("topics", record.topics),
                ("entities", record.entities),
                ("thread", [record.thread]),
                ("source", [record.source]),
            )
            if any(values)
        ]
        text = [_escaped(line.strip()) for line in record.text.splitlines() if line.strip()]
        yield ("- " + "  \n  ".join([*text, f"*{'; '.join(about)}*"]) + "\n").encode()


def _inline(text: str) -> str:
    return _escaped(" ".join(text.split()))


def _escaped(line: str) -> str:
    return _CONTROL.sub("\ufffd", _NUMBERED.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line)))
