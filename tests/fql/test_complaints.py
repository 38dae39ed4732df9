"""What is refused or warned of: the token blamed, its column, the cause and the repair."""

import re

import pytest

import fraise
from fraise import FraiseAPIError, FraiseWarning

ID = "k3x7q2m5ab"
VERBS = ["remember", "recall", "forget", "describe", "explain"]
SELECTORS = ["exact text", "id:", "topic:", "entity:", "thread:", "source:", "all:true"]

# The blamed token is between « and ». Then what the message must mention, and its repairs.
ERRORS = [
    ("«Recall» x", VERBS, ["recall x"]),
    ("«recal» x", VERBS, ["recall x"]),
    ("«SELECT» * FROM facts", VERBS, []),
    ("«update» 'x'", [*VERBS, "replaces:"], []),
    ("«explain» parrot", ["recall or forget"], ["explain recall parrot"]),
    ("«explain» Recall x", ["recall or forget"], ["explain recall x"]),
    ("«explain»@1 recall x", ["recall or forget"], ["explain recall@1 x"]),
    ("«explain» remember 'x'", ["recall or forget"], []),
    ("«recall»", ["term", "scope", "vector"], []),
    ("«recall» top:3", ["term", "scope", "vector"], []),
    ("recall «since» 7d", ["since:7d", "quote"], ["recall since:7d", "recall 'since' 7d"]),
    ("recall x «top»", ["top:5", "quote"], ["recall x top:5", "recall x 'top'"]),
    ("recall «Top»", ["reserved"], ["recall 'Top'"]),
    ("recall x «forget»", ["reserved"], ["recall x 'forget'"]),
    ("recall x top:5 «y»", ["before clauses"], ["recall x y top:5"]),
    ("recall x top:5 «y» 'z z' depth:1", ["before clauses"], ["recall x y 'z z' top:5 depth:1"]),
    ("remember topic:x «'a'»", ["before clauses"], ["remember 'a' topic:x"]),
    ("recall topic«:» x", ["space after"], ["recall topic:x"]),
    ("recall topic «:»x", ["space before"], ["recall topic:x"]),
    ("recall «@»1", ["space before", "recall@1"], []),
    ("recall «@»1 x", ["space before"], ["recall@1 x"]),
    ("recall«@» 1 x", ["space after"], ["recall@1 x"]),
    ("recall x vec:«$» v", ["space after"], ["recall x vec:$v"]),
    ("recall x «topic»:", ["needs a value"], []),
    ("recall «topic»: top:3", ["needs a value"], []),
    ("recall x «@»1", ["after the verb"], ["recall@1 x", "recall x '@1'"]),
    ("recall ilse«@»example.org", ["quote"], ["recall 'ilse@example.org'"]),
    ("recall «$»5", ["parameter"], ["recall '$5'"]),
    ("recall x topic:a«:»b", ["quote"], ["recall x topic:'a:b'"]),
    ("recall «'open»", ["unterminated"], ["recall 'open'"]),
    ("remember 'it's blue«'»", ["unterminated", "''"], ["remember 'it''s blue'"]),
    ("remember 'it's Bo's«'»", ["unterminated", "''"], ["remember 'it''s Bo''s'"]),
    ("remember 'the dogs' bowl«'»", ["unterminated", "''"], ["remember 'the dogs'' bowl'"]),
    ("remember 'it's hot' topic:'a b«'»", ["''"], ["remember 'it''s hot' topic:'a b'"]),
    ("recall dogs«'» bowl", ["''"], ["recall 'dogs''' bowl"]),
    ("remember «it» is blue topic:x", ["single quotes"], ["remember 'it is blue' topic:x"]),
    ('remember «"»it\'s blue"', ["single quotes"], ["remember 'it''s blue'"]),
    ("remember 'a' «'b'»", ["one quoted fact"], []),
    ("«remember» topic:x", ["a fact"], []),
    ("remember «''»", ["blank"], []),
    ("recall «'  '»", ["blank"], []),
    ("recall x top:3 «top»:4", ["duplicate", "top:"], ["recall x top:3"]),
    ("recall thread:a «thread»:b", ["duplicate", "thread:"], ["recall thread:a"]),
    ("recall x top:«0»", ["1 to 1000"], []),
    ("recall x top:«1001»", ["1 to 1000"], []),
    ("recall x top:«x»", ["1 to 1000"], []),
    ("recall x top:«٣»", ["1 to 1000"], []),
    ("recall x depth:«3»", ["0 to 2"], []),
    ("recall x budget:«0»", ["from 1"], []),
    ("recall x since:«106752d»", ["106751d"], []),
    ("recall x since:«2026-13-01»", ["YYYY-MM-DD", "RFC 3339", "7d"], []),
    ("recall x since:«'2026-03-01T09:30:00'»", ["zone"], []),
    ("recall x until:2026-03-01T09«:»30:00Z", [], ["recall x until:'2026-03-01T09:30:00Z'"]),
    ("remember 'x' ttl:«0s»", ["1s or more"], []),
    ("remember 'x' ttl:«2026-03-01»", ["duration"], []),
    ("recall id:«abc»", ["10 characters"], []),
    ("remember 'x' «top»:3", ["topic: entity: key: said: thread: source: replaces: pin: ttl:"], []),
    ("recall x «ttl»:1d", ["meta: pin: asof: top: depth: budget: around: also: after: vec:"], []),
    ("recall x «topics»:a", ["nearest is topic:"], ["recall x topic:a"]),
    ("recall x «limit»:3", ["nearest is top:"], ["recall x top:3"]),
    ("recall «dock»:7", ["nearest", "Quote"], ["recall 'dock:7'"]),
    ("recall x vec:«v»", ["$"], ["recall x vec:$v"]),
    ("remember 'x' meta:{«\"»a\":1}", ["meta:$m", "parameters"], []),
    (f"recall x «after»:{ID}", ["listing"], []),
    ("recall «the»", ["only stop words"], ["recall 'the'"]),
    ("recall of «the» top:2", ["only stop words"], ["recall 'of the' top:2"]),
    ("recall x «-y»", ["negation"], ["recall x", "recall x '-y'"]),
    ("recall «+x»", ["operators"], ["recall '+x'"]),
    ("recall «~x»", ["operators"], ["recall '~x'"]),
    ("recall «(»x y)", ["grouping"], ["recall x y"]),
    ("«forget»", SELECTORS, []),
    ("«forget» since:30d", SELECTORS, []),
    ("forget «parrot»", SELECTORS, []),
    ("forget «all»:true", SELECTORS, []),
    ("forget@1 «all»:true topic:x", SELECTORS, []),
    ("forget@1 all:«false»", ["true"], []),
    ("forget «''»", ["blank"], []),
    ("forget topic:«''»", ["blank"], []),
    ("«forget» meta:$m", SELECTORS, []),
    ("recall x «pin»:false", ["only true"], []),
    ("remember 'x' pin:«yes»", ["true or false"], []),
    ("recall x around:«21»", ["0 to 20"], []),
    ("recall x since:«2026-13»", ["YYYY-MM"], []),
    ("recall x also:«@»me", ["not written"], ["recall x also:me"]),
    ("recall x also:«8»", ["0 to 7"], ["recall x also:'8'"]),
    ("recall topic:x also:me «after»:k3x7q2m5ab", ["one graph"], []),
    ("describe «x»", ["only clauses"], ["describe topic:x"]),
    ("recall@«8» x", ["0 to 7"], ["recall@'8' x"]),
    ("recall@«1x» y", ["letter"], ["recall@'1x' y"]),
    ("recall@«''» x", ["1 to 128"], []),
    ("recall@a«@»b y", ["after the verb"], []),
    ("recall 🦜 花生 top:«0»", ["1 to 1000"], []),
    ("  recall x top:«0»", ["1 to 1000"], []),
]


