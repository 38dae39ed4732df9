"""Find date expressions in a text, and reject look-alikes such as "this may break" or "3/4 cup".

Each language's pattern is compiled on first use. The only unbounded repetitions are possessive runs
of spaces and letters, so matching takes linear time.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

from . import words

# Not \w, since Chinese puts no space before a date or a word in Latin letters.
_LATIN, _CYRILLIC = "a-zß-ÿ", "а-яё"
WORD = re.compile(f"[{_LATIN}{_CYRILLIC}]+")
_ROLES = ("on", "since", "after", "before", "until", "from", "between", "to", "and")

# These are templates for regular expressions. {key} stands for any of the language's words under
# that key, <name:…> is a named field, and ~ is a gap between words. A "lead" is the preposition
# before a date, and a "tail" is the postposition after it.
_SPACED = r"""
    (?<![{letter}0-9_])(?=[{letter}0-9–—-])
    (?:(?:<offset:{number}>~)?<offset_unit:{units}>~(?={before}~|{after}~))??
    (?:<lead:{leads}>~|<dash:[-–—]>\s*+)?? (?:{fillers}~){0,2}?
    (?:<vague:{vague}>(?:-|~)(?:{fillers}~)?){0,2}?
    <time:
        (?:{weekdays},?~(?:{fillers}~)?)?
        (?: (?<![0-9][./-])(?<![$€£\#])(?:{numeric})(?![./-][0-9])
          | (?:<which:{this}|{last}>~)?
            (?:<day_first:{day}>{nth}?
               (?:(?:\s*+[-–]\s*+|~<joint:{to}|{and}>~(?:{fillers}~)?)<last_day:{day}>{nth}?)?
               (?:~(?:{of}~)?|-)?)?
            <month:{months}>{end}
            (?(day_first)|(?:\.?~(?:the~)?<day:{day}>{nth}?{end}(?![:.][0-9])
               (?:(?:[-–]|~<joint:{to}|{and}>~)<last_day:{day}>{nth}?{end}(?!~{months}{end}|:))?)?)
            (?:\.?{of_year}|-<year:{year}>)?
            (?:~<which:{last_after}>)?
        )
      | (?:q<quarter:[1-4]>|h<half:[12]>|<quarter:{ordinals}>~quarter(?=~of|~[0-9])
          |<half:{ordinals}>~{half}(?=~of~(?:{year}|(?:the|this|last)~year)))
        (?:{of_year}|~of~the~year)?
      | <year:{year}>[ -]?q<quarter:[1-4]>
      | <hours:{hours}> | <days:{days}>(?:~{part})?
      | {ago}~<ago:{number}>~<unit:{units}>
      | (?:<ago:{number}>~)?<unit:{units}>~<ago_word:{ago_after}>
      | (?:<which:{this}|{last}|{past}>~)?<weekday:{weekdays}>(?:~{part})?
        (?:~(?:{of}~|{on}~)?<week:{this}|{last}>~{week}|~<which:{last_after}>)?
      | <week:{this}|{last}>~{week},?~(?:{on}~)?<weekday:{weekdays}>
      | (?:<span:{number}>~)?<which:{this}|{last}|{past}>~(?:<span:{number}>~)?<unit:{units}>
      | <unit:{units}>~<which:{last_after}> | <unit:{weekend}>
      | (?<![0-9][.,/])(?<![$€£\#])<year:{year}>(?:[-–]<last_year:{year}>)?
        (?![-.,/][0-9])(?:~{year_after})?
    >{end}<possessive:'s{end}>?
    | (?<![{letter}]){skip}~(?:{weekdays}|{months}|{weekend}){end}
"""
_NUMERIC = r"""
    <year:{year}>
    (?:-<month:[01][0-9]>(?![-0-9])|[-/.]<month:[01]?[0-9]>[-/.]<day:{day}>(?:t[0-9:]{5,8}z?)?)
  | <first:{day}>(?:/<second:{day}>(?:/<year:{year}|[0-9]{2}>)?|-<second:{day}>-<year:{year}>)
  | <day:{day}><dotted:\.><month:[01]?[0-9]>\.(?:<year:{year}>|(?![0-9]))
"""
_OF_YEAR = r"""(?:,\s*+|~(?:{of}~)?)
    (?:<year:{year}>(?:~{year_after}{end})?
      | <years:{this}|{last}>~{year_unit}|{year_unit}~<years:{last_after}>)
"""
_UNSPACED = r"""
    (?:<lead:{leads}>~)?
    <time:
        (?:(?<![0-9])<year:{year}|[一二][〇零九][〇零一二三四五六七八九]{2}>~[年년]
          | <years:{years}>)?~[的の]?
        (?: (?<![0-9第十])<month:1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]>~[月월]
            (?!一次|天(?!气))份?
            (?:~<day:{number}>~[日号號일](?:~(?:{to}|-)~<last_day:{number}>~[日号號일])?
              | ~<third:{thirds}>)?
          | <half:{halves}> | 第?<quarter:[1-4一二三四]>~{quarter_unit}
          | (?<![a-z])q<quarter:[1-4]>(?![0-9])(?(year)|(?!))
          | (?(year)|(?(years)|(?!)))
        )
      | (?<![0-9./-])<year:{year}>[-/.]<month:[01]?[0-9]>[-/.]<day:{day}>(?![./-]?[0-9])
      | <hours:{hours}> | <days:{days}>{part}?
      | (?<![0-9.第])<ago:{number}>~[个個]?<unit:{units}>~<ago_word:{ago_after}>
      | <which:{past}>~<span:{number}>~[个個]?<unit:{units}>間?
      | (?:<week:{before_last}|{this}|{last}>[个個]?~)?
        (?: (?:[周週]|星期|礼拜|禮拜)<weekday:[一二三四五六]|[日天]>(?!(?<=[一日天]){not_weekday})
          | (?:[週주]の?~)?<weekday:{weekdays}>){part}?
      | <which:{before_last}|{this}|{last}>一?[个個]?~(?![天日年일년]|小|時|시)<unit:{units}>
      | <unit:{weekend}>
    >
    (?:~<tail:{tails}>)?(?:~{fillers}){0,2}
    | {coming}の?~(?:{number}[月월]|{weekdays})? | {skip}
"""


class Expression(NamedTuple):
    """A date expression in a text, including its prepositions and filler words."""

    start: int
    end: int
    # Where the date itself starts, after any preposition.
    date_start: int
    # The text of each <name:…> of the template that matched.
    fields: dict[str, str]
    # The members of `_ROLES` that its preposition can mean.
    roles: frozenset[str]
    language: "Language"


class Language:
    """One language's vocabulary from `words`, and the pattern that is built from it."""

    def __init__(self, table: dict[str, str]) -> None:
        self.table = table
        self.spaced = table is not words.EAST_ASIAN
        self._places: dict[str, dict[str, int]] = {}

    def positions(self, key: str) -> dict[str, int]:
        """Map each spelling under `key` to the position of its entry: "feb" gives 1."""
        if key not in self._places:
            self._places[key] = {
                spelling: place
                for place, entry in enumerate(self.table.get(key, "").split())
                for word in entry.replace("_", " ").split("/")
                for spelling in (word, _without_accents(word))
            }
        return self._places[key]

    def find(self, text: str) -> Iterator[Expression]:
        for match in self._pattern.finditer(text):
            fields = {
                name.partition("__")[0]: " ".join(value.split())
                for name, value in match.groupdict().items()
                if value
            }
            if "time" in fields:
                lead, tail = fields.get("lead"), fields.get("tail")
                roles = {role for role in _ROLES if lead in self.positions(role)}
                if tail:
                    roles |= {role for role in _ROLES if tail in self.positions(f"{role}_after")}
                if "dash" in fields:
                    roles.add("to")
                yield Expression(*match.span(), match.start("time"), fields, frozenset(roles), self)

    def _alternation(self, *keys: str, place: int | None = None) -> str:
        chosen = {w for k in keys for w, at in self.positions(k).items() if place in (None, at)}
        longest_first = sorted(chosen, key=lambda word: (-len(word), word))
        return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})".replace("\\ ", r"\s++")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        numerals = (
            self._alternation("counts") if self.spaced else "[一二两兩三四五六七八九十几]{1,3}"
        )
        gap = r"(?:\s++|(?<='))" if self.spaced else r"\s{0,2}"
        # A character class of one script compiles several times as fast as a class of both.
        letter = _CYRILLIC if self.table is words.RUSSIAN else _LATIN
        parts = {
            "letter": letter,
            "end": f"(?![{letter}0-9_])",
            "year": "(?:19|20)[0-9]{2}",
            "day": "[0-3]?[0-9]",
            "number": f"(?:[0-9]{{1,3}}|{numerals})",
            "leads": self._alternation(*_ROLES),
            "tails": self._alternation(*(f"{role}_after" for role in _ROLES)),
            "week": self._alternation("units", place=words.WEEK),
            "quarter_unit": self._alternation("units", place=words.QUARTER),
            "year_unit": self._alternation("units", place=words.YEAR),
            "weekend": self._alternation("units", place=words.WEEKEND),
        }
        source = _SPACED if self.spaced else _UNSPACED
        source = source.replace("{numeric}", _NUMERIC).replace("{of_year}", _OF_YEAR)
        # A field may occur several times, but group names must be unique, so repeats get a suffix.
        seen: set[str] = set()
        serial = count()

        def expand(match: re.Match[str]) -> str:
            field, key = match.groups()
            if field:
                name = f"{field}__{next(serial)}" if field in seen else field
                seen.add(field)
                return f"(?P<{name}>"
            if key:
                return parts.get(key) or self._alternation(key)
            return gap if match[0] == "~" else ")"

        return re.compile(re.sub(r"<(\w+):|\{([a-z_]+)\}|[>~]", expand, source), re.VERBOSE)


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    if max(word) > "ÿ":
        return word.replace("ё", "е")
    return unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode() or word


