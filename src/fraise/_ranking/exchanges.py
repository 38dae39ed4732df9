"""Choose the earlier exchanges of coding sessions that bear on a prompt, which are often none.

An exchange is a prompt and all that the agent did for it. A logistic regression gives each
candidate the probability that the coming answer will work on the same files. `make hooks`
measures it, and fits its weights.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from .._core.facts import BRANCH, FILES, USER, Fact
from .._language import analyser, prompts

MOST = 3
THRESHOLD = 0.25
BIAS = -3.68
WEIGHTS = {
    "prompt": 2.86,
    "task": 1.47,
    "paths": 3.53,
    "session": 2.38,
    "named file": 4.76,
    "edited file": 1.71,
    "branch": 0.95,
    "age": -0.02,
    "length": -0.28,
    "first": 0.7,
}
_REASONS = {
    "prompt": "shares the prompt's words",
    "task": "had a similar task",
    "paths": "edited files with names like the prompt's words",
    "session": "shares the words of this session's task",
    "named file": "edited a file that the prompt names",
    "edited file": "edited a file that this session has edited",
    "branch": "was on this branch",
}
_TRUNKS = (None, "main", "master", "develop", "trunk")
_PATH = re.compile(r"[\w@./-]*\w\.[A-Za-z]\w{0,9}\b")
# Two exchanges are on one subject if their tasks are this alike.
_SAME_SUBJECT = 0.5


@dataclass(eq=False)
class Exchange:
    # The prompt or, if that was a short follow-up, the last substantial prompt before it.
    task: Fact | None
    # The prompt, if it was stored, and then what the agent said.
    turns: list[Fact]
    # The terms of the task, and those of all the turns too.
    task_terms: set[int] = field(default_factory=set)
    terms: set[int] = field(default_factory=set)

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

    @cached_property
    def files(self) -> list[str]:
        return files_in(turn.meta for turn in self.turns)


def files_in(metas: Iterable[Mapping[str, object] | None]) -> list[str]:
    lists = (files for meta in metas if isinstance(files := (meta or {}).get(FILES), list))
    return list(dict.fromkeys(str(file) for files in lists for file in files))


class Request(NamedTuple):
    """The prompt, and the state of the session that sent it."""

    prompt: str
    terms: set[int]
    identifiers: set[str]
    # The terms of the session's previous task, and the files that it has edited.
    session_terms: set[int]
    edited: set[str]
    branch: str | None
    is_first: bool


class Rarity(NamedTuple):
    """How telling a term, a file or a time is in this project."""

    # The inverse document frequency of a term, and that of a file scaled to at most 1.
    term: Callable[[int], float]
    file: Callable[[str], float]
    # How many exchanges have edited files since a time.
    edits_since: Callable[[int], int]

    def weight(self, terms: Iterable[int]) -> float:
        return sum(self.term(term) ** 2 for term in terms)

    def cosine(self, ours: set[int], theirs: set[int]) -> float:
        shared = self.weight(ours & theirs)
        return shared and shared / math.sqrt(self.weight(ours) * self.weight(theirs))


class Choice(NamedTuple):
    exchange: Exchange
    reason: str


def features(request: Request, exchange: Exchange, rarity: Rarity) -> dict[str, float]:
    named = [name.lower().lstrip("./@") for name in _PATH.findall(request.prompt)]
    paths = {term for file in exchange.files for term in analyser.label_terms(file)}

    def files(is_wanted: Callable[[str], bool]) -> float:
        return math.log1p(sum(map(rarity.file, filter(is_wanted, exchange.files))))

    def is_named(file: str) -> bool:
        whole = f"/{file.lower()}"
        return any(whole.endswith(f"/{name}") or f"/{name}".endswith(whole) for name in named)

    return {
        "prompt": rarity.cosine(request.terms, exchange.terms),
        "task": rarity.cosine(request.terms, exchange.task_terms),
        "paths": rarity.cosine(request.terms, paths),
        "session": rarity.cosine(request.session_terms, exchange.terms),
        "named file": files(is_named),
        "edited file": files(request.edited.__contains__),
        "branch": float(request.branch not in _TRUNKS and request.branch == exchange.branch),
        "age": math.log1p(rarity.edits_since(exchange.said)),
        "length": math.log1p(len(request.terms)),
        "first": float(request.is_first),
    }


def probability(measured: Mapping[str, float]) -> float:
    return 1 / (
        1 + math.exp(-BIAS - sum(WEIGHTS[name] * value for name, value in measured.items()))
    )


def likely(request: Request, candidates: Sequence[Exchange], rarity: Rarity) -> list[Choice]:
    """Return the candidates that pass the threshold, the likeliest first."""
    scored = []
    for exchange in candidates:
        measured = features(request, exchange, rarity)
        if (chance := probability(measured)) >= THRESHOLD:
            strongest = sorted(_REASONS, key=lambda name: -WEIGHTS[name] * measured[name])
            why = " and ".join(_REASONS[name] for name in strongest[:2] if measured[name])
            scored.append((chance, Choice(exchange, f"{why} (probability {chance:.2f})")))
    return [choice for _, choice in sorted(scored, key=lambda pair: -pair[0])]


def latest_on_subject(choice: Choice, candidates: Sequence[Exchange], rarity: Rarity) -> Choice:
    """Replace an exchange with the last one on its subject, which may have undone it."""
    exchange = choice.exchange
    for other in sorted(candidates, key=lambda one: one.said):
        if other.said > exchange.said and _follows_up(exchange, other, rarity):
            exchange = other
    if exchange is choice.exchange:
        return choice
    return Choice(exchange, f"is the latest on the subject of one that {choice.reason}")


def _follows_up(earlier: Exchange, later: Exchange, rarity: Rarity) -> bool:
    ours, theirs = (one.task_terms - prompts.routine_terms() for one in (earlier, later))
    if rarity.cosine(ours, theirs) < _SAME_SUBJECT:
        return False
    if earlier.files:
        return 2 * len(set(earlier.files) & set(later.files)) >= len(earlier.files)
    # A follow-up that edits nothing is usually a chore, unless it speaks of the subject again.
    return later.task is later.turns[0] or bool(later.files)
