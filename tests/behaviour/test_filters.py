"""`all:true`, comparisons in `meta:`, and a brief's filters."""

import pytest

from fraise import FraiseAPIError, FraiseWarning
from fraise._fql.grammar import FILTERS

LONG = "x" * 40
VALUES = [1, 2, 2.5, "2", True, None, [2, "vip"], {"gte": 2}, 2**60, 2**60 + 1, 10**400]
VALUES += ["2025-01-31", "2025-02-01T09:00:00Z", LONG + "a", LONG + "c", "", "\0", "é"]
COMPARISONS = [
    ({"$gte": 2, "$lt": 100}, [2, 2.5]),
    ({"$lte": 2.0}, [1, 2]),
    ({"$gt": 2**60}, [2**60 + 1, 10**400]),
    ({"$gte": "2025-02", "$lt": "2026"}, ["2025-02-01T09:00:00Z"]),
    ({"$gt": LONG + "b"}, [LONG + "c", "é"]),
    ({"$gt": "", "$lt": "2"}, ["\0"]),
    ({"$in": [1.0, "2", None]}, [1, "2", None]),
    ({"$in": []}, []),
    ({"$contains": 2}, [[2, "vip"]]),
    ({"$ne": 2}, VALUES[:1] + VALUES[2:]),
]


def texts(hits):
    return sorted(hit.value for hit in hits)


@pytest.mark.parametrize("door", ["python", "python-postgres", "http"], indirect=True)
@pytest.mark.parametrize(("test", "matching"), COMPARISONS)
def test_every_verb_compares_alike(memory, test, matching):
    facts = [{"value": f"note {value!r}", "meta": {"v": value}} for value in VALUES]
    memory.remember_many([*facts, "note with no meta", {"value": "note", "meta": {"w": 2}}])
    meta, expected = {"v": test}, sorted(f"note {value!r}" for value in matching)
    assert texts(memory.recall(meta=meta, top=50)) == expected
    assert texts(memory.brief(meta=meta, budget=5000).hits) == expected
    assert memory.describe(meta=meta).facts == len(expected)
    assert memory.forget(all=True, meta=meta) == len(expected)
    assert not memory.recall(meta=meta)


def test_comparisons_apply_before_the_cut_and_follow_changes(memory, beside):
    beside.remember_many([{"value": f"printer jam {n}", "meta": {"p": 1}} for n in range(60)])
    wanted, text = {"p": {"$gte": 2}, "tags": {"$contains": "vip"}}, "a printer is slow to start"
    for priority, tag, found in ((3, "vip", [text]), (3, "new", []), (1, "vip", [])):
        beside.remember(text, meta={"p": priority, "tags": [tag]})
        assert texts(memory.recall("printer", "jam", meta=wanted, top=1)) == found


@pytest.mark.parametrize("door", ["python"], indirect=True)
@pytest.mark.parametrize("clause", FILTERS, ids=lambda clause: clause.name)
def test_forget_obeys_every_filter_of_the_grammar(memory, graph, clause):
    """A filter that the store's SQL overlooked would erase the whole graph."""
    memory.remember("an old fact", said="2001")
    memory.remember("a new fact")
    everything = "all:true" if clause.filter == "narrows" else ""
    query = f"forget@{graph} {everything} {clause.name}:{clause.example}"
    assert memory.query(query, parameters={"m": {"ticket": 41}})["forgotten"] < 2


def test_a_mistaken_comparison_is_named(beside, memory):
    beside.remember("a ticket", meta={"p": {"gte": 2}, "schema": {"$ref": "#"}})
    for wrong in ({"$regex": "a"}, {"$gt": None}, {"$in": 2}, {"$gt": 1, "lt": 3}):
        with pytest.raises(FraiseAPIError, match=r"\$(gt|in)"):
            memory.recall(meta={"p": wrong})
    with pytest.warns(FraiseWarning, match=r"\$gte"):
        assert memory.recall(meta={"p": {"gte": 2}})
    assert memory.recall(meta={"schema": {"$in": [{"$ref": "#"}]}})


def test_all_lists_in_pages_and_is_narrowed_in_a_forget(memory, beside):
    ids = [beside.remember(f"fact {year}", said=str(year)) for year in (1950, 2020, 2025)]
    first = memory.recall(all=True, top=2)
    rest = memory.recall(all=True, top=2, after=first[-1].id)
    assert [hit.id for hit in (*first, *rest)] == ids[::-1]
    for wrong in ({"meta": {}}, {"topics": ["a"]}):
        with pytest.raises(FraiseAPIError):
            memory.forget(all=True, **wrong)
    assert memory.forget(all=True, since="2000", until="2021") == 1
    assert texts(memory.recall(all=True)) == ["fact 1950", "fact 2025"]


def test_a_brief_takes_the_filters_of_a_recall(memory, beside):
    beside.remember("acme pays by card", topics=["billing"])
    beside.remember("acme paid by cheque", topics=["billing"], said="2001")
    beside.remember("acme pays for parking", topics=["office"])
    for question in (None, "how does acme pay?"):
        brief = memory.brief(question, topics=["billing"], since="30d")
        assert texts(brief.hits) == ["acme pays by card"]
