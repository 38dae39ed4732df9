"""Run a statement for a project, whose memory is its own graph together with `me`."""

from contextlib import suppress

from msgspec.structs import replace

from ..._core.answers import Answer, Briefed, Described, Recalled
from ..._core.facts import GraphName, Request
from ..._core.projects import ME
from ..._fql import Statement, render
from ...client._transport import Transport
from ...errors import FraiseAPIError
from ...models import Hit
from . import hints

_ALSO_ME = f" also:{ME}"


class Project:
    """For one call. `statement` ends as the one that ran, and `hints` as what points to `me`."""

    def __init__(
        self, transport: Transport, graph: GraphName, request: Request, statement: Statement
    ) -> None:
        self._transport, self._graph, self._request = transport, graph, request
        self.statement = statement
        self.hints: list[str] = []

    def run(self) -> Answer | None:
        answer = self._as_sent() if self.statement.graph is not None else self._with_me()
        if isinstance(answer, Recalled | Briefed):
            answer.results.hits[:] = map(self._unlabelled, answer.results.hits)
        return answer

    def _with_me(self) -> Answer | None:
        statement = self.statement
        if statement.verb in ("recall", "brief") and not (statement.also or statement.after):
            return self._from_both()
        try:
            answer = self._as_sent()
        except FraiseAPIError as error:
            ids = (statement.after,) if statement.after else statement.replaces
            if error.status_code != 400 or not ids or not self._in_me(Statement("forget", ids=ids)):
                raise
            in_me = replace(statement, graph=ME)
            if statement.writes:  # It would change every project, so that has to be asked for.
                again = hints.repeated(in_me, f"remember@{ME} with the same text and clauses")
                raise FraiseAPIError(400, f"that fact is in @{ME}. Try: {again}") from None
            self.statement = in_me
            return self._run(render(in_me))
        if statement.verb in ("forget", "describe") and (count := self._in_me(statement)):
            again = hints.repeated(replace(statement, graph=ME), f"{statement.verb}@{ME}")
            self.hints.append(f"{count} more in @{ME}, which every project shares: {again}")
        return answer

    def _from_both(self) -> Answer | None:
        try:
            # At the end, it moves none of the columns that a warning points at.
            answer = self._run(self._request.query.rstrip() + _ALSO_ME)
        except FraiseAPIError as error:
            if error.status_code not in (400, 403):
                raise
            # An error should quote what was sent, and a team's key may not open `me`.
            return self._as_sent()
        self.statement = replace(self.statement, also=(ME,))
        if answer is not None:
            answer.warnings = [warning.replace(_ALSO_ME, "") for warning in answer.warnings]
        return answer

    def _in_me(self, statement: Statement) -> int:
        """How many facts of `me` a forget or a describe selects. It erases nothing."""
        asked = replace(statement, graph=ME, explain=statement.verb == "forget")
        with suppress(FraiseAPIError):
            match self._run(render(asked)):
                case Recalled(results=preview):
                    return preview.total or 0
                case Described(results=description):
                    return description.facts
        return 0

    def _unlabelled(self, hit: Hit) -> Hit:
        """The project's name is long, and goes without saying."""
        if hit.graph != self._graph or self.statement.graph == ME:
            return hit
        before, after = (
            side and [replace(turn, graph=None) for turn in side]
            for side in (hit.before, hit.after)
        )
        return replace(hit, graph=None, before=before, after=after)

    def _as_sent(self) -> Answer | None:
        return self._run(self._request.query)

    def _run(self, query: str) -> Answer | None:
        return self._transport.run(replace(self._request, query=query), graph=self._graph)
