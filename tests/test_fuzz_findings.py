"""What the fuzzers under fuzz/ have found."""

import zipfile

import pytest

from fraise import _fql
from fraise._cli.main import run


@pytest.mark.parametrize("name", ["+v", "-v", "~v"])
def test_a_parameter_whose_name_starts_with_a_sign_renders_back(name):
    query = f"remember 'y' vec:${name}"
    assert _fql.render(_fql.parse(query, _fql.Bounds())[0]) == query


def test_a_zip_member_with_no_name_is_passed_over(db, tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        archive.writestr("facts.txt", "the parrot is turquoise")
        archive.writestr("nameless", "")
        archive.getinfo("nameless").filename = ""
    assert run(["import", str(tmp_path / "notes.zip"), "--db", db]) == 0
    assert "stored 1 fact" in capsys.readouterr().out
