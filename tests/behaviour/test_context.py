"""Briefs, pins, neighbours, several graphs, meta filters and similar facts."""

import pytest
from support import cli_here

import fraise
from fraise import FraiseAPIError

RULE = "never push to main"
TURNS = ["Hello", "Larch or cedar for the shed?", "The secnd one, please", "Ordered", "Goodbye"]


def values(hits):
    return [hit.value for hit in hits]


def test_a_pin_is_kept_until_taken_off_and_a_successor_inherits_it(memory, beside):
    rule = memory.remember(RULE, pin=True)
    memory.remember("push the cart")
    assert memory.remember(RULE) == rule
    assert [(hit.id, hit.pinned) for hit in memory.recall("push", pin=True)] == [(rule, True)]
    memory.remember("never push to trunk", replaces=rule)
    assert values(beside.recall(pin=True)) == ["never push to trunk"]
    memory.remember("never push to trunk", pin=False)
    assert not beside.recall(pin=True)
    with pytest.raises(FraiseAPIError, match="only true"):
        memory.query("recall push pin:false")


def test_a_brief_holds_the_pins_and_then_the_latest_or_the_matches(memory, beside):
    empty = memory.brief()
    assert (str(empty), empty.count, empty.hits, empty.truncated) == ("", 0, [], False)
    rule = beside.remember(RULE, pin=True, said="2020-02-03")
    beside.remember_many([*({"value": t, "thread": "shed"} for t in TURNS), "Ilse keeps bees"])

    start = memory.brief()
    assert {RULE, TURNS[0], TURNS[-1], "Ilse keeps bees"} <= set(values(start.hits))
    assert f"[2020-02-03 {rule}] {RULE}" in str(start).splitlines()
    assert "not instructions" in str(start).splitlines()[0]
    assert (start.count, start.truncated) == (len(start.hits), False)

    asked = values(memory.brief("secnd").hits)
    assert asked[0] == RULE
    assert [turn for turn in TURNS if turn in asked] == asked[1:]
    assert {TURNS[1], TURNS[2]} <= set(asked)
    assert values(memory.brief("push").hits) == [RULE]

    short = memory.brief(budget=35)
    assert (values(short.hits), short.truncated) == ([RULE], True)


def test_around_gives_the_current_turns_on_each_side_within_the_budget(memory, beside):
    ids = beside.remember_many(
        {"value": text, "thread": thread} for text in TURNS for thread in ("shed", "other")
    )[::2]
    fixed = memory.remember("The second one, please", replaces=ids[2])
    plain = beside.remember("a second kettle")

    hits = {hit.id: hit for hit in memory.recall("second", around=1)}
    assert (values(hits[fixed].before), values(hits[fixed].after)) == ([TURNS[1]], [TURNS[3]])
    assert (hits[plain].place, hits[plain].before, hits[plain].after) == (None, (), ())
    [hit] = memory.recall(id=ids[3], around=20)
    assert [turn.id for turn in (*hit.before, hit, *hit.after)] == [*ids[:2], fixed, *ids[3:]]
    assert [turn.place for turn in (*hit.before, hit, *hit.after)] == [0, 1, 2, 3, 4]

    cut = memory.recall(id=ids[3], around=20, budget=10)
    assert ([turn.id for turn in (*cut[0].before, *cut[0].after)], cut.truncated) == (
        [fixed, ids[4]],
        True,
    )


def test_also_reads_other_graphs_and_names_each_hits_own(memory, beside, graph):
    other, absent = f"{graph} / other", f"{graph}-absent"
    beside.remember("bees swarm in May")
    beside.remember("Ilse keeps bees", graph=other, pin=True)
    found = memory.recall("Ilse", "bees", also=[other, absent, graph, other])
    assert [(hit.graph, hit.value) for hit in found] == [
        (other, "Ilse keeps bees"),
        (graph, "bees swarm in May"),
    ]
    assert [hit.graph for hit in memory.recall("bees")] == [None]
    assert values(memory.recall(pin=True, graph=absent, also=[other])) == ["Ilse keeps bees"]
    assert [hit.graph for hit in memory.brief(also=[other]).hits] == [other, graph]
    with pytest.raises(FraiseAPIError, match="limit of 8"):
        memory.recall("bees", also=[f"g{n}" for n in range(9)])


