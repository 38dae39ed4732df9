"""What has been released is kept for ever, so no public name may come or go unnoticed."""

import ast
import re

import pytest
import surface
from support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture(scope="module")
def today():
    return surface.lines()


def recorded(path):
    return path.read_text(encoding="utf-8").splitlines()


def broken(released, today):
    """What a release's users could rely on and no longer can."""
    before, after = promises(released), promises(today)
    # The one addition that breaks callers is a new required argument of an old function.
    old_required, new_required = (
        {promise for promise in side if promise[1] == "requires"} for side in (before, after)
    )
    old_functions = {subject for subject, *_ in before}
    demands = {promise for promise in new_required - old_required if promise[0] in old_functions}
    return sorted(
        " ".join(promise).strip() for promise in (before - old_required - after) | demands
    )


def promises(lines):
    """The lines as (subject, claim, detail), split so that an addition changes no old claim."""
    found = set()
    for line in _without_aliases(lines):
        if function := re.fullmatch(r"((?:async )?def [\w.]+)(\(.*\))", line):
            found |= {(function[1], *claim) for claim in _claims(function[2])}
        else:
            found.add((line, "", ""))
    return found


def _without_aliases(lines):
    """Describe a thing under each of its names, since a new export may change which is first."""
    for line in lines:
        if alias := re.fullmatch(r"alias (\S+) = (\S+)", line):
            first = re.compile(rf"^((?:async )?(?!alias)\w+ ){re.escape(alias[2])}\b")
            yield from (first.sub(rf"\g<1>{alias[1]}", own) for own in lines if first.match(own))
        else:
            yield line


def _claims(signature):
    # A dataclass shows a default that is made afresh as <factory>.
    args = ast.parse(f"def f{signature.replace('<factory>', 'factory')}: ...").body[0].args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    yield "exists", ""
    yield from (("takes", f"{arg.arg} at {place}") for place, arg in enumerate(positional))
    yield from (("takes", f"{arg.arg} by keyword") for arg in [*args.args, *args.kwonlyargs])
    for arg, default in zip([*positional, *args.kwonlyargs], defaults, strict=True):
        yield (
            ("defaults", f"{arg.arg}={ast.unparse(default)}") if default else ("requires", arg.arg)
        )
    if args.vararg:
        yield "takes", f"*args from {len(positional)}"
    if args.kwarg:
        yield "takes", "**kwargs"


@pytest.mark.parametrize("record", sorted(FIXTURES.glob("surface-*.txt")), ids=lambda p: p.stem)
def test_all_that_was_released_is_still_there(record, today):
    assert broken(recorded(record), today) == []


def test_additions_are_made_on_purpose(today):
    changed = set(today) ^ set(recorded(FIXTURES / "public_surface.txt"))
    assert sorted(changed) == [], "if these changes are meant, run `make surface`"


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [
        ("def m.f(a, b=1, *, c=None, d=2)", None),
        ("def m.f(a, b=1, d=2, *, c=None)", None),
        ("def m.f(a=0, b=1, c=None, **more)", None),
        ("def m.f(a, b=1)", "takes c by keyword"),
        ("def m.f(a, b=2, *, c=None)", "defaults b=1"),
        ("def m.f(a, *, b=1, c=None)", "takes b at 1"),
        ("def m.f(a, d=2, b=1, *, c=None)", "takes b at 1"),
        ("def m.f(a, /, b=1, *, c=None)", "takes a by keyword"),
        ("def m.f(a, b=1, *, c=None, d)", "requires d"),
        ("async def m.f(a, b=1, *, c=None)", "exists"),
    ],
)
def test_a_signature_may_only_widen(changed, complaint):
    found = broken(["def m.f(a, b=1, *, c=None)"], [changed, "def m.new(x)"])
    assert f"def m.f {complaint}" in found if complaint else found == []


def test_a_name_may_become_an_alias_but_may_not_go():
    released = ["class m.n.C", "field m.n.C.x", "route GET /"]
    moved = ["class m.C", "field m.C.x", "alias m.n.C = m.C", "route GET /"]
    assert broken(released, moved) == []
    assert broken(released, moved[:2]) == released


def test_a_schema_has_the_same_fields_however_it_is_spelled():
    hit = {"type": "object", "properties": {"end": {"type": ["string", "null"]}}}
    inline = {
        "type": "object",
        "required": ["status"],
        "properties": {"status": {"const": "ok"}, "hits": {"type": "array", "items": hit}},
    }
    end = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}
    hits = {"type": "array", "items": {"$ref": "#/$defs/Row"}, "default": []}
    derived = {
        "$ref": "#/$defs/Page",
        "$defs": {
            "Page": {"type": "object", "properties": {"status": {"enum": ["ok"]}, "hits": hits}},
            "Row": {"type": "object", "properties": {"end": end}},
        },
    }
    for schema in (inline, derived):
        assert sorted(surface.schema_fields(schema, schema)) == [
            "$ object",
            "$.hits array",
            "$.hits[] object",
            "$.hits[].end null",
            "$.hits[].end string",
            "$.status string",
        ]
