"""Who may do what. Every path to a graph asks here."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._facts import GraphName, read_graph_name
from .._store import Rights, Store, keys
from ..errors import FraiseAPIError


class Access(NamedTuple):
    # An empty tuple allows every graph.
    patterns: tuple[str, ...] = ()
    rights: Rights = Rights.READ_WRITE
    # The name of the key, for the log of erasures.
    key: str | None = None

    def sees(self, graph: GraphName) -> bool:
        return not self.patterns or any(_matches(pattern, graph) for pattern in self.patterns)

    def check(self, graph: GraphName, writes: bool = False, erases: bool = False) -> None:
        # The same words whether or not the graph exists, and without its name.
        if not self.sees(graph):
            raise FraiseAPIError(
                403, "this key does not open that graph; name one of its graphs, as in recall@NAME"
            )
        if writes and self.rights is Rights.READ_ONLY:
            raise FraiseAPIError(403, "this key is read-only; use one that may write")
        if erases and self.rights is Rights.NO_FORGET:
            raise FraiseAPIError(
                403,
                "this key may not erase: it cannot forget, or set a ttl:. To correct a fact, "
                "remember the new text with replaces:ID; to erase it, use another key",
            )


EVERYTHING = Access()


def authenticate(store: Store, secret: str | None) -> Access:
    """Read from the store each time, so that a new or revoked key counts at once everywhere."""
    required, key = keys.look_up(store.database, secret)
    if key is not None:
        return Access(key.patterns, key.rights, key.name)
    if not required:
        return EVERYTHING
    problem = "this API key is unknown or revoked" if secret else "this server needs an API key"
    raise FraiseAPIError(
        401, f"{problem}; send one from `fraise keys add` as Authorization: Bearer KEY"
    )


def _matches(pattern: str, graph: GraphName) -> bool:
    """Only `*` is special. As with --graph, digits are a number, which no name pattern matches."""
    if "*" not in pattern:
        return read_graph_name(pattern) == graph
    if isinstance(graph, int):
        return pattern == "*"
    return fnmatchcase(graph, re.sub(r"[?[]", r"[\g<0>]", pattern))
