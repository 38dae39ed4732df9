"""Any run of changes through two handles on one file agrees with a plain model of the contract."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import engine_on

from fraise import FraiseAPIError, _times

# Times are whole days since 1970. Few of everything, so that facts collide.
START = 20_000
HANDLES = st.integers(0, 1)
TEXTS = st.sampled_from(["note red", "note green", "note blue", "note grey"])
TOPICS = st.frozensets(st.sampled_from("xy"))
DAYS = st.integers(START - 4, START + 2)
TTLS = st.sampled_from([None, None, 1, 3])
PICKS = st.integers(0, 50)


@dataclass(eq=False)
class Version:
    text: str
    topics: frozenset
    thread: str | None
    said: int
    first_said: int
    expires: int | None
    id: str = ""
    successor: "Version | None" = None

    def current_on(self, day):
        return self.first_said <= day and not (self.successor and self.successor.first_said <= day)

    def shown(self):
        return self.id, self.text, self.topics, stamp(self.said), self.thread


class Model:
    def __init__(self):
        self.versions = []

    def current(self):
        return [version for version in self.versions if not version.successor]

    def history(self, version):
        earlier = [other for other in self.versions if other.successor is version]
        return [version, *(self.history(earlier[0]) if earlier else [])]

    def twin(self, text, thread, said):
        """`said` is None for a turn with no absolute time, which is never the same as another."""
        same = (v for v in self.current() if (v.text, v.thread) == (text, thread))
        return next((v for v in same if not thread or v.said == said), None)

    def refresh(self, held, new):
        # It cannot reach back past the start of the version that it replaced.
        floor = [earlier.first_said for earlier in self.history(held)[1:2]]
        held.first_said = max([min(held.first_said, new.said), *floor])
        held.said, held.expires, held.topics = new.said, new.expires, held.topics | new.topics

    def erase(self, selects):
        gone = {old for v in self.versions if selects(v) for old in self.history(v)}
        self.versions = [version for version in self.versions if version not in gone]
        return len(gone)


def stamp(day):
    return _times.stamp(day * _times.DAY)


def clauses(topics=(), said=None, ttl=None, thread=None):
    single = {"said": said and f"'{stamp(said)}'", "ttl": ttl and f"{ttl}d", "thread": thread}
    written = [f"{name}:{value}" for name, value in single.items() if value]
    return " ".join([*(f"topic:{topic}" for topic in sorted(topics)), *written])


class TwoHandles(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.stack, self.model, self.today, self.files = ExitStack(), Model(), START, 0
        self.engines = [self.open(), self.open()]

    def teardown(self):
        self.stack.close()
        shutil.rmtree(self.folder)

    def open(self):
        engine = engine_on(self.folder / f"{self.files}.db", lambda: self.today * _times.DAY)
        return self.stack.enter_context(engine)

    def run(self, handle, query):
        return self.engines[handle].q(query)

    def hits(self, handle, query):
        body = self.run(handle, f"recall {query} top:1000")
        return [
            (h["id"], h["value"], frozenset(h.get("topics", ())), h["timestamp"], h.get("thread"))
            for h in (body["results"]["hits"] if body else ())
        ]

    def agree(self, handle, query, versions):
        assert sorted(self.hits(handle, query)) == sorted(v.shown() for v in versions), query

    def pick(self, number):
        return self.model.versions[number % len(self.model.versions)]

    @initialize(facts=st.lists(st.tuples(TEXTS, TOPICS, DAYS), max_size=3))
    def fill(self, facts):
        for text, topics, said in facts:
            self.remember(1, text, topics, said, None, None)

    @rule(
        handle=HANDLES,
        text=TEXTS,
        topics=TOPICS,
        said=st.none() | DAYS,
        ttl=TTLS,
        thread=st.sampled_from([None, None, "chat"]),
    )
    def remember(self, handle, text, topics, said, ttl, thread):
        body = self.run(handle, f"remember '{text}' {clauses(topics, said, ttl, thread)}")
        day = said or self.today
        new = Version(text, topics, thread, day, day, ttl and self.today + ttl, body["id"])
        if held := self.model.twin(text, thread, said):
            twins = [v for v in self.model.current() if v.shown()[1::2] == held.shown()[1::2]]
            [held] = [twin for twin in twins if twin.id == body["id"]]
            self.model.refresh(held, new)
        else:
            self.model.versions.append(new)
        assert body["created"] == (held is None)

    @precondition(lambda self: self.model.versions)
    @rule(handle=HANDLES, old=PICKS, text=TEXTS, topics=TOPICS, said=st.none() | DAYS, ttl=TTLS)
    def replace(self, handle, old, text, topics, said, ttl):
        old = self.pick(old)
        query = f"remember '{text}' replaces:{old.id} {clauses(topics, said, ttl)}"
        day = said or max(self.today, old.first_said)
        repeats = text == old.text or self.model.twin(text, old.thread, day)
        if old.successor or repeats or day < old.first_said:
            with pytest.raises(FraiseAPIError, match=r"\[400\]"):
                self.run(handle, query)
            return
        expires, new_id = ttl and self.today + ttl, self.run(handle, query)["id"]
        old.successor = Version(text, topics or old.topics, old.thread, day, day, expires, new_id)
        self.model.versions.append(old.successor)

    @precondition(lambda self: len(self.model.versions) > 2)
    @rule(handle=HANDLES, chosen=PICKS, way=st.integers(0, 3), since=DAYS)
    def forget(self, handle, chosen, way, since):
        chosen = self.pick(chosen)
        selector, selects = [
            (f"id:{chosen.id}", lambda v: v is chosen),
            (f"'{chosen.text}'", lambda v: v.text == chosen.text),
            (f"topic:x since:'{stamp(since)}'", lambda v: "x" in v.topics and v.said >= since),
            ("thread:chat topic:y", lambda v: v.thread and "y" in v.topics),
        ][way]
        previewed = self.run(handle, f"explain forget {selector}")["results"]["total"]
        erased = self.run(handle, f"forget {selector}")["forgotten"]
        assert previewed == erased == self.model.erase(selects)

    @rule()
    def a_day_passes(self):
        self.today += 1
        self.model.erase(lambda version: version.expires and version.expires <= self.today)

    @rule(handle=HANDLES)
    def reopen(self, handle):
        self.engines[handle].close()
        self.engines[handle] = self.open()

    @precondition(lambda self: self.model.versions)
    @rule(handle=HANDLES)
    def export_then_import(self, handle):
        source, before = self.engines[handle], self.hits(handle, "note red")
        self.files += 1
        self.engines = [self.open(), self.open()]
        for stored in (len(self.model.versions), 0):
            assert [*self.engines[handle].load(0, source.export(0))][-1].stored == stored
        assert self.hits(1 - handle, "note red") == before

    @rule(handle=HANDLES)
    def look_back(self, handle):
        for day in range(START - 5, START + 4):
            then = [version for version in self.model.versions if version.current_on(day)]
            self.agree(handle, f"note asof:'{stamp(day)}'", then)
        for version in self.model.versions:
            self.agree(handle, f"id:{version.id}", self.model.history(version))

    @invariant()
    def the_present_agrees(self):
        """Only through one handle, so that the other falls behind and has to catch up."""
        current = self.model.current()
        self.agree(0, "note", current)
        self.agree(0, "topic:x", [version for version in current if "x" in version.topics])
        assert self.run(0, "describe")["results"]["facts"] == len(current)


TestTwoHandles = TwoHandles.TestCase
TestTwoHandles.settings = settings(max_examples=30, stateful_step_count=25)
