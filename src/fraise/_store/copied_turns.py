"""Recognise the turns that a coding agent copied into a new thread when it forked a session."""

from .._core.facts import CAPTURED, TURN_KEY, Fact

# Only these sources give exact times. In others, two different chats can share a time and a text.
_AGENTS = ("claude-code", "qwen-code", "codex", "opencode")
# A hook runs this soon after the agent has written the turn down, in microseconds.
_HOOK_LAG = 10_000_000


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
        if turn.meta and turn.meta.get(CAPTURED):
            self._captured.setdefault((turn.source, turn.text), []).append(turn)
        elif mark := mark_of(turn):
            self._held.add(mark)

    def hold_captured(self, turn: Fact) -> None:
        self._found.add(mark_of(turn))

    def holds(self, turn: Fact) -> bool:
        # An export is restored as it was.
        if turn.id or not (mark := mark_of(turn)):
            return False
        if mark in self._held or mark in self._found:
            return True
        return any(
            other.thread != turn.thread and abs((other.said or 0) - (turn.said or 0)) < _HOOK_LAG
            for other in self._captured.get((turn.source, turn.text), ())
        )


def mark_of(turn: Fact) -> tuple[object, ...] | None:
    """Return the values that every copy of an agent's turn shares, or None for other facts."""
    if not (turn.thread and turn.source in _AGENTS and turn.said):
        return None
    return turn.source, str((turn.meta or {}).get(TURN_KEY) or turn.said), turn.text
