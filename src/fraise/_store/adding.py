"""Run `add`: append to a thread those of a conversation's turns that it has not had yet.

A program may send the whole conversation, a sliding window or only the latest exchange, and may
send any of them twice. So the incoming turns are aligned with the end of the thread.

An erased turn must be recognised too, or the next call would store it again. The table `added`
therefore keeps a 16-bit checksum of each turn, under a hash of the graph's and the thread's names.
These rows outlive their turns and their graph, as the tombstones of `forgotten.py` do.
"""

from collections.abc import Sequence

import numpy as np

from .._core.facts import digest, thread_digest
from .._index.arrays import Array
from . import forgotten
from .rows import Draft, text_digest
from .writer import Writer

# A call is compared with this many of the thread's last turns, and two more for each of its own.
_LOOKBACK = 1000
# People repeat a turn or an exchange ("yes", "Done."), but seldom this many turns in a row.
_SURE_RUN = 3
_CHECKSUM = 0xFFFF

_STORED = """SELECT place, digest FROM facts WHERE graph = ? AND thread_digest = ? AND place >= ?
    ORDER BY address DESC"""
_LAST = "SELECT place + 1, start FROM added WHERE thread = ? ORDER BY place DESC LIMIT 1"
_CHECKSUMS = "SELECT place, checksum FROM added WHERE thread = ? AND place >= ?"
_PUT = "INSERT INTO added VALUES (?, ?, ?, ?)"


def add(writer: Writer, thread: str, drafts: Sequence[Draft]) -> list[str]:
    """Store the turns that are new, and return their ids."""
    key = thread_digest(thread)
    mark = forgotten.tombstone_key(writer.name, key)
    salt = digest(repr((thread, writer.name)))

    def fingerprint(text: int) -> int:
        """Replace the low bits of a text's digest with its checksum."""
        return text & ~_CHECKSUM | text * salt >> 62 & _CHECKSUM

    [(end, start)] = writer.sql.rows(_LAST, (mark,)) or [(0, 0)]
    end = max(end, writer.next_place(thread), forgotten.length(writer.sql, mark))
    first = max(0, end - _LOOKBACK - 2 * len(drafts))
    incoming = [fingerprint(text_digest(new.fact.text, True)) for new in drafts]
    # Of a corrected turn, this keeps the first version, which is the one that the program has.
    stored = {p: fingerprint(d) for p, d in writer.sql.rows(_STORED, (writer.graph.id, key, first))}
    checksums = dict(writer.sql.rows(_CHECKSUMS, (mark, first)))

    def held(place: int) -> tuple[int, int]:
        """Return a turn's fingerprint, and a mask of the bits of it that are known."""
        whole, checksum = stored.get(place), checksums.get(place)
        if whole is not None and checksum in (None, whole & _CHECKSUM):
            return whole, -1
        if checksum is not None:
            return checksum, _CHECKSUM
        # An imported turn was erased without a checksum. Only a whole conversation can place it.
        return (incoming[place], -1) if len(incoming) >= end else (-1, -1)

    turns = np.array([held(place) for place in range(first, end)], np.int64).reshape(-1, 2)
    fresh, aligned = _align(incoming, turns[:, 0], turns[:, 1], start - first)
    marks = {place: int(turns[place - first, 0]) for place in range(first, end)}
    for place, at in enumerate(fresh, end):
        fact = drafts[at].fact
        fact.said = fact.valid_from = writer.now if fact.said is None else fact.said
        fact.place, fact.written, marks[place] = place, writer.now, incoming[at]
    unmarked = [(p, one & _CHECKSUM) for p, one in marks.items() if p not in checksums and one >= 0]
    if unmarked:
        writer.sql.many(_PUT, [(mark, *pair, first + aligned) for pair in unmarked])
    if fresh:
        writer.insert([drafts[at] for at in fresh])
    return [drafts[at].fact.id or "" for at in fresh]


def _align(incoming: list[int], held: Array, masks: Array, start: int) -> tuple[list[int], int]:
    """Return the indices of the new incoming turns, and where in `held` the known ones begin.

    `start` is where the previous call began. Several runs of known turns may be found, since an
    edited question or a regenerated answer leaves turns in the thread that the program dropped.
    """
    fresh, aligned, at, low = list[int](), len(held), 0, 0
    follows_known = False
    while at < len(incoming) and low < len(held):
        runs = _runs(incoming, at, held, masks)
        places = np.arange(len(held))
        ends_thread = places + runs == len(held)
        if follows_known:
            is_sure = runs > 0
        else:
            is_sure = (runs >= _SURE_RUN) | (ends_thread & (runs > min(at, 1)))
            is_sure |= (places == start) & (runs >= min(2, len(incoming)))
        is_sure &= places >= low
        if not (follows_known := bool(is_sure.any())):
            fresh.append(at)
            at += 1
            continue
        # Windows move forward, so an earlier match counts only if there is no other.
        is_likely = is_sure & (ends_thread | (places >= start))
        place = int(np.argmax(runs * (is_likely if is_likely.any() else is_sure)))
        # What comes before known turns, such as a summary, is stored only once.
        fresh = [one for one in fresh if not (incoming[one] & masks == held).any()]
        aligned, at, low = min(aligned, place), at + runs.item(place), place + runs.item(place)
    return fresh + list(range(at, len(incoming))), aligned


def _runs(incoming: list[int], at: int, held: Array, masks: Array) -> Array:
    """Return, for each held turn, how many turns from there on equal those from `at` on."""
    runs = np.zeros(len(held), np.int64)
    places = (incoming[at] & masks == held).nonzero()[0]
    for step in range(len(incoming) - at):
        places = places[places + step < len(held)]
        places = places[incoming[at + step] & masks[places + step] == held[places + step]]
        if not len(places):
            break
        runs[places] += 1
    return runs
