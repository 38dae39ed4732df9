"""Tell a time from what only looks like one: "this may break", "3/4 cup", "version 1.2.2020"."""

import re

from . import words
from .patterns import WORD, Found

_DOUBTFUL = frozenset(words.DOUBTFUL.split())
_BORROWED = frozenset(words.BORROWED.split())
_AFTER_A_TIME = frozenset(words.AFTER_A_TIME.split())
_MEASURES = frozenset(words.MEASURES.split())
_LABELS = tuple(words.LABELS.split())
_NEAR = 24
_FILE_ENDING = re.compile(r"\.[a-z]")


def is_time(found: Found, text: str, low: str, present: set[str], in_range: bool) -> bool:
    """`low` is `text` in lower case, and `present` its words."""
    fields, language = found.fields, found.language
    time, name = fields["time"], fields.get("month") or fields.get("weekday") or ""
    before = low[max(0, found.core - _NEAR) : found.core].rstrip(" :")
    if time[0].isdigit() and not name.isalpha() and before.rpartition(" ")[2] in _LABELS:
        return False
    if not language.spaced:
        return True
    if time == name and _FILE_ENDING.match(low, found.end):
        return False
    english = language.table is words.ENGLISH
    led = in_range or "vague" in fields or bool(found.roles - {"to", "and", "from", "between"})
    following = WORD.match(low[found.end : found.end + _NEAR].lstrip())
    next_word = following[0] if following else ""
    closed = not next_word or next_word in _AFTER_A_TIME
    day, year = fields.get("day") or fields.get("day_first"), "year" in fields or "years" in fields

    if (name or fields.get("days")) in _BORROWED and not (day and (year or not next_word)):
        signed = not present.isdisjoint(language.places("signs"))
        own_lead = led and name and fields.get("lead") not in ("in", "a", "no")
        if not (signed or own_lead or (year and name != "mars") or time == "hoy"):
            return False
    if name in _DOUBTFUL and not year:
        capital = text[low.find(name, found.core)].isupper()
        if name == "may" and next_word in _MEASURES and not led:
            return False
        if name == "may" and not capital and not closed and "day" not in fields:
            return bool(day and led) or fields.get("lead") in ("during", "since", "until")
        return bool(day or led or "which" in fields or "week" in fields or "from" in found.roles)
    if "first" in fields and not year:
        return led and fields.get("lead") not in ("in", "at", "over") and (closed or not english)
    if "dotted" in fields:
        return (led and (year or not english)) or (year and len(time) > len("1.2.2020"))
    if "quarter" in fields or "half" in fields:
        return year or not time[-1].isdigit() or (led and "quarter" in fields)
    if year and not name and "first" not in fields:
        plainly = "on" in found.roles and fields["lead"] not in ("on", "at", "over", "around")
        if next_word in _MEASURES or not (led or "from" in found.roles or time[-1].isalpha()):
            return False
        if "on" in found.roles and not (plainly or "vague" in fields):
            return False
        return plainly or "vague" in fields or closed or not english
    if "unit" in fields:
        if "ago_word" in fields:
            return "ago" in fields or language.table is words.RUSSIAN
        # "The last day of the trip" is not yesterday.
        if next_word == "of" and fields.get("which") == "last" and "span" not in fields:
            return False
        return "which" in fields or "ago" in fields or led
    return True
