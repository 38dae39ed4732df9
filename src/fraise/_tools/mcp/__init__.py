"""The MCP server: its tools, their answers, and the protocol on stdio and over HTTP."""

from typing import NamedTuple

from ..._core.facts import GraphName
from ..._core.projects import ME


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
