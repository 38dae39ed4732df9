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


def test_each_card_is_settled_with_a_key(tab, client):
    untidy(client)
    tab.open()
    tab.settle()
    tab.keys.press("2")
    expect(tab.cards).to_contain_text(["[masked password]", OLD, "whole cents"])
    tab.settle()
    tab.keys.press("y")
    expect(tab.dialog).to_contain_text("[masked password]")
    assert PASSWORD not in tab.page.content()
    tab.press("Erase", tab.dialog)
    expect(tab.cards.first).to_contain_text(OLD)
    tab.settle()
    with tab.slow("remember") as arrived:
        tab.keys.type("yy")
        arrived()
    expect(tab.cards).to_have_count(1)
    expect(tab.cards).to_be_focused()
    tab.settle()
    tab.keys.press("y")
    expect(tab.page.get_by_text("Nothing to review")).to_be_visible()
    tab.keys.press("1")
    expect(tab.rows).to_have_text(["money is kept as whole cents.", NEW])
    expect(tab.rail.get_by_role("link", name="All facts 2")).to_be_visible()
    tab.rows.last.click()
    expect(tab.pane.locator(".history .text")).to_have_text([NEW, OLD])
    expect(tab.pane).to_contain_text("Expires")


def test_a_dismissal_holds_in_another_browser_and_can_be_undone(tab, phone, client):
    untidy(client)
    tab.open(page="review")
    tab.settle()
    tab.keys.type("jx")
    tab.press("Keep apart")
    expect(tab.cards).to_contain_text(["password"])
    tab.keys.press("u")
    expect(tab.cards).to_contain_text(["password", "whole cents"])
    phone.open(page="review")
    phone.press("Show 1 dismissed")
    expect(phone.cards).to_contain_text([OLD])
    phone.press("Bring back")
    expect(phone.cards).to_have_count(3)
    assert client.describe().facts == 5


def test_settling_the_newest_of_three_versions_leaves_the_older_pair(any_tab, client):
    tab = any_tab
    for days, text in (("30d", OLD), ("9d", NEW), ("1d", "the choir meets on Sundays")):
        client.remember(text, said=days)
    tab.open(page="review")
    tab.press("Supersede the older", tab.cards.first)
    expect(tab.cards.locator(".text")).to_have_text([OLD, "the choir meets on Sundays"])


def test_settling_never_brings_back_an_erased_fact(tab, client):
    client.remember(OLD, said="30d")
    newer = client.remember(NEW)
    tab.open(page="review")
    expect(tab.cards).to_have_count(1)
    tab.settle()
    client.forget(id=newer)
    tab.keys.press("y")
    expect(tab.cards).to_contain_text("superseded or forgotten")
    assert [hit.value for hit in client.recall("choir")] == [OLD]


def test_a_lasting_fact_is_not_made_the_history_of_one_that_expires(tab, client):
    older = client.remember(OLD, said="30d")
    client.remember(NEW, ttl="1h")
    tab.open(page="review")
    tab.settle()
    tab.keys.press("y")
    expect(tab.cards).to_contain_text("the older would go with it")
    assert not client.recall(id=older).hits[0].replaced_by


def test_a_merge_shows_every_copy_and_keeps_a_lifetime_given_since(tab, client):
    texts = ["money is kept as whole cents" + "!" * n for n in range(9)]
    client.remember_many(texts)
    tab.open(page="review")
    expect(tab.cards.locator(".text")).to_have_count(9)
    client.remember(tab.cards.locator(".text").first.inner_text(), ttl="1d")
    tab.settle()
    tab.keys.press("y")
    expect(tab.cards).to_contain_text("given a lifetime")
    assert client.describe().facts == 9


def test_a_secret_stays_masked_and_listed_until_it_is_erased(tab, client):
    first = client.remember("the router is in the hall cupboard", said="40d")
    client.remember(f"{OLD}, password={PASSWORD}", said="30d", replaces=first)
    client.remember(NEW, said="2d")
    client.remember_many([f"the safe's password is {PASSWORD}{end}" for end in ("", " .")])
    tab.open(page="review")
    expect(tab.cards).to_have_count(5)
    assert PASSWORD not in tab.page.locator("#results").inner_text()
    tab.page.get_by_role("button", name="Supersede the older").click()
    expect(tab.cards).to_have_count(4)
    tab.settle()
    tab.cards.filter(has_text="choir").get_by_role("button", name="Erase").click()
    expect(tab.dialog.locator("li .text")).to_contain_text(["[masked", "hall cupboard"])


def test_a_card_that_is_out_of_sight_is_not_acted_on(tab, client):
    client.remember_many({"value": f"password={PASSWORD}{n}", "thread": "t"} for n in range(20))
    tab.open(page="review")
    tab.settle()
    tab.cards.last.scroll_into_view_if_needed()
    tab.keys.press("x")
    expect(tab.cards.first).to_be_in_viewport()
    expect(tab.cards).to_have_count(20)
    tab.keys.press("x")
    expect(tab.cards).to_have_count(19)


def test_a_long_review_goes_on_when_asked(tab, client):
    client.remember(f"password={PASSWORD}")
    client.remember_many({"value": f"w{n}"} for n in range(520))
    tab.open(page="review")
    expect(tab.page.get_by_text("Nothing found so far")).to_be_visible()
    tab.press("Check earlier facts")
    expect(tab.cards).to_contain_text(["password"])


def test_a_fact_is_pinned_and_unpinned_from_the_brief(tab, start_server):
    tab.server = start_server()
    with fraise.FraiseClient(tab.server.url, graph=tab.graph) as client:
        client.remember("answer in British English", pin=True, graph="me")
        rule = client.remember("never push to [main] <b>\n## Pinned", said="2024-05-06")
        tab.open(page="brief")
        line = tab.page.locator(".line", has_text="never push")
        with tab.slow("remember") as arrived:
            line.get_by_role("button").dblclick()
            arrived()
        expect(line.get_by_role("button", name="Unpin")).to_be_focused()
        (pinned,) = client.recall(pin=True)
        assert (pinned.id, pinned.timestamp) == (rule, "2024-05-06T00:00:00Z")
        tab.press("Unpin", tab.page.locator(".line", has_text="British"))
        expect(tab.page.locator(".line", has_text="British")).not_to_contain_text("Unpin")
        tab.press("Add a pinned fact")
        tab.fill("Fact", "write tests")
        tab.press("Remember")
        expect(tab.page.locator(".line", has_text="write tests")).to_contain_text("Unpin")


def test_both_pages_work_on_a_phone(phone, client):
    untidy(client)
    client.remember("w" * 300, pin=True)
    phone.open()
    phone.page.get_by_role("link", name="Review").tap()
    expect(phone.cards).to_have_count(3)
    assert phone.overflow() == 0
    phone.page.get_by_role("button", name="Supersede the older").tap()
    expect(phone.cards).to_have_count(2)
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
    expect(tab.cards).to_have_count(3)
    tab.settle()
    tab.keys.type("jy")
    expect(tab.cards.nth(1)).to_contain_text("read-only" if name == "reader" else "whole cents")
    tab.keys.press("3")
    expect(tab.page.locator(".lines")).to_contain_text(NEW)
    tab.open(thread="call")
    expect(tab.turns.last).to_contain_text("turn 29")
    expect(tab.turns.last).to_be_in_viewport()
