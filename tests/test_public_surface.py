"""What has been released is kept for ever, so no public name may come or go unnoticed."""

import surface
from support import ROOT


def test_the_public_surface_is_the_recorded_one():
    record = ROOT / "tests" / "fixtures" / "public_surface.txt"
    recorded, found = set(record.read_text(encoding="utf-8").splitlines()), set(surface.lines())
    assert sorted(recorded - found) == [], "these are gone or changed, which breaks their users"
    assert sorted(found - recorded) == [], "these are new; if they are meant, run `make surface`"