_SPACED_LANGUAGES = [Language(table) for table in words.SPACED]
_ENGLISH, *_OTHERS = _SPACED_LANGUAGES
_EAST_ASIAN = Language(words.EAST_ASIAN)
_NUMERIC_DATE = re.compile(
    r"[0-9](?:(?<=19|20)[0-9][0-9](?![0-9])|/[0-9]|\.[0-9]{1,2}\.(?![0-9])|(?<=\b[qh][1-4]))"
)
_DAY_WITH_DOT = re.compile(r"[0-9]\. ")
_RELATIVE = ("this", "last", "past", "last_after", "ago", "ago_after")


@cache
def _trigger_words() -> dict[str, list[Language]]:
    """Map trigger words to their languages. Every date without digits contains such a word."""
    triggers: dict[str, list[Language]] = {}
    for language in _SPACED_LANGUAGES:
        keys = ("months", "weekdays", "units", "days", "hours")
        phrases = {phrase for key in keys for phrase in language.positions(key)}
        for word in {max(reversed(WORD.findall(phrase)), key=len) for phrase in phrases}:
            triggers.setdefault(word, []).append(language)
    return triggers


_UNSPACED_TRIGGER = (
    "[今昨前]天|[今昨本]日|[今昨][早晚朝夜]|[月曜]"
    "|[0-9一二两兩三四五六七八九十几半今去昨前] ?[个個]?[年天日周週小時]"
    "|[周週][一二三四五六日天末]|[上这這本先今々个個][周週]|星期|[礼禮]拜|季度|半期"
    "|きのう|おととい"
    "|[월년]|요일|오늘|어제|어젯|그저?[께제]|올해|지난|이번|저번|반기|분기|주말"
    "|[0-9] ?[일주달시]"
)


