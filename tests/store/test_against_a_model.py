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

from fraise import FraiseAPIError
from fraise._core import times

# Times are whole days since 1970. Few of everything, so that facts collide.
START = 20_000
HANDLES = st.integers(0, 1)
TEXTS = st.sampled_from(["note red", "note green", "note blue", "note grey"])
TOPICS = st.frozensets(st.sampled_from("xy"))
DAYS = st.integers(START - 4, START + 2)
TTLS = st.sampled_from([None, None, 1, 3])
PINS = st.sampled_from([None, None, True, False])
PICKS = st.integers(0, 50)
SENT = st.tuples(TOPICS, st.none() | DAYS, TTLS, PINS)


@dataclass(eq=False)
class Version:
    text: str
    topics: frozenset
    thread: str | None
    said: int
    first_said: int
    expires: int | None
    pinned: bool | None
    id: str
    successor: "Version | None" = None
    ended: int | None = None

    def current_on(self, day):
        return self.first_said <= day and not (self.successor and self.ended <= day)

    def shown(self):
        return self.id, self.text, self.topics, stamp(self.said), self.thread, bool(self.pinned)


class Model:
    def __init__(self):
        self.versions = []

    def current(self):
        return [version for version in self.versions if not version.successor]

    def predecessors(self, version):
        return [other for other in self.versions if other.successor is version]

    def history(self, version):
        return [version, *(v for old in self.predecessors(version) for v in self.history(old))]

    def twins(self, text, thread=None, said=None):
        """`said` is None for a turn with no absolute time, which is never the same as another."""
        same = (v for v in self.current() if (v.text, v.thread) == (text, thread))
        return [v for v in same if not thread or v.said == said]

    def refresh(self, held, new):
        if new.first_said < held.first_said:
            # It cannot reach back past the start of a version that ended as it began.
            earlier = [old for old in self.predecessors(held) if old.ended == held.first_said]
            held.first_said = max([new.first_said, *(old.first_said for old in earlier)])
            for old in earlier:
                old.ended = held.first_said
        held.said, held.expires, held.topics = new.said, new.expires, held.topics | new.topics
        held.pinned = held.pinned if new.pinned is None else new.pinned

    def replace(self, olds, new, is_dated):
        """Fill in what `new` inherits, and return whether it is stored as a version of its own."""
        same = next((old for old in olds if old.text == new.text), None)
        if new.pinned is None and any(old.pinned for old in olds):
            new.pinned = True
        if not new.topics and olds != [same]:
            new.topics = frozenset().union(*(old.topics for old in olds))
        if same:
            new.said = new.said if is_dated else same.said
        plain = [] if same else self.twins(new.text)
        if not new.expires and all(old.expires for old in olds):
            sources = plain or ([same] if same else olds)
            new.expires = max(source.expires or 0 for source in sources) or None
        new.thread = (same or olds[0]).thread
        if new.thread and not (same or plain or is_dated):
            new.said = olds[0].said
        twins = plain or self.twins(new.text, new.thread, new.said)
        held = next((twin for twin in twins if twin.id == new.id and twin not in olds), None)
        if held:
            if not is_dated and all(held.said >= old.said for old in olds):
                new.said = held.said
            self.refresh(held, new)
        else:
            assert not twins or same in twins
            self.versions.append(new)
        for old in olds:
            old.successor = held or new
            began = old.successor.first_said
            old.ended = began if began >= old.first_said else new.first_said
        return held is None

    def erase(self, selects):
        gone = {old for v in self.versions if selects(v) for old in self.history(v)}
        self.versions = [version for version in self.versions if version not in gone]
        return len(gone)


def stamp(day):
    return times.stamp(day * times.DAY)


