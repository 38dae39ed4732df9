"""When a recall finds nothing because an anchor does not exist, name the nearest that do."""

from difflib import get_close_matches
from string import ascii_lowercase, digits

import numpy as np

from .._facts import ENTITY, TOPIC, anchor_digest, anchor_name
from .._fql import clause_warning, render_value
from .._search import census, scope
from .reading import Reading

_MOST_WARNINGS = 3
_SUGGESTIONS = 3
# One slip of the fingers is looked up among all anchors; anything else among the most used of late.
_RECENT_FACTS = 20_000
_MOST_USED = 300
_LONGEST = 48
_KEYS = ascii_lowercase + digits + " -_"


def unknown_anchors(reading: Reading) -> list[str]:
    statement = reading.call.statement
    named = [("topic", TOPIC, value) for value in statement.topics]
    named += [("entity", ENTITY, value) for value in statement.entities]
    digests = [anchor_digest(kind, anchor_name(value)) for _, kind, value in named]
    degrees = reading.index.degrees(np.array(digests, np.int64))
    unknown = [anchor for anchor, degree in zip(named, degrees, strict=True) if not degree]
    return [_warning(reading, *anchor) for anchor in unknown[:_MOST_WARNINGS]]


def _warning(reading: Reading, clause: str, kind: int, value: str) -> str:
    name = anchor_name(value)
    known = _known(reading, kind, name[:_LONGEST])
    nearest = get_close_matches(name[:_LONGEST], known, _SUGGESTIONS, 0)
    problem = f"is no {clause} of this graph"
    if _existing(reading, 1 - kind, [name]):
        problem += f", but there is {'entity' if kind == TOPIC else 'topic'}:{render_value(name)}"
    if nearest:
        verb = "is" if len(nearest) == 1 else "are"
        problem += f"; the nearest {verb} {', '.join(map(render_value, nearest))}"
    close = get_close_matches(name[:_LONGEST], nearest, 1)
    repair = render_value(close[0]) if close else None
    return clause_warning(reading.call.query, clause, value, problem, repair)


def _known(reading: Reading, kind: int, name: str) -> list[str]:
    rows = scope.rows_in(reading.index, reading.view.mask)[-_RECENT_FACTS:]
    most_used = reading.names(census.anchors(reading.index, rows, kind, _MOST_USED))
    return list(dict.fromkeys([*_existing(reading, kind, _slips(name)), *most_used]))


def _existing(reading: Reading, kind: int, names: list[str]) -> list[str]:
    degrees = reading.index.degrees(np.array([anchor_digest(kind, name) for name in names]))
    return [names[at] for at in degrees.nonzero()[0]]


def _slips(name: str) -> list[str]:
    cuts = [(name[:at], name[at:]) for at in range(len(name) + 1)]
    slips = [head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts]
    for head, tail in cuts:
        slips += [head + key + rest for key in ("", *_KEYS) for rest in (tail, tail[1:])]
    return slips
