"""Settings: one table of them, read from flags, variables and a TOML file."""

from .sources import ConfigError, default_graph, load
from .table import DEFAULT_MODEL, TABLE, Setting, Settings

__all__ = [
    "DEFAULT_MODEL",
    "TABLE",
    "ConfigError",
    "Setting",
    "Settings",
    "default_graph",
    "load",
]
