"""Filters, listings, paging, budgets, explanations and descriptions."""

import warnings

import pytest

from fraise import FraiseAPIError, Tally, ThreadTally

ORCHARD = [
    ("apple harvest", ["fruit"], ["ilse"], "2025-01-01", "diary", None),
    ("pear harvest", ["fruit", "sale"], ["noor"], "2025-02-01", "diary", None),
    ("honey harvest", ["bees"], ["ilse"], "2025-03-01", "mail", None),
    ("wax harvest", ["bees", "sale"], [], "2025-04-01", None, "call"),
    ("fence repair", ["fruit"], [], "2025-05-01", None, None),
]


@pytest.fixture
def orchard(beside):
    names = ("value", "topics", "entities", "said", "source", "thread")
    return beside.remember_many(dict(zip(names, fact, strict=True)) for fact in ORCHARD)


def crops(hits):
    return [hit.value.split()[0] for hit in hits]


@pytest.mark.filterwarnings("ignore:.* is no topic of this graph")
def test_beside_terms_the_scope_filters(memory, orchard):
    for scope, expected in [
        ({}, "apple honey pear wax"),
        ({"topics": ["FRUIT"]}, "apple pear"),
        ({"topics": ["fruit", "bees"], "entities": ["ilse"]}, "apple honey"),
        ({"entities": ["ilse", "noor"], "topics": ["sale"]}, "pear"),
        ({"since": "2025-02-01", "until": "2025-04-01"}, "honey pear"),
        ({"source": "diary"}, "apple pear"),
        ({"thread": "call"}, "wax"),
        ({"ids": orchard[::2]}, "apple honey"),
        ({"topics": ["ilse"]}, ""),
    ]:
        assert sorted(crops(memory.recall("harvest", **scope))) == expected.split(), scope


def test_a_misspelt_clause_is_refused_rather_than_ignored(memory, orchard):
    with pytest.raises(FraiseAPIError, match="nearest is topic:"):
        memory.query("recall harvest topc:fruit")


@pytest.mark.filterwarnings("ignore:.* is no topic of this graph")
def test_a_miss_has_no_hits_and_names_the_nearest_anchors(memory, orchard):
    assert memory.query("recall zeppelin") == {"results": {"count": 0, "hits": []}}
    [warning] = memory.recall("harvest", topics=["friut"]).warnings
    assert "nearest are fruit" in warning
    assert memory.recall("harvest", topics=["friut", "bees"]).warnings == []


def test_an_empty_graph_has_no_hits_and_nothing_to_describe_or_forget(memory):
    assert memory.recall("anything").hits == []
    assert (memory.describe().facts, memory.describe().start) == (0, None)
    assert memory.forget(topics=["anything"]) == 0


def test_a_listing_is_the_union_with_most_anchors_first_then_the_newest(memory, orchard):
    for scope, expected in [
        ({"topics": ["fruit", "sale"]}, "pear fence wax apple"),
        ({"topics": ["bees"], "entities": ["ilse"]}, "honey wax apple"),
        ({"topics": ["fruit"], "until": "2025-05-01"}, "pear apple"),
        ({"since": "2025-04-01"}, "fence wax"),
        ({"source": "diary"}, "pear apple"),
    ]:
        listed = memory.recall(**scope)
        scores = [hit.score for hit in listed]
        assert (crops(listed), listed.truncated) == (expected.split(), False), scope
        assert scores == sorted(scores, reverse=True)
        assert scores[-1] > 0


def test_paging_gives_each_fact_once_though_times_tie_and_facts_arrive(memory, beside):
    beside.remember_many(
        {"value": f"row {n}", "topics": ["a", "b"][: 1 + n % 2], "said": f"2025-01-0{1 + n % 3}"}
        for n in range(23)
    )
    whole = [hit.id for hit in memory.recall(topics=["a", "b"], top=100)]
    pages = [memory.recall(topics=["a", "b"])]
    beside.remember("newest", topics=["a", "b"])
    while pages[-1].truncated:
        pages.append(memory.recall(topics=["a", "b"], after=pages[-1][-1].id))
    assert [page.count for page in pages] == [10, 10, 3]
    assert [hit.id for page in pages for hit in page] == whole
    with pytest.raises(FraiseAPIError, match="unknown id"):
        memory.recall(topics=["a"], after="aaaaaaaaaa")


def test_a_smaller_top_is_the_head_of_a_larger_and_scores_never_rise(memory, beside):
    beside.remember_many(f"gravel {'path ' * (n % 7)}{n}" for n in range(150))
    most = memory.recall("gravel", "path", top=1000)
    scores = [hit.score for hit in most]
    assert (most.count, scores) == (150, sorted(scores, reverse=True))
    assert scores[-1] > 0
    for top, count in ((3, 3), (None, 10), (120, 120)):
        head = memory.recall("gravel", "path", top=top)
        assert [hit.id for hit in head] == [hit.id for hit in most][:count]
        assert not head.truncated


