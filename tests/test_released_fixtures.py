"""The fixtures that stand for a release never change, or the tests on them would prove nothing."""

import hashlib
import shutil
import subprocess
import sys

import pytest
from support import ROOT

from fraise._store import schema

FIXTURES = ROOT / "tests" / "fixtures"
# SHA-256. A release adds lines here, and no line is ever changed or removed.
RELEASED = {
    "format-1.db": "b1e09e15e3c6731e588a361a6f2902a766594b6dd151a484be0a74c12ec8abc7",
    "format-1.json": "daf424ce291642fa012ebe75045f37e76526a81877b4743da99160a5f9c29304",
    "format-2.db": "1c85eb0d3e823ee0fcbb06baa4818ea73170c7cc61023fbcb48a177ab502d9f1",
    "format-2.json": "8df843a829f0f22d94dce849a31a368ed8f1cf385d011a25fcb75f8a9989186c",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_fixture_is_unchanged(name):
    found = hashlib.sha256((FIXTURES / name).read_bytes()).hexdigest()
    assert found == RELEASED[name], "restore it from git, and change the code instead"


@pytest.mark.parametrize("suffix", [".db", ".json"])
def test_make_fixture_overwrites_nothing(tmp_path, suffix):
    script = shutil.copy(FIXTURES / "make_store.py", tmp_path)
    fixture = tmp_path / f"format-{len(schema.MIGRATIONS)}{suffix}"
    fixture.write_text("released")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.returncode, fixture.read_text()) == (1, "released")
    assert "a released fixture never changes" in done.stderr
