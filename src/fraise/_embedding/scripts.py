"""Which writing systems a model reads. All text in any other looks alike to it, so it sees none."""

from functools import lru_cache
from typing import NamedTuple

import regex

# Fewer letters than this are a symbol or a formula, and not writing.
_WRITING = 4


class Scripts(NamedTuple):
    """Unicode's names for those that it reads besides Latin, or else for those that it does not."""

    names: tuple[str, ...] = ()
    all_but: bool = False

    def readable(self, text: str) -> str:
        """Without the letters that it cannot read, and empty if those are much of the text."""
        if text.isascii() or (self.all_but and not self.names):
            return text
        foreign, known = _letters(self)
        rest, removed = foreign.subn(" ", text)
        return str(rest) if not removed or len(known.findall(rest)) >= 2 * removed else ""

    def miss(self, text: str) -> bool:
        """Whether it is writing of which the model would be shown nothing."""
        return not self.readable(text) and sum(map(str.isalpha, text)) >= _WRITING


LATIN = Scripts()


@lru_cache(maxsize=4)
def _letters(scripts: Scripts) -> tuple["regex.Pattern[str]", "regex.Pattern[str]"]:
    named = "".join(rf"\p{{scx={name}}}" for name in scripts.names)
    if scripts.all_but:
        # Not by extensions, as other scripts share those letters.
        known = rf"[\p{{L}}--[{named.replace('scx=', '')}]]"
    else:
        known = rf"[\p{{Latin}}[\p{{L}}&&[{named}]]]" if named else r"\p{Latin}"
    return regex.compile(rf"[\p{{L}}--{known}]\p{{M}}*", regex.V1), regex.compile(known, regex.V1)
