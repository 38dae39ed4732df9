"""The settings, and how they are read. A flag beats a variable, which beats the config file.

The flags, the file's keys, its template and the manual all come from `TABLE`.
"""

import os
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import platformdirs

from ..constants import MAX_DEPTH, MAX_GRAPH
from ..errors import FraiseError, FraiseQueryError
from . import limits, times
from .facts import GraphName, read_graph_name
from .strings import encoding_of

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

FILE_NAME = "fraise.config.toml"
_FILE_BYTES = 1 << 20
_HINTS = {
    "\\": "A path with backslashes goes in single quotes",
    "\xa0": "It holds a no-break space, as text copied from a web page may; retype it",
    "“": 'It holds curly quotes; use straight ones (")',
}


class Settings(msgspec.Struct, kw_only=True):
    """The value of every setting. Durations are in seconds."""

    db: str = ""
    # True if no flag, variable or file named a store, so that `db` is the default one.
    db_is_unnamed: bool = False
    embedder: str = DEFAULT_MODEL
    # True if no flag, variable or file named a model, so that the store's own is preferred.
    embedder_is_unnamed: bool = False
    addr: str = ""
    host: str = "127.0.0.1"
    port: int = 9876
    allow_no_key: bool = False
    allowed_hosts: tuple[str, ...] = ()
    max_body_bytes: int = 1 << 20
    read_timeout: float = 15
    read_header_timeout: float = 5
    write_timeout: float = 15
    idle_timeout: float = 60
    shutdown_grace: float = 10
    max_connections: int = 1024
    processes: int = 0
    workers: int = 32
    buffer_size: int = 200
    enqueue_timeout: float = 2
    log_level: str = "INFO"
    log_format: str = "text"
    log_disable_timestamp: bool = False
    half_life: float = 2160 * 3600
    timezone: str = ""
    memory_budget_mb: int = 2048
    num_graphs: int = 8
    default_top: int = 10
    default_depth: int = 0
    max_top: int = 1000
    max_depth: int = MAX_DEPTH
    max_vector_dimension: int = 4096


class Setting(NamedTuple):
    key: str
    # This converts a value from a file or a flag, or raises ValueError saying what it accepts.
    read: Callable[[Any], object]
    meaning: str
    flag_name: str = ""
    variable: str = ""

    @property
    def flag(self) -> str:
        return self.flag_name or self.key.partition(".")[2]

    @property
    def field(self) -> str:
        return self.flag.replace("-", "_")

    @property
    def default(self) -> object:
        """The default value, as it would be written in the config file."""
        value = getattr(Settings(), self.field)
        if self.read in (_duration, _signed_duration):
            return f"{value // 3600}h" if value >= 3600 else f"{value}s"
        return list(value) if isinstance(value, tuple) else value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    # In double quotes, TOML reads "C:\temp\new.db" as holding a tab and a newline.
    if re.search(r"[\x00-\x1f]", value):
        raise ValueError("no control characters; a path with backslashes goes in single quotes")
    return value


def _names(value: Any) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("a list of host names")
    return tuple(name.strip().lower() for name in names if name.strip())


def _switch(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("1", "t", "true", "0", "f", "false"):
        raise ValueError("true or false")
    return word in ("1", "t", "true")


def _up_to(high: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", str(value)) or int(value) > high:
            raise ValueError(f"a whole number up to {high}, or 0 for the default")
        return int(value)

    return read


def _one_of(*choices: str) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        for choice in ("", *choices):
            if str(value).lower() == choice.lower():
                return choice
        raise ValueError("one of " + ", ".join(choices))

    return read


_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_AMOUNT = rf"([0-9]{{1,18}}(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_UNITS)})"


def _signed_duration(value: Any) -> float:
    # The Go server reads a bare integer as nanoseconds. Nobody who writes a small one means that.
    if type(value) is int and not 0 < value < 100_000_000:
        return value * _UNITS["ns"]
    if str(value) != "0" and re.fullmatch(r"[0-9]{1,18}(\.[0-9]+)?", str(value)):
        raise ValueError(f'a duration with a unit, such as "{value}s" or "{value}h"')
    if not isinstance(value, str) or not re.fullmatch(rf"[-+]?(?:0|(?:{_AMOUNT})+)", value):
        raise ValueError("a duration such as 500ms, 15s or 1h30m")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, value))
    return -seconds if value.startswith("-") else seconds