def clauses(topics=(), said=None, ttl=None, pin=None, thread=None):
    single = {"said": said and f"'{stamp(said)}'", "ttl": ttl and f"{ttl}d", "thread": thread}
    single["pin"] = {True: "true", False: "false"}.get(pin)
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
        engine = engine_on(self.folder / f"{self.files}.db", lambda: self.today * times.DAY)
        return self.stack.enter_context(engine)

    def run(self, handle, query):
        return self.engines[handle].q(query)

    def hits(self, handle, query):
        body = self.run(handle, f"recall {query} top:1000")
        return [
            (
                h["id"],
                h["value"],
                frozenset(h.get("topics", ())),
                h["timestamp"],
                h.get("thread"),
                h.get("pinned", False),
            )
            for h in (body["results"]["hits"] if body else ())
        ]

    def agree(self, handle, query, versions):
        assert sorted(self.hits(handle, query)) == sorted(v.shown() for v in versions), query

    def pick(self, number):
        return self.model.versions[number % len(self.model.versions)]

    @initialize(facts=st.lists(st.tuples(TEXTS, TOPICS, DAYS, PINS), max_size=4))
    def fill(self, facts):
        for text, topics, said, pin in facts:
            self.remember(1, text, topics, said, None, pin, None)

    @rule(
        handle=HANDLES,
        text=TEXTS,
        topics=TOPICS,
        said=st.none() | DAYS,
        ttl=TTLS,
        pin=PINS,
        thread=st.sampled_from([None, None, "chat"]),
    )
    def remember(self, handle, text, topics, said, ttl, pin, thread):
        body = self.run(handle, f"remember '{text}' {clauses(topics, said, ttl, pin, thread)}")
        day = said or self.today
        new = Version(text, topics, thread, day, day, ttl and self.today + ttl, pin, body["id"])
        if twins := self.model.twins(text, thread, said):
            [held] = [twin for twin in twins if twin.id == body["id"]]
            new.expires = new.expires or (None if pin is None else held.expires)
            self.model.refresh(held, new)
        else:
            self.model.versions.append(new)
        assert body["created"] == (not twins)

    @precondition(lambda self: self.model.versions)
    @rule(handle=HANDLES, old=PICKS, text=TEXTS, sent=SENT)
    def replace(self, handle, old, text, sent):
        self.supersede(handle, [self.pick(old)], text, *sent)

    @precondition(lambda self: self.model.current())
    @rule(handle=HANDLES, olds=st.lists(PICKS, min_size=1, max_size=3), kept=PICKS, sent=SENT)
    def settle_merge_or_refile(self, handle, olds, kept, sent):
        """With the text of a current fact, which may be one of those replaced."""
        current = self.model.current()
        kept, *olds = [current[number % len(current)] for number in (kept, *olds)]
        self.supersede(handle, olds, kept.text, *sent)

    def supersede(self, handle, olds, text, topics, said, ttl, pin):
        named = " ".join(f"replaces:{old.id}" for old in olds)
        query = f"remember '{text}' {named} {clauses(topics, said, ttl, pin)}"
        latest = max(old.first_said for old in olds)
        day = said or max(self.today, latest)
        if day < latest or any(old.successor for old in olds):
            with pytest.raises(FraiseAPIError, match=r"\[400\]"):
                self.run(handle, query)
            return
        body = self.run(handle, query)
        new = Version(text, topics, None, day, day, ttl and self.today + ttl, pin, body["id"])
        assert body["created"] == self.model.replace([*dict.fromkeys(olds)], new, bool(said))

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
        exported = {fact.id: fact for fact in source.export(0)}
        for fact in exported.values():  # It may still name a version that expired a moment ago.
            fact.replaces = fact.replaces if fact.replaces in exported else None
        assert list(self.engines[handle].export(0)) == list(exported.values())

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
        self.agree(0, "pin:true", [version for version in current if version.pinned])
        assert self.run(0, "describe")["results"]["facts"] == len(current)


TestTwoHandles = TwoHandles.TestCase
TestTwoHandles.settings = settings(max_examples=30, stateful_step_count=25)
