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
    assert (fact.text, fact.topics) == ("Hives (2025-03-25): Four of them", ("farm", "hives"))
    assert fact.said == "2025-03-25T00:00:00Z"


@pytest.mark.parametrize(
    "settings",
    [
        "tags: [farm, bees] # mine\ndone?: no",
        "tags: # mine\n  - farm # first\n  - bees\nweight (kg): 3",
        "tags: farm, bees\nnot a setting\nlatitude: 0.000",
        "tags: [\n  farm,\n  bees\n]",
    ],
)
def test_an_odd_line_of_front_matter_costs_no_other(read, settings):
    note = f"\n---\ntitle: Hive #2\n{settings}\ncreated: 2025-03-25 # spring\n---\nPaint it"
    fact = read("a.md", note).facts[-1]
    assert (fact.text, fact.topics) == ("Hive #2: Paint it", ("farm", "bees", "hive #2"))
    assert fact.said == "2025-03-25T00:00:00Z"


@pytest.mark.parametrize(
    ("head", "day"),
    [
        ("# Hive\n\nCreated: March 25, 2025 9:28 AM\nOwner: Ilse", "2025-03-25"),
        ("## [2.0.0] - 2025-03-25", "2025-03-25"),
        ("## [2.0.0](https://example.org) (2025-03-25)", "2025-03-25"),
        ("## v2.0 March 25, 2025", "2025-03-25"),
        ("## 2025-03-25 Standup\n### Added", "2025-03-25"),
        ("## 25 March 2025: Standup", "2025-03-25"),
        ("## 1.0 - 2025-03-25\nSow\n## Unreleased", ""),
        ("## Plans for 2025-03-25", ""),
    ],
)
def test_a_creation_line_or_a_dated_heading_dates_the_facts(read, head, day):
    assert (read("a.md", f"{head}\n\n- Paint it").facts[-1].said or "")[:10] == day


@pytest.mark.parametrize(
    "note",
    [
        "- Paint it\n  id:: 6a000000-0000-4000-8000-000000000000\n  collapsed:: true",
        "- Paint it\n  :LOGBOOK:\n  CLOCK: [2025-03-25 Tue 10:00]\n  :END:",
        "- Paint it\n- {{query (todo now)}}\n- #+BEGIN_QUERY\n  {:title 1}\n  #+END_QUERY",
        "Paint it\n## Due this week\n```tasks\nnot done\n```\n## All\n```dataview\nLIST\n```",
        "tags:: farm\npublic:: true\n\n- Paint it",
    ],
)
def test_what_a_program_keeps_in_a_note_is_left_out(read, note):
    assert read("a.md", note).texts == ["Paint it"]


@pytest.mark.parametrize(
    "note",
    [
        "- id:: 65f1c2a0-1111-2222-3333-444455556667\n  Feed them",
        "- collapsed:: true\n  Feed them",
        "Feed them ^feeding-rule\n\n^a1b2c3",
        "<% tp.date.now() %>\n\n> [!note]\n> Feed them",
        "<!-- a draft\n```\nof code -->\nFeed them",
    ],
)
def test_block_ids_templates_and_callout_types_are_no_facts(read, note):
    assert read("README.md", note).texts == ["Feed them"]


@pytest.mark.parametrize("heading", ["Version 1.1, released 3 March 2024", "v0.8 [2024-03-03]"])
def test_a_release_dates_its_changes(read, heading):
    (fact,) = read("a.md", f"## {heading}\n- a leak is fixed").facts
    assert fact.said.startswith("2024-03-03")


def test_a_journal_is_dated_by_its_headings_or_its_name(read):
    facts = read("2025-01-02.md", "rain\n## Tuesday, 25 March 2025\nsun\n## Plans\nsow").facts
    assert [(fact.text, fact.said[:10]) for fact in facts] == [
        ("2025-01-02: rain", "2025-01-02"),
        ("2025-03-25: sun", "2025-03-25"),
        ("Plans (2025-01-02): sow", "2025-01-02"),
    ]
    assert "line 1: the date" in read("a.md", "## 03/04/2025\nrain").problem


