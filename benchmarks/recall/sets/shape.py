"""The one shape that every set is read into."""

from collections.abc import Hashable
from datetime import datetime
from typing import Any, NamedTuple

# What a set calls its pieces of evidence. They are never stored, and mean nothing across corpora.
Labels = frozenset[Hashable]
# A set's parsed files, by their paths in its repository, in natural order.
Files = dict[str, Any]


class Item(NamedTuple):
    """The arguments of one `remember`, and the labels that a hit on it stands for."""

    arguments: dict[str, Any]
    labels: Labels


class Question(NamedTuple):
    text: str
    kind: str
    evidence: Labels
    until: datetime | None = None
    # What the evidence has made out of date.
    stale: Labels = frozenset()

    @property
    def arguments(self) -> dict[str, Any]:
        """What `recall` takes besides the text."""
        return {} if self.until is None else {"until": self.until}


class Corpus(NamedTuple):
    """One conversation or person. Its name is its graph's."""

    name: str
    items: list[Item]
    questions: list[Question]
    # Whether the ranking may be fitted on it.
    fitted: bool = False


def turn(items: list[Item], text: str, thread: int, said: datetime) -> dict[str, Any]:
    """The arguments of the turn that follows `items`.

    Its source is only its number. Without one, a second "Thanks!" in a session would be taken for
    the first one remembered again.
    """
    return {"value": text, "said": said, "thread": f"t{thread}", "source": f"m{len(items)}"}
