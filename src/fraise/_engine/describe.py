"""Say what a graph holds: its counts and labels, and the anchors nearest to an unknown one."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from itertools import chain
from string import ascii_lowercase, digits

import numpy as np

from .._core import secrets
from .._core.facts import (
    ASSISTANT,
    ENTITY,
    TITLE,
    TOPIC,
    USER,
    Filter,
    GraphName,
    anchor_digest,
    anchor_digests,
    anchor_name,
    thread_digest,
)
from .._core.times import stamp
from .._fql import clause_warning, render_graph, render_value
from .._index.index import Facet, Index
from .._index.scope import select
from .._language import analyser, prompts, questions
from .._store import Reader
from ..models import Description, Tally, ThreadTally
from .call import Call

SUGGESTED_GRAPHS = 5
_MOST_WARNINGS = 3
_SUGGESTIONS = 3
# A name with one typo is looked for among all anchors. Any other near match is looked for among the
# anchors that the latest facts use most.
_RECENT_FACTS = 20_000
_MOST_USED = 300
_LONGEST = 48
_TYPED_CHARACTERS = ascii_lowercase + digits + " -_"
# A thread's title is taken from one of its first turns. Enough of each is read to detect a secret.
_TITLE_TURNS, _TITLE_BYTES = 8, 2000
# A turn is substantial if it has this many terms besides stop words and small talk.
_SUBSTANTIAL_TERMS = 2
_SMALL_TALK = (
    "hi hello hey good morning afternoon evening today thanks thank please help question need "
    "hope well ok okay yes 你好 您好"
)
_TITLE_CHARACTERS = 80


def nothing() -> Description:
    return Description(0, 0, None, None, [], [], [])


def description(call: Call, reader: Reader, index: Index, counts_pending: bool) -> Description:
    wanted = call.filter()
    if not len(rows := select(index, wanted, reader).rows()):
        call.warnings += unknown_anchors(call, reader, index)
        return nothing()
    said = index.said[rows]
    return Description(
        facts=len(rows),
        pending=int((~index.embedded[rows]).sum()) if counts_pending else 0,
        start=stamp(int(said.min())),
        end=stamp(int(said.max())),
        topics=_named(reader, index, index.anchor_facets(rows, TOPIC, call.top)),
        entities=_named(reader, index, index.anchor_facets(rows, ENTITY, call.top)),
        threads=_threads(reader, index, index.thread_facets(rows, call.top)),
    )


def elsewhere(call: Call, held: list[tuple[GraphName, int]]) -> Description:
    """Describe a default graph that is empty, and suggest some graphs that hold facts."""
    if held:
        named = ", ".join(
            f"{render_graph(name)} ({facts})" for name, facts in held[:SUGGESTED_GRAPHS]
        )
        more = " and more, which `fraise graphs` lists" if len(held) > SUGGESTED_GRAPHS else ""
        call.warnings.append(
            f"the default graph is empty, but there are facts in {named}{more}. "
            f"Try: describe{render_graph(held[0][0])}"
        )
    return Description(0, 0, None, None, [], [], [], [name for name, _ in held[:SUGGESTED_GRAPHS]])


def size(index: Index) -> tuple[int, int, int]:
    """Count the vertices (facts and anchors), the edges between them, and the callers' vectors."""
    rows = index.current[: index.size].nonzero()[0]
    anchors = index.anchors_of(rows)[0]
    return len(rows) + len(np.unique(anchors)), len(anchors), int(index.caller.counts(rows).sum())


def unknown_anchors(call: Call, reader: Reader, index: Index) -> list[str]:
    """Return a warning for each of the statement's anchors that no fact has."""
    named = [("topic", TOPIC, value) for value in call.statement.topics]
    named += [("entity", ENTITY, value) for value in call.statement.entities]
    unknown = [
        anchor for anchor in named if not _existing(index, anchor[1], [anchor_name(anchor[2])])
    ]
    return [_warning(call, reader, index, *anchor) for anchor in unknown[:_MOST_WARNINGS]]


