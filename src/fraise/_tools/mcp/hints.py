"""What a model should do next about an MCP answer. Both its text and its body carry these."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..._core.answers import Answer, Briefed, Forgotten, Hits, Recalled, Remembered
from ..._core.facts import GraphName
from ..._fql import Statement, quote, render, render_graph
from ..._language.excerpts import tokens
from ...models import Hit, Turn
from . import Connection

EMPTY_GRAPH = "no hits: this graph holds nothing yet"
MORE_LABELS = "there are more labels: narrow it with topic:, entity:, since: or until:"
_EXACT_TEXT = "text must be exact and whole, so recall the fact and forget its id:"
_REPEATED_CHARACTERS = 200


def of(answer: Answer, statement: Statement, connection: Connection) -> Iterator[str]:
    if isinstance(answer, Remembered) and statement.replaces:
        yield f"it supersedes {', '.join(statement.replaces[:20])}, whose history is kept"
    match answer:
        case Forgotten(forgotten=0):
            yield _EXACT_TEXT
        case Remembered() if answer.similar:
            text = statement.text or ""
            again = quote(text) if len(text) <= _REPEATED_CHARACTERS else "'this same text'"
            yield (
                f"If one is now out of date: remember{_at(statement.graph)} {again} "
                "replaces:THAT_ID. Otherwise do nothing."
            )
        case Recalled(results=results):
            outdated = (hit for hit in results.hits if hit.newer and not hit.thread)
            for graph in dict.fromkeys(_graph(hit, statement) for hit in outdated):
                yield _newer(graph)
            if results.truncated:
                yield _more(results, statement, connection)
        case Briefed(results=brief) if brief.truncated:
            yield "there is more: raise budget:, or read a cut fact with recall id:ID"


def _newer(graph: GraphName | None) -> str:
    return (
        "newer: names a later fact that may outdate that one. If it does, settle them: "
        f"remember{_at(graph)} 'the later fact''s exact text' replaces:OLD_ID; or, if that text "
        "does not say what it is about, a fuller one with replaces: for both"
    )


def read_whole(cut: Sequence[Hit | Turn], statement: Statement) -> str:
    ways = dict.fromkeys(
        f"recall{_at(_graph(fact, statement))} id:{fact.id} budget:{tokens(fact.value)}"
        for fact in cut
    )
    return f"cut to fit; to read one whole: {'  or  '.join(ways)}"


def more_turns(hit: Hit, statement: Statement) -> str:
    return (
        f"some turns around {hit.id} are left out: recall{_at(_graph(hit, statement))} id:ID "
        "around:3 reads on from any turn"
    )


def repeated(statement: Statement, instead: str) -> str:
    """The statement for the model to send, or `instead` if it is too long to repeat."""
    text = render(statement)
    return text if len(text) <= 2 * _REPEATED_CHARACTERS else instead


def _more(results: Hits, statement: Statement, connection: Connection) -> str:
    if results.total is not None:
        return f"only {results.count} are shown: recall with the same clauses lists the rest"
    if statement.searches or not results.hits:
        return "there is more: narrow the search, or give a larger budget: (in tokens)"
    # `after:` reads one graph, so a listing of several goes on in each by itself.
    own = connection.graph if statement.graph is None else statement.graph
    last = {own if hit.graph is None else hit.graph: hit.id for hit in results.hits}
    ways = []
    for graph in dict.fromkeys([own, *statement.also]):
        # Unless it is named, a project's graph would be read with `me` from the start again.
        named = statement.graph if graph == own and graph in last else graph
        onward = replace(statement, graph=named, also=(), after=last.get(graph))
        after = f" after:{onward.after}" if onward.after else ""
        ways.append(repeated(onward, f"recall{_at(named)} with the same clauses{after}"))
    return f"there is more; continue with: {'  and  '.join(ways)}"


def _graph(fact: Hit | Turn, statement: Statement) -> GraphName | None:
    return statement.graph if fact.graph is None else fact.graph


def _at(graph: GraphName | None) -> str:
    return "" if graph is None else render_graph(graph)
