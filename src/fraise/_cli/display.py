"""Show an answer: laid out for a terminal, and as tab-separated lines in a pipe."""

import sys
from collections.abc import Sequence

import msgspec

from .._core.answers import Answer, Briefed, Described, Forgotten, Hits, Recalled, Remembered
from .._core.facts import write_graph_name
from .._core.strings import plain_json
from .._core.times import day
from .._fql import render_labels, render_value
from ..models import Description, Hit, Turn
from .terminal import counted, notice, plain, say, styled


def show_json(body: object) -> None:
    print(plain_json(msgspec.json.encode(body).decode()))


def show(answer: Answer | None, as_json: bool = False) -> None:
    if as_json:
        # An empty graph's answer has no body over HTTP, and a script still needs JSON.
        show_json(answer or Recalled(Hits(0, [])))
        return
    if answer is None:
        say("no hits: this graph holds nothing yet")
        return
    for warning in answer.warnings:
        notice(warning)
    match answer:
        case Forgotten():
            print(f"forgot {counted(answer.forgotten, 'fact')}")
        case Remembered():
            verb, fact_id = (
                "refreshed" if answer.created is False else "remembered",
                answer.id or "ok",
            )
            print(f"{verb} {styled(fact_id, 'cyan')}" if sys.stdout.isatty() else fact_id)
            for fact in answer.similar:
                say(f"similar: {fact.id}  {day(fact.timestamp)}  {plain(fact.value)}")
        case Briefed(results=brief):
            if brief.degraded:
                notice(brief.degraded)
            if brief:
                print(brief)
            else:
                say("nothing to tell")
        case Recalled():
            _show_hits(answer.results)
        case Described():
            _show_description(answer.results)


def _show_hits(results: Hits) -> None:
    if results.degraded:
        notice(results.degraded)
    for hit in results.hits:
        _show_turns(hit.before)
        print(_laid_out(hit) if sys.stdout.isatty() else _columns(hit, f"{hit.score:.3f}"))
        for part in hit.contributions:
            via = "" if part.via is None else f" via {plain(part.via)}"
            print(f"\t{part.score:+.3f}\t{part.source}{via}")
        _show_turns(hit.after)
    if results.total is not None:
        say(f"forget would erase {counted(results.total, 'fact')}")
    elif results.truncated:
        say("there is more: raise top: or budget:, or go on with a listing by after:ID")
    elif not results.hits:
        say("no hits")


def _show_turns(turns: Sequence[Turn]) -> None:
    for turn in turns:
        if sys.stdout.isatty():
            print(styled(f"  {turn.id}  {plain(turn.value)}", "dim"))
        else:
            print(_columns(turn, ""))


def _columns(fact: Hit | Turn, score: str) -> str:
    graph = [] if fact.graph is None else [plain(write_graph_name(fact.graph))]
    return "\t".join([fact.id, fact.timestamp or "", score, plain(fact.value), *graph])


def _laid_out(hit: Hit) -> str:
    clauses = plain(" ".join(render_labels(hit)))
    details = f"{day(hit.timestamp)}  score {hit.score:.2f}  {clauses}".rstrip()
    text = "\n".join(map(plain, hit.value.split("\n")))
    return f"{styled(text, 'bold')}\n  {styled(hit.id, 'cyan')}  {styled(details, 'dim')}"


def _show_description(results: Description) -> None:
    start, end = results.start, results.end
    span = f", said from {day(start)} to {day(end)}" if start and end else ""
    pending = f"; {results.pending:,} not embedded yet" if results.pending else ""
    print(counted(results.facts, "fact") + span + pending)
    for clause, name in (("topic", "topics"), ("entity", "entities"), ("thread", "threads")):
        for tally in getattr(results, name):
            label = styled(f"{clause}:", "dim") + plain(render_value(tally.value))
            about = (day(tally.last), plain(tally.title)) if clause == "thread" else ()
            print(tally.facts, label, *about, sep="\t")
