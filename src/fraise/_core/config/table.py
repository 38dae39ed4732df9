"""The table of settings, from which the flags, the file's keys, its template and the docs come."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from ...constants import MAX_DEPTH, MAX_GRAPH
from .. import times

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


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
