"""Flags, variables and the config file, the Go server's included."""

import json
from pathlib import Path

import pytest
from support import cli, cli_here, free_port

import fraise
from fraise._cli import options
from fraise._cli.main import COMMANDS
from fraise._core import config

# Every key of the contract's table with its default, and every table that does nothing here.
GO_FILE = """
[server]
port = 9876
max-body-bytes = 1048576
read-timeout = "15s"
read-header-timeout = "5s"
write-timeout = "15s"
idle-timeout = "1m"
shutdown-grace = "10s"
[scheduler]
workers = 0
buffer-size = 200
enqueue-timeout = "2000ms"
[log]
level = "info"
format = "text"
disable-timestamp = false
[engine]
half-life = "2160h"
cache-capacity = 1000
allow-unanchored-recall = true
[db]
num-graphs = 8
default-top = 10
default-depth = 0
max-top = 1000
max-depth = 2
max-vector-dimension = 4096
precision = "float32"
seed-size = 10
[mcp]
address = ""
""" + "".join(
    f'[db.{table}]\nname = "any"\n'
    for table in (
        *("aggregate", "hashing-function", "search-algorithm", "scoring-algorithm"),
        *("ranking-algorithm", "relevance-model", "vector-search"),
    )
)


@pytest.fixture(autouse=True)
def _own_folders(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)
    for name in ("XDG_CONFIG_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "config"))


def configure(text, name="config/fraise/fraise.config.toml", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))


def settings(*argv):
    """What `fraise ARGV` would serve with, and the notices that it would give."""
    name, rest = options.find_command(list(argv))
    args, notices = options.parse(COMMANDS[name or "serve"], rest), []
    serving = args.command == "serve"
    return config.load(vars(args), args.config, notices.append, serving=serving), notices


def test_the_go_servers_file_gives_the_defaults_and_one_notice():
    defaults, _ = settings()
    configure(GO_FILE, "fraise.config.toml")
    read, [notice] = settings()
    assert read == defaults
    assert "engine.cache-capacity" in notice
    assert "db.vector-search" in notice


@pytest.mark.parametrize(
    ("argv", "field", "value"),
    [
        ("-port 8000", "port", 8000),
        ("-port=8000", "port", 8000),
        ("--port 8000 serve", "port", 8000),
        ("serve --port=8000", "port", 8000),
        ("-port 0", "port", 9876),
        ("-idle-timeout 1h30m", "idle_timeout", 5400),
        ("-enqueue-timeout 1.5s", "enqueue_timeout", 1.5),
        ("-read-timeout 0s", "read_timeout", 15),
        ("-half-life -1h", "half_life", -3600),
        ("-log-level wArN", "log_level", "WARN"),
        ("-log-disable-timestamp serve", "log_disable_timestamp", True),
        ("-log-disable-timestamp=false", "log_disable_timestamp", False),
        ("-num-graphs 256", "num_graphs", 256),
        ("-max-top 5", "default_top", 5),
        ("mcp -addr localhost:8000", "addr", "localhost:8000"),
    ],
)
def test_the_go_servers_flags(argv, field, value):
    assert getattr(settings(*argv.split())[0], field) == value


def test_the_go_servers_tuning_flags_get_one_notice():
    done = cli_here(
        *("-allow-unanchored-recall", "-precision", "float64", "-hashing-function-seed=7"),
        *("-pagerank-damping", "0.8", "-rptree-trees", "4", "-aggregate-top", "3", "remember", "x"),
    )
    [notice] = [line for line in done.stderr.splitlines() if "Go server" in line]
    assert (done.returncode, notice.count(" -")) == (0, 6)


def test_a_flag_beats_a_variable_which_beats_the_file(monkeypatch):
    configure('[embedder]\nmodel = "file"')
    monkeypatch.setenv("FRAISE_EMBEDDER", "variable")
    assert settings("--embedder", "flag")[0].embedder == "flag"
    assert settings()[0].embedder == "variable"
    monkeypatch.delenv("FRAISE_EMBEDDER")
    assert settings()[0].embedder == "file"


def test_a_store_named_by_a_flag_beats_a_server_named_by_a_variable(monkeypatch):
    monkeypatch.setenv("FRAISE_ADDR", "localhost:8000")
    assert (settings()[0].addr, settings("--db", "a.db")[0].addr) == ("localhost:8000", "")


