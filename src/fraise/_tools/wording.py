"""An answer as terse text for a model. A fact's text cannot pass for a line or a label."""

from collections.abc import Iterator

from .._answers import Answer, Described, Forgotten, Hits, Recalled
from .._fql import Statement, render_labels, render_value
from .._plain import plain
from ..models import Contribution, Description, Hit
from .similar import Stored

EMPTY_GRAPH = "no hits: this graph holds nothing yet"
# In a framework's tools, where no budget can be asked for.
_FACT_CHARACTERS = 4_000


def of(answer: Answer, statement: Statement) -> str:
    warnings = [f"warning: {warning}" for warning in answer.warnings]
    return "\n".join(map(plain, [*_lines(answer, statement), *warnings]))


def hit(found: Hit, labelled: bool) -> str:
    """MCP's tools take FQL, so they show the labels that it filters by. A framework's do not."""
    date = (found.timestamp or "")[:10]
    if labelled:
        return " ".join(
            [found.id, date, f"{found.score:.2f}", *render_labels(found), "|", found.value]
        )
    text = found.value[:_FACT_CHARACTERS]
    if cut := len(found.value) - len(text):
        text += f"… ({cut} more characters)"
    return f"- [{found.id}, {date}] " + "\n  ".join(text.splitlines())


def _lines(answer: Answer, statement: Statement) -> Iterator[str]:
    match answer:
        case Forgotten(forgotten=count):
            hint = "; text must be exact and whole, so recall the fact and forget its id:"
            yield f"forgot {_facts(count)}{'' if count else hint}"
        case Stored():
            yield from _stored(answer, statement)
        case Recalled():
            yield from _hits(answer.results)
        case Described():
            yield from _description(answer.results)


def _stored(answer: Stored, statement: Statement) -> Iterator[str]:
    outcome = "already known, and refreshed:" if answer.created is False else "remembered"
    yield f"{outcome} {answer.id}"
    if answer.similar:
        yield "similar facts, still current:"
        yield from (f"{fact.id} {fact.timestamp[:10]} | {fact.value}" for fact in answer.similar)
        # replaces: refuses a text that a current fact has, as this one now does. Forgetting it
        # first is harmless only while it has no past of its own.
        if answer.created and statement.replaces is None:
            repair = f"forget id:{answer.id}, then remember this again with replaces:THAT_ID"
        else:
            repair = "forget id:THAT_ID"
        yield f"If one is now out of date: {repair}. Otherwise do nothing."


def _hits(results: Hits) -> Iterator[str]:
    if results.total is not None:
        yield f"forget would erase {_facts(results.total)}"
    elif not (results.hits or results.truncated):
        yield "no hits"
    for found in results.hits:
        yield hit(found, labelled=True)
        if found.contributions:
            yield "  = " + ", ".join(map(_contribution, found.contributions))
    if results.truncated and results.total is None:
        yield "there is more: raise top: or budget:, or continue a listing with after:LAST_ID"
    if results.degraded:
        yield f"note: {results.degraded}"


def _contribution(part: Contribution) -> str:
    via = "" if part.via is None else f" via {render_value(part.via)}"
    return f"{part.source}{via} {part.score:+.2f}"


def _description(results: Description) -> Iterator[str]:
    start, end = results.start, results.end
    yield _facts(results.facts) + (
        f", said from {start[:10]} to {end[:10]}" if start and end else ""
    )
    for kind in ("topics", "entities", "threads"):
        if tallies := [f"{render_value(t.value)} ({t.facts})" for t in getattr(results, kind)]:
            yield f"{kind}: {', '.join(tallies)}"


def _facts(count: int) -> str:
    return f"{count} fact{'' if count == 1 else 's'}"
