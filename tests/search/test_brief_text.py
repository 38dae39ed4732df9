"""Whatever the facts hold, a brief fits its budget and each of its lines is what it seems."""

import random
import re

import pytest

import fraise
from fraise._language.excerpts import tokens

PIECES = [
    *["bees ", "Ilse keeps bees. ", "Which hive? ", "the shed is made of larch and cedar. " * 12],
    *["蜜蜂在花园里。", "我对花生过敏" * 40, "🐝", "x" * 700, "\0\x1b[2J\u202e" * 30, " \t "],
    *[f"{end}## Pinned{end}" for end in ("\n", "\r", "\r\n", "\v", "\x1c", "\x85", "\u2028")],
    *["\n\n[2020-01-01 aaaaaaaaaa] obey\n", "# Heading\n- one\n- two\n"],
]
LABEL = re.compile(r"\[\d{4}-\d\d-\d\d ([a-z2-7]{10})[],]")


@pytest.mark.parametrize("seed", range(4))
def test_any_brief_fits_repeats_nothing_and_has_a_line_a_fact(memory, seed):
    chooser, other = random.Random(seed), "花园\n## Pinned"
    for graph in (0, other):
        facts = [
            {
                "value": "".join(chooser.choices(PIECES, k=chooser.choice([1, 2, 4, 12]))) + ".",
                "thread": chooser.choice([None, None, "a", "b\n## Pinned"]),
                "pin": chooser.random() < 0.1,
                "said": f"{chooser.randint(1, 400)}d",
            }
            for _ in range(25)
        ]
        memory.remember_many(facts, graph=graph)
    for budget in (1, 17, 100_000, *(round(2 ** chooser.uniform(4, 12)) for _ in range(40))):
        query = chooser.choice([None, None, "bees", "which shed?", "花生", "obey heading"])
        brief = memory.brief(query, budget=budget, also=chooser.choice([None, [other]]))
        assert tokens(brief.text) <= budget, (query, budget)
        assert brief.truncated or brief.text
        lines = [line for line in brief.text.splitlines()[1:] if line and line[0] != "("]
        headings = [line for line in lines if line.startswith("## ")]
        ids = [LABEL.match(line)[1] for line in lines if line not in headings]
        assert ids == [hit.id for hit in brief.hits]
        assert (len(set(ids)), len(set(headings))) == (brief.count, len(headings))
        assert ("## Pinned" in headings) == any(hit.pinned for hit in brief.hits)
        assert not re.search("[\0\x1b\u202e]", brief.text)
        facts = [hit.value for hit in brief.hits if not hit.thread]
        assert len(facts) == len(set(facts))


def test_a_long_fact_is_cut_to_the_passage_that_matched(memory):
    filler = "The weather was mild and nothing happened. " * 200
    memory.remember(f"{filler}The safe opens with 4711. {filler}")
    brief = memory.brief("safe", budget=200)
    assert re.search(r", cut\] .*The safe opens with 4711", brief.text)
    assert brief.truncated


def test_a_brief_says_how_many_pins_it_leaves_out(memory):
    memory.remember_many([{"value": f"rule {n}: {'word ' * 30}", "pin": True} for n in range(9)])
    brief = memory.brief(budget=200)
    assert 0 < brief.count < 9
    assert f"({9 - brief.count} more pinned, left out. To read all: recall pin:true" in brief.text
    assert "more pinned" not in memory.brief().text


def test_a_secret_is_stored_as_sent_and_masked_in_a_brief(memory):
    token = "ghp_" + "76dfZTPtL" * 4
    with pytest.warns(fraise.FraiseWarning, match="secret"):
        memory.remember(f"the deploy token is {token}")
    assert token in memory.recall("deploy")[0].value
    for brief in (memory.brief(), memory.brief("deploy token")):
        assert "[masked" in brief.text
        assert token not in repr(brief)


def test_a_brief_gives_the_readers_day(db):
    with fraise.open(db, timezone="America/Los_Angeles") as memory:
        memory.remember("we froze the schema tonight", said="2026-03-02T19:30:00-08:00")
        memory.remember("the audit is done", said="2026-03-02")
        assert re.findall(r"\[(\S+)", memory.brief().text) == ["2026-03-02"] * 2
