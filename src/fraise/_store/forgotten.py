"""Tombstones for forgotten turns, which keep imports and waiting captures from restoring them.

A tombstone holds no text and no digest of any. It is a hash of the graph's and the thread's names,
with the time of the forget and the thread's length then. Whatever that thread said earlier is not
loaded again. Tombstones outlive their graph, which the forget may have emptied.
"""

from collections.abc import Iterable, Sequence

from .._core.facts import Fact, GraphName, digest, thread_digest
from . import rows
from .database import Queries
from .writer import Writer

_THREADS = "SELECT DISTINCT thread_digest FROM facts WHERE thread_digest IS NOT NULL AND "
_END = "SELECT coalesce(max(place) + 1, 0) FROM facts WHERE graph = ? AND thread_digest = ?"
_PUT = """INSERT INTO forgotten VALUES (?, ?, ?) ON CONFLICT (thread) DO UPDATE SET
    said = excluded.said, place = CASE
    WHEN excluded.place > forgotten.place THEN excluded.place ELSE forgotten.place END"""
_AT_ONCE = 2000


def note(writer: Writer, keys: Sequence[int], thread: str | None) -> None:
    """Mark the threads of facts that are about to be erased.

    `thread` is one that was named. It is marked even if all of its turns are still waiting.
    """
    threads = set() if thread is None else {thread_digest(thread)}
    for start in range(0, len(keys), _AT_ONCE):
        among = writer.among(keys[start : start + _AT_ONCE])
        threads.update(
            one for (one,) in writer.sql.rows(_THREADS + "address IN carray(?)", (among,))
        )
    _put(writer, threads)


def note_all(writer: Writer) -> None:
    _put(writer, [one for (one,) in writer.sql.rows(_THREADS + "graph = ?", (writer.graph.id,))])


def without(sql: Queries, graph: GraphName, facts: Sequence[Fact]) -> list[Fact]:
    """Drop the incoming turns that were forgotten. An export's facts have ids, and are all kept."""
    marks = [f.thread and not f.id and mark(graph, thread_digest(f.thread)) for f in facts]
    wanted = sorted({one for one in marks if one})
    query = "SELECT thread, said, place FROM forgotten WHERE thread IN carray(?)"
    found = {row[0]: row[1:] for row in sql.rows(query, (sql.array(wanted),))} if wanted else {}
    pairs = zip(facts, marks, strict=True)
    kept = [fact for fact, one in pairs if not (one in found and _is_before(fact, *found[one]))]
    return _without_expired(sql, graph, kept)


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
    return (turn.place or 0) < place if turn.said is None else turn.said <= said


def _put(writer: Writer, threads: Iterable[int]) -> None:
    for thread in threads:
        [(end,)] = writer.sql.rows(_END, (writer.graph.id, thread))
        writer.sql.rows(_PUT, (mark(writer.name, thread), writer.now, end))


def mark(graph: GraphName, thread: int) -> int:
    return digest(repr((graph, thread)))
