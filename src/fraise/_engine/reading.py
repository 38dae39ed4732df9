"""Answer one recall or describe from a snapshot and its index."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np
from msgspec.structs import astuple

from .. import _times
from .._config import Settings
from .._facts import ENTITY, TOPIC, Body, anchor_digests, digest, thread_digest
from .._search import analyser, census, ranking, recency, scope
from .._search.index import Index
from .._search.meaning import Meaning
from .._search.signals import Matcher, Query
from .._store import Reader
from .._store.writer import check_dimension
from ..errors import FraiseAPIError
from . import hits
from .call import Call

NOTHING_DESCRIBED: Body = {"facts": 0, "pending": 0, "start": None, "end": None}
_UNSCORED = repeat(0.0)
_UNSCOPED = scope.Scope([], [])


class Reading:
    def __init__(self, call: Call, reader: Reader, index: Index, settings: Settings) -> None:
        self.call, self.reader, self.index = call, reader, index
        statement = call.statement
        self.top = statement.top or settings.default_top
        self.half_life = (
            max(1, int(settings.half_life * _times.SECOND)) if settings.half_life > 0 else None
        )
        self.scope = self._scope() if statement.scoped else _UNSCOPED
        anchored = statement.topics or statement.entities
        default_depth = settings.default_depth if anchored else 0
        self.depth = default_depth if statement.depth is None else statement.depth
        asof = call.instant(statement.asof)
        self.now = call.now if asof is None else asof
        self.view = index.view(asof, self.scope.rows)

    def search(self, wording: str, meaning: Meaning | None) -> Body:
        statement, index, reader = self.call.statement, self.index, self.reader
        vector = None
        if self.call.vector is not None:
            vector = np.frombuffer(self.call.vector, "<f4")
            check_dimension(reader.graph, len(vector))
        terms = statement.terms
        is_question = len(terms) == 1 and terms[0].quoted
        within = None if vector is None and meaning is None else scope.within(index, self.scope)
        sought = analyser.query_terms(map(astuple, terms))
        query = Query(sought, wording, self.now, vector, meaning, is_question, within)
        ranked = ranking.rank(
            Matcher(index, self.view, query, reader),
            scope.allowed(index, self.view, self.scope),
            top=self.top,
            depth=self.depth,
            half_life=self.half_life,
            explain=statement.explain,
        )
        rows = ranked.rows[: self.top]
        found = self.fetch(rows, ranked.scores, listing=False)
        results = hits.results(list(found.values()), len(found) < len(rows))
        if statement.explain:
            hits.contributions(ranked, found)
            results["background"] = ranked.transmission.background if ranked.transmission else 0.0
        return results

    def listing(self) -> Body:
        """A listed fact scores 1 for each named anchor that it carries, less its age."""
        statement, index = self.call.statement, self.index
        rows = scope.listing(index, self.view, self.scope, self.top + 1, self._after())
        more, rows = len(rows) > self.top, rows[: self.top]
        times = scope.listed_by(index, self.scope)[rows]
        ages = (1 - recency.kept(times, self.now, self.half_life)).tolist()
        named = self.scope.topics + self.scope.entities
        degrees = dict(zip(named, index.degrees(np.array(named, np.int64)).tolist(), strict=True))
        found = list(self.fetch(rows.tolist(), _UNSCORED, listing=True).values())
        for rank, (hit, age) in enumerate(zip(found, ages, strict=False)):
            lines = [
                hits.contribution("anchor", 1.0, rank, via=name, degree=degrees[anchor])
                for anchor, name in hits.anchor_names(hit).items()
                if anchor in degrees
            ] or [hits.contribution("scope", 1.0, rank)]
            hit["score"] = len(lines) - age
            if statement.explain:
                aged = [hits.contribution("recency", -age, rank)] if age else []
                hit["contributions"] = lines + aged
        results = hits.results(found, more or len(found) < len(rows))
        return results | {"background": 0.0} if statement.explain else results

    def description(self, counts_pending: bool) -> Body:
        index = self.index
        rows = scope.rows_in(index, scope.allowed(index, self.view, self.scope))
        shown = NOTHING_DESCRIBED.copy()
        if len(rows):
            said = index.said[rows]
            shown["facts"] = len(rows)
            shown["pending"] = int((~index.embedded[rows]).sum()) if counts_pending else 0
            shown["start"], shown["end"] = (
                _times.stamp(int(said.min())),
                _times.stamp(int(said.max())),
            )
        for name, tallies in (
            ("topics", census.anchors(index, rows, TOPIC, self.top)),
            ("entities", census.anchors(index, rows, ENTITY, self.top)),
            ("threads", census.threads(index, rows, self.top)),
        ):
            shown[name] = [
                {"value": value, "facts": tally.facts}
                for tally, value in zip(tallies, self.names(tallies), strict=True)
            ]
        return shown

    def names(self, tallies: list[census.Tally]) -> list[str]:
        """The index holds only digests, so each name is read from one fact that carries it."""
        keys = self.index.key[list({tally.row for tally in tallies})].tolist()
        names: dict[int, str] = {}
        for _, topics, entities, thread in self.reader.labels(keys):
            names.update(zip(anchor_digests(topics, entities), topics + entities, strict=True))
            names[thread_digest(thread)] = thread
        return [names[tally.digest] for tally in tallies]

    def fetch(self, rows: list[int], scores: Iterable[float], listing: bool) -> dict[int, Body]:
        keys = list(map(self.index.key.item, rows))
        return hits.fetch(self.call, self.reader, keys, scores, listing=listing)

    def _scope(self) -> scope.Scope:
        _, topics, entities, ids, thread, source, since, until = self.call.selector()
        return scope.Scope(
            anchor_digests(topics, ()),
            anchor_digests((), entities),
            self.index.rows_of(self.reader.versions(ids)) if ids else None,
            None if thread is None else thread_digest(thread),
            None if source is None else digest(source),
            since,
            until,
        )

    def _after(self) -> int | None:
        if (after := self.call.statement.after) is None:
            return None
        for row in self.index.rows_of(self.reader.held_ids([after]).values()):
            return row
        raise FraiseAPIError(
            400,
            f"after: names an unknown id: this graph has no fact {after}; give the id of another "
            "hit of the listing, or start it again",
        )
