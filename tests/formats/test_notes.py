import pytest

WRAPPED = "The spare key hangs on the nail behind the clock that stands in the"


def test_a_claude_md(read, samples):
    found = read(samples / "notes.md")
    assert found.texts == [
        "The tide service predicts high water for forty harbours and is deployed by Noor from the "
        "café on the quay.",
        "Commands > Run the tests with:\n```sh\n# all of them\nmake test\n```",
        "Commands: Command: `make lint`; Purpose: check the style",
        "Code style: **Language**: Python",
        "Code style: **Database**: SQLite",
        "Code style: Use tabs",
        "Code style: Keep functions short, and name them for what they give back rather than for "
        "how they work.",
        "Code style: Errors\n- name the cause\n- never show a traceback",
        "Code style > Never: push to main",
        "Code style > Releases > To release: 1. Bump the version",
        "Code style > Releases > To release: 2. Tag it",
    ]
    assert (found.facts[-1].topics, found.facts[-1].source) == (
        ("code style", "releases"),
        "notes.md",
    )


@pytest.mark.parametrize(
    ("note", "texts"),
    [
        ("## Ilse\n- no nuts\n## Noor\n- no nuts", ["Ilse: no nuts", "Noor: no nuts"]),
        ("Ilse\n====\nIlse keeps bees", ["Ilse keeps bees"]),
        ("# Always use tabs\n# Never push to main", ["Always use tabs", "Never push to main"]),
        ("## 🚀 **Setup**\n* [x] buy a hive\n* [ ]", ["Setup: [x] buy a hive"]),
        ("**Never**\n\n+ shout", ["Never: shout"]),
        ("Two ways:\n\nThe first:\n- walk", ["Two ways:", "The first: walk"]),
        ("<rules>\n- use tabs\n</rules>\n\n![logo](a.png)\n\n- [Top](#top)", ["use tabs"]),
        ("<!--\nhidden\n\nstill hidden\n-->\n> [!NOTE]\n> Mind the tide", ["Mind the tide"]),
        ("---\nIlse keeps bees\n\n---\nhoney", ["Ilse keeps bees", "honey"]),
        ("```\n<!-- kept -->\n", ["```\n<!-- kept -->\n```"]),
        ("[docs]: https://example.org/docs", ["[docs]: https://example.org/docs"]),
        ("When you deploy,\ntell Noor.", ["When you deploy, tell Noor."]),
    ],
)
def test_markdown(read, note, texts):
    assert read("a.md", note).texts == texts


def test_a_long_outline_is_split_under_its_parent(read):
    outline = "- Hives\n" + "".join(f"\t- number {n} stands by the wall\n" for n in range(40))
    assert read("a.md", outline).texts == [
        f"Hives: number {n} stands by the wall" for n in range(40)
    ]


def test_front_matter_gives_the_title_tags_and_date(read):
    note = "---\ntitle: 'Hives'\nglobs: *.py\ntags:\n  - farm\ndate: 25.03.2025\n---\nFour of them"
    (fact,) = read("a.md", note).facts
    assert (fact.text, fact.topics) == ("Hives: Four of them", ("farm", "hives"))
    assert fact.said == "2025-03-25T00:00:00Z"


def test_a_journal_is_dated_by_its_headings_or_its_name(read):
    facts = read("2025-01-02.md", "rain\n## Tuesday, 25 March 2025\nsun\n## Plans\nsow").facts
    assert [(fact.text, fact.said[:10]) for fact in facts] == [
        ("rain", "2025-01-02"),
        ("sun", "2025-03-25"),
        ("Plans: sow", "2025-01-02"),
    ]
    assert "line 1: the date" in read("a.md", "## 03/04/2025\nrain").problem


def test_an_included_file_is_mentioned_and_not_followed(read):
    found = read("CLAUDE.md", "@docs/style.md\n\nUse tabs")
    assert found.texts == ["Use tabs"]
    assert "includes docs/style.md" in found.report.notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        [
            WRAPPED.lower() + " cellar",
            "the parrot is turquoise and sits by the window all day long",
        ],
        [WRAPPED + " cellar.", "The parrot is turquoise."],
        [WRAPPED + " cellar", "The parrot is turquoise."],
        ["remember the milk", "-5 degrees is too cold for bees", "[draft] a plan", "#1 priority"],
        ["Note, the gate is locked on Sundays", "Text me, if it is"],
        ["钥匙在抽屉里", "下周三浇水"],
    ],
)
def test_plain_text_is_a_fact_to_a_line(read, lines):
    assert read("a.txt", "\n".join(lines)).texts == lines


def test_plain_text_joins_a_wrapped_paragraph_and_drops_bullets(read):
    text = f"{WRAPPED}\ncellar.\n\n-----\n• bees\n2) honey\n"
    assert read("a.txt", text).texts == [f"{WRAPPED} cellar.", "bees", "honey"]


def test_fql(read, samples):
    found = read(samples / "facts.fql")
    parrot, *turns = found.graphs[0]
    assert (parrot.topics, parrot.entities) == (("color",), ("noor's",))
    assert [(turn.thread, turn.place) for turn in turns] == [("standup", 0), ("standup", 1)]
    (cafe,) = found.graphs["farm"]
    assert (cafe.text, cafe.said) == ("Ilse's café\nopens at nine", "2025-03-25T00:00:00Z")
    assert found.report.left_out == {"that only read": 1}


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("remember 'it's blue'", "double any apostrophe"),
        ("remember 'open", "parse error"),
        ("forget topic:bees", "only adds facts"),
        ("remember 'x' replaces:k3x7q2m5ab", "only adds facts"),
        ("remember 'x' vec:$v", "has no parameters"),
    ],
)
def test_a_bad_statement_does_not_swallow_the_next(read, statement, cause):
    found = read("a.fql", f"remember 'first'\n{statement}\nremember 'last'\n")
    assert "line 2: " in found.problem
    assert cause in found.problem
    assert [fact.text for fact in found.kept] == ["first", "last"]