def languages(text: str) -> list[Language]:
    """Return the languages in which the text may have a date.

    Most texts have none, and this cheap check saves compiling and running the patterns.
    """
    triggers, present = _trigger_words(), set(WORD.findall(text))
    triggered = set()
    for word in triggers.keys() & present:
        for language in triggers[word]:
            # German and Dutch spell some months as English does, so they need a second clue.
            if language is not _ENGLISH and _ENGLISH in triggers[word]:
                own = (_distinctive_leads(language) | _relative_words(language)) & present
                if not (own or _DAY_WITH_DOT.search(text)):
                    continue
            # A unit alone is not a date, and some are common words elsewhere: "an", "tag", "ore".
            stands_alone = language.positions("units").get(word) in (None, words.WEEKEND)
            if stands_alone or not present.isdisjoint(_relative_words(language)):
                triggered.add(language)
    if _NUMERIC_DATE.search(text):
        triggered.add(_ENGLISH)
        triggered.update(
            other for other in _OTHERS if not present.isdisjoint(_distinctive_leads(other))
        )
    found = [language for language in _SPACED_LANGUAGES if language in triggered]
    # Kana, Han and Hangul all come after ぁ in Unicode.
    if not text.isascii() and (re.search(_UNSPACED_TRIGGER, text) or (found and max(text) >= "ぁ")):
        found.append(_EAST_ASIAN)
    return found