@pytest.fixture(scope="module")
def memory():
    with fraise.open(":memory:") as opened:
        opened.remember("the parrot is turquoise", topics=["color"])
        yield opened


def refusal(memory, query, **parameters):
    with pytest.raises(FraiseAPIError) as raised:
        memory.query(query, parameters=parameters)
    assert raised.value.status_code == 400
    assert memory.describe().facts == 1
    return raised.value.message


def unmarked(marked):
    before, token, after = re.split("[«»]", marked)
    return before + token + after, f'at column {len(before + token)}: "{token}" '


@pytest.mark.parametrize(("marked", "mentions", "repairs"), ERRORS, ids=[row[0] for row in ERRORS])
def test_an_error_blames_a_token_and_shows_repairs_that_run(memory, marked, mentions, repairs):
    query, blame = unmarked(marked)
    message, _, offered = refusal(memory, query).partition(". Try: ")
    assert message.startswith(f"parse error {blame}")
    assert [mention for mention in mentions if mention not in message] == []
    assert offered == "  or  ".join(repairs)
    for repair in repairs:
        with fraise.open(":memory:") as scratch:
            scratch.query(repair, parameters={"v": [1]})


@pytest.mark.parametrize("query", ["", "  \n"])
def test_an_empty_query_is_told_the_verbs(memory, query):
    message = refusal(memory, query)
    assert message.startswith("parse error at column 1")
    assert all(verb in message for verb in VERBS)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("recall x\nrecall y", r'column 9: "\n" ends the statement'),
        ("remember 'x'\r\nforget topic:color", r'column 13: "\r" ends the statement'),
        ("recall x\x00y", r'column 9: "\x00" is a control character'),
        ("remember 'heron \ud83e'", r'column 17: "\ud83e" is a lone surrogate'),
    ],
    ids=["newline", "return", "nul", "surrogate"],
)
def test_characters_that_cannot_be_shown_are_echoed_as_escapes(memory, query, message):
    assert message in refusal(memory, query)


