"""Servers on PostgreSQL: crashes, cut connections, outages, and the same answers as SQLite."""

import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest
from faults.ledger import assert_sound, rounds
from faults.load import Client, totals, under_load
from support import Postgres, Server, cli, engine_on, eventually

import fraise
from fraise._core.facts import Request
from fraise._store import postgres_pool

OUR_BACKENDS = "FROM pg_stat_activity WHERE application_name = 'fraise'"


@pytest.fixture(scope="module")
def cluster():
    # With this default a crash loses commits, unless Fraise overrides it as it promises to.
    ours = Postgres("fsync=off", "synchronous_commit=off")
    yield ours
    ours.close()


@pytest.fixture(scope="module")
def servers(cluster):
    url = cluster.new_database()
    with ThreadPoolExecutor(2) as threads:
        pair = list(threads.map(lambda _: Server(url, "--log-level=debug"), range(2)))
    yield pair
    for server in pair:
        server.close()


def crossed(name, servers):
    return [Client(f"{name}0", *servers), Client(f"{name}1", *reversed(servers))]


def test_postgres_crashed_and_restarted_under_load(cluster, servers):
    clients, crashes = crossed("crash", servers), rounds(2, 100)
    with under_load(*clients) as load:
        for number in range(crashes):
            load.progress()
            if number % 2:
                # When a backend is killed, PostgreSQL ends all the others and recovers.
                victim = cluster.sql(f"SELECT pid {OUR_BACKENDS} ORDER BY state_change DESC")[0][0]
                os.kill(victim, signal.SIGKILL)
            cluster.crash()
            cluster.start()
        load.progress()
    print(f"{crashes} crashes, {totals(*clients)}")
    assert_sound(servers[0].db)


def test_connections_cut_under_load(cluster, servers):
    clients, cuts = crossed("cut", servers), rounds(3, 100)
    with under_load(*clients) as load:
        for _ in range(cuts):
            load.progress()
            assert cluster.sql(f"SELECT pg_terminate_backend(pid) {OUR_BACKENDS}")
        load.progress()
    print(f"{cuts} cuts, {totals(*clients)}")


def test_an_outage_is_a_503_and_the_first_request_after_it_works(cluster, servers):
    server = servers[0]
    assert server.q("remember@outage 'before the outage'").status == 200
    assert server.request("GET", "/metrics").status == 200
    cluster.crash()
    try:
        with ThreadPoolExecutor(40) as threads:
            queries = ["recall@outage outage", "remember@outage 'during the outage'"] * 20
            metrics = threads.submit(server.request, "GET", "/metrics")
            refusals = list(threads.map(server.q, queries))
        assert server.request("GET", "/").status == 200
    finally:
        cluster.start()
    assert metrics.result().status == 200
    assert {(r.status, r.headers["Retry-After"]) for r in refusals} == {(503, "1")}
    [hit] = server.q("recall@outage outage").body["results"]["hits"]
    assert hit["value"] == "before the outage"
    assert cluster.PASSWORD not in server.log() + str([r.body for r in refusals])


def test_requests_wait_for_a_busy_pool_which_is_no_outage(cluster, monkeypatch):
    monkeypatch.setattr(postgres_pool, "CONNECTIONS", 2)
    url = cluster.new_database()
    with engine_on(url) as engine, ThreadPoolExecutor(4) as threads:
        with psycopg.connect(url) as other:
            other.execute("LOCK TABLE fraise.graphs")
            reads = [threads.submit(engine.run, Request(f"recall@{n} x")) for n in range(4)]
            assert not wait(reads, postgres_pool._OUTAGE_SECONDS + 0.5).done
        assert [read.result() for read in reads] == [None] * 4


