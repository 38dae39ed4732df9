"""What the explorer asks beyond FQL: a review, the latest graphs, and one fact as exported."""

import json

import pytest
from server.talking import add_key, bearer
from support import cli_here, engine_on

from fraise._core import limits, times
from fraise.errors import FraiseAPIError

PASSWORD = "k7x91Qz4w"


def test_a_review_names_outdated_facts_and_masks_secrets(any_db):
    with engine_on(any_db) as engine:
        assert engine.review(0) == {"outdated": [], "secrets": []}
        old = engine.q("remember 'the choir meets on Mondays' said:30d")["id"]
        new = engine.q("remember 'the choir meets on Fridays'")["id"]
        for text in ("the", "?", "the parrot is turquoise", "a\nb\0c", "我对花生过敏"):
            engine.q(f"remember '{text}'")
        padding = "and so on " * 500
        leak = engine.q(f"remember '{padding} the password is {PASSWORD} {padding}'")["id"]
        mended = engine.q(f"remember 'it is in the vault' replaces:{leak}")["id"]
        engine.q(f"remember 'a turn' thread:t source:'https://app:{PASSWORD}@db/shop'")
        found = engine.review(0)
    assert [(pair["fact"]["id"], pair["newer"]["id"]) for pair in found["outdated"]] == [(old, new)]
    in_source, in_text = found["secrets"]
    assert (in_source["value"], in_source["kinds"]) == ("a turn", ["password"])
    assert (in_text["id"], in_text["replaced_by"]) == (leak, mended)
    assert "[masked password]" in in_text["value"]
    assert PASSWORD not in str(found)


