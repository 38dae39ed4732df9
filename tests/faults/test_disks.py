"""A full disk, a read-only folder, a damaged file, and a clock that jumps."""

import os
import random
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from faults.ledger import LONG, assert_sound, rounds
from support import FRAISE, Server, engine_on, lacking, program

import fraise
from fraise._cli.main import run
from fraise._core import times

DAY = 86_400 * times.SECOND


class ServerOnSmallDisk(Server):
    """Its folder is a disk of 4 MB, mounted where no other process sees it."""

    def start(self):
        mount = 'mount -t tmpfs -o size=4m small "$0" && exec "$@"'
        self._command[:0] = [program("unshare"), "-rm", "sh", "-c", mount, Path(self.db).parent]
        super().start()


def fill_then_free(server, free):
    stored = []
    for number in range(2000):
        reply = server.q(f"remember 'parrot {number} {'squawk ' * 2000}'")
        if reply.status != 200:
            break
        stored.append(reply.body["id"])
    assert reply.status == 507
    assert "free some space" in reply.body["error"]
    batch = [{"query": f"remember 'parrot {n} {'screech ' * 2000}'"} for n in range(20)]
    assert server.request("POST", "/api/v1/batch", {"queries": batch}).status == 507

    def found():
        return {hit["id"] for hit in server.q("recall parrot top:1000").body["results"]["hits"]}

    assert found() == set(stored) != set()
    free()
    stored.append(server.q("remember 'a parrot, now that there is room'").body["id"])
    assert found() == set(stored)


def test_a_file_that_may_not_grow_is_a_507_until_it_may(db, start_server):
    if sys.platform != "linux":
        lacking("Linux's prlimit")
    server, unlimited = start_server(), resource.RLIM_INFINITY
    pid = server.process.pid
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1 << 20, unlimited))
    fill_then_free(server, lambda: resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited,) * 2))
    server.kill()
    assert_sound(db)


# Containers often forbid mounting, so this belongs to the long form.
if LONG:

    def test_a_full_disk_is_a_507_until_there_is_room(db):
        server = ServerOnSmallDisk(db)
        try:
            ballast = Path(f"/proc/{server.process.pid}/root{Path(db).parent}/ballast")
            ballast.write_bytes(bytes(2 << 20))
            fill_then_free(server, ballast.unlink)
        finally:
            server.close()


def test_a_read_only_folder_is_refused_clearly(db, tmp_path):
    with fraise.open(db) as memory:
        memory.remember("the parrot is turquoise")
    before = Path(db).read_bytes()
    # Permissions hold root back only once it has given up the right to override them.
    modestly = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    tmp_path.chmod(0o500)
    try:
        for place in (db, tmp_path / "new.db"):
            command = [*modestly, *FRAISE, "remember", "the cat is black", "--db", place]
            refused = subprocess.run(command, capture_output=True, text=True)
            assert refused.returncode == 1
            assert "--db" in refused.stderr
            assert "Traceback" not in refused.stderr
    finally:
        tmp_path.chmod(0o700)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "memory.db"
    with fraise.open(path) as memory:
        memory.remember_many([f"parrot number {number}" for number in range(1200)])
    return path.read_bytes()


@pytest.mark.parametrize("kept", [1, 50, 4096, 100_000, -4096])
def test_a_truncated_file_is_refused_untouched(db, whole, kept):
    Path(db).write_bytes(whole[:kept])
    with pytest.raises(fraise.FraiseAPIError, match="damaged") as refusal:
        fraise.open(db)
    assert refusal.value.status_code == 503
    assert Path(db).read_bytes() == whole[:kept]


def test_an_overwritten_page_fails_the_check_and_never_crashes_a_call(tmp_path, whole, capsys):
    chance, pages = random.Random(0), range(0, len(whole), 4096)
    for start in chance.sample(pages, rounds(8, len(pages))):
        path = tmp_path / f"{start}.db"
        path.write_bytes(whole[:start] + chance.randbytes(4096) + whole[start + 4096 :])
        assert run(["check", "--db", str(path)]) == 1, start
        assert "Traceback" not in capsys.readouterr().err
        with suppress(fraise.FraiseAPIError), fraise.open(path) as memory:
            memory.recall("parrot", top=1000)
            memory.remember("the cat is black")


def test_a_clock_that_jumps_loses_and_revives_nothing(any_db):
    now = [times.now()]
    with engine_on(any_db, clock=lambda: now[0]) as engine:

        def q(query):
            return engine.q(query)

        def recalled(query):
            hits = q(query)["results"]["hits"]
            assert all(hit["score"] > 0 for hit in hits)
            return {hit["value"] for hit in hits}

        old = q("remember 'the parrot is green'")["id"]
        q("remember 'the parrot is out today' ttl:1d")
        now[0] -= 3650 * DAY
        q(f"remember 'the parrot is turquoise' replaces:{old}")
        assert recalled("recall parrot") == {"the parrot is turquoise", "the parrot is out today"}
        now[0] += 36_500 * DAY
        q("remember 'the parrot is old'")
        lasting = {"the parrot is turquoise", "the parrot is old"}
        assert recalled("recall parrot") == lasting
        now[0] = times.now()
        assert recalled("recall parrot") == lasting
        assert recalled(f"recall id:{old}") == {"the parrot is green"}
    assert_sound(any_db)