def test_two_servers_written_at_once_rank_as_sqlite_does(servers, memory):
    chance = random.Random(0)
    words = [f"word{number}" for number in range(40)]
    facts = [
        f"remember@same '{' '.join(chance.choices(words, k=6))}' topic:t{number % 7} "
        f"said:'2100-01-01T00:{number // 60:02}:{number % 60:02}Z'"
        for number in range(120)
    ]
    with ThreadPoolExecutor(4) as threads:
        stored = threads.map(lambda n: servers[n % 2].q(facts[n]).status, range(len(facts)))
        assert set(stored) == {200}
    for fact in facts:
        memory.query(fact)
    for clauses in ("", "top:30", "topic:t1", "depth:1", "depth:2"):
        query = f"recall@same {' '.join(chance.sample(words, 3))} {clauses}"
        expected = memory.query(query)["results"]["hits"]
        for server in servers:
            hits = server.q(query).body["results"]["hits"]
            assert [hit["value"] for hit in hits] == [hit["value"] for hit in expected] != []
            assert [h["score"] for h in hits] == pytest.approx([h["score"] for h in expected])


def test_export_and_import_move_a_store_there_and_back(cluster, memory, db, tmp_path):
    old = memory.remember("the parrot is green", graph="pets", vector=[1, 2], meta={"a": 1})
    memory.remember("the parrot is\0turquoise", graph="pets", replaces=old)
    exports = [cli("export", "--all", "--db", db).stdout]
    for place in (cluster.new_database(), tmp_path / "back.db"):
        assert cli("import", "-", "--db", place, input=exports[-1]).returncode == 0
        exports.append(cli("export", "--all", "--db", place).stdout)
    assert "turquoise" in exports[0]
    assert exports == [exports[0]] * 3


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://fraise:hunter2@127.0.0.1:{port}/postgres",
        "postgresql://fraise@127.0.0.1:{port}/postgres?password=hunter2",
        "postgresql://fraise:hunter2%zz@127.0.0.1:{port}/postgres",
        "postgresql://fraise:a@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://127.0.0.1:hunter2/b@127.0.0.1:{port}/postgres",
        "postgresql://fraise:hunter2@127.0.0.1:{port}/postgres?nonsense=1",
        "postgresql+psycopg://fraise:hunter2@127.0.0.1:{port}/postgres",
    ],
)
def test_a_password_stays_out_of_errors(cluster, url):
    with pytest.raises(fraise.FraiseAPIError) as refusal:
        fraise.open(url.format(port=cluster.port))
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__cause__ is None


def test_a_running_process_follows_a_restored_dump(cluster, tmp_path):
    url, dump = cluster.new_database(), tmp_path / "dump"
    with fraise.open(url) as memory:
        memory.remember("the parrot is turquoise")
        cluster.run("pg_dump", "--schema=fraise", "-Fc", "-f", dump, url)
        memory.remember("the dog is brown")
        assert memory.recall("dog").count == 1
        cluster.run("pg_restore", "--clean", "-d", url, dump)
        # This fact takes the key and the change number that the dog had.
        memory.remember("the cat is black")
        assert [hit.value for hit in memory.recall("cat")] == ["the cat is black"]
        assert memory.recall("dog").count == 0


def test_a_schema_of_other_tables_is_left_untouched(cluster):
    url = cluster.new_database()
    cluster.sql("CREATE SCHEMA fraise; CREATE TABLE fraise.jam (jar int)", url)
    with pytest.raises(fraise.FraiseAPIError, match="left untouched"):
        fraise.open(url)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'fraise'"
    assert cluster.sql(tables, url) == [("jam",)]


def test_a_database_made_read_only_still_answers_reads(cluster):
    url = cluster.new_database()
    with fraise.open(url) as memory:
        memory.remember("the parrot is turquoise")
        name = url.rpartition("/")[2]
        cluster.sql(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        ours = f"{OUR_BACKENDS} AND datname = '{name}'"
        cluster.sql(f"SELECT pg_terminate_backend(pid) {ours}")
        eventually(lambda: not cluster.sql(f"SELECT pid {ours}"))
        with pytest.raises(fraise.FraiseAPIError, match="read-only") as refusal:
            memory.remember("the cat is black")
        assert refusal.value.status_code == 503
        assert memory.recall("parrot").count == 1
