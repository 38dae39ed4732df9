"""PostgreSQL with a real standby, and in encodings other than UTF-8."""

import time
from contextlib import closing

import pytest
from faults.ledger import assert_sound
from faults.load import Client, totals, under_load
from support import Postgres, cli_here, eventually

import fraise


@pytest.fixture
def pair():
    with (
        closing(Postgres("fsync=off")) as primary,
        closing(Postgres("fsync=off", standby_of=primary)) as standby,
    ):
        yield primary, standby


def url_of(*nodes):
    hosts = ",".join(f"127.0.0.1:{node.port}" for node in nodes)
    return f"postgresql://fraise:{Postgres.PASSWORD}@{hosts}/postgres"


def test_writes_resume_after_a_standby_is_promoted_under_load(pair, start_server):
    primary, standby = pair
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
    primary.sql("SELECT pg_reload_conf()")
    eventually(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == [("sync",)])
    servers = [start_server(db=url_of(*nodes)) for nodes in (pair, pair[::-1])]
    clients = [Client("first", *servers), Client("second", *servers[::-1])]
    with under_load(*clients) as load:
        load.progress(10)
        primary.crash()
        # While there is no primary, the servers find only the standby.
        eventually(lambda: all(client.unanswered for client in clients))
        assert standby.sql("SELECT pg_promote()") == [(True,)]
        promoted = time.monotonic()
        load.progress(1)
        print(f"writes resumed {time.monotonic() - promoted:.2f} s after the promotion")
        load.progress(10)
    print(totals(*clients))
    assert_sound(standby.url())


def test_an_index_does_not_outlive_writes_that_a_failover_lost(pair):
    primary, standby = pair
    with fraise.open(url_of(primary, standby)) as memory:
        memory.remember("parrot one")
        [(position,)] = primary.sql("SELECT pg_current_wal_lsn()::text")
        eventually(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{position}'")[0][0])
        standby.sql("SELECT pg_promote()")
        memory.remember("parrot that the standby never gets")
        assert memory.recall("parrot").count == 2
        primary.crash()
        memory.remember("the cat is black")
        assert [hit.value for hit in memory.recall("cat")] == ["the cat is black"]


def test_a_lone_standby_is_read_and_takes_writes_once_it_is_promoted(pair):
    primary, standby = pair
    with fraise.open(primary.url()) as memory:
        memory.remember("the parrot is turquoise")
    replayed = "SELECT 1 FROM pg_tables WHERE schemaname = 'fraise'"
    eventually(lambda: standby.sql(replayed))
    with fraise.open(standby.url()) as memory:
        eventually(lambda: memory.recall("parrot"))
        with pytest.raises(fraise.FraiseAPIError, match="name the primary"):
            memory.remember("the cat is black")
        standby.sql("SELECT pg_promote()")
        memory.remember("the cat is black")
        assert memory.describe().facts == 2


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1", "EUC_KR"])
def test_any_encoding_holds_any_fact(postgres, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0")
    with fraise.open(url, graph="蜜蜂🐝") as memory:
        old = memory.remember("蜜蜂 é 🐝", topics=["🐝"], meta={"ж": "ß"}, thread="ü")
        memory.remember("蜜蜂 è", replaces=old)
        [hit] = memory.recall("蜜蜂")
        assert (hit.value, hit.topics, hit.meta, hit.thread) == ("蜜蜂 è", ["🐝"], {"ж": "ß"}, "ü")
    assert_sound(url)
    added = cli_here("keys", "add", "蜜蜂", "--db", url)
    if encoding == "LATIN1":
        assert (added.returncode, "ENCODING 'UTF8'" in added.stderr) == (2, True)
    else:
        assert cli_here("keys", "list", "--db", url).stdout.startswith("蜜蜂\t")