def _duration(value: Any) -> float:
    if not 0 <= (seconds := _signed_duration(value)) <= 8760 * 3600:
        raise ValueError("a duration from 0 to 8760h")
    return seconds


TABLE = (
    Setting(
        "store.url",
        _text,
        "a file, :memory: or a postgresql:// URL; by default a file in your data folder",
        "db",
        "FRAISE_DB",
    ),
    Setting(
        "embedder.model",
        _text,
        "multilingual, a sentence model's name or folder, or none for text search alone",
        "embedder",
        "FRAISE_EMBEDDER",
    ),
    Setting("mcp.address", _text, "a running server to use, not the store", "addr", "FRAISE_ADDR"),
    Setting("server.host", _text, "the address to listen on"),
    Setting("server.port", _up_to(65535), "the port to listen on"),
    Setting("server.allow-no-key", _switch, "listen beyond loopback though no API key exists"),
    Setting("server.allowed-hosts", _names, "names by which a reverse proxy reaches this server"),
    Setting("server.max-body-bytes", _up_to(1 << 30), "the largest request body"),
    Setting("server.read-timeout", _duration, "the time allowed for sending a request's body"),
    Setting("server.read-header-timeout", _duration, "the time allowed for sending its headers"),
    Setting("server.write-timeout", _duration, "how long a client may leave an answer unread"),
    Setting("server.idle-timeout", _duration, "how long an idle connection is kept"),
    Setting("server.shutdown-grace", _duration, "how long requests get to finish on shutdown"),
    Setting("server.max-connections", _up_to(1 << 20), "open connections; more get 429"),
    Setting("server.processes", _up_to(256), "how many processes serve the port"),
    Setting("scheduler.workers", _up_to(1024), "how many requests a process runs at once"),
    Setting("scheduler.buffer-size", _up_to(1 << 20), "requests that may queue for a worker"),
    Setting("scheduler.enqueue-timeout", _duration, "the wait for a place in the queue, then 429"),
    Setting(
        "log.level", _one_of("DEBUG", "INFO", "WARN", "ERROR"), "the least to log", "log-level"
    ),
    Setting("log.format", _one_of("text", "json"), "text or json", "log-format"),
    Setting("log.disable-timestamp", _switch, "leave out the time", "log-disable-timestamp"),
    Setting("engine.half-life", _signed_duration, "the pace at which facts age; negative for off"),
    Setting(
        "engine.timezone",
        times.checked,
        "where a question's dates are read: an IANA name or an offset; by default this machine's",
        variable="FRAISE_TIMEZONE",
    ),
    Setting("engine.memory-budget-mb", _up_to(1 << 24), "RAM for indexes; idle graphs give way"),
    Setting("db.num-graphs", _up_to(MAX_GRAPH + 1), "how many numbered graphs there are"),
    Setting("db.default-top", _up_to(100_000), "hits when a recall gives no top:"),
    Setting("db.default-depth", _up_to(MAX_DEPTH), "depth when a recall names an anchor"),
    Setting("db.max-top", _up_to(100_000), "the largest top:"),
    Setting("db.max-depth", _up_to(MAX_DEPTH), "the largest depth:"),
    Setting("db.max-vector-dimension", _up_to(65_536), "the most numbers in a caller's vector"),
)
_BY_KEY = {setting.key: setting for setting in TABLE}

# These tune the Go server and mean nothing here. They are accepted so that its files still work.
GO_ONLY_KEYS = (
    *("engine.cache-capacity", "engine.allow-unanchored-recall", "db.precision", "db.seed-size"),
    *("db.aggregate", "db.hashing-function", "db.search-algorithm", "db.scoring-algorithm"),
    *("db.ranking-algorithm", "db.relevance-model", "db.vector-search"),
)
GO_ONLY_FLAG = re.compile(
    "|".join(key.partition(".")[2] for key in GO_ONLY_KEYS)
    + r"|hashing-function-seed|(?:aggregate|pagerank|rptree)-[\w-]+"
)


