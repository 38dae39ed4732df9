"""Read the settings at the top of a note: between `---` lines, or as Logseq's `name:: value`.

No YAML library is used, since what people type is often not valid YAML (`title: Bees: a guide`).
"""

import re
from itertools import takewhile

_SETTING = re.compile(r"""["']?([^\s:=#"'-][^:="]{0,59}?)["']?\s*[:=]:?\s*(.*)""")
_PROPERTY = re.compile(r"[\w.-]+::(?: .*)?")
# A comment follows a quoted value or a list, or has a space after its sign, unlike "Flat #12".
_COMMENTED = re.compile(r"""("[^"]*"|'[^']*'|\[.*?\])\s+#.*|(.*?)(?:^|\s)#(?:\s.*)?""")
_CLOSING_FENCES = {"---": ("---", "..."), "+++": ("+++",)}
# These tell a program how to show or load the note, and say nothing about its subject.
_FOR_PROGRAMS = re.compile(
    r"layout|template|slug|permalink|draft|publish(?:ed)?|public|weight|order|toc|math|lang|id|uid"
    r"|uuid|css ?class(?:es)?|globs|paths|always ?apply|apply ?to|trigger|(?:allowed )?tools|model"
    r"|argument hint|colou?r|icon|image|banner|cover|comments|hide|parent|has children|metadata"
    r"|(?:sidebar|nav|dg|kanban|excalidraw|redirect) .*|latitude|longitude|altitude|filters"
    r"|(?:date |last )?(?:updated|modified)|lastmod"
)


def split(lines: list[str]) -> tuple[dict[str, list[str]], int]:
    """Return each setting's values by its name in lower case, and the number of lines taken.

    Lines that are not settings are kept under an empty name, so that they cost no other setting.
    """
    block, taken = _block(lines)
    settings: dict[str, list[str]] = {}
    name, is_literal = None, False
    for line in block:
        if not line.strip() or line.startswith(("#", "[")):  # A comment, or a TOML table's name.
            continue
        if setting := _SETTING.fullmatch(line):
            name, value = setting[1].lower(), setting[2]
            is_literal = value.startswith(("|", ">"))
        elif name is None:
            return {}, 0  # This is prose between two horizontal rules.
        elif line[0] in " \t-]":
            value = line.strip().removeprefix("- ")
        else:
            name, value, is_literal = "", line, True
        if not is_literal and (commented := _COMMENTED.fullmatch(value)):
            value = (commented[1] or commented[2]).rstrip()
        if value.strip("|>-[],"):
            unquoted = value[1:-1] if value[0] == value[-1] and value[0] in "'\"" else value
            settings.setdefault(name, []).append(unquoted)
    is_prose = name is None or len(settings.get("", ())) >= max(len(settings), 1)
    return ({}, 0) if is_prose else (settings, taken)


def is_for_programs(name: str) -> bool:
    return bool(_FOR_PROGRAMS.fullmatch(re.sub("[-_]", " ", name)))


def _block(lines: list[str]) -> tuple[list[str], int]:
    """Return the lines that hold the settings, and the index of the first line after them."""
    start = next((at for at, line in enumerate(lines) if line), 0)
    if closing := _CLOSING_FENCES.get(lines[start].strip()):
        ends = (at for at in range(start + 1, len(lines)) if lines[at].strip() in closing)
        end = next(ends, start)
        return lines[start + 1 : end], end + 1
    properties = list(takewhile(_PROPERTY.fullmatch, lines[start:]))
    return properties, start + len(properties)
