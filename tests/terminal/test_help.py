"""Every command's help has examples, and they work as they are printed."""

import io
import re
import shlex
import subprocess
import sys
import zipfile

import pytest
from support import ROOT, move_home

from fraise._cli import options
from fraise._cli.main import COMMANDS, run

# These never end by themselves, or need a model or a server, so their options are only parsed.
NOT_RUN = re.compile(r"^(serve|mcp|embed)\b|--addr")
EXAMPLE_ID = "k3x7q2m5ab"


def examples_in_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        run([name, "--help"])
    return capsys.readouterr().out.partition("\nexamples:\n")[2].splitlines()


def calls(example):
    """The arguments of the `fraise` in a line of shell, which may be part of a longer command."""
    inner = re.sub(r'^.*\$\((.*)\)"$', r"\1", example.strip())
    words = shlex.split(inner)
    start = len(words) - words[::-1].index("fraise")
    return words[start : words.index("|", start) if "|" in words[start:] else None]


@pytest.fixture
def newcomer(tmp_path, monkeypatch, memory, db):
    """A folder with the files that the examples name, and the id of a fact in its store."""
    monkeypatch.chdir(tmp_path)
    move_home(monkeypatch, tmp_path / "home")
    monkeypatch.setenv("FRAISE_DB", db)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"recall parrot\n")))
    (tmp_path / "CLAUDE.md").write_text("- Deploys are frozen on Fridays.\n")
    (tmp_path / "faq.csv").write_text("Date,Answer\n01/02/2026,We ship on Mondays\n")
    with zipfile.ZipFile(tmp_path / "chatgpt-export.zip", "w") as archive:
        archive.write(ROOT / "tests/formats/samples/chatgpt.json", "conversations.json")
    memory.remember("Noor keeps bees", graph="alice")
    return memory.remember("acme pays by card")


@pytest.mark.parametrize("name", COMMANDS)
def test_examples(name, newcomer, capsys):
    examples = examples_in_help(name, capsys)
    assert examples
    for example in examples:
        arguments = calls(example.replace(EXAMPLE_ID, newcomer))
        assert arguments[0] == name
        if NOT_RUN.search(" ".join(arguments)):
            assert options.parse(COMMANDS[name], arguments[1:]).command == name
        else:
            assert run(arguments) == 0, f"{example}: {capsys.readouterr().err}"


def test_help_and_completion_import_nothing_heavy():
    heavy = ("numpy", "prompt_toolkit", "apsw", "httpx2", "mcp", "onnxruntime", "starlette")
    script = f"""
import sys
from fraise._cli.main import run
run(["--help"]), run(["completion", "bash"])
sys.exit(" ".join(set({heavy}) & set(sys.modules)) or None)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
