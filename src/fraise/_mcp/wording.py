"""An answer as terse text. Every line is escaped whole, so users' text can never start one."""

from collections.abc import Iterator

from .._facts import Body
from .._fql import Statement, render_value
from .._plain import plain

EMPTY_GRAPH = "no hits: this graph holds nothing yet"


def of(body: Body, statement: Statement) -> str:
    warnings = [f"warning: {warning}" for warning in body.get("warnings", ())]
    return "\n".join(map(plain, [*_lines(body, statement), *warnings]))


def _lines(body: Body, statement: Statement) -> Iterator[str]:
    if "forgotten" in body:
        hint = "; text must be exact and whole, so recall the fact and forget its id:"
        yield f"forgot {_facts(body['forgotten'])}{'' if body['forgotten'] else hint}"
    elif "results" not in body:
        yield from _remembered(body, statement)
    elif "hits" in body["results"]:
        yield from _hits(body["results"])
    else:
        yield from _description(body["results"])


def _remembered(body: Body, statement: Statement) -> Iterator[str]:
    yield f"{'remembered' if body['created'] else 'already known, and refreshed:'} {body['id']}"
    if similar := body.get("similar"):
        yield "similar facts, still current:"
        yield from (f"{fact['id']} {fact['timestamp'][:10]} | {fact['value']}" for fact in similar)
        # replaces: refuses a text that a current fact has, as this one now does. Forgetting it
        # first is harmless only while it has no past of its own.
        if body["created"] and statement.replaces is None:
            repair = f"forget id:{body['id']}, then remember this again with replaces:THAT_ID"
        else:
            repair = "forget id:THAT_ID"
        yield f"If one is now out of date: {repair}. Otherwise do nothing."


def _hits(results: Body) -> Iterator[str]:
    if "total" in results:
        yield f"forget would erase {_facts(results['total'])}"
    elif not (results["hits"] or results.get("truncated")):
        yield "no hits"
    for hit in results["hits"]:
        yield _hit(hit)
        if parts := hit.get("contributions"):
            yield "  = " + ", ".join(map(_contribution, parts))
    if results.get("truncated") and "total" not in results:
        yield "there is more: raise top: or budget:, or continue a listing with after:LAST_ID"
    if degraded := results.get("degraded"):
        yield f"note: {degraded}"


def _hit(hit: Body) -> str:
    """The text comes last, so that it cannot pass for a label."""
    labels = [("topic", name) for name in hit.get("topics", ())]
    labels += [("entity", name) for name in hit.get("entities", ())]
    labels += [(name, hit[name]) for name in ("thread", "source", "replaced_by") if name in hit]
    shown = "".join(f" {name}:{render_value(value)}" for name, value in labels)
    return f"{hit['id']} {hit['timestamp'][:10]} {hit['score']:.2f}{shown} | {hit['value']}"


def _contribution(part: Body) -> str:
    via = f" via {render_value(part['via'])}" if "via" in part else ""
    return f"{part['source']}{via} {part['score']:+.2f}"


def _description(results: Body) -> Iterator[str]:
    start, end = results["start"], results["end"]
    yield _facts(results["facts"]) + (f", said from {start[:10]} to {end[:10]}" if start else "")
    for kind in ("topics", "entities", "threads"):
        if tallies := [f"{render_value(t['value'])} ({t['facts']})" for t in results[kind]]:
            yield f"{kind}: {', '.join(tallies)}"


def _facts(count: int) -> str:
    return f"{count} fact{'' if count == 1 else 's'}"