def _named(reader: Reader, index: Index, found: list[Facet]) -> list[Tally]:
    """Name each facet from one of its facts, since the index holds only digests."""
    keys = index.key[list({facet.row for facet in found})].tolist()
    names: dict[int, str] = {}
    for _, topics, entities, thread in reader.labels(keys):
        names.update(zip(anchor_digests(topics, entities), topics + entities, strict=True))
        names[thread_digest(thread)] = thread
    return [Tally(names[facet.digest], facet.facts) for facet in found]


def _threads(reader: Reader, index: Index, found: list[Facet]) -> list[ThreadTally]:
    if not found:
        return []
    openers = index.first_turns([facet.digest for facet in found], _TITLE_TURNS)
    threads = []
    for facet, tally in zip(found, _named(reader, index, found), strict=True):
        # A filter by id: can find a thread that has no current turn.
        keys = openers[facet.digest] or [index.key.item(facet.row)]
        title = _title(reader, keys)
        last = stamp(index.said.item(facet.row))
        threads.append(ThreadTally(tally.value, tally.facts, _shortened(title), last))
    return threads


def _title(reader: Reader, keys: list[int]) -> str:
    """Return a thread's own title, or else its opening. Each turn is read only if it is needed."""
    heads = (reader.heads([key], _TITLE_BYTES)[key] for key in keys)
    first, meta = next(heads)
    if isinstance(given := meta.get(TITLE), str) and given.strip():
        return given
    return _opening(chain([first], (text for text, _ in heads)))


def _opening(turns: Iterable[str]) -> str:
    """Return the first substantial turn that is not the assistant's, or else the nearest to it."""
    others = []
    for turn in turns:
        text = turn.removeprefix(USER).removeprefix(ASSISTANT)
        is_user = not turn.startswith(ASSISTANT)
        terms = questions.subject_terms(text[: 2 * _TITLE_CHARACTERS]) - _small_talk()
        if is_user and len(terms) >= _SUBSTANTIAL_TERMS:
            return prompts.title(text.partition("```")[0]) or text
        others.append((is_user, len(terms), text))
    return max(others, key=lambda other: other[:2])[2]


@cache
def _small_talk() -> frozenset[int]:
    return frozenset(analyser.phrase_terms(_SMALL_TALK))


def _shortened(title: str) -> str:
    line = " ".join(secrets.masked(title[:_TITLE_BYTES]).split())
    if len(line) <= _TITLE_CHARACTERS:
        return line
    head = line[:_TITLE_CHARACTERS]
    words = head.rpartition(" ")[0]
    return (words if len(words) > _TITLE_CHARACTERS // 2 else head[:-1]) + "…"


def _warning(call: Call, reader: Reader, index: Index, clause: str, kind: int, value: str) -> str:
    name = anchor_name(value)
    recent = select(index, Filter(asof=call.filter().asof), reader).rows()[-_RECENT_FACTS:]
    most_used = _named(reader, index, index.anchor_facets(recent, kind, _MOST_USED))
    known = [*_existing(index, kind, _typos(name[:_LONGEST])), *(t.value for t in most_used)]
    nearest = get_close_matches(name[:_LONGEST], dict.fromkeys(known), _SUGGESTIONS, 0)
    problem = f"is no {clause} of this graph"
    if _existing(index, 1 - kind, [name]):
        problem += f", but there is {'entity' if kind == TOPIC else 'topic'}:{render_value(name)}"
    if nearest:
        verb = "is" if len(nearest) == 1 else "are"
        problem += f"; the nearest {verb} {', '.join(map(render_value, nearest))}"
    close = get_close_matches(name[:_LONGEST], nearest, 1)
    repair = render_value(close[0]) if close else None
    return clause_warning(call.text, clause, value, problem, repair)


def _existing(index: Index, kind: int, names: list[str]) -> list[str]:
    degrees = index.degrees(np.array([anchor_digest(kind, name) for name in names]))
    return [names[at] for at in degrees.nonzero()[0]]


def _typos(name: str) -> list[str]:
    """Return the names that differ by one inserted, dropped, changed or swapped character."""
    cuts = [(name[:at], name[at:]) for at in range(len(name) + 1)]
    typos = [head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts]
    for head, tail in cuts:
        typos += [
            head + key + rest for key in ("", *_TYPED_CHARACTERS) for rest in (tail, tail[1:])
        ]
    return typos
