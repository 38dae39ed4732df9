"""The seam between a memory's methods and what runs their statements: an engine, or a server."""

from collections.abc import Sequence
from typing import Protocol

from .._answers import Answer, Written
from .._facts import Body, GraphName, Request
from .._fql import Built


class Transport(Protocol):
    """Each call may raise FraiseError. `graph` is for a statement that names none."""

    def run(
        self,
        request: Request | Built,
        *,
        graph: GraphName | None = None,
        explain: bool = False,
        timeout: float | None = None,
    ) -> Answer | None:
        """None is the answer of an empty graph."""

    def query(
        self, request: Request, *, graph: GraphName | None = None, timeout: float | None = None
    ) -> Body | None:
        """The answer as JSON, with whatever fields a later server may have added."""

    def batch_size(self, requests: Sequence[Built]) -> int:
        """How many of these, from the first, fit in one batch: at least one."""

    def batch(self, requests: Sequence[Built], timeout: float | None) -> Written: ...

    def stats(self, timeout: float | None) -> Body: ...

    def close(self) -> None: ...
