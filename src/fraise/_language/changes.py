"""Cues in a text's wording that it updates another text."""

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
# This captures the word or two that was given up, such as "Jenkins" in "we left Jenkins for X".
_GIVEN_UP = re.compile(
    r"\b(?:from(?=.* to )|off|left|quit|dropped|ditched|removed|retired|replac(?:ed|es|ing)"
    r"|instead of|in place of|no longer|stopped using)"
    r"((?: (?!(?:to|for|with|by|and|in|on|as|because)\b)[\w.+#/-]+){1,2})"
    r"|(?:从|不再|弃用|放弃)([^到改换迁搬，。]{1,12})"
)
_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty)\b"
)
# The statuses of a decision that is not in force.
INACTIVE_STATUSES = (
    "super[sc]eded|rejected|deprecated|withdrawn|obsoleted?|replaced|declined|abandoned|retired"
    "|cancell?ed|reverted|revoked|archived|outdated|not accepted|abgelehnt|ersetzt|veraltet"
    "|verworfen|rejetée?|remplacée?|obsolète|rechazad[oa]|reemplazad[oa]|obsolet[oa]"
)
# A decision's status, in the form that imported notes have: "Use Redis (rejected, 2023-02-01): …".
_STATUS = re.compile(
    rf"(?:^|\()(?:(?P<over>{INACTIVE_STATUSES})|accepted|approved|adopted)\b[^():]{{0,90}}\)?:"
)
_SAME_WORDS, _SAME_SHARE = 3, 0.6
_SPEAKER = re.compile(r"\w[\w .'-]{0,30}: ")


class Wording:
    """Properties of a short text's wording, each computed on first use."""

    def __init__(self, text: str) -> None:
        self.text, self._lower = text, text.lower()

    @cached_property
    def terms(self) -> set[int]:
        return set(analyser.word_terms(self.text))

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(self._lower)

    @cached_property
    def word_pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self.words))

    @cached_property
    def mentions_change(self) -> bool:
        return bool(_CHANGE.search(self._lower))

    @cached_property
    def given_up_terms(self) -> set[int]:
        """The terms of whatever the text says was given up."""
        found = _GIVEN_UP.findall(self._lower) if self.mentions_change else []
        return analyser.phrase_terms(" ".join(map("".join, found))) if found else set()

    @cached_property
    def numbers(self) -> set[str]:
        return set(_NUMBER.findall(self._lower))

    def gives_up(self, earlier: "Wording") -> set[int]:
        """Return the terms of the earlier text that this one says were given up."""
        return self.given_up_terms and self.given_up_terms & earlier.terms

    def clearly_outdates(self, earlier: "Wording") -> bool:
        """Return whether this restates the earlier text with a new value, or abandons its value."""
        # These count the words that the two texts share at their start, and then at their end.
        start = _common_prefix_length(self.words, earlier.words)
        end = _common_prefix_length(self.words[start:][::-1], earlier.words[start:][::-1])
        if start >= _SAME_WORDS and start + end >= len(earlier.words) * _SAME_SHARE:
            return start + end < min(len(self.words), len(earlier.words))
        return bool(self.gives_up(earlier))


def _common_prefix_length(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def speaker(text: str) -> str:
    """Return the speaker's prefix of a turn, such as "Noor: ", or an empty string."""
    return found[0] if (found := _SPEAKER.match(text)) else ""


def is_in_force(text: str) -> bool | None:
    """Return whether a decision record is accepted, or None if the text has no such status."""
    start = text[:400]
    status = _STATUS.search(start.lower()) if ":" in start else None
    return None if status is None else not status["over"]


def have_different_entities(entities: list[str], others: list[str]) -> bool:
    """Return whether both facts have entities, and share none of them."""
    return bool(entities and others) and set(entities).isdisjoint(others)


def dice(first: Set[object], second: Set[object]) -> float:
    """Return the Dice coefficient of two sets."""
    return 2 * len(first & second) / (len(first) + len(second) or 1)
