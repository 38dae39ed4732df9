"""What is erased leaves the bytes of the SQLite files."""

import subprocess
import sys

import apsw
import pytest
from support import cli_here, engine_on, eventually

import fraise
from fraise._core import times
from fraise._core.facts import Fact
from fraise._store.rows import BLOCK

# Another process does the reading: closing the file here would drop this process's locks on it.
SEARCH = """import glob, sys
data = b"".join(open(name, "rb").read() for name in glob.glob(glob.escape(sys.argv[1]) + "*"))
print(*[word for word in sys.argv[2:] if word.encode() in data])"""
SECRETS = [
    "oldsecret",
    "newsecret",
    "hiddentopic",
    "hiddenname",
    "hiddenchat",
    "hiddenfile",
    "pin4711",
]


def on_disk(db, words=SECRETS):
    command = [sys.executable, "-ISc", SEARCH, db, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def store_secrets(memory, **clauses):
    first = memory.remember(
        "the oldsecret " + "that spills over pages " * 600 + "oldsecret",
        topics=["hiddentopic", "shared"],
        entities=["hiddenname"],
        thread="hiddenchat",
        source="hiddenfile",
        meta={"code": "pin4711"},
        vector=[1, 2],
    )
    return memory.remember("the newsecret", replaces=first, **clauses)


def fill(db, count, start=0):
    with engine_on(db) as engine:
        facts = (Fact(f"filler {n}", ("shared",)) for n in range(start, start + count))
        assert [*engine.load(0, facts)][-1].stored == count


@pytest.mark.parametrize("fillers", [20, BLOCK], ids=["few facts", "packed facts"])
def test_forget_takes_the_text_its_history_and_its_labels(db, memory, fillers):
    fill(db, 20)
    latest = store_secrets(memory)
    fill(db, fillers, start=20)
    assert memory.recall("newsecret").count == 1
    assert on_disk(db) == SECRETS
    assert memory.forget(id=latest) == 2
    assert on_disk(db, [*SECRETS, "shared"]) == ["shared"]
    with fraise.open(db) as restarted:
        assert not restarted.recall("newsecret")
        assert restarted.describe().facts == 20 + fillers
    assert cli_here("check", "--db", db).returncode == 0


def test_forget_takes_the_bytes_while_another_process_has_the_file_open(db, memory, start_server):
    server = start_server()
    fill(db, 20)
    latest = store_secrets(memory)
    assert server.q("recall newsecret").body["results"]["count"] == 1
    assert memory.forget(id=latest) == 2
    assert on_disk(db) == []
    assert server.q("recall newsecret").body["results"]["count"] == 0


def test_forgetting_a_graph_takes_its_name_too(db):
    with fraise.open(db, graph="customer-acme") as memory:
        store_secrets(memory)
        memory.forget(all=True)
        assert on_disk(db, [*SECRETS, "customer-acme"]) == []


@pytest.mark.parametrize(
    "then",
    [
        lambda engine: engine.q("remember@elsewhere 'any write'"),
        lambda engine: engine.sweep(),
    ],
    ids=["the next write", "a sweep"],
)
def test_an_expired_fact_is_erased_with_its_history(db, memory, then):
    memory.remember("lasting")
    store_secrets(memory, ttl="1h")
    with engine_on(db, lambda: times.now() + times.DAY) as tomorrow:
        assert tomorrow.q("recall newsecret")["results"]["count"] == 0
        assert on_disk(db) == SECRETS
        then(tomorrow)
        eventually(lambda: on_disk(db, [*SECRETS, "lasting"]) == ["lasting"])


def test_a_long_read_delays_the_scrub_and_forget_says_so(db, memory, monkeypatch):
    monkeypatch.setattr("fraise._store.sqlite._SCRUB_SECONDS", 0)
    latest = store_secrets(memory)
    reader = apsw.Connection(db)
    reader.execute("BEGIN; SELECT count(*) FROM facts").fetchall()
    with pytest.warns(fraise.FraiseWarning, match="bytes are still in it"):
        assert memory.forget(id=latest) == 2
    assert "may still be in the store's files" in cli_here("check", "--db", db).stderr
    assert on_disk(db) != []
    reader.close()
    checked = cli_here("check", "--db", db)
    assert (checked.returncode, checked.stderr, on_disk(db)) == (0, "", [])


def test_any_later_forget_finishes_a_scrub_that_another_handle_had_to_leave(
    db, memory, monkeypatch
):
    monkeypatch.setattr("fraise._store.sqlite._SCRUB_SECONDS", 0)
    latest = store_secrets(memory)
    reader = apsw.Connection(db)
    reader.execute("BEGIN; SELECT count(*) FROM facts").fetchall()
    assert "any forget clears them" in cli_here("forget", f"id:{latest}", "--db", db).stderr
    reader.close()
    assert memory.forget(id=latest) == 0
    assert on_disk(db) == []
