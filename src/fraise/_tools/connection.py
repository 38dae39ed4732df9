"""What an MCP client was given: its graphs, and the form of its answers."""

from typing import NamedTuple

from .._facts import GraphName
from .._projects import ME


class Connection(NamedTuple):
    # Of statements that name none.
    graph: GraphName = 0
    # Whether a statement that names another graph is refused.
    is_kept: bool = False
    # Whether `me` is open all the same, and is read along with the graph.
    has_me: bool = False
    text_only: bool = False

    def opens(self, graph: GraphName) -> bool:
        return not self.is_kept or graph == self.graph or (self.has_me and graph == ME)
