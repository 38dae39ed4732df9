"""Tombstones for forgotten turns, which keep imports and waiting captures from restoring them.

A tombstone holds no text and no digest of any. It is a hash of the graph's and the thread's names,
with the time of the forget and the thread's length then. Whatever that thread said earlier is not
loaded again. Tombstones outlive their graph, which the forget may have emptied.

A coding agent's fork copies turns into a new thread, and keeps their times. So each erased turn of
an agent also gets a tombstone, under a hash of its speaker, its time and its length.
"""

from collections.abc import Iterable, Sequence

import msgspec

from .._core.batching import batched
from .._core.facts import (
    CAPTURED,
    CODING_AGENTS,
    HOOK_LAG,
    SUMMARY,
    TURN_KEY,
    USER,
    Fact,
    GraphName,
    digest,
    thread_digest,
)
from . import rows
from .database import Queries, Sql
from .reader import Reader
from .writer import Writer

_TURNS = """SELECT thread_digest, said, source, meta, substr(text, 1, 6), length(text)
    FROM facts WHERE thread_digest IS NOT NULL AND """
_END = "SELECT coalesce(max(place) + 1, 0) FROM facts WHERE graph = ? AND thread_digest = ?"
_PUT = """INSERT INTO forgotten VALUES (?, ?, ?) ON CONFLICT (thread) DO UPDATE SET
    said = excluded.said, place = CASE
    WHEN excluded.place > forgotten.place THEN excluded.place ELSE forgotten.place END"""
_AT_ONCE = 2000


def note(writer: Writer, keys: Sequence[int], thread: str | None) -> None:
    """Leave tombstones for the turns among the facts that are about to be erased.

    `thread` is a thread that the forget named. That thread gets a tombstone even if none of its
    turns is stored yet.
    """
    if thread is not None:
        _note_thread(writer, thread_digest(thread))
    for some in batched(keys, _AT_ONCE):
        _note_turns(writer, "address IN carray(?)", writer.among(some))


def note_all(writer: Writer) -> None:
    _note_turns(writer, "graph = ?", writer.graph.id)


def drop_forgotten(sql: Sql, graph: GraphName, facts: Sequence[Fact]) -> list[Fact]:
    """Drop the incoming turns that were forgotten. An export's facts have ids, and are all kept."""
    marks = [_marks_of(graph, fact) for fact in facts]
    wanted = sorted({one for own in marks for one in own})
    query = "SELECT thread, said, place FROM forgotten WHERE thread IN carray(?)"
    found = {row[0]: row[1:] for row in sql.rows(query, (sql.array(wanted),))} if wanted else {}
    kept: list[Fact] = []
    with_tombstones, resumed = set(), set()
    for fact, own in zip(facts, marks, strict=True):
        if tombstones := [found[one] for one in own if one in found]:
            with_tombstones.add(fact.thread)
        # Erased turns are still in the agent's context, so its later summaries are dropped too.
        may_repeat = own and fact.thread in with_tombstones and (fact.meta or {}).get(SUMMARY)
        if may_repeat or any(_is_before(fact, *one) for one in tombstones):
            continue
        if tombstones and fact.thread not in resumed and _answers_erased(sql, graph, fact):
            continue
        kept.append(fact)
        resumed.add(fact.thread)
    return _without_expired(sql, graph, kept)


def _answers_erased(sql: Sql, graph: GraphName, turn: Fact) -> bool:
    """Say whether this is an agent's answer in a thread that was erased while it worked."""
    if turn.source not in CODING_AGENTS or turn.text.startswith(USER):
        return False
    reader = Reader.of(sql, graph)
    return reader is None or not reader.next_place(turn.thread or "")


def _without_expired(sql: Queries, graph: GraphName, facts: list[Fact]) -> list[Fact]:
    """Drop the undated turns that retention erased. A dated one simply expires again."""
    marks = {
        at: rows.expired_mark(graph, thread_digest(f.thread), f.place, rows.fact_digest(f))
        for at, f in enumerate(facts)
        if f.thread and f.place is not None and f.said is None
    }
    query = "SELECT mark FROM expired_turns WHERE mark IN carray(?)"
    found = {one for (one,) in sql.rows(query, (sql.array([*marks.values()]),))} if marks else ()
    return [fact for at, fact in enumerate(facts) if marks.get(at) not in found]


def length(sql: Queries, thread: int) -> int:
    """Return how many turns the thread with this mark had at its last forget."""
    found = sql.rows("SELECT place FROM forgotten WHERE thread = ?", (thread,))
    return found[0][0] if found else 0


def _is_before(turn: Fact, said: int, place: int) -> bool:
    """Return whether a turn came before a tombstone, by its time or else by its place."""
    return (turn.place or 0) < place if turn.said is None else turn.said <= said


def _note_thread(writer: Writer, thread: int) -> None:
    [(end,)] = writer.sql.rows(_END, (writer.graph.id, thread))
    writer.sql.rows(_PUT, (tombstone_key(writer.name, thread), writer.now, end))


def _note_turns(writer: Writer, condition: str, value: object) -> None:
    threads, marks = set(), set()
    for thread, said, source, data, opening, size in writer.sql.rows(_TURNS + condition, (value,)):
        threads.add(thread)
        if (source := source and source.decode()) in CODING_AGENTS:
            meta = msgspec.json.decode(data) if data else {}
            moments = [meta.get(TURN_KEY) or said]
            if meta.get(CAPTURED):  # It has the hook's time, which is only near the transcript's.
                moments = [said // HOOK_LAG + step for step in (-1, 0, 1)]
            marks.update(
                _moment_marks(writer.name, source, opening == USER.encode(), size, moments)
            )
    for thread in threads:
        _note_thread(writer, thread)
    if marks:
        writer.sql.many(_PUT, [(one, writer.now, 0) for one in marks])


def _marks_of(graph: GraphName, fact: Fact) -> list[int]:
    """Return the marks under which an incoming fact could have a tombstone."""
    if fact.id or not fact.thread:
        return []
    marks, meta = [tombstone_key(graph, thread_digest(fact.thread))], fact.meta or {}
    # What a hook has just heard is never a fork's copy.
    if fact.source in CODING_AGENTS and fact.said and not meta.get(CAPTURED):
        moments = meta.get(TURN_KEY) or fact.said, fact.said // HOOK_LAG
        is_user, size = fact.text.startswith(USER), len(fact.text.encode())
        marks += _moment_marks(graph, fact.source, is_user, size, moments)
    return marks


def _moment_marks(
    graph: GraphName, agent: str, is_user: bool, size: int, moments: Iterable[object]
) -> list[int]:
    """Hash an agent's turn at each moment: its time, its id in Codex, or its `HOOK_LAG` slot."""
    return [digest(repr((graph, agent, is_user, size, moment))) for moment in moments]


def tombstone_key(graph: GraphName, thread: int) -> int:
    return digest(repr((graph, thread)))
