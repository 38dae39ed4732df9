"""Tab is pressed in the real shells."""

import subprocess
import sys

import pytest
from support import program

from fraise._cli.main import run

COMPLETED = {
    "fraise rem": "fraise remember ",
    "fraise recall bees --js": "fraise recall bees --json ",
    "fraise serve --por": "fraise serve --port",
    "fraise sync note": "fraise sync notes.md ",
    "fraise keys rev": "fraise keys revoke ",
    "fraise completion z": "fraise completion zsh ",
    "fraise import note": "fraise import notes.md ",
    "fraise check --db note": "fraise check --db notes.md ",
    "fraise export --format mark": "fraise export --format markdown ",
}


@pytest.fixture
def script(tmp_path, capsys):
    if sys.platform == "win32":
        pytest.skip("these shells are not Windows's")
    (tmp_path / "notes.md").touch()

    def write(shell, name="script"):
        assert run(["completion", shell]) == 0
        (tmp_path / name).write_text(capsys.readouterr().out)
        return tmp_path / name

    return write


def press_tab(screen, setup, cases):
    screen.type(f"PS1='ready> '; {setup}\r")
    screen.types_into("", "ready> ")
    for typed in cases:
        screen.type(typed + "\t")
        # zsh goes on to add the = of an option's value.
        screen.until(
            lambda typed=typed: screen.line.rstrip("= ") == f"ready> {COMPLETED[typed]}".rstrip()
        )
        screen.types_into("\x15", "ready> ")


def test_bash(script, terminal):
    script("bash")
    press_tab(terminal(program("bash"), "--norc"), 'eval "$(cat script)"', COMPLETED)


def test_zsh(script, terminal):
    script("zsh")
    setup = 'bindkey -e; autoload compinit; compinit -uD; eval "$(cat script)"'
    press_tab(terminal(program("zsh"), "-f"), setup, COMPLETED)


def test_zsh_finds_the_script_as_a_package_installs_it(script, terminal):
    script("zsh", "_fraise")
    setup = "bindkey -e; fpath+=($PWD); autoload compinit; compinit -uD"
    press_tab(terminal(program("zsh"), "-f"), setup, ["fraise rem", "fraise keys rev"])


def test_fish(script, tmp_path):
    asked = "; ".join(f"echo (complete -C '{typed}' | string split -f1 \\t)" for typed in COMPLETED)
    command = [program("fish"), "--no-config", "-c", f"source {script('fish').name}; {asked}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    offered = [line.split()[:1] for line in done.stdout.splitlines()]
    assert offered == [line.split()[-1:] for line in COMPLETED.values()]


def test_a_broken_config_file_does_not_break_the_start_of_a_shell(tmp_path, monkeypatch, capsys):
    (tmp_path / "fraise").mkdir()
    (tmp_path / "fraise/fraise.config.toml").write_text("not toml")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert run(["completion", "bash"]) == 0
    assert capsys.readouterr().err == ""
