"""Fraise shares a PgBouncer in transaction mode with another program."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
from support import cli_here

import fraise

SESSION = """SELECT name, setting FROM pg_settings
    UNION ALL SELECT 'prepared statement', statement FROM pg_prepared_statements
    UNION ALL SELECT 'advisory lock', objid::text FROM pg_locks
        WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""


def sessions(url):
    """The state of both of the pool's sessions. Two open transactions take one each."""
    with psycopg.connect(url) as one, psycopg.connect(url) as two:
        return {*one.execute(SESSION), *two.execute(SESSION)}


def test_fraise_leaves_nothing_in_a_session_and_another_client_is_unaffected(pgbouncer):
    url = pgbouncer.new_database()
    before = sessions(url)
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
        other.execute("CREATE TABLE jam (jar int)")
        with fraise.open(url) as memory, ThreadPoolExecutor(4) as threads:

            def use(number):
                memory.remember_many([f"left {number}", f"right {number}"], graph=f"g{number % 3}")
                return memory.forget(f"left {number}", graph=f"g{number % 3}")

            uses = threads.map(use, range(30))
            for number in range(30):
                other.execute("INSERT INTO jam VALUES (%s)", [number])
            assert sum(uses) == 30
            assert memory.recall("left", "right", graph="g0", top=100).count == 10
            assert cli_here("check", "--repair", "--db", url).returncode == 0
            assert sessions(url) == before
        assert other.execute("SELECT count(*) FROM jam").fetchall() == [(30,)]
