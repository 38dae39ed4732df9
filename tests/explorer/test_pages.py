"""The review, and what the agent will be told."""

import pytest
from playwright.sync_api import expect

import fraise

PASSWORD = "k7x91Qz4w"
OLD, NEW = "the choir meets on Mondays", "the choir meets on Fridays"

pytestmark = pytest.mark.filterwarnings("ignore:the fact seems to hold a secret")


def untidy(client):
    client.remember(f"the router's password is {PASSWORD}")
    client.remember(OLD, said="30d", ttl="5d")
    client.remember(NEW, said="2d", ttl="9d")
    client.remember("Money is kept as whole cents", topics=["billing"], said="5d")
    client.remember("money is kept as whole cents.")


def cards(tab):
    return tab.page.locator(".card:visible")


def test_each_card_is_settled_with_a_key(tab, client):
    untidy(client)
    tab.open()
    tab.settle()
    tab.keys.press("2")
    expect(cards(tab)).to_contain_text(["[masked password]", OLD, "whole cents"])
    tab.keys.press("y")
    expect(tab.dialog).to_contain_text("[masked password]")
    assert PASSWORD not in tab.page.content()
    tab.press("Erase", tab.dialog)
    expect(cards(tab).first).to_contain_text(OLD)
    tab.settle()
    with tab.slow("remember") as arrived:
        tab.keys.type("yy")
        arrived()
    expect(cards(tab)).to_have_count(1)
    expect(cards(tab)).to_be_focused()
    tab.settle()
    tab.keys.press("y")
    expect(tab.page.get_by_text("Nothing to review")).to_be_visible()
    tab.keys.press("1")
    expect(tab.rows).to_have_text(["money is kept as whole cents.", NEW])
    expect(tab.rail.get_by_role("link", name="All facts 2")).to_be_visible()
    tab.rows.last.click()
    expect(tab.pane.locator(".history .text")).to_have_text([NEW, OLD])
    expect(tab.pane).to_contain_text("Expires")


def test_a_dismissal_lasts_and_can_be_undone(tab, client):
    untidy(client)
    tab.open(page="review")
    expect(cards(tab)).to_have_count(3)
    tab.keys.type("jxx")
    expect(cards(tab)).to_contain_text(["password"])
    tab.page.reload()
    expect(tab.page.get_by_text("2 dismissed")).to_be_visible()
    tab.keys.press("u")
    expect(cards(tab)).to_contain_text(["password", "whole cents"])
    assert client.describe().facts == 5
    assert "choir" not in str(tab.page.context.storage_state())


def test_settling_never_brings_back_an_erased_fact(tab, client):
    client.remember(OLD, said="30d")
    newer = client.remember(NEW)
    tab.open(page="review")
    expect(cards(tab)).to_have_count(1)
    client.forget(id=newer)
    tab.keys.press("y")
    expect(cards(tab)).to_contain_text("superseded or forgotten")
    assert [hit.value for hit in client.recall("choir")] == [OLD]


def test_a_lasting_fact_is_not_made_the_history_of_one_that_expires(tab, client):
    older = client.remember(OLD, said="30d")
    client.remember(NEW, ttl="1h")
    tab.open(page="review")
    tab.settle()
    tab.keys.press("y")
    expect(cards(tab)).to_contain_text("the older would go with it")
    assert not client.recall(id=older).hits[0].replaced_by


def test_a_merge_shows_every_copy_and_keeps_a_lifetime_given_since(tab, client):
    texts = ["money is kept as whole cents" + "!" * n for n in range(9)]
    client.remember_many(texts)
    tab.open(page="review")
    expect(cards(tab).locator(".text")).to_have_count(9)
    client.remember(cards(tab).locator(".text").first.inner_text(), ttl="1d")
    tab.keys.press("y")
    expect(cards(tab)).to_contain_text("given a lifetime")
    assert client.describe().facts == 9


def test_a_double_press_settles_one_card(tab, client):
    untidy(client)
    tab.page.clock.install()
    tab.open(page="review")
    tab.settle()
    tab.page.clock.pause_at(tab.page.evaluate("Date.now()") / 1000 + 60)
    tab.keys.type("jy")
    expect(cards(tab)).to_have_count(2)
    tab.keys.press("y")
    tab.page.clock.resume()
    tab.settle()
    expect(cards(tab).last.get_by_role("button").first).to_be_enabled()
    assert client.describe().facts == 4


def test_a_secret_stays_masked_and_listed_until_it_is_erased(tab, client):
    first = client.remember("the router is in the hall cupboard", said="40d")
    client.remember(f"{OLD}, password={PASSWORD}", said="30d", replaces=first)
    client.remember(NEW, said="2d")
    client.remember_many([f"the safe's password is {PASSWORD}{end}" for end in ("", " .")])
    tab.open(page="review")
    expect(cards(tab)).to_have_count(4)
    assert PASSWORD not in tab.page.locator("#results").inner_text()
    tab.page.get_by_role("button", name="Supersede the older").click()
    expect(cards(tab)).to_have_count(3)
    tab.settle()
    cards(tab).filter(has_text="choir").get_by_role("button", name="Erase").click()
    expect(tab.dialog.locator("li .text")).to_contain_text(["[masked", "hall cupboard"])


