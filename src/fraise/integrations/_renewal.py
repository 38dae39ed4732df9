"""Restart the ttl of turns that were just read, without undoing a write made since.

Remembering a turn again, with its text, thread and time, sets its ttl in place: its id, anchors,
meta and vectors stay. If it was erased or rewritten meanwhile, nothing has that text and time, and
a new turn is made instead. That stray is sent without anchors, so a reader who asks by anchor
never sees it. It is erased at once or, if that fails, when the ttl ends.
"""

from collections.abc import Sequence
from datetime import timedelta

from .. import _arguments
from .._answers import Remembered
from .._tools.binding import Binding
from ..errors import FraiseAPIError, FraiseError
from ..models import Hit


def renew(binding: Binding, turns: Sequence[tuple[Hit, timedelta]]) -> None:
    """A failure costs only the renewal, because the read itself has succeeded."""
    if not turns:
        return
    try:
        _renew(binding, turns)
    except FraiseError as error:
        # Reading with a key that may not write is ordinary, and no cause for a warning.
        if not (isinstance(error, FraiseAPIError) and error.status_code == 403):
            _arguments.warn(
                "the ttl of what was read could not be restarted, so it may expire while in use; "
                f"read it again once the store takes writes: {error}"
            )


def _renew(binding: Binding, turns: Sequence[tuple[Hit, timedelta]]) -> None:
    memory = binding.memory
    bare = {"graph": binding.graph, "embed": False, "extract": False}
    facts = [
        {"value": hit.value, "thread": hit.thread, "said": hit.timestamp, "ttl": ttl, **bare}
        for hit, ttl in turns
    ]
    answers = memory._batches(memory._requests(facts, None))
    if strays := [new.id for new in answers if isinstance(new, Remembered) and new.created]:
        memory.forget(ids=strays, graph=binding.graph)