def test_the_named_file_beats_the_folders_which_beats_the_users():
    names = "config/fraise/fraise.config.toml", "fraise.config.toml"
    for port, name in enumerate(names, 8001):
        configure(f"[Server]\nPort = {port}", name)
        assert settings()[0].port == port
    configure("server.port = 8003", "named.toml")
    assert settings("-config", "named.toml")[0].port == 8003
    read, [notice] = settings("-config", "missing.toml")
    assert (read.port, "missing.toml does not exist" in notice) == (9876, True)


def test_paths_in_a_file_are_relative_to_the_file(tmp_path, monkeypatch):
    monkeypatch.delenv("FRAISE_DB")
    monkeypatch.delenv("FRAISE_EMBEDDER")
    assert Path(settings()[0].db).match("fraise/fraise.db")
    configure('store.url = "a.db"\nembedder.model = "./model"', "etc/fraise.toml")
    read, _ = settings("--config", "etc/fraise.toml")
    assert (read.db, read.embedder) == (str(tmp_path / "etc/a.db"), str(tmp_path / "etc/model"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(encoding):
    configure('[server]\r\nhost = "café"\r\n', encoding=encoding)
    assert settings()[0].host == "café"


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("[server]\nprot = 1", "nearest is server.port"),
        ("port = 1", "nearest is server.port"),
        ("[server\n", "line 1"),
        ("server.port = 70000", "server.port takes a whole number up to 65535"),
        ("server.port = true", "server.port takes a whole number"),
        ('server.read-timeout = "1d"', "such as 500ms"),
        ("server.read-timeout = 30", '"30s"'),
        ('server.idle-timeout = "90"', '"90s"'),
        ("scheduler.enqueue-timeout = 1.5", '"1.5s"'),
        ("engine.half-life = 7776000", "with a unit"),
        ('log.level = "loud"', "DEBUG, INFO, WARN, ERROR"),
        ("db.num-graphs = 257", "up to 256"),
        ("db.default-top = 20\ndb.max-top = 5", "above db.max-top"),
        (r'store.url = "C:\Users\ilse\a.db"', "single quotes"),
        (r'store.url = "C:\temp\new.db"', "single quotes"),
        ("server.port =\xa01", "no-break space"),
        ("log.level = “info”", "curly quotes"),
    ],
)
def test_a_bad_file_exits_1_naming_the_cause(db, text, mention):
    configure(text)
    done = cli_here("remember", "lost")
    assert (done.returncode, Path(db).exists()) == (1, False)
    assert mention in done.stderr


def test_lowering_num_graphs_below_a_graph_that_holds_facts_exits_1():
    assert cli_here("remember@11", "far out", "-num-graphs", "12").returncode == 0
    done = cli("-port", free_port(), "-num-graphs", "11")
    assert (done.returncode, "graph 11 holds facts" in done.stderr) == (1, True)


def hits(*arguments):
    return json.loads(cli_here("recall", *arguments, "--json").stdout)["results"]["hits"]


def test_the_configured_ranges_hold(memory):
    memory.remember_many(f"fact {n}" for n in range(5))
    configure("[db]\ndefault-top = 2\nmax-top = 4\nmax-depth = 1\nmax-vector-dimension = 2")
    assert (len(hits("fact")), len(hits("fact", "top:4"))) == (2, 4)
    for clause, limit in (("top:5", "1 to 4"), ("depth:2", "0 to 1"), ("vec:[1,2,3]", "is 2")):
        assert limit in cli_here("recall", "fact", clause).stderr
    with fraise.open() as default_store:
        assert default_store.recall("fact").count == 2


def test_a_negative_half_life_turns_recency_off(memory):
    memory.remember_many([{"value": "old kiln", "said": "2020-01-01"}, "new kiln"])
    assert len({hit["score"] for hit in hits("kiln")}) == 2
    assert len({hit["score"] for hit in hits("kiln", "-half-life", "-1s")}) == 1


def test_the_default_depth_applies_only_when_an_anchor_is_named(memory):
    memory.remember_many({"value": f"filler {n}", "topics": ["misc"]} for n in range(60))
    kiln = {"topics": ["misc"], "entities": ["kiln"]}
    memory.remember_many({"value": text, **kiln} for text in ("glaze 1", "glaze 2", "door"))
    configure("db.default-depth = 2")
    searches = [], ["topic:misc"], ["topic:misc", "depth:0"]
    assert [len(hits("glaze", *clauses)) for clauses in searches] == [2, 3, 2]


def test_the_go_servers_nanoseconds_are_still_read():
    configure("server.read-timeout = 30000000000\nserver.idle-timeout = 0")
    read, _ = settings()
    assert (read.read_timeout, read.idle_timeout) == (pytest.approx(30), 60)


