"""Filters add up, a match explains itself, and the reader keeps their place."""

import re

import pytest
from playwright.sync_api import expect
from support import ROOT

import fraise


@pytest.fixture
def deploys(client):
    client.remember_many(
        {"value": text, "topics": [topic], "entities": [entity], "said": f"2024-01-{day:02}"}
        for text, topic, entity, day in [
            ("deploy one", "ci", "noor", 2),
            ("deploy two", "ci", "tomas", 9),
            ("deploy three", "web", "noor", 9),
            ("lunch", "ci", "noor", 9),
            ("deploy four", "ci", "noor", 20),
        ]
    )


def shows(tab, *texts):
    expect(tab.rows).to_have_count(len(texts))
    tab.settle()
    assert sorted(tab.rows.all_inner_texts()) == sorted(texts)


@pytest.mark.usefixtures("deploys")
def test_words_anchors_and_a_period_add_up_and_come_off(tab):
    tab.open()
    tab.search("deploy")
    topic = tab.rail.get_by_role("link", name="ci 4")
    topic.click()
    shows(tab, "deploy one", "deploy two", "deploy four")
    expect(topic).to_be_focused()
    tab.rail.get_by_role("link", name="noor 3").click()
    shows(tab, "deploy one", "deploy four")
    tab.page.get_by_role("button", name="20 Jan 2024").click()
    shows(tab, "deploy four")
    expect(tab.page.locator("#timeline :focus")).to_have_count(1)
    tab.page.get_by_label("Remove the filter 20 Jan").click()
    expect(tab.page.locator("#filters :focus")).to_have_count(1)
    tab.press("Clear the search")
    shows(tab, "deploy one", "deploy four", "lunch")
    expect(tab.page.locator("#results header")).to_contain_text("3 facts")
    tab.page.get_by_label("Remove the filter noor").click()
    shows(tab, "deploy one", "deploy two", "deploy four", "lunch")


@pytest.mark.usefixtures("deploys")
def test_a_typed_clause_adds_to_the_filters(tab):
    tab.open(topic="ci")
    tab.search("entity:tomas")
    shows(tab, "deploy two")
    tab.search("recall deploy limit:5")
    tab.press("Try recall deploy top:5")
    shows(tab, "deploy one", "deploy two", "deploy four")
    tab.search("deploy entity:noor since:2024-01-05")
    shows(tab, "deploy four")
    tab.page.get_by_role("button", name=re.compile("^2 Jan")).click()
    shows(tab, "deploy one")
    expect(tab.box).to_have_value("deploy entity:noor")
    tab.search("forget entity:noor")
    expect(tab.rows).to_have_count(4)
    expect(tab.page.locator("#filters a")).to_have_count(0)


@pytest.mark.usefixtures("deploys")
def test_a_range_of_time_is_dragged_or_typed(tab):
    tab.open()
    bars = tab.page.locator("#timeline button:enabled")
    bars.nth(1).drag_to(bars.nth(0))
    shows(tab, "deploy one", "deploy two", "deploy three", "lunch")
    tab.press("Choose dates")
    expect(tab.dialog.get_by_label("Last day")).to_have_value("2024-01-09")
    tab.fill("First day", "2024-01-10")
    tab.press("Apply")
    expect(tab.dialog).to_contain_text("Swap them")
    tab.fill("Last day", "2024-01-20")
    tab.press("Apply")
    shows(tab, "deploy four")


@pytest.mark.usefixtures("deploys")
def test_on_a_phone_the_timeline_can_be_tapped(phone):
    phone.open()
    first = phone.page.locator("#timeline button:enabled").first
    assert first.bounding_box()["width"] >= 28
    first.tap()
    shows(phone, "deploy one")


