"""The cheap checks on what is released. `make smoke` installs and runs the packages themselves."""

import re
import runpy
import subprocess
import sys
import tarfile
import tomllib
import zipfile

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from support import ROOT, program

from fraise import __version__
from fraise._cli.main import COMMANDS
from fraise._core import config

PACKAGING = ROOT / "packaging"


@pytest.fixture
def output_of(capsys, monkeypatch):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(PACKAGING / script), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_wheel_built_from_the_sdist_holds_the_whole_package_and_no_more(tmp_path):
    [sdist] = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as archive:
        strays = [
            name for name in archive.getnames() if re.search("node_modules|__pycache__", name)
        ]
        assert strays == []
        archive.extractall(tmp_path, filter="data")
    source = tmp_path / f"fraisedb-{__version__}"
    [wheel] = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])

    info = f"fraisedb-{__version__}.dist-info"
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        assert "fraise = fraise._cli:main" in archive.read(f"{info}/entry_points.txt").decode()
    assert {"fraise/py.typed", "fraise/_server/ui/index.html", f"{info}/licenses/LICENSE"} <= names
    assert {name for name in names if not name.startswith(info)} == {
        file.relative_to(ROOT / "src").as_posix()
        for file in (ROOT / "src" / "fraise").rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_the_default_config_is_the_defaults_as_installed_and_uncommented(
    output_of, tmp_path, monkeypatch
):
    for setting in config.TABLE:
        monkeypatch.delenv(setting.variable or "FRAISE_DB", raising=False)
    installed = output_of("linux/default_config.py")
    uncommented = re.sub(r"(?m)^# (?=[a-z-]+ = )", "", installed)
    assert not any(tomllib.loads(installed).values())
    keys = [f"{name}.{key}" for name, table in tomllib.loads(uncommented).items() for key in table]
    assert keys == [setting.key for setting in config.TABLE]

    defaults = config.load({}, None, pytest.fail, use_default_file=False)
    for text in (installed, uncommented):
        (tmp_path / "config.toml").write_text(text)
        # Naming the default model keeps a store's own from coming before it.
        defaults.embedder_is_unnamed = text is installed
        assert config.load({}, str(tmp_path / "config.toml"), pytest.fail) == defaults


def test_the_manual_page_has_every_command(output_of):
    assert re.findall(r"\.TP\n\.B (\S+)", output_of("linux/manual.py")) == list(COMMANDS)


def test_the_formula_is_ruby_and_pairs_each_archive_with_its_checksum(output_of, tmp_path):
    sums = {"macos-arm64": "a" * 64, "linux-arm64": "b" * 64, "linux-x86_64": "c" * 64}
    lines = [f"{digest}  fraisedb-1.2.3-{target}.tar.gz\n" for target, digest in sums.items()]
    checksums = tmp_path / "checksums.txt"
    arguments = "homebrew/formula.py", "https://example.org/fraise", "1.2.3", checksums

    checksums.write_text("".join(lines[1:]))
    with pytest.raises(SystemExit, match=r"does not list fraisedb-1\.2\.3-macos-arm64"):
        output_of(*arguments)

    checksums.write_text("".join(lines))
    formula = output_of(*arguments)
    start = re.escape("https://example.org/fraise/releases/download/v1.2.3/fraisedb-1.2.3-")
    assert dict(re.findall(rf'url "{start}(.+)\.tar\.gz"\s+sha256 "(.+)"', formula)) == sums
    subprocess.run([program("ruby"), "-wc"], input=formula, text=True, check=True)
