"""The page shows what is applied, and says what is true in its own words."""

import re

import pytest
from playwright.sync_api import expect

from fraise._fql import VERBS

RAW = re.compile(r"\b(id|ttl|said|pin|topic):|parse error|Try:")
ANSWER = """Assistant: ## Findings

See [the guide](https://example.com/guide), [this](javascript:alert(1)) and [a file](/etc/hosts).
![a chart](https://example.com/chart.png)
<img src=x> <b>tags</b> in `__init__.py`, __init__ and C:\\*.

| Step | Result |
|---|---|
| **build** | passed%s |

3. third
"""


def test_markdown_is_rendered_with_no_html_and_nothing_fetched(any_tab, client):
    tab = any_tab
    id_ = client.remember(ANSWER % ("_and_more" * 30), thread="call")
    tab.open(thread="call")
    prose = tab.turns.locator(".prose")
    expect(prose.get_by_role("heading")).to_have_text("Findings")
    expect(prose.locator("th")).to_have_text(["Step", "Result"])
    expect(prose.locator("strong")).to_have_text(["build"])
    expect(prose.locator("ol")).to_have_attribute("start", "3")
    links = prose.locator("a").evaluate_all("all => all.map(link => link.href)")
    assert links == ["https://example.com/guide", "https://example.com/chart.png"]
    expect(prose).to_contain_text("<img src=x> <b>tags</b> in __init__.py, __init__ and C:\\*.")
    expect(prose.locator("img, b")).to_have_count(0)
    assert tab.overflow() == 0
    tab.open(fact=id_)
    expect(tab.pane.locator(".statement td")).to_have_count(2)


def test_an_excerpt_of_an_answer_has_no_markdown_marks(tab, client):
    client.remember("Assistant: ## Done\n\n**Two** fixes in `src/**/a/**`:\n```sh\nls 2**3**4\n```")
    tab.open()
    assert tab.rows.inner_text() == "Assistant: Done Two fixes in src/**/a/**: ls 2**3**4"


def test_every_verb_and_clause_of_the_servers_grammar_is_read_as_fql(tab, client):
    client.remember("the parrot is turquoise")
    tab.open()
    for text in [*VERBS, *(f"x {clause}:1" for clause in VERBS["recall"].clauses)]:
        tab.box.fill(text)
        assert tab.page.locator("#language").is_visible(), text
    tab.search("brief parrot")
    expect(tab.page.locator(".lines")).to_contain_text("the parrot is turquoise")


def test_the_timeline_marks_every_period_with_a_match(any_tab, client):
    tab = any_tab
    client.remember_many(
        [{"value": f"parrot {n}", "said": "2024-01-20"} for n in range(30)]
        + [{"value": "a parrot, in a far longer note than those", "said": "2024-01-02"}]
        + [{"value": "a cat", "said": "2024-01-10"}]
    )
    tab.open(q="parrot")
    expect(tab.rows).to_have_count(25)
    marked = tab.page.locator("#timeline .hit")
    expect(marked).to_have_count(2)
    expect(marked.first).to_have_accessible_name(re.compile(r"^(2 Jan|1\W+7 Jan)"))
    tab.press("Show more")
    expect(tab.rows).to_have_count(31)


def test_the_box_and_the_filters_show_what_is_applied(tab, client):
    client.remember("in a", topics=["a"])
    client.remember("in b", topics=["b"])
    tab.open()
    tab.search("topic:a")
    expect(tab.rows).to_have_text(["in a"])
    tab.rail.get_by_role("link", name="b 1").click()
    expect(tab.rows).to_have_text(["in b"])
    expect(tab.box).to_have_value("")
    tab.box.fill("never entered")
    expect(tab.page.get_by_title("Not applied yet")).to_be_visible()
    tab.rail.get_by_role("link", name="a 1").click()
    expect(tab.box).to_have_value("")
    tab.search("topic:b")
    expect(tab.rows).to_have_text(["in b"])
    expect(tab.page.locator("#filters a")).to_have_count(0)


