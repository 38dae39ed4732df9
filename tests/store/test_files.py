"""Opening, refusing, converting, checking and copying a store."""

import os
import shutil
import threading
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from support import cli_here, eventually

import fraise
from fraise._language import analyser
from fraise._store import schema


def sql(db, statements):
    with closing(apsw.Connection(db)) as connection:
        return connection.execute(statements).fetchall()


def fill(db, count=300):
    with fraise.open(db) as memory:
        memory.remember_many({"value": f"parrot {n}", "vector": [n]} for n in range(count))


def files_beside(db):
    return {path.name: path.read_bytes() for path in Path(db).parent.iterdir()}


def newer(db):
    fill(db)
    sql(db, "UPDATE settings SET value = '999' WHERE name = 'format'")


def rewritten(change):
    def damage(db):
        fill(db)
        Path(db).write_bytes(change(Path(db).read_bytes()))

    return damage


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda db: Path(db).write_text("my shopping list\n" * 50), "not a Fraise store"),
        (lambda db: Path(db).write_text("x"), "not a Fraise store"),
        (lambda db: sql(db, "CREATE TABLE facts (mine)"), "not a Fraise store"),
        (lambda db: sql(db, "PRAGMA journal_mode=WAL; CREATE TABLE t (a)"), "not a Fraise store"),
        (rewritten(lambda data: data[: len(data) // 2]), "damaged"),
        (rewritten(lambda data: bytes(100) + data[100:]), "damaged"),
        (rewritten(lambda data: data[:100] + bytes(len(data) - 100)), "damaged"),
        (newer, "newer release"),
    ],
    ids=["text", "a byte", "foreign", "foreign WAL", "cut", "no header", "only a header", "newer"],
)
def test_a_file_that_cannot_be_used_is_refused_untouched(db, make, cause):
    make(db)
    before = files_beside(db)
    with pytest.raises(fraise.FraiseAPIError, match=cause):
        fraise.open(db)
    done = cli_here("remember", "lost", "--db", db)
    assert (done.returncode, db in done.stderr) == (1, True)
    assert files_beside(db) == before


def test_an_empty_file_becomes_a_store_and_a_new_one_is_private(tmp_path):
    (tmp_path / "empty.db").touch()
    for name in ("empty.db", "new/folders/memory.db"):
        fill(tmp_path / name, 1)
    if os.name != "nt":  # On Windows a file inherits its folder's permissions.
        assert (tmp_path / "new/folders/memory.db").stat().st_mode & 0o077 == 0


def test_a_migration_runs_once_keeps_the_facts_and_stops_older_writers(any_db, monkeypatch):
    fill(any_db, 3)
    released = [*schema.MIGRATIONS]
    with fraise.open(any_db) as older:
        step = "ALTER TABLE facts ADD COLUMN mood {int}"
        monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
        for _ in range(2):
            with fraise.open(any_db) as upgraded:
                assert upgraded.recall("parrot").count == 3
        monkeypatch.setattr(schema, "MIGRATIONS", released)
        with pytest.raises(fraise.FraiseAPIError, match="another release"):
            older.remember("from the older release")
    with pytest.raises(fraise.FraiseAPIError, match="newer release"):
        fraise.open(any_db)


def test_a_migration_that_fails_leaves_the_old_format_whole(db, monkeypatch):
    fill(db, 3)
    with monkeypatch.context() as patch, pytest.raises(fraise.FraiseAPIError):
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DELETE FROM facts; no SQL"])
        fraise.open(db)
    with fraise.open(db) as memory:
        assert memory.recall("parrot").count == 3


def test_text_is_analysed_again_when_the_analyser_has_changed(db):
    fill(db, 3)
    sql(db, "UPDATE facts SET terms = x'', counts = x''")
    with fraise.open(db) as memory:
        assert memory.recall("parrot").count == 0
    sql(db, "UPDATE settings SET value = 'earlier' WHERE name = 'analyser'")
    with fraise.open(db) as memory:
        assert memory.recall("parrot").count == 3
    assert sql(db, "SELECT value FROM settings WHERE name = 'analyser'") == [(analyser.VERSION,)]


@pytest.mark.parametrize(
    ("damage", "report"),
    [
        ("UPDATE facts SET terms = x'', counts = x''", "search terms do not match their text: 3"),
        ("UPDATE graphs SET facts = 99", "count of facts is wrong: 1"),
        ("INSERT INTO vectors VALUES (7, x'00000000')", "belong to no fact: 1"),
    ],
)
def test_check_finds_wrong_derived_data_and_repair_mends_it(db, damage, report):
    fill(db, 3)
    sql(db, damage)
    with fraise.open(db) as open_all_along:
        open_all_along.recall("parrot")
        found = cli_here("check", "--db", db)
        assert found.returncode == 1
        assert report in found.stderr
        assert "--repair" in found.stderr
        for flags in (["--repair"], []):
            mended = cli_here("check", "--db", db, *flags)
            assert (mended.returncode, mended.stdout) == (0, f"ok: 3 facts in 1 graph, in {db}\n")
        assert open_all_along.recall("parrot").count == 3


def test_check_reports_a_damaged_page_and_repair_leaves_it_alone(db):
    fill(db)
    data = Path(db).read_bytes()
    page = data.index(b"parrot 150") // 4096 * 4096
    Path(db).write_bytes(data[:page] + b"\xff" * 4096 + data[page + 4096 :])
    before = files_beside(db)
    for flags in ([], ["--repair"]):
        done = cli_here("check", "--db", db, *flags)
        assert done.returncode == 1
        assert "restore a backup" in done.stderr
    assert files_beside(db) == before


@pytest.mark.parametrize("command", [["check"], ["backup", "copy.db"]])
def test_a_slip_in_the_path_does_not_pass_for_an_empty_store(db, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli_here(*command, "--db", db)
    assert (done.returncode, files_beside(db)) == (1, {})


def test_a_backup_is_consistent_while_others_write(db, memory, tmp_path):
    acknowledged, stop = [], threading.Event()

    def write_pairs():
        while not stop.is_set():
            pair = [{"value": f"fact {len(acknowledged)}", "graph": graph} for graph in (0, 1)]
            acknowledged.append(memory.remember_many(pair))

    writer = threading.Thread(target=write_pairs)
    writer.start()
    try:
        before = eventually(lambda: len(acknowledged) > 20 and len(acknowledged))
        assert cli_here("backup", tmp_path / "copies/one.db", "--db", db).returncode == 0
    finally:
        stop.set()
        writer.join()
    assert [path.name for path in (tmp_path / "copies").iterdir()] == ["one.db"]
    with fraise.open(tmp_path / "copies/one.db") as copy:
        assert copy.describe(graph=0).facts == copy.describe(graph=1).facts >= before
    assert cli_here("check", "--db", tmp_path / "copies/one.db").returncode == 0


def test_a_backup_never_overwrites_and_copying_it_back_restores(db, tmp_path):
    fill(db, 3)
    backup = tmp_path / "backup.db"
    assert cli_here("backup", backup, "--db", db).returncode == 0
    with fraise.open(db) as memory:
        before = [hit.id for hit in memory.recall(vector=[0])]
        memory.forget(all=True, graph=0)
    assert "never overwrites" in cli_here("backup", backup, "--db", db).stderr
    shutil.copy(backup, db)
    with fraise.open(db) as restored:
        assert [hit.id for hit in restored.recall(vector=[0])] == before
