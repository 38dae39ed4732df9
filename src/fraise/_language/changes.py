"""What a text's wording says about whether it brings news of another."""

import re
from collections.abc import Set
from functools import cached_property
from itertools import pairwise, takewhile
from operator import eq

from . import analyser

WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CHANGE = re.compile(
    r"\b(?:now|no longer|anymore|instead|as of|these days|currently|since|until|after|following"
    r"|new|newly|previous\w*|mov(?:ed|ing)|switch\w+|chang(?:ed|ing)|replac\w+|migrat\w+|ported"
    r"|left|quit|stopped|started|dropped|ditched|removed|retired|took over|handed|became"
    r"|appointed|promoted"
    r"|rais(?:ed|ing)|increas\w+|lowered|reduced|cut|bumped|improved|reached|extended"
    r"|upgrad\w+|downgrad\w+|updated|renam\w+|rewr\w+|postponed|rescheduled|cancell?ed|closed"
    r"|deleted|jetzt|nicht mehr|désormais|maintenant|ahora|ya no|agora|теперь|больше не)\b"
    r"|现在|如今|不再|改[成为用到]|换[成了到]|搬[到去家]|迁[到移]|変更|変わ|이제|바꿨"
)
# What was given up, as in "we left Jenkins for Buildkite": a word or two, and not what follows.
_LEFT = re.compile(
    r"\b(?:from(?=.* to )|off|left|quit|dropped|ditched|removed|retired|replac(?:ed|es|ing)"
    r"|instead of|in place of|no longer|stopped using)"
    r"((?: (?!(?:to|for|with|by|and|in|on|as|because)\b)[\w.+#/-]+){1,2})"
    r"|(?:从|不再|弃用|放弃)([^到改换迁搬，。]{1,12})"
)
_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b"
)
# The statuses of a decision that is not in force.
OVER = (
    "super[sc]eded|rejected|deprecated|withdrawn|obsoleted?|replaced|declined|abandoned|retired"
    "|cancell?ed|reverted|revoked|archived|outdated|not accepted|abgelehnt|ersetzt|veraltet"
    "|verworfen|rejetée?|remplacée?|obsolète|rechazad[oa]|reemplazad[oa]|obsolet[oa]"
)
# As a note's facts carry them: "Use Redis (rejected, 2023-02-01): …".
_STATUS = re.compile(rf"(?:^|\()(?:(?P<over>{OVER})|accepted|approved|adopted)\b[^():]{{0,90}}\)?:")
_SAME_WORDS, _SAME_SHARE = 3, 0.6
_SPEAKER = re.compile(r"\w[\w .'-]{0,30}: ")


class Wording:
    """Of a short text. Each trait is worked out when it is first asked for."""

    def __init__(self, text: str) -> None:
        self.text, self._low = text, text.lower()

    @cached_property
    def terms(self) -> set[int]:
        return set(analyser.word_terms(self.text))

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(self._low)

    @cached_property
    def word_pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self.words))

    @cached_property
    def tells_of_change(self) -> bool:
        return bool(_CHANGE.search(self._low))

    @cached_property
    def left_behind(self) -> set[int]:
        """The terms of what it says was given up."""
        found = _LEFT.findall(self._low) if self.tells_of_change else []
        return analyser.phrase_terms(" ".join(map("".join, found))) if found else set()

    @cached_property
    def numbers(self) -> set[str]:
        return set(_NUMBER.findall(self._low))

    def gives_up(self, earlier: "Wording") -> set[int]:
        """The terms of the earlier text that this one says were given up."""
        return self.left_behind and self.left_behind & earlier.terms

    def plainly_outdates(self, earlier: "Wording") -> bool:
        """Whether it is the same sentence with another value, or gives up something in that."""
        start = _same_at_start(self.words, earlier.words)
        end = _same_at_start(self.words[start:][::-1], earlier.words[start:][::-1])
        if start >= _SAME_WORDS and start + end >= len(earlier.words) * _SAME_SHARE:
            return start + end < min(len(self.words), len(earlier.words))
        return bool(self.gives_up(earlier))


def _same_at_start(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def speaker(text: str) -> str:
    """The "Noor: " that a turn opens with, or nothing."""
    return found[0] if (found := _SPEAKER.match(text)) else ""


def is_in_force(text: str) -> bool | None:
    """None unless it is from a record of a decision that was taken, or that is over."""
    status = _STATUS.search(start.lower()) if ":" in (start := text[:400]) else None
    return None if status is None else not status["over"]


def filed_apart(entities: list[str], others: list[str]) -> bool:
    """Whether two facts are filed under different subjects, however alike they read."""
    return bool(entities and others) and set(entities).isdisjoint(others)


def dice(first: Set[object], second: Set[object]) -> float:
    """The share of their items that two sets have in common."""
    return 2 * len(first & second) / (len(first) + len(second) or 1)
