"""Read a graph's threads as coding sessions, each a series of exchanges."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._core import times
from .._core.context import Sessions, SessionSummary
from .._core.facts import (
    BRANCH,
    CODING_AGENTS,
    ENTITY,
    SUMMARY,
    USER,
    anchor_digest,
    anchor_name,
    digest,
    thread_digest,
)
from .._index.arrays import Array, best
from .._index.index import Index
from .._language import prompts
from .._ranking import conversation, recaps
from .._ranking.exchanges import Correction, Exchange, Rarity, files_in
from .cache import View

_OPENING_BYTES = 300
# Only the latest turns of a very long thread or exchange are read.
_THREAD_TURNS, _EXCHANGE_TURNS = 2000, 8
# An exchange is checked against this many later turns, and this many of the latest corrections.
_LATER_TURNS, _CORRECTIONS = 10, 50
SESSIONS_PAGE = 200


class Outline(NamedTuple):
    """Where an exchange's turns are, and what is known of it before their texts are read."""

    thread: int
    task: int | None
    keys: list[int]
    # The first words of its task.
    opening: str
    metas: list[dict[str, Any]]

    @property
    def files(self) -> list[str]:
        return files_in(self.metas)


def from_agents(index: Index) -> Array:
    """Return a mask of the facts whose source is a coding agent."""
    return np.isin(index.source[: index.size], [digest(name) for name in CODING_AGENTS])


class History:
    """One graph's sessions. Use it only while the graph's lock is held."""

    def __init__(self, view: View) -> None:
        self.reader, self.index = view.reader, view.cached.index
        size = self.index.size
        self.is_turn = self.index.current[:size] & (self.index.thread[:size] != 0)
        self.is_agents = self.is_turn & from_agents(self.index)
        self._idf: dict[int, float] = {}
        self._outlines: dict[int, list[Outline]] = {}
        # An agent's turn has one topic, so any further anchors are the files that it edited.
        self.is_editing = self.is_agents & (self.index.anchor_count[:size] > 1)
        edit_times = np.sort(self.index.said[:size][self.is_editing])
        editing = len(edit_times) + 1

        def edits_since(said: int) -> int:
            return len(edit_times) - int(edit_times.searchsorted(said, "right"))

        @cache
        def of_file(file: str) -> float:
            edits = max(len(self.rows_editing([file])), 1)
            return max(math.log(editing / edits), 0) / math.log(editing + 1)

        self.rarity = Rarity(self._of_term, of_file, edits_since)

    def rows_editing(self, files: Iterable[str]) -> Array:
        rows = self.index.members(anchor_digest(ENTITY, anchor_name(file)) for file in files)
        return rows.compress(self.is_turn[rows])

    def in_thread(self, thread: str) -> Array:
        mask: Array = self.index.thread[: self.index.size] == thread_digest(thread)
        return mask

    def latest(self, rows: Array, allowed: Array, count: int) -> Array:
        """Return the `count` allowed rows that were said last."""
        rows = np.unique(rows[allowed[rows]])
        return best(rows, self.index.said.take(rows), self.index.said, count)

    def latest_threads(self, mask: Array | None = None) -> Iterator[int]:
        """Yield the digests of the coding sessions that have a turn in `mask`, the latest first."""
        rows = (self.is_agents if mask is None else self.is_agents & mask).nonzero()[0]
        threads = self.index.thread[rows[np.argsort(-self.index.said[rows], kind="stable")]]
        _, firsts = np.unique(threads, return_index=True)
        yield from threads[np.sort(firsts)].tolist()

    def outlines(self, threads: Iterable[int]) -> list[Outline]:
        """Return the exchanges of these threads, each thread's in order."""
        threads = list(dict.fromkeys(threads))
        if unread := [thread for thread in threads if thread not in self._outlines]:
            is_unread = np.isin(self.index.thread[: self.index.size], unread)
            rows = (self.is_turn & is_unread).nonzero()[0]
            by_thread = conversation.threads_of(self.index, self.is_turn, rows)
            for thread in unread:
                own = by_thread.get(thread, rows[:0])[-_THREAD_TURNS:]
                self._outlines[thread] = self._split(thread, self.index.key[own].tolist())
        return [outline for thread in threads for outline in self._outlines[thread]]

    def holding(self, rows: Array) -> list[Outline]:
        """Return the exchange of each of these turns, in their order and with no repeats."""
        outlines = self.outlines(self.index.thread[rows].tolist())
        by_key = {key: outline for outline in outlines for key in outline.keys}
        found = (by_key[key] for key in self.index.key[rows].tolist() if key in by_key)
        return list({outline.keys[0]: outline for outline in found}.values())

    def read(self, outlines: Sequence[Outline]) -> list[Exchange]:
        kept = [[one.keys[0], *one.keys[1:][-_EXCHANGE_TURNS:]] for one in outlines]
        tasks = [one.task for one in outlines if one.task is not None]
        keys = sorted({*tasks, *(key for own in kept for key in own)})
        facts = self.reader.facts_by_key(keys)
        terms = self.reader.terms(keys)
        self.learn({term for own in terms.values() for term in own})
        exchanges = []
        for outline, own in zip(outlines, kept, strict=True):
            task = None if outline.task is None else facts[outline.task]
            task_terms = set() if outline.task is None else set(terms[outline.task])
            every = task_terms.union(*(terms[key] for key in own))
            turns = [facts[key] for key in own]
            exchanges.append(Exchange(task, turns, task_terms, every, self._corrections))
        return exchanges

    def after(self, exchange: Exchange, allowed: Array) -> list[Exchange]:
        """Return the later exchanges of the same session or files, which may have undone one."""
        is_later = allowed & (self.index.said[: self.index.size] > exchange.said)
        following = (is_later & self.in_thread(exchange.last.thread or "")).nonzero()[0]
        editing = self.latest(self.rows_editing(exchange.files), is_later, _LATER_TURNS)
        return self.read(self.holding(np.concatenate([following[:_LATER_TURNS], editing])))

    def learn(self, terms: set[int]) -> None:
        """Look up many terms' rarity at once, which is far quicker than one at a time."""
        if unknown := list(terms - self._idf.keys()):
            counts = self.index.postings.count(np.array(unknown, np.int64))
            # In a new project every word is in a large share of the facts, so more are assumed.
            idf = np.log((self.index.size + 100) / (counts + 0.5))
            self._idf.update(zip(unknown, idf.tolist(), strict=True))

    @cached_property
    def _corrections(self) -> list[Correction]:
        """The latest corrections of plain facts, which may make an old answer wrong."""
        index, size = self.index, self.index.size
        is_superseded = index.present[:size] & ~index.current[:size]
        rows = (is_superseded & (index.thread[:size] == 0)).nonzero()[0]
        if not len(rows):
            return []
        rows = best(rows, index.valid_to.take(rows), index.said, _CORRECTIONS)
        earlier = self.reader.facts_by_key(index.key[rows].tolist()).values()
        successors = self.reader.facts_by_id([fact.replaced_by or "" for fact in earlier])
        later = {fact.id: fact for fact in successors.values()}
        return [
            Correction.of(old, later[old.replaced_by])
            for old in earlier
            if old.replaced_by in later
        ]

    def _of_term(self, term: int) -> float:
        if term not in self._idf:
            self.learn({term})
        return self._idf[term]

    def _split(self, thread: int, keys: list[int]) -> list[Outline]:
        """Split a thread's turns into exchanges, each of which starts at a prompt."""
        openings = self.reader.heads(keys, _OPENING_BYTES)
        outlines: list[Outline] = []
        task, opening, previous = None, "", ""
        for key in keys:
            text, meta = openings[key]
            if is_prompt := text.startswith(USER):
                words = text.removeprefix(USER)
                if task is None:
                    is_task = bool(prompts.subject(words))
                else:
                    is_task = not prompts.is_follow_up(words, f"{opening} {previous}")
                if is_task:
                    task, opening = key, text
            previous = text
            if is_prompt or not outlines:
                outlines.append(Outline(thread, task, [], opening, []))
            outlines[-1].metas.append(meta)
            if not meta.get(SUMMARY):
                outlines[-1].keys.append(key)
        return [outline for outline in outlines if outline.keys]