@pytest.mark.parametrize("limit", ["REVIEW_FACTS", "REVIEW_BYTES", "REVIEW_JUDGED"])
def test_the_pages_of_a_review_hold_each_fact_once(any_db, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with engine_on(any_db) as engine:
        ids = [engine.q(f"remember 'password={PASSWORD}{n}' thread:t")["id"] for n in range(7)]
        engine.q(f"forget id:{ids.pop(3)}")
        pages = [engine.review(0)]
        while "next" in pages[-1]:
            pages.append(engine.review(0, start=pages[-1]["next"]))
    assert len(pages) > 2
    assert [one["id"] for page in pages for one in page["secrets"]] == ids[::-1]


def test_what_has_expired_is_neither_reviewed_nor_exported(any_db):
    now = [times.now()]
    with engine_on(any_db, clock=lambda: now[0]) as engine:
        id_ = engine.q(f"remember 'password={PASSWORD}' ttl:1d")["id"]
        assert engine.fact(0, id_).expires == now[0] + times.DAY
        now[0] += 2 * times.DAY
        assert engine.fact(0, id_) is None
        assert engine.review(0)["secrets"] == []
        assert engine.latest_graphs().graphs == []


def test_the_latest_graphs_come_first(any_db):
    with engine_on(any_db) as engine:
        for number, graph in enumerate("abcb"):
            engine.q(f"remember@{graph} 'fact {number}' said:{number + 1}d")
        assert [graph.id for graph in engine.latest_graphs().graphs] == ["b", "c", "a"]
        assert engine.latest_graphs(limit=2).truncated


def test_over_http_a_key_gets_only_its_own_and_mistakes_are_named(db, start_server):
    server = start_server()
    ours, theirs = (server.q(f"remember@{g} 'of {g}' ttl:9d").body["id"] for g in ("us", "them"))
    key = bearer(add_key(db, "us", "us"))

    def get(path):
        return server.request("GET", f"/api/v1/{path}", None, key)

    def exported(id_):
        return list(map(json.loads, get(f"export?graph=us&id={id_}").body.splitlines()))[1:-1]

    (record,) = exported(ours)
    assert record["expires"] > record["written"]
    assert exported(theirs) == []
    assert get(f"export?graph=them&id={theirs}").status == 403
    listed = {"id": "us", "facts": 1, "written": record["written"]}
    assert get("graphs?order=latest").body == {"graphs": [listed]}
    for path, cause in {
        "export?graph=us&id=%00": "id takes",
        "review?graph=us&start=-1": "start takes",
        "graphs?order=name": "order takes",
        "graphs?order=latest&after=a": "no after",
    }.items():
        assert (get(path).status, cause in get(path).body["error"]) == (400, True)


def pairs(engine, **options):
    found = engine.review(0, **options)["outdated"]
    return [(pair["fact"]["value"], pair["newer"]["value"]) for pair in found]


def test_what_a_superseded_fact_outdated_stays_in_the_review(any_db):
    texts = ["CI runs on Jenkins", "we left Jenkins for Travis", "we left Travis for Buildkite"]
    with engine_on(any_db) as engine:
        ids = [engine.q(f"remember '{text}' said:{9 - n}d")["id"] for n, text in enumerate(texts)]
        engine.q(f"remember '{texts[2]}' replaces:{ids[1]}")
        assert pairs(engine) == [(texts[0], texts[2])]


def test_two_moves_away_from_different_things_are_no_pair(db):
    with engine_on(db) as engine:
        engine.q("remember 'Last week we all left Jenkins for Buildkite' said:9d")
        engine.q("remember 'Last week we all left Sentry for Rollbar'")
        assert pairs(engine) == []


def test_dismissals_are_kept_until_their_facts_are_erased(any_db):
    with engine_on(any_db) as engine:
        engine.q("remember 'another fact'")
        old = engine.q("remember 'the choir meets on Mondays' said:30d")["id"]
        new = engine.q("remember 'the choir meets on Fridays'")["id"]
        for text in ("cents are whole", "Cents are whole."):
            engine.q(f"remember '{text}'")
        copies = [fact["id"] for fact in engine.duplicates(0)["groups"][0]["facts"]]
        engine.dismiss(0, "outdated", [old, new], True)
        engine.dismiss(0, "duplicate", copies, True)
        assert ("choir" in str(pairs(engine)), engine.duplicates(0)["groups"]) == (False, [])
        assert engine.review(0, dismissed=True)["outdated"][-1]["dismissed"]
        engine.q("remember 'cents are whole!'")
        assert len(engine.duplicates(0)["groups"]) == 1
        engine.q(f"forget id:{new} id:{copies[0]}")
        assert engine.store.database.rows("SELECT 1 FROM dismissals") == []


def test_check_respects_a_dismissal_in_a_backup_too(db, tmp_path):
    with engine_on(db) as engine:
        id_ = engine.q(f"remember 'password={PASSWORD}'")["id"]
        engine.dismiss(0, "secret", [id_], True)
        engine.store.backup(tmp_path / "copy.db")
        engine.q(f"remember 'password={PASSWORD}' source:ghp_{'k7x91Qz4wB3n' * 3}")
        assert len(engine.review(0)["secrets"]) == 1
    assert cli_here("check", "--secrets", "--db", tmp_path / "copy.db").returncode == 0


def test_restoring_one_of_a_merge_takes_back_only_its_own_labels(any_db):
    with engine_on(any_db) as engine:
        a = engine.q("remember 'one' topic:a topic:both topic:own")["id"]
        b = engine.q("remember 'two' topic:b topic:both")["id"]
        engine.q("remember 'three' topic:own")
        engine.q(f"remember 'three' replaces:{a} replaces:{b}")

        def filed():
            hits = engine.q("recall since:1d")["results"]["hits"]
            return {hit["value"]: sorted(hit["topics"]) for hit in hits}

        assert list(filed()) == ["three"]
        engine.restore(0, [a])
        assert filed() == {"one": ["a", "both", "own"], "three": ["b", "both", "own"]}
        engine.restore(0, [a, b])
        assert filed()["three"] == ["own"]
        assert engine.q("forget 'three'")["forgotten"] == 1


@pytest.mark.parametrize(
    ("first", "second"), [("'a' thread:t", "'b'"), ("'a' key:k", "'b'"), ("'a'", "'a' topic:b")]
)
def test_a_turn_a_key_or_a_text_is_not_made_current_twice(db, first, second):
    with engine_on(db) as engine:
        old = engine.q(f"remember {first}")["id"]
        engine.q(f"remember {second} replaces:{old}")
        with pytest.raises(FraiseAPIError, match="cannot be current beside"):
            engine.restore(0, [old])


def test_a_sessions_id_is_not_taken_for_a_secret_that_its_turn_speaks_of(db):
    with engine_on(db) as engine:
        thread = "3f059980-7c1e-4b2a-9d63-a81f5e0c47bd"
        engine.q(f"remember 'Assistant: the job needs the API key' thread:{thread}")
        assert engine.review(0)["secrets"] == []
