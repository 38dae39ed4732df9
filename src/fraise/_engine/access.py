"""Check a caller's rights to a graph. Every request for a graph goes through `Access.check`."""

from typing import NamedTuple

from .._core import projects
from .._core.facts import GraphName, matches_pattern
from .._core.projects import ME
from .._store import Rights, Store, keys
from ..errors import FraiseAPIError

# Where several people share a store, each one's `me` is stored as `me:OWNER`. To reach a graph that
# is stored as `me` or `me:`, they add one more colon to its name.
_PERSONAL = f"{ME}:"


class Access(NamedTuple):
    # With neither these nor `readable`, every graph is allowed.
    patterns: tuple[str, ...] = ()
    rights: Rights = Rights.READ_WRITE
    # The name of the API key, if the caller has one.
    key: str | None = None
    # The person whose personal graph `me` stands for.
    owner: str | None = None
    # The patterns of the graphs that may only be read.
    readable: tuple[str, ...] = ()

    def stored_name(self, graph: GraphName) -> GraphName:
        if not (self.owner and str(graph).rstrip(":") == ME):
            return graph
        return _PERSONAL + self.owner if graph == ME else str(graph).removesuffix(":")

    def listed_name(self, stored: GraphName) -> GraphName:
        """Return the name by which this caller reaches a stored graph."""
        return f"{stored}:" if self.owner and str(stored).rstrip(":") == ME else stored

    def sees(self, graph: GraphName) -> bool:
        return bool(self._matching(self._opened + self.readable, graph))

    @property
    def _opened(self) -> tuple[str, ...]:
        return self.patterns if self.patterns or self.readable else ("*",)

    def _matching(self, patterns: tuple[str, ...], graph: GraphName) -> list[str]:
        found = [one for one in patterns if matches_pattern(one, graph)]
        if not (self.key and str(graph).startswith(_PERSONAL)):
            return found
        # Someone else's personal graph is opened only by a pattern that asks for it.
        own = self._matching(patterns, ME) if graph == self.stored_name(ME) else []
        return own + [one for one in found if one.startswith(_PERSONAL)]

    def _only_reads(self, graph: GraphName) -> bool:
        """Return whether the graph is read-only. A narrower pattern for writing overrides that."""
        reading = self._matching(self.readable, graph)
        return bool(reading) and not any(
            all(one != wider and matches_pattern(wider, one) for wider in reading)
            for one in self._matching(self._opened, graph)
        )

    def check(self, graph: GraphName, writes: bool = False, erases: bool = False) -> GraphName:
        """Raise 403 unless the caller may do this, and return the graph's stored name."""
        # The message is the same whether or not the graph exists, and does not name it.
        if not self.sees(graph):
            raise FraiseAPIError(
                403, "this key does not open that graph; name one of its graphs, as in recall@NAME"
            )
        if writes and self.rights is Rights.READ_ONLY:
            raise FraiseAPIError(403, "this key is read-only; use one that may write")
        if writes and self._only_reads(graph):
            raise FraiseAPIError(403, "this key may only read that graph; use one that may write")
        if erases and self.rights is Rights.NO_FORGET:
            raise FraiseAPIError(
                403,
                "this key may not erase: it cannot forget, or set a ttl:. To correct a fact, "
                "remember the new text with replaces:ID; to erase it, use another key",
            )
        return self.stored_name(graph)


EVERYTHING = Access()


def authenticate(store: Store, secret: str | None, person: str | None = None) -> Access:
    """Return the caller's rights. The key is not cached, so that revoking it works at once.

    A key's `me` belongs to the key's name. On a store with no keys it belongs to `person`, which is
    the name that the caller gives.
    """
    required, key = keys.look_up(store.database, secret)
    if key is not None:
        return Access(key.patterns, key.rights, key.name, key.name, key.readable)
    if not required:
        # The plain `me` of a file belongs to the user who runs the server.
        is_host = not store.is_shared and person and person == projects.person(creates=False)
        return Access(owner=None if is_host else person)
    problem = "this API key is unknown or revoked" if secret else "this server needs an API key"
    raise FraiseAPIError(
        401, f"{problem}; send one from `fraise keys add` as Authorization: Bearer KEY"
    )
