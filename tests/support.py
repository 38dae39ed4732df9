"""Real processes for tests: the command line, servers and PostgreSQL, all on loopback."""

import glob
import http.client
import io
import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

ROOT = Path(__file__).parent.parent
FRAISE = [sys.executable, "-m", "fraise"]
MODEL = "Xenova/all-MiniLM-L6-v2"


def lacking(what):
    """Skip for want of something that this machine lacks. In CI nothing may be lacking."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def program(*names):
    """The path of the first of these that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or lacking(names[0])


def move_home(patch, home):
    """Keep `fraise setup`, `doctor` and `hook` from the real agents' settings and state."""
    for name in ("HOME", "USERPROFILE"):
        patch.setenv(name, str(home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        patch.delenv(name, raising=False)
    patch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    patch.setenv("XDG_STATE_HOME", str(home / ".local/state"))
    patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "AppData/Local"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=30):
    """Wait for a condition to be truthy, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def cli(*arguments, env=None, **options):
    """Run `fraise` in a process of its own."""
    return subprocess.run(
        [*FRAISE, *map(str, arguments)],
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )


class _Pipe(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), "utf-8", "surrogatepass", newline="", write_through=True)

    def getvalue(self):
        return self.buffer.getvalue().decode(errors="surrogatepass")


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def cli_here(*arguments, terminal=False):
    """Like `cli`, but in this process, which is a hundred times quicker."""
    from fraise._cli.main import run

    out, err = (_Terminal(), _Terminal()) if terminal else (_Pipe(), _Pipe())
    log = logging.getLogger("fraise")
    level = log.level
    try:
        with redirect_stdout(out), redirect_stderr(err):
            status = run([*map(str, arguments)])
    finally:
        log.setLevel(level)
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def engine_on(db, clock=None, **settings):
    """An engine with no model, for a `with` block. Its `q` answers in JSON, as HTTP does.

    `clock` gives microseconds since 1970.
    """
    from fraise._core import times
    from fraise._core.config import Settings
    from fraise._core.facts import Request
    from fraise._engine import Engine

    class Asked(Engine):
        def q(self, query, **options):
            return msgspec.to_builtins(self.run(Request(query), **options))

    chosen = Settings(**{"db": str(db), "embedder": "none", **settings})
    return closing(Asked(chosen, clock=clock or times.now))


class Reply(NamedTuple):
    status: int
    body: object
    headers: http.client.HTTPMessage


class Server:
    """`fraise serve` in a process of its own."""

    def __init__(self, db, *arguments, env=None, command=FRAISE, **options):
        self.db, self.port = db, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._command = [
            *command,
            "serve",
            f"--db={db}",
            f"--port={self.port}",
            *map(str, arguments),
        ]
        self._options = {"env": os.environ | (env or {}), **options}
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=self._log, **self._options)
        eventually(self._is_up, 180)

    def request(self, method, path, body=None, headers=None):
        """`body` is bytes, or a value to send as JSON. A JSON answer comes decoded."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, data, headers or {})
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        is_json = content and reply.headers.get_content_type() == "application/json"
        return Reply(reply.status, json.loads(content) if is_json else content, reply.headers)

    def q(self, query, key=None, **parameters):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return self.request(
            "POST", "/api/v1/q", {"query": query, "parameters": parameters}, headers
        )

    def log(self):
        self._log.seek(0)
        return self._log.read().decode()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Ask it to stop, and return its exit status."""
        self.process.terminate()
        return self.process.wait(30)

    def close(self):
        self.kill()
        self._log.close()

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        try:
            return self.request("GET", "/")
        except OSError:
            return None


class Postgres:
    """A cluster of our own, in a temporary folder."""

    PASSWORD = "s3cret-of-the-tests"

    def __init__(self, *settings, standby_of=None):
        folders = [os.environ["PATH"], *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]  # noqa: PTH207
        initdb = shutil.which("initdb", path=os.pathsep.join(folders)) or lacking("PostgreSQL")
        self._programs = Path(initdb).resolve().parent
        self._settings = [f"--{setting}" for setting in settings]
        self._folder = Path(tempfile.mkdtemp(prefix="fraise-postgres-"))
        self.port = free_port()
        # It refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        (self._folder / "password").write_text(self.PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["-Ddata", "-Ufraise", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "-N"]
        if standby_of is None:
            assert self._spawn("initdb", *options, "--no-locale").wait() == 0
        else:
            copying = ["-Ddata", "-R", "-N", "-cfast", f"-d{standby_of.url()}"]
            assert self._spawn("pg_basebackup", *copying).wait() == 0
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://fraise:{self.PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def sql(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def run(self, name, *arguments):
        """Run one of PostgreSQL's client programs."""
        subprocess.run([self._programs / name, *arguments], check=True)

    def start(self):
        options = ["-Ddata", f"-p{self.port}", "-h127.0.0.1", "--unix_socket_directories="]
        self.process = self._spawn("postgres", *options, *self._settings)
        eventually(self._is_up, 60)

    def crash(self):
        """Stop at once, with no checkpoint, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)

    def _spawn(self, name, *arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [self._programs / name, *arguments]
        return subprocess.Popen(command, cwd=self._folder, user=self._user, **quiet)

    def _is_up(self):
        import psycopg

        assert self.process.poll() is None, "PostgreSQL did not start"
        try:
            return self.sql("SELECT 1")
        except psycopg.OperationalError:
            return None


class PgBouncer:
    """A pooler in transaction mode in front of a cluster. It has `size` sessions a database."""

    def __init__(self, cluster, size):
        self._cluster, self.port = cluster, free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="fraise-pgbouncer-"))
        (self._folder / "users").write_text(f'"fraise" "{cluster.PASSWORD}"\n')
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={cluster.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\n"
            f"pool_mode = transaction\ndefault_pool_size = {size}\nserver_round_robin = 1\n"
        )
        if cluster._user:
            shutil.chown(self._folder, cluster._user)
        command = [program("pgbouncer", "/usr/sbin/pgbouncer"), "--quiet", "pgbouncer.ini"]
        self.process = subprocess.Popen(command, cwd=self._folder, user=cluster._user)
        eventually(self._is_up)

    def new_database(self):
        return self._cluster.new_database().replace(f":{self._cluster.port}/", f":{self.port}/")

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder)

    def _is_up(self):
        assert self.process.poll() is None, "PgBouncer did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
