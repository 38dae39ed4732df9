"""Word an answer for a model: terse text with one hit to a line, and hints on what to do next."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from msgspec.structs import replace

from .._core.answers import Answer, Briefed, Described, Forgotten, Hits, Recalled, Remembered
from .._core.facts import GraphName
from .._core.strings import plain
from .._core.times import day
from .._fql import Statement, quote, render, render_graph, render_labels, render_value
from .._language.excerpts import tokens
from ..models import Contribution, Description, Hit, Similar, Turn
from .definitions import Connection

EMPTY_GRAPH = "no hits: this graph holds nothing yet"
MORE_LABELS = "there are more labels: narrow it with topic:, entity:, since: or until:"
# A hint repeats a fact's text or a statement only up to these lengths.
_MAX_REPEATED_TEXT = 200
_MAX_REPEATED_STATEMENT = 400


def as_text(answer: Answer, hints: Sequence[str], zone: tzinfo | None) -> str:
    """Return the answer and its hints. Each line is escaped, so a fact cannot fake another."""
    warnings = [f"warning: {warning}" for warning in answer.warnings]
    return "\n".join(map(plain, [*_lines(answer, zone), *hints, *warnings]))


def _lines(answer: Answer, zone: tzinfo | None) -> Iterator[str]:
    match answer:
        case Forgotten(forgotten=count):
            yield f"forgot {_facts(count)}"
        case Remembered():
            yield from _stored(answer, zone)
        case Recalled():
            yield from _hits(answer.results, zone, answer.caller)
        case Briefed(results=brief):
            yield from (
                brief.text.split("\n") if brief else ["nothing is known yet that bears on this"]
            )
            if brief.degraded:
                yield f"note: {brief.degraded}"
        case Described():
            yield from _description(answer.results, zone)


def _stored(answer: Remembered, zone: tzinfo | None) -> Iterator[str]:
    outcome = "already known, and refreshed:" if answer.created is False else "remembered"
    yield f"{outcome} {answer.id}"
    if answer.similar:
        yield "similar facts, still current:"
        yield from (_dated(fact, zone) for fact in answer.similar)


def _hits(results: Hits, zone: tzinfo | None, caller: str | None) -> Iterator[str]:
    if results.total is not None:
        yield f"forget would erase {_facts(results.total)}"
    elif not (results.hits or results.truncated):
        yield "no hits"
    for hit in results.hits:
        yield from (f"  before: {_dated(turn, zone)}" for turn in hit.before)
        head = [hit.id, day(hit.timestamp, zone), f"{hit.score:.2f}", *render_labels(hit, caller)]
        yield f"{' '.join(head)} | {hit.value}"
        if hit.contributions:
            yield "  = " + ", ".join(map(_contribution, hit.contributions))
        yield from (f"  after: {_dated(turn, zone)}" for turn in hit.after)
    if results.degraded:
        yield f"note: {results.degraded}"


def _dated(fact: Turn | Similar, zone: tzinfo | None) -> str:
    return f"{fact.id} {day(fact.timestamp, zone)} | {fact.value}"


def _contribution(part: Contribution) -> str:
    via = "" if part.via is None else f" via {render_value(part.via)}"
    return f"{part.source}{via} {part.score:+.2f}"


def _description(results: Description, zone: tzinfo | None) -> Iterator[str]:
    start, end = results.start, results.end
    span = f", said from {day(start, zone)} to {day(end, zone)}" if start and end else ""
    yield _facts(results.facts) + span
    for kind, tallies in (("topics", results.topics), ("entities", results.entities)):
        if tallies:
            yield f"{kind}: " + ", ".join(f"{render_value(t.value)} ({t.facts})" for t in tallies)
    for one in results.threads:
        yield f"thread:{render_value(one.value)} ({one.facts}) {day(one.last, zone)} | {one.title}"


def _facts(count: int) -> str:
    return f"{count} fact{'' if count == 1 else 's'}"


def hints_for(answer: Answer, statement: Statement, connection: Connection) -> Iterator[str]:
    """Yield what the model should do next. Both the text and the structured content carry it."""
    if isinstance(answer, Remembered) and statement.replaces:
        yield f"it supersedes {', '.join(statement.replaces[:20])}, whose history is kept"
    match answer:
        case Forgotten(forgotten=0):
            yield "text must be exact and whole, so recall the fact and forget its id:"
        case Remembered() if answer.similar:
            text = statement.text or ""
            again = quote(text) if len(text) <= _MAX_REPEATED_TEXT else "'this same text'"
            yield (
                f"If one is now out of date: remember{_at(statement.graph)} {again} "
                "replaces:THAT_ID. Otherwise do nothing."
            )
        case Recalled(results=results):
            outdated = (hit for hit in results.hits if hit.newer and not hit.thread)
            for graph in dict.fromkeys(_graph_of(hit, statement) for hit in outdated):
                yield _newer_hint(graph)
            if results.truncated:
                yield _continuation_hint(results, statement, connection)
        case Briefed(results=brief) if brief.truncated:
            yield "there is more: raise budget:, or read a cut fact with recall id:ID"


def _newer_hint(graph: GraphName | None) -> str:
    return (
        "newer: names a later fact that may outdate that one. If it does, settle them: "
        f"remember{_at(graph)} 'the later fact''s exact text' replaces:OLD_ID; or, if that text "
        "does not say what it is about, a fuller one with replaces: for both"
    )


def read_whole_hint(cut: Sequence[Hit | Turn], statement: Statement) -> str:
    ways = dict.fromkeys(
        f"recall{_at(_graph_of(fact, statement))} id:{fact.id} budget:{tokens(fact.value)}"
        for fact in cut
    )
    return f"cut to fit; to read one whole: {'  or  '.join(ways)}"


def more_turns_hint(hit: Hit, statement: Statement) -> str:
    return (
        f"some turns around {hit.id} are left out: recall{_at(_graph_of(hit, statement))} id:ID "
        "around:3 reads on from any turn"
    )


def suggested(statement: Statement, fallback: str) -> str:
    """Write a statement for the model to send, or return `fallback` if it is too long to repeat."""
    text = render(statement)
    return text if len(text) <= _MAX_REPEATED_STATEMENT else fallback


def _continuation_hint(results: Hits, statement: Statement, connection: Connection) -> str:
    if results.total is not None:
        return f"only {results.count} are shown: recall with the same clauses lists the rest"
    if statement.searches or not results.hits:
        return "there is more: narrow the search, or give a larger budget: (in tokens)"
    # `after:` works in one graph, so a listing of several graphs needs a statement for each.
    own = connection.graph if statement.graph is None else statement.graph
    last = {own if hit.graph is None else hit.graph: hit.id for hit in results.hits}
    ways = []
    for graph in dict.fromkeys([own, *statement.also]):
        # With no `after:`, a project's graph must be named, or `me` would be listed with it again.
        named = statement.graph if graph == own and graph in last else graph
        onward = replace(statement, graph=named, also=(), after=last.get(graph))
        after = f" after:{onward.after}" if onward.after else ""
        ways.append(suggested(onward, f"recall{_at(named)} with the same clauses{after}"))
    return f"there is more; continue with: {'  and  '.join(ways)}"


def _graph_of(fact: Hit | Turn, statement: Statement) -> GraphName | None:
    return statement.graph if fact.graph is None else fact.graph


def _at(graph: GraphName | None) -> str:
    return "" if graph is None else render_graph(graph)
