"""The settings between `---` lines at the top of a note.

They are picked out rather than parsed, since those that people type are often not valid YAML.
"""

import re

_SETTING = re.compile(r"""["']?([\w-]+(?:[ ./][\w-]+){0,3})["']?\s*[:=]\s*(.*)""")
# These tell a program how to show or load the note, and say nothing about its subject.
_FOR_PROGRAMS = re.compile(
    r"layout|template|slug|permalink|draft|publish(?:ed)?|weight|order|toc|math|lang|id|uid|uuid"
    r"|css ?class(?:es)?|globs|paths|always ?apply|apply ?to|trigger|(?:allowed )?tools|model"
    r"|argument hint|colou?r|icon|image|banner|cover|comments|hide|parent|has children|metadata"
    r"|(?:sidebar|nav|dg|kanban|excalidraw|redirect) .*"
    r"|(?:date |last )?(?:updated|modified)|lastmod"
)


def split(lines: list[str]) -> tuple[dict[str, list[str]], int]:
    """Each setting's lines by its name in lower case, and how many lines the whole block takes."""
    fences = [line.strip() for line in lines[:200]]
    if not fences or fences[0] not in ("---", "+++") or fences[0] not in fences[1:]:
        return {}, 0
    end = fences.index(fences[0], 1)
    settings: dict[str, list[str]] = {}
    values = None
    for line in lines[1:end]:
        if setting := _SETTING.fullmatch(line.rstrip()):
            values, value = settings.setdefault(setting[1].lower(), []), setting[2]
        elif not line.strip() or line.startswith("#"):
            continue
        elif values is not None and line[0] in " \t-":
            value = line.strip().removeprefix("- ")
        else:
            return {}, 0  # Prose between two rules.
        if value.strip("|>-"):
            values.append(value[1:-1] if value[0] == value[-1] and value[0] in "'\"" else value)
    return (settings, end + 1) if settings else ({}, 0)


def is_for_programs(name: str) -> bool:
    return bool(_FOR_PROGRAMS.fullmatch(re.sub("[-_]", " ", name)))
