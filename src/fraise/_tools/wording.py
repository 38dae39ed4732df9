"""An answer as terse text for a model. A fact's text cannot pass for a line or a label."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from .._core.answers import Answer, Briefed, Described, Forgotten, Hits, Recalled, Remembered
from .._core.strings import plain
from .._core.times import day
from .._fql import render_labels, render_value
from ..models import Contribution, Description, Hit, Similar, Turn

NOTHING_TO_TELL = "nothing is known yet that bears on this"
# In a framework's tools, where no budget can be asked for.
_FACT_CHARACTERS, _TURN_CHARACTERS = 4_000, 1_000


def of(answer: Answer, hints: Sequence[str], zone: tzinfo | None) -> str:
    warnings = [f"warning: {warning}" for warning in answer.warnings]
    return "\n".join(map(plain, [*_lines(answer, zone), *hints, *warnings]))


def hit(found: Hit, labelled: bool, zone: tzinfo | None = None, caller: str | None = None) -> str:
    """MCP's tools take FQL, so they show the labels that it filters by. A framework's do not."""
    if labelled:
        date = day(found.timestamp, zone)
        return " ".join(
            [found.id, date, f"{found.score:.2f}", *render_labels(found, caller), "|", found.value]
        )
    marks = ["pinned"] * found.pinned + [f"newer: {found.newer}"] * bool(found.newer)
    marks += [f"key: {render_value(found.key)}"] if found.key else []
    marks += ["read-only"] * (found.graph is not None)
    return "\n".join(
        [
            *(item(turn, ["turn before"], _TURN_CHARACTERS) for turn in found.before),
            item(found, marks),
            *(item(turn, ["turn after"], _TURN_CHARACTERS) for turn in found.after),
        ]
    )


def item(
    fact: Hit | Turn | Similar, marks: Sequence[str] = (), most: int = _FACT_CHARACTERS
) -> str:
    """A fact as a framework's tools list it."""
    text = fact.value[:most]
    if cut := len(fact.value) - len(text):
        text += f"… ({cut} more characters)"
    label = ", ".join([str(fact.id), day(fact.timestamp), *marks])
    return f"- [{label}] " + "\n  ".join(text.splitlines())


def _lines(answer: Answer, zone: tzinfo | None) -> Iterator[str]:
    match answer:
        case Forgotten(forgotten=count):
            yield f"forgot {_facts(count)}"
        case Remembered():
            yield from _stored(answer, zone)
        case Recalled():
            yield from _hits(answer.results, zone, answer.caller)
        case Briefed(results=brief):
            yield from brief.text.split("\n") if brief else [NOTHING_TO_TELL]
            if brief.degraded:
                yield f"note: {brief.degraded}"
        case Described():
            yield from _description(answer.results, zone)


def _stored(answer: Remembered, zone: tzinfo | None) -> Iterator[str]:
    outcome = "already known, and refreshed:" if answer.created is False else "remembered"
    yield f"{outcome} {answer.id}"
    if answer.similar:
        yield "similar facts, still current:"
        yield from (
            f"{fact.id} {day(fact.timestamp, zone)} | {fact.value}" for fact in answer.similar
        )


def _hits(results: Hits, zone: tzinfo | None, caller: str | None) -> Iterator[str]:
    if results.total is not None:
        yield f"forget would erase {_facts(results.total)}"
    elif not (results.hits or results.truncated):
        yield "no hits"
    for found in results.hits:
        yield from (_neighbour("before", turn, zone) for turn in found.before)
        yield hit(found, labelled=True, zone=zone, caller=caller)
        if found.contributions:
            yield "  = " + ", ".join(map(_contribution, found.contributions))
        yield from (_neighbour("after", turn, zone) for turn in found.after)
    if results.degraded:
        yield f"note: {results.degraded}"


def _neighbour(side: str, turn: Turn, zone: tzinfo | None) -> str:
    return f"  {side}: {turn.id} {day(turn.timestamp, zone)} | {turn.value}"


def _contribution(part: Contribution) -> str:
    via = "" if part.via is None else f" via {render_value(part.via)}"
    return f"{part.source}{via} {part.score:+.2f}"


def _description(results: Description, zone: tzinfo | None) -> Iterator[str]:
    start, end = results.start, results.end
    yield _facts(results.facts) + (
        f", said from {day(start, zone)} to {day(end, zone)}" if start and end else ""
    )
    for kind in ("topics", "entities"):
        if tallies := [f"{render_value(t.value)} ({t.facts})" for t in getattr(results, kind)]:
            yield f"{kind}: {', '.join(tallies)}"
    for one in results.threads:
        yield f"thread:{render_value(one.value)} ({one.facts}) {day(one.last, zone)} | {one.title}"


def _facts(count: int) -> str:
    return f"{count} fact{'' if count == 1 else 's'}"
