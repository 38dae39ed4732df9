"""The array index against a ranking written with plain loops, after any history of writes."""

import math
import random
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import engine_on

import fraise
from fraise._core import background
from fraise._engine import cache
from fraise._index import bm25, postings, scope
from fraise._ranking import candidates, query, updates, weights
from fraise._store import derived, reader, writer

WORDS = ["kiln", "glaze", "clay", "wheel", "ash", "slip", "shelf"]
TOPICS = ["red", "green", "blue"]
START = datetime(2020, 1, 1, tzinfo=UTC)
# Long after every fact, so that ages are fixed. Everything still current is current then.
ASOF = START + timedelta(days=400)

facts = st.tuples(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join),
    st.sampled_from(TOPICS),
    st.integers(0, 300),
)
steps = st.lists(
    st.one_of(
        st.tuples(st.just("remember"), st.lists(facts, min_size=1, max_size=12)),
        st.tuples(st.just("forget"), st.integers(0, 1000)),
        st.tuples(st.just("reopen"), st.none()),
        st.tuples(
            st.just("recall"),
            st.tuples(
                st.sets(st.sampled_from(WORDS), min_size=1), st.sampled_from([None, *TOPICS])
            ),
        ),
    ),
    max_size=25,
)


def reference_scores(held, words, topic, now):
    documents = {fact: fact.split() for fact in held}
    average = round(sum(map(len, documents.values())) / len(documents), 1)
    idfs = {}
    for word in words:
        frequency = sum(word in document for document in documents.values())
        if frequency:
            idfs[word] = math.log(1 + (len(held) - frequency + 0.5) / (frequency + 0.5))
    unknown = (len(words) - len(idfs)) * math.log(2 * len(held) + 2)
    known_share = sum(idfs.values()) / (sum(idfs.values()) + unknown)
    scores = {}
    for fact, document in documents.items():
        topics, said = held[fact]
        norm = bm25.K1 * (1 - bm25.B + bm25.B * len(document) / average)
        counts = {word: document.count(word) for word in idfs}
        match = sum(idfs[w] * n * (bm25.K1 + 1) / (n + norm) for w, n in counts.items())
        if match and topic in (None, *topics):
            substance = math.log(1 + len(document)) / math.log(16)
            score = match / sum(idfs.values()) + weights.PLAIN_TEXT_ONLY["substance"] * substance
            kept = 0.5 ** ((now - said) / timedelta(days=90))
            scores[fact] = known_share * score * (1 - query.RECENCY * (1 - kept))
    return scores


def check(memory, held, words, topic):
    for asof in (ASOF, None):
        expected = reference_scores(held, words, topic, asof or datetime.now(UTC)) if held else {}
        # With a share of 10, MaxScore skips too many lists at first, and must notice that.
        usual = bm25._SKIPPED_SHARE
        for top, share in ((1, usual), (3, usual), (1000, usual), (3, 10)):
            with mock.patch.object(bm25, "_SKIPPED_SHARE", share):
                hits = memory.recall(*words, topics=topic and [topic], asof=asof, top=top)
            best = pytest.approx(sorted(expected.values(), reverse=True)[:top], rel=1e-5)
            assert [hit.score for hit in hits] == best
            assert [expected[hit.value] for hit in hits] == best
            assert len({hit.value for hit in hits}) == len(hits)


