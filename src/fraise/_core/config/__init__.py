"""Settings: one table of them, read from flags, variables and a TOML file."""

from .sources import ConfigError, default_graph, load
from .table import DEFAULT_MODEL, GO_ONLY_FLAG, TABLE, Setting, Settings

__all__ = [
    "DEFAULT_MODEL",
    "GO_ONLY_FLAG",
    "TABLE",
    "ConfigError",
    "Setting",
    "Settings",
    "default_graph",
    "load",
]