def listed(view: View, file: str | None, branch: str | None, offset: int) -> Sessions:
    """List a page of the graph's coding sessions, the latest first."""
    history = History(view)
    threads: Iterable[int] = history.latest_threads()
    if file:
        editing = set(history.index.thread[history.rows_editing([file])].tolist())
        threads = (thread for thread in threads if thread in editing)
    sessions = ((history.outlines([thread])) for thread in threads)
    wanted = (one for one in sessions if one and (not branch or branch in _branches(one)))
    page = list(islice(wanted, offset, offset + SESSIONS_PAGE + 1))
    return Sessions(
        [_summary(history, one) for one in page[:SESSIONS_PAGE]], len(page) > SESSIONS_PAGE
    )


def _branches(session: list[Outline]) -> list[str]:
    return list(
        dict.fromkeys(str(m[BRANCH]) for one in session for m in one.metas if m.get(BRANCH))
    )


def _summary(history: History, session: list[Outline]) -> SessionSummary:
    opening = next((one for one in session if one.task is not None), session[0])
    first, last = history.read([opening, session[-1]])
    return SessionSummary(
        last.last.thread or "",
        recaps.subject(first.task, first.terms, history.rarity),
        last.last.source or "",
        times.stamp(last.said),
        sum(len(one.metas) for one in session),
        _branches(session),
        files_in(meta for one in session for meta in one.metas),
        last.last.author,
    )