@pytest.mark.parametrize(
    ("name", "note", "texts"),
    [
        ("Ilse.md", "- no nuts\n- Ilse keeps bees", ["Ilse: no nuts", "Ilse keeps bees"]),
        ("Ilse.md", "# Diet\nno nuts\n# Notes\nshy", ["Ilse > Diet: no nuts", "Ilse: shy"]),
        ("ilse-k.md", "# Ilse Kern\nno nuts", ["Ilse Kern: no nuts"]),
        ("0003-tide-tables.md", "## Use\ndaily", ["tide tables > Use: daily"]),
        ("2025-03-25 Standup.md", "all well", ["Standup (2025-03-25): all well"]),
        ("2025-W13.md", "rain", ["2025-W13: rain"]),
        ("20250325.txt", "rain", ["2025-03-25: rain"]),
        ("Ilse.txt", "no nuts", ["Ilse: no nuts"]),
        ("SKILL.md", "---\nname: deploy\n---\nask first", ["deploy: ask first"]),
        *((name, "rain", ["rain"]) for name in ("README.md", "CLAUDE.local.md", "Untitled 2.md")),
        (
            "Barn.md",
            "---\naliases:\n- Loft\nkept by: '[[Noor]]'\nuse: [hay, owls]\nlayout: x\n---",
            ["Barn: also called Loft", "Barn > kept by: Noor", "Barn > use: hay, owls"],
        ),
        (
            "a.md",
            "Ask [[people/Noor]], [[Ilse|her]] %%or\n\nnot%%\n\nSee [[Barn#Roof]] ^a1b2c3\n"
            "- ![[plan.png]]\n- `[[x]] %%y%%` is 5%% of m[[1]] <!-- so -->",
            ["Ask Noor, her", "See Barn > Roof", "`[[x]] %%y%%` is 5%% of m[[1]]"],
        ),
        ("a.md", "##\xa0Git\nNever:\n\n-\xa0force\xa0it", ["Git > Never: force it"]),
        (
            "a.md",
            "Jars:\n<table><tr><th>Kind<th>Size</tr><tr><td rowspan=2><b>A&amp;B</b><td>1|2\n\n"
            "<tr><td>3</table>\n<table><tr><th>Lid</th><td>tin</td></tr></table>",
            ["Jars: Kind: A&B; Size: 1|2", "Jars: Kind: A&B; Size: 3", "Lid: tin"],
        ),
    ],
)
def test_a_fact_reads_alone_as_it_did_in_its_note(read, name, note, texts):
    assert read(name, note).texts == texts


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("---\nstatus: Rejected\ndate: 2022-05-17\n---\n# Wax", "rejected"),
        ("---\nsuperseded_by: 9\ndate: 2022-05-17\n---\n# Wax\nStatus: draft", "superseded by 9"),
        ("# Wax\n**Status:** ❌ Rejected\n**Date**: 17 May 2022", "rejected"),
        ("# Wax\n* Status: superseded by [A-9](9.md)\n* Date: 2022-05-17", "superseded by A-9"),
        ("# Wax\nDate: 2022-05-17\n## Status\nAccepted\n\nSuperceded by 9", "superceded by 9"),
        ("# Wax\n## Date\n2022-05-17\n## Status\n~~Accepted~~ Deprecated", "deprecated"),
        ("# Wax\nDate: 2022-05-17\n## Status\nAccepted. Replaces 2 (rejected).", "accepted"),
        ("# Wax\nDate: 2022-05-17\n## Status\nThis ADR was withdrawn in May.", "withdrawn"),
        ("# Wax\n| Status | Rejected |\n|-|-|\n| **Date** | 2022-05-17 |", "rejected"),
        ("# Wax\nDate: 2022-05-17\n## Status: Proposed", "proposed"),
        ("# Wax\nDate: 2022-05-17\n## Status\nRejected jars are melted.", None),
        ("# Wax\nDate: 2022-05-17\n\nA\nStatus: rejected\n\nB\nStatus: accepted", None),
    ],
)
def test_each_fact_of_a_decision_has_its_status_and_date(read, head, status):
    fact = read("a.md", f"{head}\n\n## Decision\nBuy it.").facts[-1]
    assert fact.text == f"Wax > Decision ({f'{status}, ' if status else ''}2022-05-17): Buy it."
    assert fact.said == "2022-05-17T00:00:00Z"


def test_a_log_of_decisions_gives_each_its_own_status(read):
    log = "## Wax\nStatus: rejected\n\nBuy it.\n## Jars\nStatus: accepted\n## Lids\nTin."
    assert read("a.md", log).texts == [
        "Wax (rejected): Buy it.",
        "Jars (accepted): Status: accepted",
        "Lids: Tin.",
    ]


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


def test_a_sentence_that_is_wrapped_before_a_name_stays_whole(read):
    rest = "Ilse in the barn."
    whole = "Nobody has been able to find the key to the shed since the spring, says young"
    (fact,) = read("README.md", f"{whole}\n{rest}\n").facts
    assert fact.text == f"{whole} {rest}"
    assert read("README.md", f"{whole}\n{whole} Ilse\n").texts == [whole, f"{whole} Ilse"]
