"""Fraise where a library is missing: in real environments that lack it."""

import json
import os
import shlex
import socket
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from support import FRAISE, MODEL, ROOT, free_port

from fraise._core.installing import EXTRAS


@pytest.fixture
def without(tmp_path, db):
    """Makes an environment with all of this one's libraries but some, and runs `fraise` in it."""

    def make(*missing):
        home = tmp_path / "an env"
        venv.create(home, symlinks=True)
        libraries = Path(sysconfig.get_path("purelib", vars={"base": home}))
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if not entry.name.startswith(missing):
                (libraries / entry.name).symlink_to(entry)
        hub = {
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        }
        env = os.environ | hub | {"FRAISE_DB": db, "FRAISE_EMBEDDER": MODEL}

        def run(*arguments):
            command = [home / "bin" / "python", "-m", "fraise", *arguments]
            return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

        return home, libraries, run

    return make


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize("library", ["onnxruntime", "tokenizers"])
def test_without_the_models_libraries_it_searches_by_text_and_says_why(without, library, tmp_path):
    home, _, fraise = without(library, "pip")
    assert fraise("remember", "the parrot is turquoise").returncode == 0
    results = json.loads(fraise("recall", "parrot", "--json").stdout)["results"]
    embed = fraise("embed")
    assert (results["count"], embed.returncode) == (1, 1)
    repair = shlex.join(["uv", "pip", "install", "--python", str(home / "bin/python"), library])
    for said in (results["degraded"], embed.stderr):
        assert f"needs {library}" in said
        assert repair in said
    assert not (tmp_path / "hub").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_a_missing_driver_is_installed_by_the_tool_that_made_the_environment(without):
    home, libraries, fraise = without("psycopg", "pip")

    def command():
        said = fraise("describe", f"--db=postgresql://127.0.0.1:{free_port()}/fraise").stderr
        *start, driver = shlex.split(said.partition("install it with: ")[2])
        assert driver == "psycopg[binary]"
        return start

    python = str(home / "bin" / "python")
    assert command() == ["uv", "pip", "install", "--python", python]
    (libraries / "pip").mkdir()
    assert command() == [python, "-m", "pip", "install"]
    (home / "pipx_metadata.json").write_text("{}")
    assert command() == ["pipx", "inject", "an env"]


def test_each_extras_repair_names_its_libraries():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert {extra: set(names) for extra, names in EXTRAS.items()} == {
        extra: {requirement.partition(">=")[0] for requirement in requirements}
        for extra, requirements in extras.items()
    }


def test_the_model_is_asked_for_through_a_socks_proxy(db, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(120)
        env = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        env["ALL_PROXY"] = f"socks5://127.0.0.1:{proxy.getsockname()[1]}"
        env |= {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
        command = [*FRAISE, "embed", "--db", db, "--embedder", MODEL]
        with subprocess.Popen(command, env=env) as embedding:
            try:
                with proxy.accept()[0] as connection:
                    assert connection.recv(1) == b"\x05"  # The version of SOCKS.
            finally:
                embedding.kill()
