"""Gather the settings. A flag beats a variable, which beats the file."""

import codecs
import os
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import platformdirs

from .. import _limits
from .._facts import GraphName, read_graph_name
from ..errors import FraiseError, FraiseQueryError
from .table import IDLE_KEYS, TABLE, Setting, Settings

FILE_NAME = "fraise.config.toml"
_FILE_BYTES = 1 << 20
_HINTS = {
    "\\": "A path with backslashes goes in single quotes",
    "\xa0": "It holds a no-break space, as text copied from a web page may; retype it",
    "“": 'It holds curly quotes; use straight ones (")',
}
_BY_KEY = {setting.key: setting for setting in TABLE}


class ConfigError(FraiseError):
    """A setting, or the file that holds it, cannot be used."""


def load(
    flags: Mapping[str, object],
    file: str | None,
    notice: Callable[[str], object],
    *,
    idle_flags: tuple[str, ...] = (),
    usual_files: bool = True,
) -> Settings:
    """`flags` go by field name. `notice` is told of what is accepted but has no effect."""
    in_file, idle = _from_file(file, notice) if file or usual_files else ({}, [])
    if idle or idle_flags:
        notice(f"{', '.join([*idle, *idle_flags])}: accepted for the Go server, and no effect here")
    layers = [
        in_file,
        _read({s: (os.environ.get(s.variable), s.variable) for s in TABLE if s.variable}),
        _read({s: (flags.get(s.field), f"--{s.flag}") for s in TABLE}, FraiseQueryError),
    ]
    values: dict[str, Any] = {}
    for layer in layers:
        if "db" in layer:  # Naming a store overrules a server that was named with less weight.
            values.pop("addr", None)
        values |= layer
    # Zero and empty stand for the default.
    settings = Settings(**{field: value for field, value in values.items() if value})
    settings.db = settings.db or str(platformdirs.user_data_path("fraise", False) / "fraise.db")
    settings.embedder_is_unnamed = not values.get("embedder")
    _check_ranges(settings, values)
    return settings


def load_trusted(flags: Mapping[str, object], file: str | None) -> Settings:
    """Without the working folder's file: in a cloned repository it could name any server."""
    own = platformdirs.user_config_path("fraise", False) / FILE_NAME
    return load(flags, file or str(own), lambda notice: None)


def default_graph() -> GraphName | None:
    """It is no setting: a server's callers, and so its config file, must agree that it is 0."""
    if not (name := os.environ.get("FRAISE_GRAPH")):
        return None
    graph, most = read_graph_name(name), _limits.GRAPH_NAME_CHARACTERS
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


def _read(
    raw: Mapping[Setting, tuple[object, str]], refusal: type[FraiseError] = ConfigError
) -> dict[str, Any]:
    values = {}
    for setting, (value, origin) in raw.items():
        if value is not None and value != "":
            try:
                values[setting.field] = setting.read(value)
            except ValueError as accepted:
                raise refusal(f"{origin} takes {accepted}") from None
    return values


def _from_file(
    named: str | None, notice: Callable[[str], object]
) -> tuple[dict[str, Any], list[str]]:
    if named:
        path = Path(os.path.expanduser(named))  # noqa: PTH111
        if not path.exists():
            notice(f"the config file {path} does not exist; going on with the defaults")
            return {}, []
    else:
        usual = Path(FILE_NAME), platformdirs.user_config_path("fraise", False) / FILE_NAME
        if not (found := [path for path in usual if os.path.isfile(path)]):  # noqa: PTH113
            return {}, []
        path = found[0]
    entries = _entries(path)
    for key in entries:
        if key not in _BY_KEY and key not in IDLE_KEYS:
            raise ConfigError(f"{path}: {key!r} is not a setting; the nearest is {_nearest(key)}")
    values = _read({s: (entries.get(s.key), f"{path}: {s.key}") for s in TABLE})
    # MCP clients start Fraise in any folder, and the file must mean the same paths from each.
    db, model = values.get("db", ":memory:"), values.get("embedder", "")
    if db != ":memory:" and "://" not in db and not db.startswith("~"):
        values["db"] = str(path.absolute().parent / db)
    if model.startswith("."):
        values["embedder"] = str(path.absolute().parent / model)
    return values, [key for key in entries if key in IDLE_KEYS]


def _nearest(key: str) -> str:
    same_name = [known for known in _BY_KEY if known.partition(".")[2] == key.rpartition(".")[2]]
    return (same_name or get_close_matches(key[:80], [*_BY_KEY, *IDLE_KEYS], 1, 0))[0]


def _entries(path: Path) -> dict[str, object]:
    import tomllib  # Most have no such file, and it would slow the start of every command.

    try:
        with path.open("rb") as file:
            data = file.read(_FILE_BYTES + 1)
        if len(data) > _FILE_BYTES:
            raise ConfigError(f"{path} is over {_FILE_BYTES} bytes; is it the config file?")
        tables = tomllib.loads(text := _decode(data))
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


def _decode(data: bytes) -> str:
    """TOML is UTF-8, but Windows editors and PowerShell save it in other ways."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252")
    return text.replace("\r\n", "\n").replace("\r", "\n")
