"""Recognise a coding agent's turn that is already stored in another form.

A fork copies turns into a new thread. A hook stores a turn by its own clock. And another release
may have cleaned or masked a turn's text differently.
"""

from collections.abc import Sequence

import msgspec

from .._core.facts import CAPTURED, CODING_AGENTS, TURN_KEY, Fact, thread_digest
from .reader import Reader

# A captured turn in other words is still known by this many characters at its start or its end.
_END_CHARACTERS = 60
_TURNS = """SELECT said, meta, text FROM facts
    WHERE graph = ? AND thread_digest = ? AND said BETWEEN ? AND ?"""
# A hook runs this soon after the agent has written the turn down, in microseconds.
HOOK_LAG = 10_000_000


class CopiedTurns:
    """The turns that a graph already holds, in any thread."""

    def __init__(self) -> None:
        self._held: set[object] = set()
        self._captured: dict[object, list[Fact]] = {}
        # The marks of imported turns that matched a hook's turn, which is stored without a mark.
        self._found: set[object] = set()

    def begin_chunk(self) -> None:
        self._held.clear()
        self._captured.clear()

    def hold(self, turn: Fact) -> None:
        """Note a turn that the graph has, or is about to get."""
        if turn.meta and turn.meta.get(CAPTURED):
            self._captured.setdefault((turn.source, turn.text), []).append(turn)
        elif mark := mark_of(turn):
            self._held.add(mark)

    def hold_captured(self, turn: Fact) -> None:
        """Note a transcript's turn that the graph has in the form that a hook stored."""
        self._found.add(mark_of(turn))

    def holds(self, turn: Fact) -> bool:
        # An export is restored as it was, and what a hook has just heard is never a copy.
        if turn.id or (turn.meta or {}).get(CAPTURED) or not (mark := mark_of(turn)):
            return False
        if mark in self._held or mark in self._found:
            return True
        return any(
            other.thread != turn.thread and abs((other.said or 0) - (turn.said or 0)) < HOOK_LAG
            for other in self._captured.get((turn.source, turn.text), ())
        )


def reworded(reader: Reader, facts: Sequence[Fact], new: Sequence[Fact]) -> set[int]:
    """Find the `new` turns among `facts` that their thread already holds in other words.

    Returns their `id()`. Each stored turn stands for one of them at most.
    """
    by_thread: dict[str, list[Fact]] = {}
    for turn in new:
        if mark_of(turn) and not (turn.id or (turn.meta or {}).get(CAPTURED)):
            by_thread.setdefault(turn.thread or "", []).append(turn)
    texts, found = {fact.text for fact in facts}, set[int]()
    for thread, turns in by_thread.items():
        times = [turn.said or 0 for turn in turns]
        span = min(times) - HOOK_LAG, max(times) + HOOK_LAG
        for said, meta, data in reader.sql.rows(
            _TURNS, (reader.graph.id, thread_digest(thread), *span)
        ):
            if (text := data.decode()) in texts:
                continue
            is_captured = bool(meta and msgspec.json.decode(meta).get(CAPTURED))
            for turn in turns:
                if id(turn) not in found and _is_same(turn, said, text, is_captured):
                    found.add(id(turn))
                    break
    return found


def _is_same(turn: Fact, said: int, text: str, is_captured: bool) -> bool:
    if turn.text.partition(":")[0] != text.partition(":")[0]:
        return False
    if not is_captured:
        return turn.said == said
    words = turn.text.partition(": ")[2]
    is_alike = words[:_END_CHARACTERS] in text or words[-_END_CHARACTERS:] in text
    return is_alike and abs((turn.said or 0) - said) < HOOK_LAG


def mark_of(turn: Fact) -> tuple[object, ...] | None:
    """Return the values that every copy of an agent's turn shares, or None for other facts."""
    # Only agents give exact times. Elsewhere, two different chats can share a time and a text.
    if not (turn.thread and turn.source in CODING_AGENTS and turn.said):
        return None
    return turn.source, str((turn.meta or {}).get(TURN_KEY) or turn.said), turn.text
