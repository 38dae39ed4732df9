"""Every store that a release has written opens whole in every later one. See `make fixture`."""

import json
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

import apsw
import pytest
from support import ROOT

import fraise
from fraise._cli.main import run
from fraise._store import schema

FIXTURES = ROOT / "tests" / "fixtures"
CURRENT = len(schema.MIGRATIONS)
FORMATS = sorted(int(path.stem.removeprefix("format-")) for path in FIXTURES.glob("format-*.db"))
EVERY = [(number, kind) for number in FORMATS for kind in ("sqlite", "postgres")]
OLD = [(number, kind) for number, kind in EVERY if number < CURRENT]


def stores(*chosen):
    return pytest.mark.parametrize(
        "store", chosen, indirect=True, ids="format-{0[0]}-{0[1]}".format
    )


@pytest.fixture
def store(request):
    return request.param


@pytest.fixture
def db(db, store, request):
    """A copy of the fixture. On PostgreSQL, the scripts of its format and then its rows."""
    number, kind = store
    shutil.copyfile(FIXTURES / f"format-{number}.db", db)
    if kind == "sqlite":
        return db
    url = request.getfixturevalue("postgres").new_database()
    from fraise._store.postgres import _DIALECT

    with connected(db) as source, connected(url) as target:
        target.execute("CREATE SCHEMA fraise")
        for script in schema.MIGRATIONS[:number]:
            target.execute(script.format_map(_DIALECT._asdict()))
        for (table,) in target.execute("SELECT tablename FROM pg_tables WHERE schemaname='fraise'"):
            with target.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in source.execute(f"SELECT * FROM {table}"):
                    copy.write_row(row)
        target.execute("SELECT setval('graphs_id_seq', max(id)) FROM graphs")
    return url


@pytest.fixture
def expected(store):
    """What the store at `db` must hold."""
    return json.loads((FIXTURES / f"format-{store[0]}.json").read_text(encoding="utf-8"))


def connected(db):
    if not db.startswith("postgresql:"):
        return closing(apsw.Connection(db))
    import psycopg

    return psycopg.connect(db, autocommit=True, options="-c search_path=fraise")


def layout(db):
    """Its format, and the rows of its facts."""
    with connected(db) as sql:
        [(number,)] = sql.execute("SELECT value FROM settings WHERE name = 'format'")
        return int(number), list(sql.execute("SELECT * FROM facts ORDER BY address"))


@contextmanager
def killed_after(db, module, function):
    """Opens the store in a process that stops once that function of the store's has run."""
    slowly = f"""import sys, time, fraise
from fraise._store import {module} as module
step = module.{function}
module.{function} = lambda *given: (step(*given), print("done", flush=True), time.sleep(600))
fraise.open(sys.argv[1])"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", slowly, db], **pipes) as opening:
        try:
            assert opening.stdout.readline().strip() == b"done"
            yield opening
        finally:
            opening.kill()


def assert_holds(db, expected, capsys):
    capsys.readouterr()
    assert run(["export", "--all", "--db", db]) == 0
    found = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    for record, kept in zip(found, expected["export"], strict=True):
        kept.pop("fraise_export", None)
        assert {field: record.get(field) for field in kept} == kept
    assert run(["check", "--db", db]) == 0


every_store = stores(*EVERY)


@every_store
def test_every_field_of_every_fact_is_there(db, expected, capsys):
    assert_holds(db, expected, capsys)


@stores(*OLD)
def test_a_kill_before_the_migration_commits_leaves_it_as_it_was(db, expected, capsys):
    before = layout(db)
    with killed_after(db, "schema", "migrate"):
        pass
    assert layout(db) == before
    assert_holds(db, expected, capsys)
    assert layout(db)[0] == CURRENT


@stores(*[(number, "sqlite") for number in FORMATS])
def test_its_export_still_imports(expected, tmp_path, capsys):
    file, new = tmp_path / "export.jsonl", str(tmp_path / "new.db")
    file.write_text("".join(json.dumps(record) + "\n" for record in expected["export"]))
    assert run(["import", str(file), "--db", new]) == 0
    assert_holds(new, expected, capsys)


@every_store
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
        replaced = [memory.recall("Noor")[0].id, ids["the kettle is on loan"]]
        merged = memory.remember("Noor lent a kettle", replaces=replaced, pin=True)
        assert values("kettle", pin=True) == ["Noor lent a kettle"]
        assert memory.forget(id=merged) == 5
        assert memory.remember("a graph that is new", graph="new")


@stores(*[(number, "sqlite") for number in FORMATS])
def test_its_key_still_opens_what_it_did(expected, start_server):
    server, key = start_server(), expected["key"]
    assert server.q("describe@'acme/site'", key).body["results"]["facts"] == 3
    assert server.q("describe@'acme/site'").status == 401
    assert server.q("describe@many", key).status == 403
    assert server.q("remember@'acme/site' 'no'", key).status == 403


@stores((1, "sqlite"))
def test_its_terms_are_rebuilt_once_and_a_kill_meanwhile_loses_nothing(db):
    with killed_after(db, "derived", "rebuild") as opening:
        assert b"rebuilding the search terms" in opening.stderr.readline()
    for _ in range(2):
        with fraise.open(db) as memory:
            # The release did not find a fact by its entity.
            assert [hit.value for hit in memory.recall("Polly")] == ["the parrot is turquoise"]
    assert run(["check", "--db", db]) == 0
