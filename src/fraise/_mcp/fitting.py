"""Keep an answer small enough that no agent cuts it short or writes it to an overflow file.

A forget could not erase a fact from such a file.

FQL's own budget would not do. It counts only the facts' text, and leaves out one that is over it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from .._core.answers import Answer, Briefed, Described, Recalled
from .._core.strings import plain
from .._fql import Statement
from .._language import excerpts
from .._language.excerpts import width
from ..models import Hit, Turn
from . import wording

# This limits both the text and the structured content's JSON. Codex cuts an answer near 12,000.
ANSWER_BYTES = 10_000
# In an answer that is too large, each part is cut to these limits.
_HIT_BYTES = 2000
_ONLY_HIT_BYTES = 6000
_TURN_BYTES = 1000
_LABEL_BYTES = 200
_MAX_CONTRIBUTIONS = 8
_MAX_WARNINGS = 5
_OPENING_CHARACTERS = 80
# A line takes at least this much besides its text, which bounds how many hits are worth trying.
_LINE_OVERHEAD_BYTES = 24

# Says whether an answer fits, with these hints added.
Fits = Callable[[Answer, list[str]], bool]
# An answer, and hints on what was cut from it.
Fitted = tuple[Answer, list[str]]
_Fact = TypeVar("_Fact", Hit, Turn)


def fitted(answer: Answer, statement: Statement, fits: Fits) -> Fitted:
    """Return as much of the answer as fits. A `budget:` in the statement lifts the limit."""
    if isinstance(answer, Briefed):
        openings = [_opening(hit) for hit in answer.results.hits]
        answer = replace(answer, results=replace(answer.results, hits=openings))
    if statement.budget is not None or fits(answer, []):
        return answer, []
    if (unshown := len(answer.warnings) - _MAX_WARNINGS) > 0:
        warnings = [*answer.warnings[:_MAX_WARNINGS], f"and {unshown} more"]
        answer = replace(answer, warnings=warnings)
        if fits(answer, []):
            return answer, []
    match answer:
        case Recalled() if answer.results.hits:
            return _fit_hits(answer, statement, fits)
        case Briefed():
            return _fit_brief(answer, fits)
        case Described():
            return _fit_description(answer, fits)
    return answer, []


def _largest(last: int, version: Callable[[int], Fitted], fits: Fits) -> Fitted:
    """Return the largest of `version(0)` to `version(last)` that fits, or else the smallest."""
    return version(bisect_left(range(1, last + 1), True, key=lambda n: not fits(*version(n))))


class _Step(NamedTuple):
    hits: list[Hit]
    # The facts in `hits` that were shortened, as they were before.
    cut: list[Hit | Turn]
    # Whether the last hit has all of its neighbouring turns.
    has_all_turns: bool


def _fit_hits(answer: Recalled, statement: Statement, fits: Fits) -> Fitted:
    whole = answer.results
    steps = list(_steps(whole.hits, statement))

    def version(number: int) -> Fitted:
        hits, cut, has_all_turns = steps[number]
        truncated = whole.truncated or len(hits) < len(whole.hits) or not has_all_turns
        results = replace(whole, count=len(hits), hits=hits, truncated=truncated)
        hints = [wording.read_whole_hint(cut, statement)] if cut else []
        if not has_all_turns:
            hints.append(wording.more_turns_hint(hits[-1], statement))
        return replace(answer, results=results), hints

    return _largest(len(steps) - 1, version, fits)


def _steps(hits: list[Hit], statement: Statement) -> Iterator[_Step]:
    """Yield ever longer lists of hits. Each hit comes alone, then gains a turn on each side."""
    stems = excerpts.stems(statement.wording)
    hit_bytes = _ONLY_HIT_BYTES if len(hits) == 1 and not statement.around else _HIT_BYTES
    finished: list[Hit] = []
    cut: list[Hit | Turn] = []
    size = 0

    def shorten(fact: _Fact, max_bytes: int) -> _Fact:
        nonlocal size
        short = _shortened(fact, max_bytes, stems)
        if short != fact:
            cut.append(fact)
        size += len(short.value) + _LINE_OVERHEAD_BYTES
        return short

    for hit in hits:
        if size > ANSWER_BYTES:
            return
        shown = replace(
            shorten(hit, hit_bytes),
            # Slices keep the type, and JSON shows an empty list where it omits an empty tuple.
            before=hit.before[:0],
            after=hit.after[:0],
            contributions=hit.contributions[:_MAX_CONTRIBUTIONS],
        )
        reach = max(len(hit.before), len(hit.after))
        yield _Step([*finished, shown], cut.copy(), reach == 0)
        for at in range(reach):
            before = [shorten(turn, _TURN_BYTES) for turn in hit.before[::-1][at : at + 1]]
            after = [shorten(turn, _TURN_BYTES) for turn in hit.after[at : at + 1]]
            shown = replace(shown, before=[*before, *shown.before], after=[*shown.after, *after])
            yield _Step([*finished, shown], cut.copy(), at + 1 == reach)
        finished.append(shown)


def _shortened(fact: _Fact, max_bytes: int, stems: list[str]) -> _Fact:
    """Cut a fact's text to an excerpt around the query's words, and its labels to a few."""
    value, room = fact.value, max_bytes
    # An excerpt is measured by its width in tokens, so it is narrowed until its bytes fit too.
    while len(value) > max_bytes or _size(value) > max_bytes:
        room = min(room, width(fact.value)) * 7 // 8
        value = excerpts.excerpt(fact.value, room, stems)[: 2 * room]
    return replace(
        fact,
        value=value,
        topics=_first_labels(fact.topics),
        entities=_first_labels(fact.entities),
        # Part of a label would select nothing, so one that is too long is left out.
        source=fact.source if _size(fact.source or "") <= _LABEL_BYTES else None,
        meta=fact.meta if len(msgspec.json.encode(fact.meta)) <= 2 * _LABEL_BYTES else None,
    )


def _first_labels(labels: Sequence[str]) -> list[str]:
    room = _LABEL_BYTES
    return [label for label in labels if (room := room - _size(label) - 8) >= 0]


def _size(text: str) -> int:
    """Return the bytes that a text takes when it is escaped for a line or for JSON, at most."""
    return max(len(plain(text).encode()), len(msgspec.json.encode(text)))


def _opening(hit: Hit) -> Hit:
    """Cut a brief's hit to its first words, since the brief's own text already shows the fact."""
    is_long = len(hit.value) > _OPENING_CHARACTERS
    value = hit.value[:_OPENING_CHARACTERS] + "…" if is_long else hit.value
    return replace(hit, value=value, topics=[], entities=[], source=None, meta=None)


def _fit_brief(answer: Briefed, fits: Fits) -> Fitted:
    brief = answer.results

    def first_hits(count: int) -> Fitted:
        results = replace(brief, hits=brief.hits[:count])
        return replace(answer, results=results), []

    if fits(*first_hits(0)):
        return _largest(len(brief.hits), first_hits, fits)
    # The text alone can be too large, in a script that takes three or four bytes for a character.
    lines = brief.text.split("\n")

    def first_lines(count: int) -> Fitted:
        facts = sum(line.startswith("[") for line in lines[:count])
        text = "\n".join(lines[:count])
        results = replace(brief, text=text, count=facts, hits=[], truncated=True)
        return replace(answer, results=results), []

    return _largest(len(lines), first_lines, fits)


def _fit_description(answer: Described, fits: Fits) -> Fitted:
    whole = answer.results

    def first(count: int) -> Fitted:
        results = replace(
            whole,
            topics=whole.topics[:count],
            entities=whole.entities[:count],
            threads=whole.threads[:count],
        )
        return replace(answer, results=results), [wording.MORE_LABELS]

    return _largest(max(len(whole.topics), len(whole.entities), len(whole.threads)), first, fits)
