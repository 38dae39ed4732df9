import re
from datetime import UTC, date, datetime, timedelta

import pytest

from fraise import FraiseAPIError

ODD_TEXTS = [
    "it's 'quoted' and \"double\", with topic:x @1 $v (and) -more",
    "two\nlines\r\n\ttabbed, and a NUL \x00 inside ",
    "stops at <|endoftext|>",
    "'); DROP TABLE facts; -- %s ? \\",
    "--db Đà Nẵng 雪 🦜 cafe\u0301",
    "''",
]


def test_a_fact_comes_back_with_all_that_was_sent(memory):
    fact_id = memory.remember(
        "the parrot is turquoise",
        topics=["Color", "Cafe\u0301 Pets"],
        entities=["Noor's"],
        said=datetime.fromisoformat("2025-02-10T01:15:00.25+09:00"),
        thread="Pet talk",
        source="https://example.org/Notes.md",
        meta={"page": 3, "tags": ["a", None], "é": {"x": 1.5}},
    )
    [hit] = memory.recall("parrot")
    assert re.fullmatch("[a-z2-7]{10}", fact_id)
    assert (hit.id, hit.value) == (fact_id, "the parrot is turquoise")
    assert (hit.topics, hit.entities) == (["color", "café pets"], ["noor's"])
    assert hit.timestamp == "2025-02-09T16:15:00.250000Z"
    assert (hit.thread, hit.source) == ("Pet talk", "https://example.org/Notes.md")
    assert hit.meta == {"page": 3, "tags": ["a", None], "é": {"x": 1.5}}


def test_text_is_stored_exactly_as_sent(memory):
    for text in ODD_TEXTS:
        assert [hit.value for hit in memory.recall(id=memory.remember(text))] == [text]


def test_a_fact_is_said_now_by_default_and_a_bare_date_is_utc_midnight(memory):
    before = datetime.now(UTC)
    now, ago, dated = (
        memory.recall(id=memory.remember(f"fact {said}", said=said))[0].timestamp
        for said in (None, timedelta(days=2), date(2025, 2, 10))
    )
    assert before <= datetime.fromisoformat(now) <= datetime.now(UTC)
    assert before <= datetime.fromisoformat(ago) + timedelta(days=2) <= datetime.now(UTC)
    assert dated == "2025-02-10T00:00:00Z"


def test_the_same_text_again_refreshes_the_one_fact(memory):
    first = memory.query(
        "remember 'Ilse keeps bees' topic:bees said:2025-01-01 source:a meta:$m",
        parameters={"m": {"n": 1}},
    )
    again = memory.query("remember 'Ilse keeps bees' topic:farm entity:ilse said:2025-06-01")
    assert (first["created"], again["created"], again["id"]) == (True, False, first["id"])
    [hit] = memory.recall("bees")
    assert (hit.topics, hit.entities) == (["bees", "farm"], ["ilse"])
    assert (hit.timestamp, hit.source, hit.meta) == ("2025-06-01T00:00:00Z", "a", {"n": 1})

    memory.remember("Ilse keeps bees", source="b", meta={"m": 2})
    assert [(hit.source, hit.meta) for hit in memory.recall("bees")] == [("b", {"m": 2})]
    assert memory.remember("ilse keeps bees") != first["id"]


def test_a_turn_appends_unless_it_has_an_absolute_time(memory):
    plain = memory.remember("ok")
    appended = [memory.remember("ok", thread="chat", said=said) for said in (None, None, "1h")]
    dated = [memory.remember("ok", thread="chat", said="2025-01-01") for _ in range(2)]
    others = [
        memory.remember("ok", thread="chat", said="2025-01-01", source="phone"),
        memory.remember("ok", thread="mail", said="2025-01-01"),
        memory.remember("ok", thread="chat", said="2025-01-02"),
    ]
    assert dated[0] == dated[1]
    assert len({plain, *appended, *dated, *others}) == memory.describe().facts == 8
    assert memory.remember("ok") == plain


def test_caller_vectors_are_compared_by_distance_and_replaced_when_sent(memory):
    for text, vector in {"near": [1, 1], "same way, far": [9, 9], "between": [3, 0]}.items():
        memory.remember(text, vector=vector)
    memory.remember("no vector")
    memory.remember("near")
    nearest = [hit.value for hit in memory.recall(vector=[1.5, 1.5])]
    assert nearest == ["near", "between", "same way, far"]
    memory.remember("near", vector=[50, 50])
    assert memory.recall(vector=[1.5, 1.5])[-1].value == "near"


def test_the_first_vector_fixes_the_size_for_its_graph_alone(memory, graph):
    memory.remember("first", vector=[1, 2, 3])
    with pytest.raises(FraiseAPIError, match=r"2 numbers.* 3"):
        memory.remember("second", vector=[1, 2])
    with pytest.raises(FraiseAPIError, match=r"2 numbers.* 3"):
        memory.recall(vector=[1, 2])
    assert memory.describe().facts == 1
    assert memory.remember("second", vector=[1, 2], graph=f"{graph}-other")


def test_graphs_with_like_names_are_each_their_own(memory, graph):
    names = [f"{graph}{end}" for end in ("lab-east", "lab_east", "Lab-east", "a/site", "b/site")]
    for name in [*names, "7", 7]:
        memory.remember(f"note of {name!r}", graph=name)
    for name in [*names, "7", 7]:
        assert [hit.value for hit in memory.recall("note", graph=name)] == [f"note of {name!r}"]


def test_a_numbered_graph_beyond_the_range_is_refused(memory):
    with pytest.raises(FraiseAPIError, match="0 to 7") as raised:
        memory.remember("lost", graph=8)
    assert raised.value.status_code == 400


def test_term_statistics_do_not_cross_graphs(memory, beside, graph):
    beside.remember_many({"value": text, "said": "2025-01-01"} for text in ("red fox", "red hen"))
    before = memory.recall("red", "fox", asof="2025-02-01")
    beside.remember_many([f"fox {n}" for n in range(50)], graph=f"{graph}-other")
    assert memory.recall("red", "fox", asof="2025-02-01") == before
