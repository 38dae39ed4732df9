"""Whatever a value holds, it stays a value."""

import warnings
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fraise
from fraise import FraiseAPIError, FraiseQueryError
from fraise._core.facts import anchor_name

SYNTAX = ["'", "''", '"', " ", "\n", "\0", "\\", ":", "@1", "$v", "(", "-", "~", "\u2028", "雪"]
WORDS = ["top", "TOP:1", " all:true", "' topic:x", "forget", "since", "3", "a"]
TEXTS = (
    st.lists(st.sampled_from(SYNTAX + WORDS) | st.text(max_size=3), min_size=1, max_size=6)
    .map("".join)
    .filter(str.strip)
)


@pytest.fixture(scope="module", params=["in process", "remote"])
def shared(request):
    if request.param == "remote":
        opened = fraise.FraiseClient(request.getfixturevalue("server").url)
    else:
        opened = fraise.open(":memory:")
    with opened:
        yield opened


@settings(max_examples=40)
@given(st.tuples(*[TEXTS] * 7))
def test_any_text_goes_there_and_back(shared, texts):
    graph, value, topic, entity, thread, source, keyword = texts
    scope = {"graph": graph, "topics": [topic], "entities": [entity]}
    scope |= {"thread": thread, "source": source}
    stored = shared.remember(value, meta={keyword: value}, **scope)
    (hit,) = shared.recall(**scope)
    assert (hit.id, hit.value, hit.thread, hit.source) == (stored, value, thread, source)
    assert (hit.topics, hit.entities) == ([anchor_name(topic)], [anchor_name(entity)])
    assert hit.meta == {keyword: value}
    with warnings.catch_warnings(action="ignore"):
        assert {hit.id for hit in shared.recall(keyword, query=value, **scope)} <= {stored}
    assert shared.forget(value, **scope) == 1


@pytest.mark.parametrize(
    ("said", "stamp"),
    [
        (datetime(2025, 2, 10, 1, 15, tzinfo=timezone(timedelta(hours=9))), "2025-02-09T16:15:00"),
        (date(2025, 2, 10), "2025-02-10T00:00:00"),
        ("2025-02-10T01:15:00Z", "2025-02-10T01:15:00"),
    ],
)
def test_a_time_may_be_given_in_several_ways(memory, said, stamp):
    (hit,) = memory.recall(id=memory.remember("the tide turned", said=said))
    assert datetime.fromisoformat(hit.timestamp) == datetime.fromisoformat(stamp + "Z")


def test_a_timedelta_is_that_long_ago(memory):
    memory.remember("the tide turned", said=datetime.now(UTC) - timedelta(days=3))
    assert memory.recall("tide", since=timedelta(days=4))
    assert not memory.recall("tide", since=timedelta(days=2))


@pytest.mark.parametrize(
    ("arguments", "repair"),
    [
        ({"topics": "birds"}, r"topics=\['birds'\]"),
        ({"since": datetime(2025, 1, 1)}, "tzinfo=UTC"),  # noqa: DTZ001
        ({"since": timedelta(days=-1)}, "not negative"),
        ({"top": "3 depth:2"}, "whole number"),
        ({"top": True}, "whole number"),
        ({"graph": -1}, "from 0 to 255"),
        ({"vector": ["a"]}, "sequence of numbers"),
    ],
)
def test_a_wrong_argument_names_its_repair(memory, arguments, repair):
    with pytest.raises(FraiseQueryError, match=repair):
        memory.recall("parrot", **arguments)


def test_a_time_cannot_smuggle_in_a_clause(memory):
    with pytest.raises(FraiseAPIError):
        memory.recall("parrot", since="7d top:1")


def test_an_empty_list_does_not_widen_a_forget(memory):
    memory.remember("the parrot is turquoise", source="vet")
    with pytest.raises(FraiseAPIError, match="selects nothing"):
        memory.forget(source="vet", ids=[])
    assert memory.describe().facts == 1


@pytest.mark.parametrize("name", ["since", "until", "meta", "author"])
def test_none_does_not_widen_a_forget_to_the_whole_graph(memory, name):
    memory.remember("the parrot is turquoise", source="vet")
    with pytest.raises(FraiseQueryError, match=f"{name} is None"):
        memory.forget(graph=0, all=True, **{name: None})
    assert memory.forget(source="vet", **{name: None}) == 1
