"""An exchange of a coding session, which is a prompt and all that the agent did for it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .._core.facts import BRANCH, FILES, USER, Fact
from .._language import prompts

TRUNKS = (None, "main", "master", "develop", "trunk")
_COMPARED_CHARACTERS = 1000


class Correction(NamedTuple):
    """When a fact was superseded, and the terms that its new version dropped and kept."""

    at: int
    dropped: set[int]
    kept: set[int]

    @classmethod
    def of(cls, old: Fact, new: Fact) -> "Correction":
        before, after = (prompts.subject(fact.text[:_COMPARED_CHARACTERS]) for fact in (old, new))
        return cls(old.valid_to or 0, before - after, before & after)


@dataclass(eq=False)
class Exchange:
    # The prompt or, if that was a short follow-up, the last substantial prompt before it.
    task: Fact | None
    # The prompt, if it was stored, and then what the agent said.
    turns: list[Fact]
    # The terms of the task, and those of all the turns too.
    task_terms: set[int] = field(default_factory=set)
    terms: set[int] = field(default_factory=set)
    corrections: Sequence[Correction] = ()

    def was_corrected(self, terms: set[int]) -> bool:
        """Say whether a sentence with these terms repeats a fact that has been corrected since."""
        about = terms | self.task_terms
        return any(
            one.at > self.said and one.dropped and one.dropped <= terms and one.kept & about
            for one in self.corrections
        )

    @property
    def answers(self) -> list[Fact]:
        return [turn for turn in self.turns if not turn.text.startswith(USER)]

    @property
    def last(self) -> Fact:
        return self.turns[-1]

    @property
    def said(self) -> int:
        return self.last.said or 0

    @property
    def branch(self) -> str | None:
        branch = (self.last.meta or {}).get(BRANCH)
        return branch if isinstance(branch, str) else None

    def is_on_other_branch(self, branch: str | None) -> bool:
        """Return whether the exchange was on a branch that is neither this one nor a trunk."""
        return self.branch not in (branch, *TRUNKS)

    @cached_property
    def files(self) -> list[str]:
        return files_in(turn.meta for turn in self.turns)


def files_in(metas: Iterable[Mapping[str, object] | None]) -> list[str]:
    lists = (files for meta in metas if isinstance(files := (meta or {}).get(FILES), list))
    return list(dict.fromkeys(str(file) for files in lists for file in files))


class Choice(NamedTuple):
    exchange: Exchange
    reason: str
    # A sentence of its answer that must be told.
    sentence: str = ""


class Prompt(NamedTuple):
    """The prompt, and the state of the session that sent it."""

    text: str
    terms: set[int]
    identifiers: set[str]
    # The terms of the session's previous task, and the files that it has edited.
    session_terms: set[int]
    edited: set[str]
    branch: str | None
    is_first: bool


class Rarity(NamedTuple):
    """Measures of how rare a term or a file is in this project, and of how old a time is."""

    # The inverse document frequency of a term, and that of a file scaled to at most 1.
    term: Callable[[int], float]
    file: Callable[[str], float]
    # How many exchanges have edited files since a time.
    edits_since: Callable[[int], int]

    def weight(self, terms: Iterable[int]) -> float:
        return sum(self.term(term) ** 2 for term in terms)

    def share(self, ours: set[int], theirs: set[int]) -> float:
        """Return how much of our terms' rarity is in theirs, from 0 to 1."""
        return sum(map(self.term, ours & theirs)) / (sum(map(self.term, ours)) or 1)

    def cosine(self, ours: set[int], theirs: set[int]) -> float:
        shared = self.weight(ours & theirs)
        return shared and shared / math.sqrt(self.weight(ours) * self.weight(theirs))
