"""The seam between a memory's methods and whatever runs their FQL: an engine, or a server."""

from collections.abc import Sequence
from typing import Protocol

from .._facts import Body, GraphName, Request


class Transport(Protocol):
    """Each call gives the HTTP API's body, or raises FraiseError."""

    def run(
        self,
        request: Request,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Body | None:
        """`graph` is for a query that names none. None is the answer of an empty graph."""

    def batch_size(self, requests: Sequence[Request]) -> int:
        """How many of these, from the first, fit in one batch: at least one."""

    def batch(self, requests: Sequence[Request], timeout: float | None) -> Body: ...

    def stats(self, timeout: float | None) -> Body: ...

    def close(self) -> None: ...
