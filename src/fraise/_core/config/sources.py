"""Gather the settings. A flag beats a variable, which beats the file."""

import os
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import platformdirs

from ...errors import FraiseError, FraiseQueryError
from .. import limits
from ..facts import GraphName, read_graph_name
from ..strings import encoding_of
from .table import GO_ONLY_KEYS, TABLE, Setting, Settings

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
