"""Find the expressions for times in a text. Each language is compiled when it is first met.

Nothing here repeats without a bound, except runs of spaces and letters that are never given back,
so the time taken is linear in the text.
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

# {key} is any of the language's words for it, <name:…> is a field, and ~ is a gap between words.
_SPACED = r"""
    (?<![{letter}0-9_])(?=[{letter}0-9–—-])
    (?:(?:<reach:{number}>~)?<reach_unit:{units}>~(?={before}~|{after}~))??
    (?:<lead:{leads}>~|<dash:[-–—]>\s*+)?? (?:{little}~){0,2}?
    (?:<vague:{vague}>(?:-|~)(?:{little}~)?){0,2}?
    <time:
        (?:{weekdays},?~(?:{little}~)?)?
        (?: (?<![0-9][./-])(?<![$€£\#])(?:{numeric})(?![./-][0-9])
          | (?:<which:{this}|{last}>~)?
            (?:<day_first:{day}>{nth}?
               (?:(?:\s*+[-–]\s*+|~<joint:{to}|{and}>~(?:{little}~)?)<last_day:{day}>{nth}?)?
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
    >{end}<owner:'s{end}>?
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
    (?:~<tail:{tails}>)?(?:~{little}){0,2}
    | {coming}の?~(?:{number}[月월]|{weekdays})? | {skip}
"""


class Found(NamedTuple):
    """An expression, with its little words."""

    start: int
    end: int
    # Where the time itself starts.
    core: int
    fields: dict[str, str]
    # Which of `_ROLES` its little words may have.
    roles: frozenset[str]
    language: "Language"


class Language:
    def __init__(self, table: dict[str, str]) -> None:
        self.table = table
        self.spaced = table is not words.EAST_ASIAN
        self._places: dict[str, dict[str, int]] = {}

    def places(self, key: str) -> dict[str, int]:
        """Each word under `key`, with the place of its entry."""
        if key not in self._places:
            self._places[key] = {
                spelling: place
                for place, entry in enumerate(self.table.get(key, "").split())
                for word in entry.replace("_", " ").split("/")
                for spelling in (word, _without_accents(word))
            }
        return self._places[key]

    def find(self, text: str) -> Iterator[Found]:
        for match in self._pattern.finditer(text):
            fields = {
                name.partition("__")[0]: " ".join(value.split())
                for name, value in match.groupdict().items()
                if value
            }
            if "time" in fields:
                lead, tail = fields.get("lead"), fields.get("tail")
                roles = {role for role in _ROLES if lead in self.places(role)}
                if tail:
                    roles |= {role for role in _ROLES if tail in self.places(f"{role}_after")}
                if "dash" in fields:
                    roles.add("to")
                yield Found(*match.span(), match.start("time"), fields, frozenset(roles), self)

    def _any(self, *keys: str, place: int | None = None) -> str:
        chosen = {w for k in keys for w, at in self.places(k).items() if place in (None, at)}
        longest_first = sorted(chosen, key=lambda word: (-len(word), word))
        return f"(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})".replace("\\ ", r"\s++")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        numerals = self._any("counts") if self.spaced else "[一二两兩三四五六七八九十几]{1,3}"
        gap = r"(?:\s++|(?<='))" if self.spaced else r"\s{0,2}"
        # A class of one script compiles several times as fast as one of both.
        letter = _CYRILLIC if self.table is words.RUSSIAN else _LATIN
        parts = {
            "letter": letter,
            "end": f"(?![{letter}0-9_])",
            "year": "(?:19|20)[0-9]{2}",
            "day": "[0-3]?[0-9]",
            "number": f"(?:[0-9]{{1,3}}|{numerals})",
            "leads": self._any(*_ROLES),
            "tails": self._any(*(f"{role}_after" for role in _ROLES)),
            "week": self._any("units", place=words.WEEK),
            "quarter_unit": self._any("units", place=words.QUARTER),
            "year_unit": self._any("units", place=words.YEAR),
            "weekend": self._any("units", place=words.WEEKEND),
        }
        source = _SPACED if self.spaced else _UNSPACED
        source = source.replace("{numeric}", _NUMERIC).replace("{of_year}", _OF_YEAR)
        # A field may come in several places, and a group's name in only one.
        seen: set[str] = set()
        serial = count()

        def expand(match: re.Match[str]) -> str:
            field, key = match.groups()
            if field:
                name = f"{field}__{next(serial)}" if field in seen else field
                seen.add(field)
                return f"(?P<{name}>"
            return (parts.get(key) or self._any(key)) if key else {">": ")", "~": gap}[match[0]]

        return re.compile(re.sub(r"<(\w+):|\{([a-z_]+)\}|[>~]", expand, source), re.VERBOSE)


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    if max(word) > "ÿ":
        return word.replace("ё", "е")
    return unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode() or word


_ENGLISH, *_OTHERS = map(Language, words.SPACED)
_EAST_ASIAN = Language(words.EAST_ASIAN)
_FIGURES = re.compile(
    r"[0-9](?:(?<=19|20)[0-9][0-9](?![0-9])|/[0-9]|\.[0-9]{1,2}\.(?![0-9])|(?<=\b[qh][1-4]))"
)
_DAY_WITH_DOT = re.compile(r"[0-9]\. ")
_RELATIVE = ("this", "last", "past", "last_after", "ago", "ago_after")


@cache
def _hints() -> dict[str, list[Language]]:
    """Words without which there is no time in a language, short of figures."""
    hints: dict[str, list[Language]] = {}
    for language in (_ENGLISH, *_OTHERS):
        keys = ("months", "weekdays", "units", "days", "hours")
        phrases = {phrase for key in keys for phrase in language.places(key)}
        for word in {max(reversed(WORD.findall(phrase)), key=len) for phrase in phrases}:
            hints.setdefault(word, []).append(language)
    return hints


@cache
def _unspaced_hint() -> re.Pattern[str]:
    return re.compile(
        "[今昨前]天|[今昨本]日|[今昨][早晚朝夜]|[月曜]"
        "|[0-9一二两兩三四五六七八九十几半今去昨前] ?[个個]?[年天日周週小時]"
        "|[周週][一二三四五六日天末]|[上这這本先今々个個][周週]|星期|[礼禮]拜|季度|半期"
        "|きのう|おととい"
        "|[월년]|요일|오늘|어제|어젯|그저?[께제]|올해|지난|이번|저번|반기|분기|주말"
        "|[0-9] ?[일주달시]"
    )


def languages(text: str) -> list[Language]:
    """Those in which `text` may name a time. Mostly there are none, and that is cheap to see."""
    hints, present = _hints(), set(WORD.findall(text))
    hinted = set()
    for word in hints.keys() & present:
        for language in hints[word]:
            # German and Dutch spell some months as English does, and each language costs time.
            if language is not _ENGLISH and _ENGLISH in hints[word]:
                own = (_own_leads(language) | _companions(language)) & present
                if not (own or _DAY_WITH_DOT.search(text)):
                    continue
            # A unit is no time alone, and some are common words elsewhere: "an", "tag", "ore".
            stands_alone = language.places("units").get(word) in (None, words.WEEKEND)
            if stands_alone or not present.isdisjoint(_companions(language)):
                hinted.add(language)
    if _FIGURES.search(text):
        hinted.add(_ENGLISH)
        hinted.update(other for other in _OTHERS if not present.isdisjoint(_own_leads(other)))
    found = [language for language in (_ENGLISH, *_OTHERS) if language in hinted] if hinted else []
    if not text.isascii() and (_unspaced_hint().search(text) or (hinted and max(text) >= "ぁ")):
        found.append(_EAST_ASIAN)
    return found


@cache
def _companions(language: Language) -> frozenset[str]:
    phrases = [*(p for key in _RELATIVE for p in language.places(key)), *language.places("half")]
    extra = ["quarter"] if language is _ENGLISH else []
    return frozenset([*extra, *(WORD.findall(phrase)[0] for phrase in phrases)])


@cache
def _own_leads(language: Language) -> frozenset[str]:
    leads = {WORD.findall(phrase)[0] for role in _ROLES[:7] for phrase in language.places(role)}
    return frozenset(leads - {"in", "a", "no", "ad", "van"})
