import csv
import io
import struct

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fraise._core.checks import checked_fact
from fraise._core.facts import Fact
from fraise._formats import delimited, export, output

quick = settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
texts = st.text(min_size=1, max_size=20).filter(str.strip)
instants = st.integers(-62_135_596_800_000_000, 253_402_300_799_999_999)
numbers = st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=2)
facts = st.builds(
    Fact,
    texts,
    topics=st.lists(texts, max_size=2).map(tuple),
    said=instants,
    thread=st.none() | texts,
    place=st.none() | st.integers(0, 9),
    meta=st.none() | st.dictionaries(texts, st.integers() | texts | st.none(), max_size=2),
    id=st.just("k3x7q2m5ab"),
    valid_to=st.none() | instants,
    expires=st.none() | instants,
    vector=st.none() | numbers.map(lambda pair: struct.pack("<2f", *pair)),
).map(checked_fact)


@quick
@given(st.integers(0, 7) | texts, st.lists(facts, min_size=1, max_size=3))
@example("7", [Fact(" a\r\n\0\u2028 ", meta={"n": 10**30}, said=0)])
def test_an_export_is_read_back_exactly(read, graph, facts):
    found = read("a.jsonl", b"".join(export.lines(graph, facts)))
    assert (found.graphs, found.report.problems) == ({graph: list(map(export.record, facts))}, [])


def test_an_export_cut_anywhere_is_refused(read, samples):
    whole = (samples / "export.jsonl").read_bytes().rstrip()
    ends = [at for at, byte in enumerate(whole) if byte == 10]
    for size in [*range(1, len(whole), 7), *ends]:
        assert read("a.jsonl", whole[:size]).report.bad, size


@pytest.mark.parametrize(
    ("kept", "cause"),
    [
        ((0, 2, 3), "has 1 facts of 2 written"),
        ((1, 2, 3), "first line is missing"),
        ((0, 1, 0, 1, 2, 3), "before this line is cut short"),
    ],
)
def test_an_export_with_lines_missing_is_refused(read, samples, kept, cause):
    lines = (samples / "export.jsonl").read_bytes().splitlines(keepends=True)
    assert cause in read("a.jsonl", b"".join(lines[at] for at in kept)).problem


def test_a_later_version_is_refused(read):
    assert "upgrade fraisedb" in read("a.jsonl", {"fraise_export": 2, "graph": 0}).problem


def test_one_graph_can_be_redirected_but_several_are_never_mixed(read):
    red, green = (b"".join(export.lines(name, [Fact(name)])) for name in ("red", "green"))
    assert list(read("a.jsonl", red + green).graphs) == ["red", "green"]
    assert list(read("a.jsonl", red, graph=3).graphs) == [3]
    assert "--graph would mix them" in read("a.jsonl", red + green, graph=3).problem


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-5 degrees", "@ilse", "＝1", "'=1", "a;=1", 'say "=1"', "two\n=lines"]
)
def test_csv_keeps_a_formula_as_text_and_reads_it_back(read, text):
    fact = checked_fact(Fact(text, (text, "a, b"), (text,), 0, text, source=text, meta={"a": text}))
    content = b"".join(delimited.export_lines([export.record(fact)]))
    _, row = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row)
    assert read("a.csv", content).facts == [export.record(fact)]


@quick
@given(st.text("#*_`[]()<>!&;|~-+=1. a\\\n:", min_size=1, max_size=12).filter(str.strip))
@example("<script>alert(1)</script>")
@example("a\n===\n1. b\n# c\n![x](y) &amp; snake_case __init__")
def test_markdown_shows_a_fact_as_text(text):
    record = export.record(Fact(text, id="k3x7q2m5ab", said=0))
    page = b"".join(output.markdown_lines("a", [record])).decode()
    _, _, item = (token for token in MarkdownIt().parse(page) if token.type == "inline")
    shown = [child.content or "\n" for child in item.children[:-4]]
    assert {child.type for child in item.children[:-4]} <= {"text", "hardbreak"}
    assert "".join(shown).split() == text.split()
