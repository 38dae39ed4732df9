"""What queries mean, and that writing a statement and reading it are each other's inverse."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraise import FraiseAPIError
from fraise._fql import CLAUSES, VERBS, Statement, Term, parse, render
from fraise._language.analyser import is_stop_word

RESERVED = "recall remember forget update explain describe topic entity since until top depth vec"
MARCH = datetime(2026, 3, 1, tzinfo=UTC)


def parsed(query):
    statement, warnings = parse(query)
    assert warnings == []
    return statement


@pytest.mark.parametrize(
    "word",
    ["e-mail", "c++", "__init__.py", "Noor's", "cafe\u0301's", "on?", "账单，花生", "🦜", "a/b#c"],
)
def test_a_word_is_anything_but_space_and_a_few_marks(word):
    assert parsed(f"recall {word}").terms == (Term(word, False),)


@pytest.mark.parametrize("word", RESERVED.split())
def test_a_reserved_word_is_no_bare_term_in_any_case_but_is_a_value(word):
    for spelling in (word, word.upper(), word.title()):
        with pytest.raises(FraiseAPIError, match="reserved"):
            parse(f"recall x {spelling}")
    assert parsed(f"recall '{word}' entity:{word}").entities == (word,)


def test_no_other_word_is_reserved():
    others = sorted({*CLAUSES, *VERBS}.difference(RESERVED.split()))
    assert [term.text for term in parsed(f"recall {' '.join(others)}").terms] == others


def test_everything_in_a_phrase_is_data():
    phrase = "'it''s \"so\"\n(topic:x) @1 $v -no \x00'"
    assert parsed(f"remember {phrase}").text == 'it\'s "so"\n(topic:x) @1 $v -no \x00'


@pytest.mark.parametrize(
    ("selector", "graph"),
    [("", None), ("@7", 7), ("@Alice", "Alice"), ("@'acme/site'", "acme/site"), ("@'7'", "7")],
)
def test_a_graph_is_a_number_or_a_name(selector, graph):
    assert parsed(f"describe{selector}").graph == graph


def test_a_graph_name_has_at_most_128_characters():
    assert parsed(f"describe@{'é' * 128}").graph == "é" * 128
    with pytest.raises(FraiseAPIError, match="1 to 128"):
        parse(f"describe@{'é' * 129}")


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("90s", timedelta(seconds=90)),
        ("5m", timedelta(minutes=5)),
        ("3h", timedelta(hours=3)),
        ("106751d", timedelta(days=106_751)),
        ("2w", timedelta(weeks=2)),
        ("2026-03-01", MARCH),
        ("'2026-03'", MARCH),
        ("2026", MARCH.replace(month=1)),
        ("'2026-03-01'", MARCH),
        ("'2026-03-01T09:00:00+09:00'", MARCH),
        ("'2026-03-01t00:00:00.123456789z'", MARCH.replace(microsecond=123_456)),
    ],
)
def test_the_forms_of_a_time(written, time):
    assert parsed(f"recall since:{written}").since == time


def test_clauses_go_in_any_order_and_space_around_a_statement_is_nothing():
    assert parsed("\n recall x\ttop:3  topic:a topic:b \r\n") == parsed(
        "recall x topic:a top:3 topic:b"
    )


TEXTS = st.text(
    st.sampled_from("ab'\" \n\0:@$()-+~7é花") | st.characters(exclude_categories=["Cs"]), max_size=8
).filter(str.strip) | st.sampled_from([*RESERVED.split(), "7", "true"])
DURATIONS = st.integers(1, 106_751 * 86_400).map(lambda seconds: timedelta(seconds=seconds))
VALUES = {
    "value": TEXTS,
    "id": st.text("abcxyz234567", min_size=10, max_size=10),
    "time": DURATIONS | st.datetimes(timezones=st.just(UTC)),
    "duration": DURATIONS,
    "number": st.integers(1, 2),
    "parameter": st.text("vm_1", min_size=1, max_size=3),
    "flag": st.booleans(),
    "graph": st.integers(0, 255) | TEXTS,
}


@st.composite
def statements(draw):
    verb = draw(st.sampled_from(list(VERBS)))
    statement = Statement(verb, graph=draw(st.none() | st.integers(0, 255) | TEXTS))
    clauses = [CLAUSES[name] for name in VERBS[verb].clauses if name != "all"]
    for clause in draw(st.lists(st.sampled_from(clauses), max_size=5)):
        value = draw(VALUES[clause.kind])
        held = getattr(statement, clause.field)
        setattr(statement, clause.field, (*held, value) if clause.repeats else value)
    statement.explain = verb in ("recall", "forget") and draw(st.booleans())
    if verb != "remember" and statement.pin is False:
        statement.pin = True
    if verb == "remember" and statement.key:
        statement.thread = None
    if verb == "remember" or (verb == "forget" and not statement.selects):
        statement.text = draw(TEXTS)
    elif verb == "recall" and statement.after:
        statement.vec, statement.also, statement.thread = None, (), draw(TEXTS)
    elif verb in ("recall", "brief"):
        words = st.sampled_from(["parrot", "c++", "Noor's", "budget"])
        term = st.builds(Term, TEXTS, st.just(True)) | st.builds(Term, words, st.just(False))
        statement.terms = tuple(draw(st.lists(term, min_size=verb == "recall", max_size=3)))
    return statement


@settings(max_examples=200)
@given(statements())
def test_rendering_then_parsing_gives_the_statement_back(statement):
    assert parsed(render(statement)) == statement


@given(TEXTS)
def test_any_text_rendered_as_a_keyword_stays_one_term(text):
    rendered = render(Statement("recall", terms=(Term(text, False),)))
    assert [term.text for term in parsed(rendered).terms] == [text]


PIECES = [
    *[*RESERVED.split(), *[f" {name}:" for name in CLAUSES], "Recall", "TOP:", "the", "x", "7d"],
    *["2", "true", "k3x7q2m5ab", "'a b'", "''", "\ud83e", *"      '''\"():@$-~\n\0{"],
]
NEARLY_FQL = st.builds(
    lambda verb, rest: verb + "".join(rest),
    st.sampled_from([*[f"{verb} " for verb in VERBS], "explain ", "recall", "recall x ", ""]),
    st.lists(st.sampled_from(PIECES), max_size=8),
)


@settings(max_examples=1000)
@given(NEARLY_FQL | st.text())
def test_any_text_parses_or_gets_an_error_whose_repairs_parse(query):
    try:
        parse(query, is_stop_word=is_stop_word)
    except FraiseAPIError as error:
        column = re.match(r'parse error at column (\d+): "', error.message)[1]
        assert error.status_code == 400
        assert 1 <= int(column) <= max(len(query), 1)
        repairs = error.message.partition(". Try: ")[2]
        for repair in filter(None, repairs.split("  or  ")):
            parse(repair, is_stop_word=is_stop_word)
