"""SIGKILL at any moment loses nothing acknowledged, revives nothing and halves nothing."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults.ledger import Ledger, assert_sound, rounds
from faults.load import Client, totals, under_load
from faults.workers import forks, kill_writers, race
from support import cli, engine_on

import fraise


def test_writers_killed_in_the_middle_of_their_work(any_db):
    kills = rounds(4, 100) if "://" in any_db else rounds(20, 1000)
    print(kill_writers(any_db, kills))
    assert_sound(any_db)


def test_one_of_two_servers_killed_again_and_again(any_db, start_server):
    steady, victim = start_server(db=any_db), start_server(db=any_db)
    survivor = Client("steady", writes_to=steady, reads_from=victim)
    others = [Client(f"victim{n}", writes_to=victim, reads_from=steady) for n in range(2)]
    kills = rounds(1, 10) if "://" in any_db else rounds(2, 50)
    with under_load(survivor, *others) as load:
        for _ in range(kills):
            load.progress()
            victim.kill()
            victim.start()
        load.progress()
    print(f"{kills} kills, {totals(survivor, *others)}")
    assert survivor.unanswered == 0
    assert all(client.unanswered for client in others)
    assert_sound(any_db)


def test_first_starts_race_safely(any_db):
    barrier = forks.Barrier(4)
    racers = [forks.Process(target=race, args=(any_db, barrier, n)) for n in range(4)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert [racer.exitcode for racer in racers] == [0] * 4
    with fraise.open(any_db) as memory:
        assert memory.describe(graph="race").facts == 4


DIES_IN_THE_SECOND_CHUNK = """import itertools, runpy, signal
from fraise._engine import transfer
from fraise._store import Writer
transfer._FIRST_CHUNK = 100
insert, numbers = Writer.insert, itertools.count(1)
def insert_and_die(*arguments):
    insert(*arguments)
    if next(numbers) == 2:
        signal.raise_signal(signal.SIGKILL)
Writer.insert = insert_and_die
runpy.run_module("fraise", run_name="__main__")"""


def test_a_killed_import_is_finished_by_running_it_again(db, tmp_path):
    count, source = rounds(500, 5000), tmp_path / "facts.txt"
    source.write_text("".join(f"fact {number}\n" for number in range(count)))
    with engine_on(db) as engine:
        for _ in range(rounds(1, 3)):
            command = [sys.executable, "-c", DIES_IN_THE_SECOND_CHUNK, "import", source, "--db", db]
            assert subprocess.run(command).returncode == -signal.SIGKILL
        [(_, kept)] = engine.store.graphs()
        assert 0 < kept < count
        again = json.loads(cli("import", source, "--db", db, "--json").stdout)
        assert (again["stored"], again["skipped"]) == (count - kept, kept)
        assert [fact.text for fact in engine.export(0)] == source.read_text().splitlines()
    assert_sound(db)


DIES_AT_THE_20TH_TEXT = """import itertools, runpy, signal
from fraise._engine import backlog, embeddings
backlog._cores, backlog._BATCH_FACTS = lambda: 2, 4
embed, numbers = embeddings._passages, itertools.count(1)
def embed_or_die(*arguments):
    if next(numbers) == 20:
        signal.raise_signal(signal.SIGKILL)
    return embed(*arguments)
embeddings._passages = embed_or_die
runpy.run_module("fraise", run_name="__main__")"""


def test_killed_embedding_goes_on_from_where_it_was(db, model):
    kills, command = rounds(1, 5), ("embed", "--db", db, "--embedder", model)
    texts = [f"ticket {number} is about an invoice" for number in range(40 * kills)]
    with fraise.open(db) as memory:
        memory.remember_many([*texts, "the parrot is turquoise"])
    with engine_on(db) as engine:
        for _ in range(kills):
            before = engine.embeddings.pending()
            killed = subprocess.run([sys.executable, "-c", DIES_AT_THE_20TH_TEXT, *command])
            assert killed.returncode == -signal.SIGKILL
            assert engine.embeddings.pending() < before
        assert engine.embeddings.pending() > 0
    with fraise.open(db, model=model) as memory:
        assert memory.recall(query="a blue bird").hits[0].value == "the parrot is turquoise"
        described = memory.describe()
    assert (described.facts, described.pending) == (len(texts) + 1, 0)
    assert_sound(db)


def test_256_clients_at_once(any_db, start_server):
    server, each = start_server(db=any_db), rounds(1, 4)

    def q(query):
        """On a slow machine 256 may be more than the queue holds, and the contract is to retry."""
        while (reply := server.q(query)).status == 429:
            time.sleep(int(reply.headers["Retry-After"]))
        assert reply.status == 200, reply.body
        return reply.body

    def client(number):
        for turn in range(each):
            word, graph = f"client{number}turn{turn}", f"g{number % 4}"
            stored = q(f"remember@{graph} '{word}'")
            assert q(f"recall@{graph} {word} top:1")["results"]["hits"][0]["id"] == stored["id"]

    with ThreadPoolExecutor(256) as threads:
        list(threads.map(client, range(256)))
    graphs = server.request("GET", "/api/v1/graphs").body["graphs"]
    assert [graph["facts"] for graph in graphs] == [64 * each] * 4


def test_the_ledger_notices_loss_revival_and_half_a_batch():
    ledger = Ledger("proof")
    [first] = ledger.plan(1)
    with pytest.raises(AssertionError, match="half of a write"):
        ledger.settle(first.added[:1], unanswered=first)
    ledger.acknowledge(first)
    with pytest.raises(AssertionError, match="lost"):
        ledger.settle(first.added[1:])
    with pytest.raises(AssertionError, match="are back"):
        ledger.settle([*first.added, ("proof-a", "erased")])