class ConfigError(FraiseError):
    """A setting, or the file that holds it, cannot be used."""


def load(
    flags: Mapping[str, object],
    file: str | None,
    notice: Callable[[str], object] = lambda message: None,
    *,
    serving: bool = False,
    use_default_file: bool = True,
) -> Settings:
    """Return the settings, given flags by field name and the config file that the user named.

    Without `file`, the user's own config file is read. The current folder may be a stranger's
    repository, so its file is read only when `serving`, and then with limits. `notice` is called
    with a message about anything that is ignored.
    """
    variables = _convert({s: (os.environ.get(s.variable), s.variable) for s in TABLE if s.variable})
    given = _convert({s: (flags.get(s.field), f"--{s.flag}") for s in TABLE}, FraiseQueryError)
    overrides = variables | given
    in_file: dict[str, Any] = {}
    if file:
        path = Path(os.path.expanduser(file))  # noqa: PTH111
        if path.exists():
            in_file = _read_file(path, notice)
        elif serving or "db" in overrides or "addr" in overrides:  # The Go server goes on too.
            notice(f"the config file {path} does not exist; going on with the defaults")
        else:
            raise ConfigError(f"the config file {path} does not exist; check --config")
    elif use_default_file:
        own = _user_file()
        folder_has_file = os.path.isfile(FILE_NAME) and not _same_file(FILE_NAME, own)  # noqa: PTH113
        if folder_has_file and serving:
            in_file = _read_file(Path(FILE_NAME), notice)
            _check_folder_file({k: v for k, v in in_file.items() if k not in overrides})
        elif os.path.isfile(own):  # noqa: PTH113
            in_file = _read_file(own, notice)
        if folder_has_file and not serving:
            notice(f"this folder's {FILE_NAME} is not read; give --config {FILE_NAME} to use it")
    values: dict[str, Any] = {}
    for layer in (in_file, variables, given):
        if "db" in layer:  # A store overrules a server that a weaker source named.
            values.pop("addr", None)
        values |= layer
    # Zero and empty stand for the default.
    settings = Settings(**{field: value for field, value in values.items() if value})
    settings.db_is_unnamed = not settings.db
    settings.db = settings.db or str(_default_store())
    settings.embedder_is_unnamed = not values.get("embedder")
    _check_ranges(settings, values)
    return settings


def _user_file() -> Path:
    return platformdirs.user_config_path("fraise", False) / FILE_NAME


def _default_store() -> Path:
    return platformdirs.user_data_path("fraise", False) / "fraise.db"


