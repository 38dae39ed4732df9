"""Every store that a release has written opens whole in every later one. See `make fixture`."""

import json
import shutil
import subprocess
import sys

import pytest
from support import ROOT

import fraise
from fraise._cli.main import run
from fraise._store import schema

FORMATS = range(1, len(schema.MIGRATIONS) + 1)


@pytest.fixture(params=FORMATS, ids="format-{}".format)
def expected(request, db):
    """What the store at `db`, a copy of the fixture, must hold."""
    path = ROOT / "tests" / "fixtures" / f"format-{request.param}.db"
    shutil.copyfile(path, db)
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


def test_every_field_of_every_fact_is_there(db, expected, capsys):
    assert run(["export", "--all", "--db", db]) == 0
    found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for record, kept in zip(found, expected["export"], strict=True):
        kept.pop("fraise_export", None)
        assert {field: record.get(field) for field in kept} == kept
    assert run(["check", "--db", db]) == 0


def test_it_answers_and_takes_writes(db, expected):
    def values(*terms, **clauses):
        return [hit.value for hit in memory.recall(*terms, **clauses).hits]

    with fraise.open(db) as memory:
        assert values("parrots", topics=["color"]) == ["the parrot is turquoise"]
        assert values(vector=[0.25, -1.5, 3]) == ["the parrot is turquoise"]
        assert values("Noor") == ["Noor lives in Porto"]
        assert values("Noor", asof="2022-01-01") == ["Noor lives in Lisbon"]
        assert values("花生", graph=7) == ["我对花生过敏 🥜, it's\0serious"]
        assert values("400", graph="many") == ["crate 400"]
        assert values("erase") == []
        ids = {record.get("text"): record.get("id") for record in expected["export"]}
        assert memory.remember("the parrot is turquoise") == ids["the parrot is turquoise"]
        memory.remember("Noor lives in Faro", replaces=ids["Noor lives in Porto"])
        assert values("Noor") == ["Noor lives in Faro"]
        assert memory.forget(thread="standup", graph="acme/site") == 3


def test_its_key_still_opens_what_it_did(expected, start_server):
    server, key = start_server(), expected["key"]
    assert server.q("describe@'acme/site'", key).body["results"]["facts"] == 3
    assert server.q("describe@'acme/site'").status == 401
    assert server.q("describe@many", key).status == 403
    assert server.q("remember@'acme/site' 'no'", key).status == 403


def test_its_terms_are_rebuilt_once_and_a_kill_meanwhile_loses_nothing(db, expected):
    slowly = """import sys, time, fraise
from fraise._store import derived
rebuild = derived.rebuild
derived.rebuild = lambda sql: rebuild(sql) or time.sleep(600)
fraise.open(sys.argv[1])"""
    with subprocess.Popen([sys.executable, "-c", slowly, db], stderr=subprocess.PIPE) as opening:
        try:
            assert b"rebuilding the search terms" in opening.stderr.readline()
        finally:
            opening.kill()
    for _ in range(2):
        with fraise.open(db) as memory:
            # The release did not find a fact by its entity.
            assert [hit.value for hit in memory.recall("Polly")] == ["the parrot is turquoise"]
    assert run(["check", "--db", db]) == 0
