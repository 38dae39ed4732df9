"""Keep an answer small enough that no agent cuts it, or saves it to a file that nothing erases.

FQL's own budget would not do. It counts only the facts' text, and leaves out one that is over it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ..._core.answers import Answer, Briefed, Described, Recalled
from ..._core.strings import plain
from ..._fql import Statement
from ..._language import excerpts
from ..._language.excerpts import width
from ...models import Hit, Turn
from . import hints

# Of the text, and of the structured content as JSON. Codex cuts an answer near 12,000.
ANSWER_BYTES = 10_000
_ONLY_HIT_BYTES, _HIT_BYTES, _TURN_BYTES, _LABEL_BYTES = 6000, 2000, 1000, 200
_CONTRIBUTIONS, _WARNINGS = 8, 5
_OPENING_CHARACTERS = 80
# No line of an answer is shorter, so this tells how many are worth trying.
_LEAST_BYTES = 24

# Whether an answer fits, with these hints added.
Fits = Callable[[Answer, list[str]], bool]
Fitted = tuple[Answer, list[str]]
_Fact = TypeVar("_Fact", Hit, Turn)


def fitted(answer: Answer, statement: Statement, fits: Fits) -> Fitted:
    """As much of it as fits, and hints on what was cut. A `budget:` lifts the limit."""
    if isinstance(answer, Briefed):
        openings = [_opening(hit) for hit in answer.results.hits]
        answer = replace(answer, results=replace(answer.results, hits=openings))
    if statement.budget is not None or fits(answer, []):
        return answer, []
    if (unshown := len(answer.warnings) - _WARNINGS) > 0:
        answer = replace(answer, warnings=[*answer.warnings[:_WARNINGS], f"and {unshown} more"])
        if fits(answer, []):
            return answer, []
    match answer:
        case Recalled() if answer.results.hits:
            return _hits(answer, statement, fits)
        case Briefed():
            return _brief(answer, fits)
        case Described():
            return _description(answer, fits)
    return answer, []


def _most(count: int, first: Callable[[int], Fitted], fits: Fits) -> Fitted:
    """The largest of `first(0)` to `first(count)` that fits, or else the smallest."""
    return first(bisect_left(range(1, count + 1), True, key=lambda n: not fits(*first(n))))


def _hits(answer: Recalled, statement: Statement, fits: Fits) -> Fitted:
    whole, stems = answer.results.hits, excerpts.stems(statement.wording)
    share = _ONLY_HIT_BYTES if len(whole) == 1 and not statement.around else _HIT_BYTES
    # Each hit comes alone, and then with one more turn on each side at a time.
    steps: list[tuple[list[Hit], list[Hit | Turn], bool]] = []
    room = ANSWER_BYTES
    kept: list[Hit] = []
    cut: list[Hit | Turn] = []

    def shortened(fact: _Fact, most: int) -> _Fact:
        nonlocal room
        short = _shortened(fact, most, stems)
        if short != fact:
            cut.append(fact)
        room -= len(short.value) + _LEAST_BYTES
        return short

    def growing(hit: Hit) -> Iterator[tuple[Hit, bool]]:
        reach = max(len(hit.before), len(hit.after))
        shown = replace(shortened(hit, share), before=hit.before[:0], after=hit.after[:0])
        shown = replace(shown, contributions=hit.contributions[:_CONTRIBUTIONS])
        yield shown, not reach
        for at in range(reach):
            before = [shortened(turn, _TURN_BYTES) for turn in hit.before[::-1][at : at + 1]]
            after = [shortened(turn, _TURN_BYTES) for turn in hit.after[at : at + 1]]
            shown = replace(shown, before=[*before, *shown.before], after=[*shown.after, *after])
            yield shown, at + 1 == reach

    for hit in whole:
        if room < 0:
            break
        for shown, is_complete in growing(hit):
            steps.append(([*kept, shown], [*cut], is_complete))
        kept = steps[-1][0]

    def first(step: int) -> Fitted:
        shown, cut_facts, is_complete = steps[step]
        truncated = answer.results.truncated or len(shown) < len(whole) or not is_complete
        results = replace(answer.results, count=len(shown), hits=shown, truncated=truncated)
        notes = [hints.read_whole(cut_facts, statement)] if cut_facts else []
        if not is_complete:
            notes.append(hints.more_turns(shown[-1], statement))
        return replace(answer, results=results), notes

    return _most(len(steps) - 1, first, fits)


def _shortened(fact: _Fact, most: int, stems: list[str]) -> _Fact:
    value, room = fact.value, most
    while len(value) > most or _size(value) > most:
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
    """In bytes, as text or as JSON, which escape different characters."""
    return max(len(plain(text).encode()), len(msgspec.json.encode(text)))


def _opening(hit: Hit) -> Hit:
    """A brief's text has all that its budget allows, so its hits only say which facts those are."""
    value = hit.value[:_OPENING_CHARACTERS] + "…" * (len(hit.value) > _OPENING_CHARACTERS)
    return replace(hit, value=value, topics=[], entities=[], source=None, meta=None)


def _brief(answer: Briefed, fits: Fits) -> Fitted:
    brief = answer.results

    def first_hits(count: int) -> Fitted:
        results = replace(brief, hits=brief.hits[:count])
        return replace(answer, results=results), []

    if fits(*first_hits(0)):
        return _most(len(brief.hits), first_hits, fits)
    # Some scripts take three or four bytes for a character.
    lines = brief.text.split("\n")

    def first_lines(count: int) -> Fitted:
        facts = sum(line.startswith("[") for line in lines[:count])
        text = "\n".join(lines[:count])
        results = replace(brief, text=text, count=facts, hits=[], truncated=True)
        return replace(answer, results=results), []

    return _most(len(lines), first_lines, fits)


def _description(answer: Described, fits: Fits) -> Fitted:
    whole = answer.results

    def first(count: int) -> Fitted:
        kinds = whole.topics[:count], whole.entities[:count], whole.threads[:count]
        results = replace(whole, topics=kinds[0], entities=kinds[1], threads=kinds[2])
        return replace(answer, results=results), [hints.MORE_LABELS]

    return _most(max(len(whole.topics), len(whole.entities), len(whole.threads)), first, fits)
