"""What the explorer asks beyond FQL: a review, the latest graphs, and one fact as exported."""

import json

import pytest
from server.talking import add_key, bearer
from support import engine_on

from fraise._core import limits, times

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
