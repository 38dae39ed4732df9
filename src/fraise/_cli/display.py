"""Show an answer: laid out for a terminal, and as tab-separated lines in a pipe."""

import sys

import msgspec

from .._facts import Body
from .._fql import render_value
from .._plain import plain_json
from .terminal import counted, notice, plain, say, styled

_NO_HITS = {"results": {"count": 0, "hits": []}}


def show(body: Body | None, as_json: bool = False) -> None:
    if as_json:
        # An empty graph's answer has no body over HTTP, and a script still needs JSON.
        print(plain_json(msgspec.json.encode(body or _NO_HITS).decode()))
        return
    if body is None:
        say("no hits: this graph holds nothing yet")
        return
    for warning in body.get("warnings", ()):
        notice(warning)
    if "results" not in body:
        print(_written(body))
    elif "hits" in body["results"]:
        _show_hits(body["results"])
    else:
        _show_description(body["results"])


def _written(body: Body) -> str:
    if "forgotten" in body:
        return f"forgot {counted(body['forgotten'], 'fact')}"
    fact_id = str(body.get("id", "ok"))
    if not sys.stdout.isatty():
        return fact_id
    return f"{'remembered' if body.get('created', True) else 'refreshed'} {styled(fact_id, 'cyan')}"


def _show_hits(results: Body) -> None:
    if degraded := results.get("degraded"):
        notice(degraded)
    for hit in results["hits"]:
        print(_laid_out(hit) if sys.stdout.isatty() else _in_columns(hit))
        for part in hit.get("contributions", ()):
            via = f" via {plain(part['via'])}" if "via" in part else ""
            print(f"\t{part['score']:+.3f}\t{part['source']}{via}")
    if "total" in results:
        say(f"forget would erase {counted(results['total'], 'fact')}")
    elif results.get("truncated"):
        say("there is more: raise top: or budget:, or go on with a listing by after:ID")
    elif not results["hits"]:
        say("no hits")


def _in_columns(hit: Body) -> str:
    columns = hit.get("id", ""), hit["timestamp"], f"{hit['score']:.3f}", plain(hit["value"])
    return "\t".join(columns)


def _laid_out(hit: Body) -> str:
    labels = [("topic", name) for name in hit.get("topics", ())]
    labels += [("entity", name) for name in hit.get("entities", ())]
    labels += [(name, hit[name]) for name in ("thread", "source", "replaced_by") if name in hit]
    clauses = " ".join(f"{name}:{plain(render_value(value))}" for name, value in labels)
    details = f"{hit['timestamp'][:10]}  score {hit['score']:.2f}  {clauses}".rstrip()
    text = "\n".join(map(plain, hit["value"].split("\n")))
    return (
        f"{styled(text, 'bold')}\n  {styled(hit.get('id', ''), 'cyan')}  {styled(details, 'dim')}"
    )


def _show_description(results: Body) -> None:
    span = (
        f", said from {results['start'][:10]} to {results['end'][:10]}" if results["start"] else ""
    )
    pending = f"; {results['pending']:,} not embedded yet" if results["pending"] else ""
    print(counted(results["facts"], "fact") + span + pending)
    for clause, name in (("topic", "topics"), ("entity", "entities"), ("thread", "threads")):
        for tally in results[name]:
            value = plain(render_value(tally["value"]))
            print(tally["facts"], styled(f"{clause}:", "dim") + value, sep="\t")