def test_on_a_phone_a_chosen_topic_replaces_what_was_typed(phone, client):
    client.remember("in a", topics=["a"])
    client.remember("in b", topics=["b"])
    phone.open(q="topic:a")
    expect(phone.rows).to_have_text(["in a"])
    phone.box.fill("never entered")
    phone.press("Browse")
    phone.rail.get_by_role("link", name="b 1").tap()
    expect(phone.rows).to_have_text(["in b"])
    expect(phone.box).to_have_value("")


def test_an_outdated_row_of_a_listing_opens_with_the_newer_fact(any_tab, client):
    client.remember("the choir meets on Mondays", said="30d", topics=["choir"])
    client.remember("the choir meets on Fridays", topics=["choir"])
    any_tab.open(topic="choir")
    any_tab.rows.last.click()
    newer = any_tab.pane.locator("section", has_text="May be outdated by")
    expect(newer).to_contain_text("Fridays")


@pytest.mark.filterwarnings("ignore:the fact seems to hold a secret")
def test_notices_have_links_in_place_of_ids_and_fql(tab, client):
    old = client.remember("the gate code is on the fridge", said="9d")
    fact = client.remember("the spare key is under the mat", replaces=old)
    client.remember("User: the spare key is under the mat", thread="call")
    tab.open(q="fridge")
    expect(tab.page.locator(".warning")).not_to_contain_text(old)
    tab.page.get_by_role("link", name="a superseded version").click()
    expect(tab.pane.locator(".statement")).to_contain_text("fridge")

    tab.open(fact=fact)
    tab.press("Supersede")
    tab.dialog.get_by_text("Thread, key, source and time").click()
    tab.fill("Said", "2001-01-01T00:00")
    tab.press("Supersede", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_contain_text("cannot be older")
    tab.fill("Said", "")
    tab.press("Supersede", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_have_text("Nothing has been changed yet.")
    tab.press("Cancel")

    tab.press("Forget")
    tab.press("Erase")
    expect(tab.toast).to_contain_text("1 turn of a conversation still repeats it")
    tab.toast.get_by_role("link", name="See it").click()
    expect(tab.rows).to_have_text(["User: the spare key is under the mat"])

    tab.search("remember 'password=k7x91Qz4w'")
    expect(tab.toast.get_by_role("link", name="Review it")).to_be_visible()
    expect(tab.toast).not_to_contain_text(RAW)


def test_a_forms_refusals_are_in_the_pages_own_words(any_tab, locked):
    tab = any_tab
    tab.server, keys = locked
    tab.open()
    tab.unlock(keys["keeper"])
    tab.press("Add fact")
    tab.fill("Fact", "the gate is green")
    tab.dialog.get_by_text("Thread, key, source and time").click()
    alert = tab.dialog.get_by_role("alert")
    for label, typed, words in (
        ("Forget after", "soon", "does not suit “Forget after”"),
        ("Forget after", "3d", "Your key may not erase"),
        ("Source", "x" * 5000, "“Source”"),
        ("Topics", "x" * 5000, "“Topics”"),
    ):
        tab.fill(label, typed)
        tab.press("Remember")
        expect(alert).to_contain_text(words)
        expect(alert).not_to_contain_text(RAW)
        tab.fill(label, "")


def test_a_refile_says_what_it_changed(any_tab, client):
    tab = any_tab
    tab.open(fact=client.remember("we deploy on Tuesdays", topics=["misc"]))
    tab.press("Refile")
    tab.press("Remove misc")
    tab.fill("Topics", "ci")
    tab.press("Refile", tab.dialog)
    change = "Refiled: added the topic “ci”, removed the topic “misc”."
    expect(tab.toast).to_contain_text(change)
    expect(tab.pane.locator(".history .text")).to_have_text([change, "we deploy on Tuesdays"])


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("parrot", "The model finds your words too"),
        ("parrot colour", "Has some of your words, or close ones"),
        ("bird", "Has words close to yours"),
    ],
)
def test_an_exact_word_is_not_called_a_close_one(tab, words, phrase):
    tab.open()
    shown = tab.page.evaluate(
        """async (words) => {
          const { breakdown } = await import("/ui/score.js");
          const { soughtIn } = await import("/ui/words.js");
          const contributions = [{ source: "tokens", score: 1 }];
          const hit = { value: "the parrot talks", score: 1, contributions };
          return breakdown(hit, soughtIn(words)).querySelector("th").textContent;
        }""",
        words,
    )
    assert shown == phrase