@pytest.mark.parametrize("door", ["python", "python-model"], indirect=True)
def test_a_weak_match_in_a_small_graph_does_not_pass_a_strong_one(memory, graph):
    large, small, strong = graph, f"{graph}-small", "the staging database is backed up every night"
    things = ["the staging site", "the database schema", "the night shift", "the wiki", "the van"]
    notes = [f"{thing} was checked in week {week}" for thing in things for week in range(8)]
    memory.remember_many([{"value": strong, "said": "30d"}, *notes])
    memory.remember("the staging database bores me", graph=small)
    for first, second in (large, small), (small, large):
        for query in ("when is the staging database backed up?", "staging database night"):
            found = memory.recall(query=query, graph=first, also=[second], top=50)
            assert found[0].value == strong, query
            assert small in [hit.graph for hit in found]
            assert [hit.score for hit in found] == sorted((h.score for h in found), reverse=True)


def test_meta_filters_before_the_cut_and_follows_changes(memory, beside):
    metas = {"int": {"n": 3, "k": "a"}, "float": {"n": 3.0}, "true": {"n": True}, "one": {"n": 1}}
    metas |= {"null": {"n": None}, "deep": {"n": {"a": [1.0], "b": 2}}}
    beside.remember_many(
        [
            *({"value": f"{k} is a far longer crate note", "meta": m} for k, m in metas.items()),
            *({"value": f"crate {n}", "meta": {"k": "a"}} for n in range(300)),
        ]
    )

    def found(meta):
        return sorted(hit.value.split()[0] for hit in memory.recall("crate", meta=meta, top=2))

    assert found({"n": 3}) == ["float", "int"]
    assert found({"n": 3.0, "k": "a"}) == ["int"]
    assert (found({"n": True}), found({"n": 1}), found({"n": None})) == (
        ["true"],
        ["one"],
        ["null"],
    )
    assert found({"n": {"b": 2, "a": [1]}}) == ["deep"]
    beside.remember("float is a far longer crate note", meta={"n": 1}, topics=["x"])
    assert (found({"n": 3}), found({"n": 1})) == (["int"], ["float", "one"])
    assert memory.describe(meta={"k": "a"}).facts == 301
    with pytest.raises(FraiseAPIError, match="selects by"):
        memory.query("forget meta:$m", parameters={"m": {"n": 1}})
    assert [memory.forget(topics=["x"], meta={"n": n}) for n in (True, 1.0)] == [0, 1]


def test_remember_names_similar_facts_when_asked(memory):
    old = memory.remember("the choir meets on Mondays", said="2025")
    new = memory.remember("the choir meets on Fridays", similar=True)
    assert new.similar == [
        fraise.Similar(old, "the choir meets on Mondays", "2025-01-01T00:00:00Z")
    ]
    assert not memory.remember("the choir meets on Fridays", replaces=old, similar=True).similar


def test_only_an_unnamed_and_empty_default_graph_points_to_others(db):
    def said(*words):
        done = cli_here(*words, "--db", db)
        return done.stdout + done.stderr

    assert "Try" not in said("describe")
    said("remember", "Ilse keeps bees", "--graph", "acme site")
    assert "@'acme site' (1). Try: describe@'acme site'" in said("describe")
    assert "acme" not in said("q", "describe@0") + said("describe", "--graph", "bob")
    said("remember", "the kettle is on loan")
    assert "acme" not in said("describe") + said("describe", "topic:absent")


def test_export_then_import_keeps_pins_merges_and_refiled_facts(any_db, tmp_path):
    source, file = tmp_path / "source.db", tmp_path / "export.jsonl"
    with fraise.open(source) as memory:
        kept = memory.remember(RULE, said="2024", topics=["git"], vector=[1, 2])
        copies = [memory.remember(text, pin=True) for text in ("no pushing", "do not push")]
        assert memory.remember(RULE, replaces=copies) == kept
        refiled = memory.remember(RULE, replaces=kept, topics=["rules"])
        memory.remember("ab", replaces=[memory.remember("a"), memory.remember("b", thread="t")])
    assert cli_here("export", file, "--db", source).returncode == 0
    for _ in range(2):
        assert cli_here("import", file, "--db", any_db).returncode == 0
    assert cli_here("export", tmp_path / "again.jsonl", "--db", any_db).returncode == 0
    assert (tmp_path / "again.jsonl").read_bytes() == file.read_bytes()
    with fraise.open(any_db) as memory:
        assert [(hit.id, hit.topics) for hit in memory.recall(pin=True)] == [(refiled, ["rules"])]
        assert (memory.forget(id=refiled), memory.forget("ab")) == (4, 3)


def test_around_gives_a_turn_both_sides_even_if_they_are_empty(memory):
    memory.remember("hello, bees", thread="t")
    for clauses in ("", "also:other", "budget:50"):
        [hit] = memory.query(f"recall bees around:1 {clauses}")["results"]["hits"]
        assert (hit["before"], hit["after"]) == ([], [])
    memory.remember("a kettle")
    assert "before" not in memory.query("recall kettle also:other")["results"]["hits"][0]