def test_a_match_is_marked_in_an_excerpt_that_holds_it(tab, client):
    filler = "Nothing of note was said. " * 60
    client.remember(f"{filler} The CAFÉ deployed FraiseClient. {filler}", said="9d")
    client.remember("我对花生过敏", thread="t")
    tab.open(q="when is the cafe deploying a client?")
    expect(tab.rows.locator("mark")).to_have_text(["CAFÉ", "deployed", "Client"])
    expect(tab.pane.locator(".statement mark")).to_have_count(3)

    def colour():
        bar = tab.pane.get_by_role("row", name="Has the words searched for").locator("i")
        return bar.evaluate("bar => getComputedStyle(bar).backgroundColor")

    first = colour()
    tab.open(q="花生 thread:t")
    tab.page.reload()
    expect(tab.rows.locator("mark")).to_have_text(["花生"])
    assert colour() == first


def test_every_part_in_the_manual_has_a_plain_phrase(tab):
    manual = (ROOT / "docs/ranking.md").read_text(encoding="utf-8")
    table = manual.partition("## The parts")[2].partition("\n## ")[0]
    parts = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"(?m)^\|([^|]+)", table)))
    assert "text" in parts
    tab.open()
    phrases = tab.page.evaluate(
        """async (parts) => {
          const { breakdown } = await import("/ui/score.js");
          const contributions = parts.map((source) => ({ source, score: 1 }));
          const table = breakdown({ score: parts.length, contributions });
          return [...table.querySelectorAll("tbody th")].map((cell) => cell.textContent);
        }""",
        parts,
    )
    assert len(set(phrases) - set(parts)) == len(set(parts))


def test_the_place_far_down_a_list_is_kept(any_tab, client):
    tab = any_tab
    client.remember_many(
        {"value": f"note {n}.", "topics": [f"t{n}"], "said": f"{n + 1}d"} for n in range(90)
    )
    tab.open()
    for count in (50, 75):
        tab.press("Show more")
        expect(tab.rows).to_have_count(count)
    row = tab.rows.filter(has_text="note 60.")
    row.evaluate("row => row.scrollIntoView({ block: 'center' })")
    top = row.bounding_box()["y"]

    def is_in_place():
        expect(row).to_be_in_viewport()
        tab.settle()
        return row.bounding_box()["y"] == pytest.approx(top, abs=2)

    tab.page.locator("#results").get_by_role("link", name="t61").click()
    expect(tab.rows).to_have_count(1)
    tab.page.go_back()
    assert is_in_place()
    tab.page.reload()
    assert is_in_place()
    tab.rows.filter(has_text="note 61.").click()
    tab.press("Forget")
    tab.press("Erase")
    expect(tab.rows.nth(61)).to_have_text("note 62.")
    expect(tab.rows.nth(61)).to_be_focused()
    assert is_in_place()


def test_projects_are_listed_latest_first_and_enter_opens_a_listed_one(tab, start_server):
    tab.server = start_server()
    with fraise.FraiseClient(tab.server.url) as client:
        for graph in ("work", "github.com/acme/site", "shop-3fa91c07"):
            client.remember(f"in {graph}", graph=graph)
    tab.page.goto(f"{tab.server.url}/ui")
    expect(tab.page.locator("#graph-name")).to_have_text("shop")
    tab.keys.press("g")
    names = ["shop 3fa91c07", "acme/site github.com", "work"]
    expect(tab.dialog.locator("li bdi")).to_have_text(names)
    tab.press("Cancel")
    with tab.slow():
        tab.keys.type("gwor\n")
    expect(tab.rows).to_have_text(["in work"])
    tab.keys.type("gwor")
    tab.dialog.get_by_role("button", name="wor Start a new graph").click()
    expect(tab.page.get_by_text("Nothing remembered yet")).to_be_visible()


def test_a_key_whose_graphs_are_all_empty_gets_a_usable_page(tab, locked):
    tab.server, keys = locked
    tab.page.goto(f"{tab.server.url}/ui")
    tab.unlock(keys["new"])
    tab.press("Choose a graph")
    tab.keys.type("new/site\n")
    tab.press("Add the first fact")
    tab.fill("Fact", "a start")
    tab.press("Remember")
    expect(tab.rows).to_have_text(["a start"])
