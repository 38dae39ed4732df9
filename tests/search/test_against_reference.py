"""The array index against a ranking written with plain loops, after any history of writes."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fraise
from fraise._engine import cache
from fraise._search import postings, ranking, recency, text, weights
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


def reference_scores(held, words, topic):
    documents = {fact: fact.split() for fact in held}
    average = round(sum(map(len, documents.values())) / len(documents), 1)
    idfs = {}
    for word in words:
        frequency = sum(word in document for document in documents.values())
        idfs[word] = math.log(1 + (len(held) - frequency + 0.5) / (frequency + 0.5))
    scores = {}
    for fact, document in documents.items():
        topics, said = held[fact]
        norm = text.K1 * (1 - text.B + text.B * len(document) / average)
        counts = {word: document.count(word) for word in words}
        bm25 = sum(idfs[w] * n * (text.K1 + 1) / (n + norm) for w, n in counts.items())
        if bm25 and topic in (None, *topics):
            substance = math.log(1 + len(document)) / math.log(41)
            score = bm25 / sum(idfs.values()) + weights.PLAIN_TEXT_ONLY["substance"] * substance
            kept = 0.5 ** ((ASOF - said) / timedelta(days=90))
            scores[fact] = score * (1 - recency.RECENCY * (1 - kept))
    return scores


def check(memory, held, words, topic):
    hits = memory.recall(*words, topics=topic and [topic], asof=ASOF, top=1000)
    expected = reference_scores(held, words, topic) if held else {}
    assert {hit.value: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    now = memory.recall(*words, topics=topic and [topic], top=1000)
    assert {hit.value for hit in now} == set(expected)


@pytest.fixture(scope="module", autouse=True)
def _tiny_structures():
    """So that a few dozen facts seal tails, merge runs, fill packs and outrun the log."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(postings, "_TAIL_ENTRIES", 10)
        patch.setattr(cache, "_FEW", 5)
        patch.setattr(writer, "_LOGGED_CHANGES", 2)
        patch.setattr(ranking, "SEEDS", 1000)
        for module in (reader, writer, derived):
            patch.setattr(module, "BLOCK", 8)
        yield


@pytest.mark.filterwarnings("ignore::fraise.FraiseWarning")
@settings(max_examples=60)
@given(steps)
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
