import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from support import MODEL, PgBouncer, Postgres, Server, lacking

import fraise

# A shell starts background jobs with Ctrl-C ignored, and processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

collect_ignore = [] if sys.platform == "win32" else ["windows"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Keep tests from the user's store and settings. Only the model's cache is shared."""
    home = tmp_path_factory.mktemp("home")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FRAISE_")]:
            patch.delenv(name)
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(cache / "huggingface"))
        # Without cached bytecode, each process that a test starts would compile every import.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # As the command line does, keep NumPy from starting threads that would only spin.
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setenv("FRAISE_EMBEDDER", "none")
        patch.setenv("TZ", "UTC")
        patch.setenv("FRAISE_DB", str(home / "default.db"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_STATE_HOME", str(home / "state"))
        # HOME stays, for npm and the like. With these, no agent's settings are looked for there.
        patch.setenv("CLAUDE_CONFIG_DIR", str(home / "claude"))
        patch.setenv("CODEX_HOME", str(home / "codex"))
        patch.setenv("COPILOT_HOME", str(home / "copilot"))
        patch.setenv("GEMINI_CLI_HOME", str(home / "gemini"))
        yield


@pytest.fixture(autouse=sys.platform == "win32")
def _own_app_data(tmp_path_factory, monkeypatch):
    """Windows keeps settings and state in one folder, which no XDG variable moves."""
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path_factory.mktemp("AppData")))


@pytest.fixture
def db(tmp_path):
    """The path of a store that does not exist yet."""
    return str(tmp_path / "memory.db")


@pytest.fixture
def memory(db):
    with fraise.open(db) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres("fsync=off")
    yield cluster
    cluster.close()


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    pooler = PgBouncer(postgres, size=2)
    yield pooler
    pooler.close()


@pytest.fixture(params=["sqlite", "postgres"])
def any_db(request, db):
    """An empty store of each kind."""
    return db if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


def _loadable(name):
    """Only a download that fails on the network excuses a model that does not load."""
    from fraise._embedding import Loader, files, spec

    try:
        files.find(name)
    except spec.ModelError as error:
        # Which HTTP library the hub's client uses depends on its release.
        kinds = {kind.__name__ for kind in type(error.__cause__).__mro__}
        if kinds.isdisjoint({"TransportError", "ConnectionError", "OfflineModeIsEnabled"}):
            raise
        lacking(f"the model {name}: {error}")
    loader = Loader(name)
    assert loader.load() is not None, loader.failure
    return name


@pytest.fixture(scope="session")
def model():
    """The name of the real built-in model, downloaded if need be."""
    return _loadable(MODEL)


@pytest.fixture(scope="session")
def multilingual():
    return _loadable("multilingual")


@pytest.fixture(scope="session")
def e5():
    """A model that comes as safetensors, takes prefixes, and finds all texts alike."""
    return _loadable("intfloat/e5-small-v2")


@pytest.fixture
def start_server(db):
    """Start servers, on the test's store unless given another. They end with the test."""
    started = []

    def start(*arguments, db=db, **options):
        started.append(Server(db, *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the tests that need nothing special. Each should use a graph of its own."""
    shared = Server(tmp_path_factory.mktemp("server") / "memory.db")
    yield shared
    shared.close()