@cache
def _relative_words(language: Language) -> frozenset[str]:
    """Return the words that make a unit into a date, such as "last" and "ago"."""
    phrases = [
        *(p for key in _RELATIVE for p in language.positions(key)),
        *language.positions("half"),
    ]
    extra = ["quarter"] if language is _ENGLISH else []
    return frozenset([*extra, *(WORD.findall(phrase)[0] for phrase in phrases)])


@cache
def _distinctive_leads(language: Language) -> frozenset[str]:
    """Return the prepositions of the language that are not also common in English."""
    roles = set(_ROLES) - {"to", "and"}
    leads = {WORD.findall(phrase)[0] for role in roles for phrase in language.positions(role)}
    return frozenset(leads - {"in", "a", "no", "ad", "van"})


_AMBIGUOUS = frozenset(words.AMBIGUOUS.split())
_FALSE_FRIENDS = frozenset(words.FALSE_FRIENDS.split())
_AFTER_A_TIME = frozenset(words.AFTER_A_TIME.split())
_MEASURES = frozenset(words.MEASURES.split())
_LABELS = tuple(words.LABELS.split())
_CONTEXT_CHARACTERS = 24
_FILE_ENDING = re.compile(r"\.[a-z]")


def is_date(found: Expression, text: str, low: str, present: set[str], in_range: bool) -> bool:
    """Return whether the expression really is a date, judging by the words around it.

    `low` is `text` in lower case, and `present` is the set of its words.
    """
    fields, language, lead = found.fields, found.language, found.fields.get("lead")
    time, name = fields["time"], fields.get("month") or fields.get("weekday") or ""
    before = low[max(0, found.date_start - _CONTEXT_CHARACTERS) : found.date_start].rstrip(" :")
    # A number after a word such as "version" is not a date.
    if time[0].isdigit() and not name.isalpha() and before.rpartition(" ")[2] in _LABELS:
        return False
    if not language.spaced:
        return True
    if time == name and _FILE_ENDING.match(low, found.end):  # A file, such as "march.csv".
        return False
    english = language.table is words.ENGLISH
    has_lead = in_range or "vague" in fields or bool(found.roles - {"to", "and", "from", "between"})
    following = WORD.match(low[found.end : found.end + _CONTEXT_CHARACTERS].lstrip())
    next_word = following[0] if following else ""
    ends_phrase = not next_word or next_word in _AFTER_A_TIME
    day, year = fields.get("day") or fields.get("day_first"), "year" in fields or "years" in fields

    # Words such as "hier" and "mars" need a sign that the text is in their language.
    if (name or fields.get("days")) in _FALSE_FRIENDS and not (day and (year or not next_word)):
        has_marker = not present.isdisjoint(language.positions("markers"))
        own_lead = has_lead and name and lead not in ("in", "a", "no")
        if not (has_marker or own_lead or (year and name != "mars") or time == "hoy"):
            return False
    # Words such as "May" and "March" need a day, a year or a preposition.
    if name in _AMBIGUOUS and not year:
        capital = text[low.find(name, found.date_start)].isupper()
        if name == "may" and next_word in _MEASURES and not has_lead:
            return False
        if name == "may" and not capital and not ends_phrase and "day" not in fields:
            return bool(day and has_lead) or lead in ("during", "since", "until")
        return bool(
            day or has_lead or "which" in fields or "week" in fields or "from" in found.roles
        )
    # "3/4" may be a fraction, and "1.2.2020" a version.
    if "first" in fields and not year:
        return has_lead and lead not in ("in", "at", "over") and (ends_phrase or not english)
    if "dotted" in fields:
        return (has_lead and (year or not english)) or (year and len(time) > len("1.2.2020"))
    if "quarter" in fields or "half" in fields:
        return year or not time[-1].isdigit() or (has_lead and "quarter" in fields)
    # A bare number such as 2048 may be an amount.
    if year and not name and "first" not in fields:
        if next_word in _MEASURES or not (has_lead or "from" in found.roles or time[-1].isalpha()):
            return False
        if "vague" in fields:
            return True
        if "on" in found.roles:
            return lead not in ("on", "at", "over", "around")
        return ends_phrase or not english
    if "unit" in fields:
        if "ago_word" in fields:
            return "ago" in fields or language.table is words.RUSSIAN
        # "The last day of the trip" is not yesterday.
        if next_word == "of" and fields.get("which") == "last" and "span" not in fields:
            return False
        return "which" in fields or "ago" in fields or has_lead
    return True
