"""The signals that a score is made of. Each is about 0 to 1, and has a line in `explain`."""

import math
from functools import cached_property
from typing import Protocol

import msgspec
import numpy as np

from . import meaning, named, text
from .arrays import Array, best, highest, mask_of
from .blocks import ASKS, LONGEST, SHAPES, TELLS_TIME
from .index import Index
from .meaning import Meaning
from .threads import Context
from .view import View

Signals = dict[str, Array]

_MOST_RESCORED = 4096
SUBSTANCE: Array = np.log1p(np.minimum(np.arange(SHAPES) & LONGEST, 40)) / np.log1p(40)


class Query(msgspec.Struct, gc=False):
    terms: list[int]
    # The words as they were written, in which entities and times are looked for.
    wording: str
    now: int
    vector: Array | None = None
    meaning: Meaning | None = None
    # Whether it is one quoted phrase, rather than keywords of which any one is worth a hit.
    is_question: bool = False
    # From `scope.within`.
    within: Array | None = None


class Disk(Protocol):
    """What is too large to keep in memory, and is read for candidates alone. Both take keys."""

    def vectors(self, keys: list[int]) -> list[bytes]: ...

    def token_bits(self, keys: list[int], parts: list[int]) -> list[bytes]: ...


class Matcher:
    """One query held against one index."""

    def __init__(self, index: Index, view: View, query: Query, disk: Disk) -> None:
        self.index, self.view, self.query, self.disk = index, view, query, disk
        self.text = text.match(index, view, query.terms) if query.terms else None
        self.periods = named.periods(query.wording, query.now)
        self.entity_rows = index.members(named.entities(query.wording, index.has_long_names))

    @cached_property
    def _has_named_entity(self) -> Array:
        return mask_of(self.index.size, self.entity_rows)

    @cached_property
    def _step(self) -> float:
        """What codes round to. It follows the largest number, and hides smaller differences."""
        assert self.query.vector is not None
        return float(np.abs(self.query.vector).max()) / 127

    def named(self, rows: Array) -> Signals:
        """Whether the query names the row's entity, or the time when it was said."""
        signals = {}
        if len(self.entity_rows):
            signals["entity"] = self._has_named_entity[rows]
        if self.periods:
            signals["time"] = named.closeness(self.index.said[rows], self.periods)
        return signals

    def nearest(self, vector: Array, count: int, allowed: Array | None) -> Array:
        """The `count` allowed rows nearest to the caller's vector, and a few that may be."""
        rows, squares = self.index.caller.near(vector, count, allowed, self.query.within)
        if len(rows) <= count:
            return rows
        reach = (math.sqrt(max(-highest(-squares, count), 0)) + self._step) ** 2
        close = (squares <= reach).nonzero()[0]
        if len(close) <= 2 * count:
            return rows[close]
        rows = best(rows[close], -squares[close], self.index.said, max(_MOST_RESCORED, count))
        return best(rows, self.closeness(rows), self.index.said, count)

    def own(self, rows: Array) -> tuple[Signals, Array | None]:
        """How well each row matches by itself, and which of its passages matches best.

        The `vector` signal is from codes, and so only near to `closeness`.
        """
        signals, passages = {}, None
        if self.text is not None:
            signals["text"] = self.text.scores(rows)
        if self.query.vector is not None:
            squares = self.index.caller.nearest_of(self.query.vector, rows)[0]
            signals["vector"] = 1 / (1 + np.sqrt(np.maximum(squares, 0)))
        if self.query.meaning is not None:
            distances, passages = self.index.model.nearest_of(self.query.meaning.vector, rows)
            signals["meaning"] = meaning.cosine(distances)
        return signals, passages

    def closeness(self, rows: Array) -> Array:
        """1 / (1 + distance), from the exact vectors; 0 for a row without one."""
        closeness = np.zeros(len(rows))
        if (having := self.index.caller.counts(rows).nonzero()[0]).size:
            exact = self.disk.vectors(self.index.key.take(rows.take(having)).tolist())
            gaps = (
                np.frombuffer(b"".join(exact), "<f4").reshape(len(having), -1) - self.query.vector
            )
            closeness[having] = 1 / (1 + np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
        return closeness

    def closeness_bounds(self, signal: Array) -> tuple[Array, Array]:
        """The least and the most that `closeness` may be, given the `vector` signal."""
        assert self.query.vector is not None
        # The length of the rounding errors of two vectors, each uniform within a step.
        shift = signal * (self._step * math.sqrt(len(self.query.vector) / 6))
        return signal / (1 + shift), signal / np.maximum(1 - shift, signal)

    def asked_for(self, rows: Array) -> Signals:
        """The priors that only some wordings call on."""
        signals = self.named(rows)
        if named.asks_when(self.query.wording):
            signals["when"] = self.index.shape.take(rows) & TELLS_TIME > 0
        return signals

    def priors(self, rows: Array) -> Signals:
        """What makes a row the likelier answer, whatever it matches."""
        return self.asked_for(rows) | {"substance": SUBSTANCE.take(self.index.shape.take(rows))}

    def unread(self, rows: Array) -> Array:
        """Whether the model has nothing on each row: it is pending, or in another script."""
        return np.equal(self.index.model.counts(rows), 0)

    def by_token(self, query: Meaning, rows: Array, passages: Array) -> Array:
        """What each of the query's tokens (a column) finds in each row."""
        bits = self._token_bits(rows, passages)
        weights = meaning.token_weights(self.index, self.view, query)
        shares: Array = meaning.late_interaction(query, bits) * weights
        return shares

    def conversation(
        self, pool: Array, context: Context, cosines: Array | None, tokens: Array | None
    ) -> Signals:
        """What each turn gains from those around it."""
        asks = self.index.shape[pool] & ASKS > 0
        words = np.zeros((len(pool), 1)) if self.text is None else self.text.by_term(pool).T
        shares = words if tokens is None else tokens
        if tokens is not None and (unread := self.unread(pool)).any():
            shares = np.hstack([tokens, words * unread[:, None]])
        lead_in, window = context.windows(shares)
        signals = {
            "exchange": np.maximum(words, context.previous(words * asks[:, None])).sum(axis=1),
            "lead-in": lead_in,
            "window": window,
            "thread": context.thread_best(window),
            "opening": context.opens,
            "statement": ~asks,
            "reply": context.previous(asks),
        }
        if cosines is not None:
            signals["question"] = context.previous(cosines * asks)
        return signals

    def _token_bits(self, rows: Array, passages: Array) -> list[bytes]:
        index, kept = self.index, self.index.token_bits
        if not index.keeps_token_bits:
            kept.clear()
            return self.disk.token_bits(index.key[rows].tolist(), passages.tolist())
        wanted = list(zip(rows.tolist(), passages.tolist(), strict=True))
        if missing := [pair for pair in wanted if pair not in kept and index.embedded[pair[0]]]:
            keys = index.key[[row for row, _ in missing]].tolist()
            read = self.disk.token_bits(keys, [passage for _, passage in missing])
            kept.update(zip(missing, read, strict=True))
        return [kept.get(pair, b"") for pair in wanted]