@pytest.fixture(scope="module", autouse=True)
def _tiny_structures():
    """So that a few dozen facts seal tails, merge runs, fill packs and outrun the log."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "_TAIL_ENTRIES", 10)
        patch.setattr(cache, "_FEW_FACTS", 5)
        patch.setattr(background, "_DELAY_SECONDS", 0)
        patch.setattr(writer, "_LOGGED_CHANGES", 2)
        patch.setattr(postings, "_MAX_INLINE_MERGE", 30)
        patch.setattr(postings, "_MAX_SEGMENTS", 2)
        patch.setattr(scope, "_SEEK_COST", 2)
        patch.setattr(bm25, "_MIN_SKIPPED_ENTRIES", 3)
        patch.setattr(candidates, "SEEDS", 4)
        for module in (reader, writer, derived):
            patch.setattr(module, "BLOCK", 8)
        yield


@settings(max_examples=40)
@given(steps)
@pytest.mark.filterwarnings("ignore:.* is no topic of this graph")
def test_the_index_ranks_as_plain_loops_do(tmp_path_factory, history):
    path = tmp_path_factory.mktemp("reference") / "memory.db"
    held = {}
    memory = fraise.open(path)
    try:
        for action, argument in history:
            if action == "remember":
                batch = [
                    {"value": fact, "topics": [topic], "said": START + timedelta(days=day)}
                    for fact, topic, day in argument
                ]
                memory.remember_many(batch)
                for new in batch:
                    topics = held.get(new["value"], (set(),))[0] | set(new["topics"])
                    held[new["value"]] = topics, new["said"]
            elif action == "forget" and held:
                doomed = sorted(held)[argument % len(held)]
                assert memory.forget(doomed) == 1
                del held[doomed]
            elif action == "reopen":
                memory.close()
                memory = fraise.open(path)
            elif action == "recall":
                check(memory, held, *argument)
        check(memory, held, WORDS, None)
    finally:
        memory.close()


@pytest.mark.filterwarnings("ignore:nothing current matches")
def test_passing_over_common_words_never_costs_a_better_match(memory, monkeypatch):
    # The reference knows nothing of updates.
    monkeypatch.setattr(updates, "MARK_THRESHOLD", math.inf)
    chooser = random.Random(0)
    words = [first + second for first in WORDS for second in "bdfgkmp"]

    def drawn(count):
        return chooser.choices(words, [rank**-1.3 for rank in range(1, len(words) + 1)], k=count)

    held, ids = {}, {}

    def remember(replaced=None):
        fact, topic = " ".join(drawn(chooser.randint(1, 12))), chooser.choice(TOPICS)
        if fact in held:
            return
        said = held.pop(replaced)[1] if replaced else START + timedelta(chooser.randint(0, 399))
        ids[fact] = memory.remember(fact, topics=[topic], said=said, replaces=ids.get(replaced))
        held[fact] = {topic}, said

    for _ in range(400):
        remember()
    for _ in range(120):
        check(memory, held, set(drawn(chooser.randint(2, 5))), chooser.choice([None, *TOPICS]))
        remember(chooser.choice([None, chooser.choice(list(held))]))
        for _ in range(chooser.choice([0, 0, 0, 8])):
            remember()
        if chooser.random() < 0.3:
            doomed = chooser.choice(list(held))
            memory.forget(id=ids[doomed])
            del held[doomed]


def test_facts_with_nothing_to_index_fill_a_block(memory):
    memory.remember_many("!" * length for length in range(1, 40))
    assert memory.recall("kiln").count == 0
    memory.remember("kiln", topics=["red"])
    assert [hit.value for hit in memory.recall("kiln", topics=["red"], depth=2)] == ["kiln"]


SENTENCES = [
    *("The kiln cracked on Tuesday.", "Which glaze did you use?", "A celadon, from the old batch."),
    *("When is the next firing?", "We fire again next week.", "The wheel needs a new belt."),
    *("Ilse ordered more clay.", "The oven reached 940 degrees.", "窑里的架子坏了", "ok"),
]
QUESTIONS = ["when did the kiln break?", "what did Ilse buy in January 2020?", "架子 glaze"]
said_things = st.fixed_dictionaries(
    {
        "value": st.sampled_from(SENTENCES),
        "thread": st.sampled_from([None, "monday", "friday"]),
        "topics": st.lists(st.sampled_from(TOPICS), max_size=2),
        "entities": st.sampled_from([[], ["Ilse"], ["old batch"]]),
        "said": st.integers(0, 60).map(lambda day: START + timedelta(days=day)),
    }
)
histories = st.lists(
    st.one_of(
        st.tuples(st.just("remember"), said_things),
        st.tuples(st.just("batch"), st.lists(said_things, min_size=2, max_size=10)),
        st.tuples(st.sampled_from(["forget", "replace", "recall"]), st.integers(0, 1000)),
        st.tuples(st.just("forget thread"), st.sampled_from(["monday", "friday"])),
    ),
    min_size=4,
    max_size=14,
)


def rankings(memory):
    """With ages fixed, every part of every score, down to the reserve."""
    return [
        [(hit.id, {(p.source, p.via): p.score for p in hit.contributions}) for hit in hits]
        for question in QUESTIONS
        for options in ({"top": 100}, {"depth": 2}, {"topics": ["red"]})
        if not (hits := memory.explain(query=question, asof=ASOF, **options)).degraded
    ]


@pytest.mark.parametrize("with_model", [False, True], ids=["text", "model"])
@pytest.mark.filterwarnings("ignore:.* is no topic of this graph")
@pytest.mark.filterwarnings("ignore:nothing current matches")
@pytest.mark.filterwarnings("ignore:.* what was erased")
@pytest.mark.filterwarnings("ignore:the built-in model cannot read the script")
def test_equal_stores_rank_equally_whatever_has_passed_through_them(
    request, tmp_path_factory, with_model
):
    model = request.getfixturevalue("model") if with_model else "none"

    @settings(max_examples=8 if with_model else 25)
    @given(histories)
    def check_after(history):
        folder = tmp_path_factory.mktemp("equal")
        with fraise.open(folder / "lived.db", model=model) as lived:
            for action, argument in history:
                held = lived.recall(asof=ASOF, top=1000).hits
                if action == "remember":
                    lived.remember(**argument)
                elif action == "batch":
                    lived.remember_many(argument)
                elif action == "forget thread":
                    lived.forget(thread=argument)
                elif action == "recall":
                    lived.recall(query=QUESTIONS[argument % len(QUESTIONS)])
                elif held and action == "forget":
                    lived.forget(id=held[argument % len(held)].id)
                elif held:
                    old = held[argument % len(held)]
                    lived.remember(f"{old.value} {old.id}", replaces=old.id, said=old.timestamp)
            expected = rankings(lived)
        assert len(expected) == 3 * len(QUESTIONS)
        # The same facts, opened afresh and moved into a store that has no past.
        with engine_on(folder / "lived.db") as source, engine_on(folder / "new.db") as copy:
            list(copy.load(0, source.export(0)))
        for name in ("lived.db", "new.db"):
            with fraise.open(folder / name, model=model) as other:
                assert rankings(other) == [
                    [(id, pytest.approx(parts, abs=1e-6)) for id, parts in hits]
                    for hits in expected
                ]

    check_after()