def _real_path(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _same_file(one: str | Path, other: str | Path) -> bool:
    try:
        return _real_path(one).samefile(_real_path(other))
    except OSError:
        return _real_path(one) == _real_path(other)


def _check_folder_file(values: Mapping[str, Any]) -> None:
    """Refuse the settings with which a file that the user did not name could do them harm.

    Such a file may not choose a model or a database server. It may let more callers in only to
    a store that it names itself, and that lies in its own folder.
    """
    db, defaults = values.get("db", ""), Settings()
    unsafe = ["db"] if "://" in db else []
    if values.get("embedder", "none") != "none":
        unsafe.append("embedder")
    if not _belongs_to_folder(db):
        unsafe += [field for field in ("allow_no_key", "allowed_hosts") if values.get(field)]
        if values.get("host", defaults.host) not in (defaults.host, "localhost", "::1"):
            unsafe.append("host")
    if keys := ", ".join(setting.key for setting in TABLE if setting.field in unsafe):
        raise ConfigError(
            f"this folder's {FILE_NAME} sets {keys}, which could expose your memory or start a "
            f"download. If you trust the file, add --config {FILE_NAME}; otherwise run this in "
            "another folder"
        )


def _belongs_to_folder(db: str) -> bool:
    """Return whether a store lies under the current folder and is not the user's usual store."""
    if db == ":memory:":
        return True
    if not db or "://" in db or not _real_path(db).is_relative_to(_real_path(".")):
        return False
    usual: list[str | Path] = [_default_store()]
    if _user_file().is_file():
        usual.append(_read_file(_user_file(), lambda message: None).get("db", ""))
    return not any(_same_file(db, store) for store in usual)


def default_graph() -> GraphName | None:
    """Return FRAISE_GRAPH, if set. No config file sets it, since a server's default is always 0."""
    if not (name := os.environ.get("FRAISE_GRAPH")):
        return None
    graph, most = read_graph_name(name), limits.GRAPH_NAME_CHARACTERS
    if not name.strip() or len(str(graph)) > most:
        raise ConfigError(f"FRAISE_GRAPH takes a number, or a name of 1 to {most} characters")
    return graph


def _check_ranges(settings: Settings, given: dict[str, Any]) -> None:
    if not given.get("default_top"):
        settings.default_top = min(settings.default_top, settings.max_top)
    for name in ("top", "depth"):
        default, most = getattr(settings, f"default_{name}"), getattr(settings, f"max_{name}")
        if default > most:
            raise ConfigError(
                f"db.default-{name} is {default}, above db.max-{name} of {most}; change either"
            )


def _convert(
    raw: Mapping[Setting, tuple[object, str]], error_type: type[FraiseError] = ConfigError
) -> dict[str, Any]:
    values = {}
    for setting, (value, origin) in raw.items():
        if value is not None and value != "":
            try:
                values[setting.field] = setting.read(value)
            except ValueError as accepted:
                raise error_type(f"{origin} takes {accepted}") from None
    return values


def _read_file(path: Path, notice: Callable[[str], object]) -> dict[str, Any]:
    entries = _parse_toml(path)
    for key in entries:
        if key not in _BY_KEY and key not in GO_ONLY_KEYS:
            raise ConfigError(f"{path}: {key!r} is not a setting; the nearest is {_nearest(key)}")
    values = _convert({s: (entries.get(s.key), f"{path}: {s.key}") for s in TABLE})
    # MCP clients start Fraise in any folder, and the file must mean the same paths from each.
    db, model = values.get("db", ":memory:"), values.get("embedder", "")
    if db != ":memory:" and "://" not in db and not db.startswith("~"):
        values["db"] = str(path.absolute().parent / db)
    if model.startswith("."):
        values["embedder"] = str(path.absolute().parent / model)
    if ignored := [key for key in entries if key in GO_ONLY_KEYS]:
        notice(f"{', '.join(ignored)}: accepted for the Go server, and no effect here")
    return values


def _nearest(key: str) -> str:
    same_name = [known for known in _BY_KEY if known.partition(".")[2] == key.rpartition(".")[2]]
    return (same_name or get_close_matches(key[:80], [*_BY_KEY, *GO_ONLY_KEYS], 1, 0))[0]


def _parse_toml(path: Path) -> dict[str, object]:
    import tomllib  # Most users have no config file, so this is imported late.

    try:
        with path.open("rb") as file:
            data = file.read(_FILE_BYTES + 1)
        if len(data) > _FILE_BYTES:
            raise ConfigError(f"{path} is over {_FILE_BYTES} bytes; is it the config file?")
        # TOML is UTF-8, but Windows editors and PowerShell save it in other encodings.
        tables = tomllib.loads(text := data.decode(encoding_of(data) or "utf-8"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        hints = "".join(f". {hint}" for character, hint in _HINTS.items() if character in text)
        raise ConfigError(f"{path} is not valid TOML: {error}{hints}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    entries: dict[str, object] = {}
    for name, table in tables.items():
        inner = table.items() if isinstance(table, dict) else None
        entries |= {name: table} if inner is None else {f"{name}.{k}": v for k, v in inner}
    # No two settings differ by case, so `[Server] Port` can mean only one thing.
    return {key.lower(): value for key, value in entries.items()}