@pytest.mark.parametrize(
    ("parameters", "mention"),
    [
        ({}, "$v is not bound"),
        ({"v": [float("nan")]}, "finite"),
        ({"v": [float("inf")]}, "finite"),
        ({"v": [10**400]}, "finite"),
        ({"v": []}, "one or more"),
        ({"v": "1,2"}, "list"),
        ({"v": [True]}, "numbers"),
        ({"v": [0.0] * 4097}, "4097 numbers and the limit is 4096"),
    ],
)
def test_a_bad_vector_is_named_and_stores_nothing(memory, parameters, mention):
    message = refusal(memory, "remember 'x' vec:$v", **parameters)
    assert "$v" in message
    assert mention in message


@pytest.mark.parametrize("meta", [[1], "text", None, {"a": float("nan")}, {"a": "x" * 65_536}])
def test_meta_is_a_json_object_of_bounded_size(memory, meta):
    assert refusal(memory, "remember 'x' meta:$m", m=meta).startswith("$m: meta")


def test_the_repair_of_a_long_query_shows_only_what_changed(memory):
    message = refusal(memory, f"remember '{'long ' * 200}' topics:a source:b")
    assert message.endswith("Try: … topic:a …")


@pytest.mark.parametrize(
    ("marked", "ending"),
    [
        ("recall parrot «TOP»:3", "Try: recall parrot top:3"),
        ("recall «the» parrot", "is a stop word, and was ignored"),
        ("recall «the» 'parrot'", "is a stop word, and was ignored"),
        ("recall «the» vec:$v", "is a stop word, and was ignored"),
        ("recall parrot topic:«colour»", "the nearest is color. Try: recall parrot topic:color"),
        ("recall entity:«color»", "but there is topic:color"),
    ],
)
def test_a_warning_blames_a_token_and_the_query_runs(memory, marked, ending):
    query, blame = unmarked(marked)
    with pytest.warns(FraiseWarning):
        [warning] = memory.query(query, parameters={"v": [1]})["warnings"]
    assert warning.startswith(f"parse warning {blame}")
    assert warning.endswith(ending)
