"""Say how to add a library to the environment that Fraise is running in."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

# The libraries are named, not the extra: Fraise may have come from a clone that no index knows.
EXTRAS = {
    "postgres": ("psycopg[binary]",),
    "openai": ("openai",),
    "anthropic": ("anthropic",),
    "claude-agent-sdk": ("claude-agent-sdk",),
    "openai-agents": ("openai-agents",),
    "langgraph": ("langgraph",),
    "pydantic-ai": ("pydantic-ai-slim",),
}


def extra_repair(extra: str) -> str:
    return f"install it with: {install_command(*EXTRAS[extra])}"


def install_command(*libraries: str) -> str:
    """Return a command that names this environment, since the PATH's `pip` may be another's."""
    import subprocess

    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").is_file():
        command = ["pipx", "inject", environment.name]
    elif find_spec("pip") is None:  # An environment that uv made has no pip.
        command = ["uv", "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-m", "pip", "install"]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*command, *libraries])


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"{error}; {extra_repair(extra)}", name=error.name) from error