def test_of_like_matches_the_newest_is_first(memory, beside):
    days = {"one": "2025-01-02", "two": "2025-01-03", "six": "2025-01-01"}
    beside.remember_many({"value": f"{name} kiln", "said": day} for name, day in days.items())
    assert crops(memory.recall("kiln")) == ["two", "one", "six"]


def test_a_budget_bounds_the_text_and_says_that_it_cut(memory, beside):
    beside.remember_many(f"gravel note {n} {'lorem ipsum ' * 30}" for n in range(400))
    cut = memory.recall("gravel", top=1000, budget=300)
    assert cut.truncated
    assert 800 < sum(len(hit.value) for hit in cut) <= 4 * 300
    assert [hit.id for hit in cut] == [hit.id for hit in memory.recall("gravel", top=cut.count)]
    assert not memory.recall("gravel", top=2, budget=300).truncated


def test_a_budget_counts_each_cjk_character(memory, beside):
    beside.remember_many(f"花生{'酱' * 37}{numeral}" for numeral in "一二三四")
    assert memory.recall("花生", budget=100).count == 2


def test_an_explanation_is_the_same_ranking_and_its_parts_sum_to_the_score(memory, beside, orchard):
    beside.remember("harvest supper", vector=[1, 0], said="2025-01-01")
    sources = set()
    for terms, scope in [
        (["harvest", "pear"], {}),
        (["harvest"], {"vector": [1, 1]}),
        ([], {"topics": ["fruit", "sale"]}),
        ([], {"since": "2025-01-01"}),
    ]:
        explained = memory.explain(*terms, asof="2026-01-01", **scope)
        ranked = memory.recall(*terms, asof="2026-01-01", **scope)
        assert [(h.id, h.score) for h in explained] == [(h.id, h.score) for h in ranked] != []
        for hit in explained:
            assert sum(part.score for part in hit.contributions) == pytest.approx(hit.score)
            assert min(part.score for part in hit.contributions) < 0, "recency takes some off"
            sources.update(part.source for part in hit.contributions)
    assert {"text", "vector", "anchor"} <= sources


def test_depth_reaches_facts_through_a_telling_anchor_but_not_past_a_filter(memory, beside):
    beside.remember_many({"value": f"filler {n}", "topics": ["misc"]} for n in range(60))
    kiln = {"topics": ["misc"], "entities": ["kiln"]}
    beside.remember_many({"value": f"glaze test {n}", **kiln} for n in range(4))
    beside.remember("the door sticks", entities=["kiln"], said="2025-01-01")
    assert memory.recall("glaze").count == memory.recall("glaze", depth=2, since="1d").count == 4
    reached = memory.explain("glaze", depth=2)
    assert [hit.value for hit in reached][4:] == ["the door sticks"]
    [lent] = [part for part in reached[4].contributions if part.source == "graph"]
    assert (lent.via, lent.degree) == ("kiln", 5)
    assert sum(part.score for part in reached[4].contributions) == pytest.approx(reached[4].score)


def test_describe_counts_what_is_in_scope_most_used_first(memory, orchard):
    whole = memory.describe()
    assert (whole.facts, whole.pending) == (5, 0)
    assert (whole.start, whole.end) == ("2025-01-01T00:00:00Z", "2025-05-01T00:00:00Z")
    assert whole.topics[0] == Tally("fruit", 3)
    assert set(whole.topics[1:]) == {Tally("bees", 2), Tally("sale", 2)}
    assert whole.entities == [Tally("ilse", 2), Tally("noor", 1)]
    assert [(thread.value, thread.facts) for thread in whole.threads] == [("call", 1)]
    part = memory.describe(source="diary", top=1)
    assert (part.facts, part.topics, part.threads) == (2, [Tally("fruit", 2)], [])


def test_describe_gives_the_latest_threads_first_with_their_titles(memory, beside):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    chats = {
        "long": [
            "User: Hi, good morning!",
            "Assistant: How can I help?",
            f"User: why is {token} refused?",
        ],
        "wordy": ["User: " + "a very\nlong question " * 20],
        "short": ["Assistant: Welcome to the shop", "User: refund"],
    }
    with warnings.catch_warnings(action="ignore"):
        for day, (thread, turns) in enumerate(chats.items(), 1):
            for turn in turns:
                beside.remember(turn, thread=thread, said=f"2025-03-0{day}")
    beside.remember("User: hey", thread="named", said="2025-01-01", meta={"title": "Lisbon Trip"})
    short, wordy, long, named = memory.describe().threads
    assert short == ThreadTally("short", 2, "refund", "2025-03-03T00:00:00Z")
    assert wordy.title == "a very long question " * 3 + "a very long…"
    assert long.title.startswith("why is ")
    assert token not in long.title
    assert named.title == "Lisbon Trip"
    assert memory.describe(top=1).threads == [short]