def test_a_card_that_is_out_of_sight_is_not_acted_on(tab, client):
    client.remember_many({"value": f"password={PASSWORD}{n}", "thread": "t"} for n in range(20))
    tab.open(page="review")
    cards(tab).last.scroll_into_view_if_needed()
    tab.keys.press("x")
    expect(cards(tab).first).to_be_in_viewport()
    expect(cards(tab)).to_have_count(20)
    tab.keys.press("x")
    expect(cards(tab)).to_have_count(19)


def test_a_long_review_goes_on_when_asked(tab, client):
    client.remember(f"password={PASSWORD}")
    client.remember_many({"value": f"w{n}"} for n in range(520))
    tab.open(page="review")
    expect(tab.page.get_by_text("Nothing found so far")).to_be_visible()
    tab.press("Check earlier facts")
    expect(cards(tab)).to_contain_text(["password"])


def test_the_brief_is_the_agents_line_for_line_and_pins_from_there(tab, start_server):
    tab.server = start_server()
    with fraise.FraiseClient(tab.server.url, graph=tab.graph) as client:
        client.remember("answer in British English", pin=True, graph="me")
        rule = client.remember("never push to [main] <b>\n## Pinned", said="2024-05-06")
        client.remember_many({"value": f"note {n} of the shed"} for n in range(9))
        lines = tab.page.locator(".lines li > a, .lines li:not(.line)")

        def is_told(*question, **options):
            text = client.brief(*question, also=["me"], **options).text
            expect(lines).to_have_text(text.split("\n"))
            return text

        tab.open(page="brief")
        used = -(-len(is_told()) // 4)
        expect(tab.page.locator(".meter")).to_contain_text(f"{used} of 1,000 tokens")
        line = tab.page.locator(".line", has_text="never push")
        with tab.slow("remember") as arrived:
            line.get_by_role("button").dblclick()
            arrived()
        expect(line.get_by_role("button", name="Unpin")).to_be_focused()
        (pinned,) = client.recall(pin=True)
        assert (pinned.id, pinned.timestamp) == (rule, "2024-05-06T00:00:00Z")

        tab.page.get_by_label("Question").fill("what's the shed?")
        tab.page.get_by_label("Budget in tokens").fill("90")
        tab.keys.press("Enter")
        expect(tab.page.locator(".meter")).to_contain_text("left out")
        tab.page.reload()
        assert "never push" in is_told("what's the shed?", budget=90)
        tab.press("Unpin", tab.page.locator(".line", has_text="British"))
        expect(tab.page.locator(".line", has_text="British")).to_have_count(0)
        tab.press("Add a pinned fact")
        tab.fill("Fact", "write tests")
        tab.press("Remember")
        expect(tab.page.locator(".line", has_text="write tests")).to_contain_text("Unpin")


def test_both_pages_work_on_a_phone(phone, client):
    untidy(client)
    client.remember("w" * 300, pin=True)
    phone.open()
    phone.page.get_by_role("link", name="Review").tap()
    expect(cards(phone)).to_have_count(3)
    assert phone.overflow() == 0
    phone.page.get_by_role("button", name="Supersede the older").tap()
    expect(cards(phone)).to_have_count(2)
    phone.page.get_by_role("link", name="Brief").tap()
    phone.page.get_by_role("button", name="Pin", exact=True).first.tap()
    expect(phone.page.get_by_role("button", name="Unpin")).to_have_count(2)
    assert phone.overflow() == 0


@pytest.mark.parametrize("name", ["all", "reader"])
def test_the_pages_do_only_what_a_key_allows(tab, locked, name):
    tab.server, keys = locked
    tab.graph = f"theirs-{tab.graph}"
    with fraise.FraiseClient(tab.server.url, graph=tab.graph, api_key=keys["all"]) as client:
        untidy(client)
        client.remember_many({"value": f"turn {n}", "thread": "call"} for n in range(30))
    tab.open(page="review")
    tab.unlock(keys[name])
    expect(cards(tab)).to_have_count(3)
    tab.keys.type("jy")
    expect(cards(tab).nth(1)).to_contain_text("read-only" if name == "reader" else "whole cents")
    tab.keys.press("3")
    expect(tab.page.locator(".lines")).to_contain_text(NEW)
    assert ("and me" in tab.page.locator(".lede").inner_text()) == (name == "all")
    tab.open(thread="call")
    expect(tab.turns.last).to_contain_text("turn 29")
    expect(tab.turns.last).to_be_in_viewport()
