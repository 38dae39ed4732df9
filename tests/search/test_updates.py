"""A later fact is named, and a likely update ranks first, but nothing is hidden by a guess."""

import pytest

import fraise
from benchmarks.recall import changes

OTHERS = [f"{who} keeps {what}" for who in ("Ilse", "Tomas", "Ana") for what in ("bees", "goats")]
OLD, NEW = "our CI runs on Jenkins", "we left Jenkins for Buildkite last sprint"
QUESTION = "what does our CI run on?"


@pytest.fixture
def memory(db, model):
    with fraise.open(db, model=model) as opened:
        opened.remember_many({"value": text, "said": "200d"} for text in OTHERS)
        yield opened


def values(hits):
    return [hit.value for hit in hits]


def test_news_that_shares_no_word_with_the_question_comes_first(memory):
    memory.remember(OLD, said="90d")
    new = memory.remember(NEW)
    hits = memory.explain(query=QUESTION)
    assert values(hits) == [NEW, OLD]
    assert [hit.newer for hit in hits] == [None, new]
    assert "update" in [part.source for part in hits[0].contributions]
    for hit in hits:
        assert sum(part.score for part in hit.contributions) == pytest.approx(hit.score)
    assert values(memory.recall(query=QUESTION, top=1)) == [NEW]
    assert memory.describe().facts == len(OTHERS) + 2


@pytest.mark.parametrize(
    "asked",
    [
        {"query": "what did our CI run on originally?"},
        {"query": "what did our CI run on in 2024?"},
        {"query": QUESTION, "asof": "1s"},
    ],
)
def test_a_question_about_the_past_keeps_the_order(memory, asked):
    memory.remember(OLD, said="2024-03")
    new = memory.remember(NEW, said="2025-03")
    hits = memory.recall(**asked)
    assert (values(hits)[:2], hits[0].newer) == ([OLD, NEW], new)


def test_a_filter_still_holds_for_the_later_fact(memory):
    memory.remember(OLD, said="90d", topics=["ci"])
    memory.remember(NEW)
    (hit,) = memory.recall(query=QUESTION, topics=["ci"])
    assert (hit.value, hit.newer) == (OLD, None)


@pytest.mark.parametrize(
    ("older", "later", "question"),
    [
        ("Noor lives in Lisbon", "Noor has a cat called Miso", "where does Noor live?"),
        ("the iOS app is written in Swift", "the Android app is written in Kotlin", "iOS language"),
    ],
)
def test_another_fact_of_the_same_kind_is_no_update(memory, older, later, question):
    memory.remember(older, said="90d")
    memory.remember(later)
    first = memory.recall(query=question)[0]
    assert (first.value, first.newer) == (older, None)


def test_a_turn_with_another_figure_comes_before_the_stale_one(memory):
    stale = "Ana: the kiln takes 12 shelves, so a full load of the kiln is planned around that"
    current = "Ana: with the rebuild done it holds 16 shelves, which helps"
    memory.remember(stale, thread="march", said="90d")
    memory.remember("Ben: so 14 shelves in the kiln?", thread="april", said="60d")
    memory.remember(current, thread="may", said="30d")
    found = values(memory.recall(query="how many shelves does the kiln take?"))
    assert found.index(current) < found.index(stale)


def test_a_listing_and_a_brief_show_the_two_together(db):
    with fraise.open(db) as memory:
        old = memory.remember("the choir meets on Mondays", said="90d", topics=["choir"])
        memory.remember("the choir sings in the chapel", said="60d", topics=["choir"])
        new = memory.remember("the choir meets on Fridays", said="30d", topics=["choir"])
        assert [hit.newer for hit in memory.recall(topics=["choir"])] == [None, None, new]
        for brief in memory.brief(), memory.brief("when does the choir meet?"):
            assert [hit.id for hit in brief.hits][:2] == [new, old]
            assert f"{old}, may be outdated by {new}]" in brief.text
        memory.remember("the choir meets on Fridays", replaces=old)
        assert "Mondays" not in memory.brief().text


def test_the_measured_shares_do_not_fall(db, model):
    pairs = [case for case in changes.cases() if case.graph == "pairs"]
    with fraise.open(db, model=model) as memory:
        changes.fill(memory, pairs)
        shares = changes.measure(memory, pairs)
    assert shares["update: first"] >= 0.62
    assert shares["update: first, or named"] >= 0.84
    assert shares["near miss: first"] >= 0.72