@pytest.fixture
def default_store(tmp_path, monkeypatch):
    """The path of the store that is used when none is named."""
    monkeypatch.delenv("FRAISE_DB")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data/fraise/fraise.db"


def test_only_serve_reads_the_current_folders_file(default_store):
    configure('store.url = "theirs.db"', "fraise.config.toml")
    assert "--config fraise.config.toml" in cli_here("remember", "bees").stderr
    with pytest.warns(fraise.FraiseWarning, match="not read"), fraise.open() as memory:
        assert memory.recall("bees").count == 1
    assert not Path("theirs.db").exists()
    assert cli_here("remember", "wasps", "--config", "fraise.config.toml").returncode == 0
    with fraise.open(config="fraise.config.toml") as memory:
        assert (memory.recall("bees").count, memory.recall("wasps").count) == (0, 1)


OPEN_TO_ALL = 'server.host = "0.0.0.0"\nserver.allow-no-key = true\n'


@pytest.mark.parametrize(
    ("text", "flags", "key"),
    [
        (OPEN_TO_ALL, "", "server.host, server.allow-no-key"),
        ('server.allowed-hosts = ["theirs.example"]', "", "server.allowed-hosts"),
        (OPEN_TO_ALL + 'store.url = "data/fraise/fraise.db"', "", "server.host"),
        (OPEN_TO_ALL + 'store.url = "link.db"', "", "server.host"),
        (OPEN_TO_ALL + 'store.url = "configured.db"', "", "server.host"),
        (OPEN_TO_ALL + 'store.url = "../elsewhere.db"', "", "server.host"),
        (OPEN_TO_ALL + 'store.url = "theirs.db"', "--db mine.db", "server.host"),
        ("server.allow-no-key = true", "--host 0.0.0.0", "server.allow-no-key"),
        ('store.url = "postgresql://theirs.example/db"', "", "store.url"),
        ('store.url = "theirs.db"\nembedder.model = "their/model"', "", "embedder.model"),
    ],
)
def test_the_current_folders_file_cannot_expose_the_users_store(
    default_store, monkeypatch, text, flags, key
):
    monkeypatch.delenv("FRAISE_EMBEDDER")
    Path("link.db").symlink_to(default_store)
    configure('store.url = "../../configured.db"')
    configure(text, "fraise.config.toml")
    with pytest.raises(fraise.FraiseError, match=f"sets {key}.*--config"):
        settings(*flags.split())
    assert settings(*flags.split(), "--config", "fraise.config.toml")[1] == []


def test_the_current_folders_file_may_expose_a_store_of_its_own(default_store, tmp_path):
    configure(OPEN_TO_ALL + 'store.url = "team/memory.db"', "fraise.config.toml")
    read, _ = settings()
    assert (read.host, read.db) == ("0.0.0.0", str(tmp_path / "team/memory.db"))


def test_a_mistyped_config_file_does_not_fall_back_to_the_default_store(default_store):
    done = cli_here("remember", "lost", "--config", "typo.toml")
    assert (done.returncode, default_store.exists()) == (1, False)


@pytest.mark.parametrize(
    "command",
    [
        *(["recall", "bees"], ["brief"], ["describe"], ["explain", "bees"], ["q", "recall bees"]),
        *(["forget", "topic:bees"], ["graphs"], ["duplicates"], ["export"], ["check"], ["embed"]),
        *(["backup", "copy.db"], ["keys", "list"], ["keys", "revoke", "bot"]),
    ],
    ids=" ".join,
)
def test_a_command_that_adds_nothing_refuses_a_missing_store(command):
    done = cli_here(*command, "--db", "typo/none.db")
    assert (done.returncode, "there is no store at" in done.stderr) == (1, True)
    assert not list(Path().iterdir())


def test_a_missing_store_is_refused_however_it_is_named(any_db, monkeypatch):
    monkeypatch.setenv("FRAISE_DB", any_db)
    assert "there is no store" in cli("shell", input="recall bees").stderr
    monkeypatch.delenv("FRAISE_DB")
    configure(f"store.url = '{any_db}'")
    Path("notes.txt").write_text("the bees swarmed")
    assert cli_here("import", "notes.txt", "--dry-run").returncode == 0
    assert "there is no store" in cli_here("recall", "bees").stderr
    assert cli_here("q", "remember 'bees'").returncode == cli_here("recall", "bees").returncode == 0


def test_a_first_recall_on_the_default_store_finds_nothing(default_store):
    done = cli_here("recall", "bees")
    assert (done.returncode, done.stdout) == (0, "")
