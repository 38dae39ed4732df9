"""The store's files are deleted, moved or replaced while a process has them open."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from faults.ledger import assert_sound
from support import cli, cli_here

import fraise

HOLDER = """import sys, fraise
memory = fraise.open(sys.argv[1])
for line in sys.stdin:
    try:
        eval(line)
        print("ok", flush=True)
    except fraise.FraiseError as error:
        print(error, flush=True)"""


class Holder:
    """A process that has the store open, with 300 facts in the file and 2,000 more in its log."""

    def __init__(self, db, backup):
        with fraise.open(db) as memory:
            memory.remember_many(f"early {number}" for number in range(300))
        shutil.copy(db, backup.with_name("plain-copy.db"))
        assert cli_here("backup", backup, "--db", db).returncode == 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([sys.executable, "-c", HOLDER, db], **pipes)
        assert self.do("memory.remember_many(f'late {n}' for n in range(2000))") == "ok"

    def do(self, call):
        print(call, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def exit(self):
        self.process.communicate(timeout=60)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


@pytest.fixture
def holder(db, backup):
    holder = Holder(db, backup)
    yield holder
    with holder.process:
        holder.process.kill()


def count(db):
    assert_sound(str(db))
    with fraise.open(db) as memory:
        return memory.describe().facts


@pytest.mark.parametrize("ends", [["", "-wal", "-shm", "-owner"], [""]], ids=["all", "the file"])
@pytest.mark.parametrize("afresh_first", [False, True])
def test_a_deleted_store_refuses_and_a_new_one_starts_clean(db, holder, ends, afresh_first):
    for end in ends:
        Path(db + end).unlink()
    if afresh_first:
        assert cli_here("remember", "afresh", "--db", db).returncode == 0
    for call in ("memory.remember('lost')", "memory.recall('late')"):
        refusal = holder.do(call)
        assert ("replaced" if afresh_first else "deleted") in refusal
        assert "Restart the process" in refusal
    assert cli_here("remember", "afresh", "--db", db).returncode == 0
    holder.exit()
    assert count(db) == 1


@pytest.mark.parametrize("restore", [Path.replace, shutil.copyfile], ids=["mv", "cp"])
@pytest.mark.parametrize("then", ["writes", "exits", "is killed", "idles"])
def test_a_restored_backup_is_never_damaged(db, backup, holder, restore, then):
    restore(backup, db)
    if then == "writes":
        assert "replaced" in holder.do("memory.remember('lost')")
    elif then != "idles":
        holder.exit() if then == "exits" else holder.kill()
    with fraise.open(db) as restored:
        restored.remember("after the restore")
        if then in ("writes", "idles"):
            assert "replaced" in holder.do("memory.remember('lost')")
            holder.exit()
        restored.remember("after the old process has gone")
    assert count(db) == 302


def test_a_plain_copy_beside_a_log_that_may_not_fit_it_is_refused_with_both_repairs(
    db, backup, holder
):
    holder.kill()
    backup.with_name("plain-copy.db").replace(db)
    before = Path(db).read_bytes(), Path(db + "-wal").read_bytes()
    refusal = cli_here("describe", "--db", db).stderr
    assert f"delete {db}-wal and {db}-shm" in refusal
    assert f"delete {db}-owner" in refusal
    assert (Path(db).read_bytes(), Path(db + "-wal").read_bytes()) == before
    for end in ("-wal", "-shm"):
        Path(db + end).unlink()
    assert count(db) == 300


def test_a_running_process_takes_its_log_away_from_a_plain_copy(db, backup, holder):
    backup.with_name("plain-copy.db").replace(db)
    assert "replaced" in holder.do("memory.remember('lost')")
    assert count(db) == 300


def test_a_file_that_is_moved_away_and_back_has_every_write(db, holder, tmp_path):
    moved = Path(db).rename(tmp_path / "moved.db")
    assert "move it back" in holder.do("memory.remember('lost')")
    holder.exit()
    assert count(moved.rename(db)) == 2300


def test_the_log_of_a_moved_file_is_kept_for_it_when_a_new_store_takes_its_place(
    db, holder, tmp_path
):
    moved = Path(db).rename(tmp_path / "moved.db")
    assert "set aside" in cli("remember", "afresh", "--db", db).stderr
    holder.exit()
    [stray] = tmp_path.glob("memory.db-wal.stray-*")
    stray.rename(f"{moved}-wal")
    assert (count(db), count(moved)) == (1, 2300)


def test_a_moved_file_that_is_in_use_elsewhere_is_left_alone(db, holder, tmp_path):
    moved = Path(db).rename(tmp_path / "moved.db")
    with fraise.open(moved) as elsewhere:
        elsewhere.remember_many(f"elsewhere {number}" for number in range(20))
    holder.exit()
    assert count(moved) == 320


def test_a_store_that_is_copied_in_with_its_own_log_keeps_it(db, holder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    other = Holder(str(folder / "other.db"), folder / "backup.db")
    assert other.do("memory.remember('one more')") == "ok"
    for process in (holder, other):
        process.kill()
    for end in ("", "-wal", "-shm"):
        shutil.copyfile(folder / f"other.db{end}", db + end)
    assert count(db) == 2301


def test_a_programs_own_exit_handler_can_still_write(db):
    program = """import atexit, sys, fraise
atexit.register(lambda: memory.remember("saved at exit"))
memory = fraise.open(sys.argv[1])"""
    subprocess.run([sys.executable, "-c", program, db], check=True)
    assert count(db) == 1


@pytest.mark.parametrize("ends", [["-wal"], ["-shm"], ["-wal", "-shm"]], ids=str)
def test_a_deleted_log_is_saved_into_the_file_and_no_more_is_acknowledged(db, holder, ends):
    for end in ends:
        Path(db + end).unlink()
    assert "-wal or -shm" in holder.do("memory.remember('lost')")
    holder.kill()
    assert count(db) == 2300


def test_the_folder_of_a_killed_process_can_be_copied_with_all_its_writes(
    holder, tmp_path, tmp_path_factory
):
    holder.kill()
    copied = shutil.copytree(tmp_path, tmp_path_factory.mktemp("copies") / "folder")
    assert count(copied / "memory.db") == 2300
    assert [path.name for path in copied.glob("memory.db*")] == ["memory.db"]
