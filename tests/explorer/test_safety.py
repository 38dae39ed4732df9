"""A second tap does nothing, a draft is never dropped unasked, and a wrong correction is undone."""

import pytest
from playwright.sync_api import expect

import fraise

PASSWORD = "k7x91Qz4w"

pytestmark = pytest.mark.filterwarnings("ignore:the fact seems to hold a secret")


def filed(client):
    return {hit.value: (hit.topics, hit.pinned) for hit in client.recall(since="1000d")}


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_tap_on_erase_as_it_appears_erases_nothing(any_tab, client):
    tab = any_tab
    tab.page.clock.install()
    tab.open(fact=client.remember("precious"))
    tab.settle()
    tab.stop_time()
    tab.press("Forget")
    expect(tab.dialog).to_contain_text("1 fact")
    for _ in range(3):
        tab.touch(*middle(tab.dialog.get_by_role("button", name="Erase")))
        tab.page.clock.run_for(550)
    tab.page.clock.resume()
    tab.press("Cancel")
    assert list(filed(client)) == ["precious"]
    assert not [query for query in tab.statements if query.startswith("forget")]


@pytest.mark.parametrize("label", ["Not a secret", "Erase…"])
def test_a_second_press_does_nothing_to_the_next_card(any_tab, client, label):
    tab = any_tab
    client.remember_many({"value": f"password={PASSWORD}{n}", "thread": "t"} for n in range(3))
    tab.page.clock.install()
    tab.open(page="review")
    first = tab.cards.first.get_by_role("button", name=label)
    expect(first).to_be_enabled()
    tab.stop_time()
    spot = middle(first)
    tab.touch(*spot)
    if label == "Erase…":
        expect(tab.dialog).to_contain_text("1 fact")
        tab.dialog.get_by_role("button", name="Erase").press("Enter")
    expect(tab.cards).to_have_count(2)
    tab.page.clock.run_for(550)
    tab.touch(*spot)
    tab.keys.press("x")
    tab.page.clock.resume()
    expect(first).to_be_enabled()
    expect(tab.cards).to_have_count(2)
    expect(tab.dialog).to_have_count(0)


@pytest.mark.parametrize(
    ("label", "version", "writes"),
    [
        ("Forget", "new", 0),
        ("Forget all", None, 0),
        ("Supersede", "new", 0),
        ("Pin", "new", 1),
        ("Restore", "old", 1),
        ("Revert to this", "old", 1),
    ],
)
def test_a_double_tap_acts_once(any_tab, client, label, version, writes):
    tab = any_tab
    ids = {"old": client.remember(f"the router's password is {PASSWORD}", topics=["lan"])}
    ids["new"] = client.remember(f"its password is now {PASSWORD}2", replaces=ids["old"])
    # Start intercepting before the page opens, or a request sent right after could go unnoticed.
    tab.page.route("**/api/v1/**", lambda route: route.fallback())
    tab.open(topic="lan", fact=ids.get(version, ""))
    button = tab.page.get_by_role("button", name=label, exact=True)
    expect(button).to_be_enabled()
    tab.settle()
    spot = middle(button)
    with tab.slow():
        tab.touch(*spot)
        tab.touch(*spot)
    expect(tab.toast.locator("p") if writes else tab.page.locator("dialog").first).to_be_visible()
    tab.settle()
    assert tab.page.locator("dialog").count() == 1 - writes
    sent = [query for query in tab.statements if query.startswith(("remember", "forget"))]
    assert len(sent + [url for url in tab.requested if "/restore" in url]) == writes


def test_a_double_click_does_not_follow_what_the_first_click_drew(tab, client):
    client.remember("one", topics=["a"], entities=["b"])
    tab.open(topic="a", entity="b")
    chips = tab.page.locator("#filters a")
    tab.page.mouse.move(*middle(chips.first))
    for count in (1, 2):
        tab.page.mouse.down(click_count=count)
        tab.page.mouse.up(click_count=count)
        expect(chips).to_have_text(["b"])
    assert "entity=b" in tab.page.evaluate("location.hash")


def test_cancel_and_reload_ask_before_dropping_a_draft(any_tab):
    tab = any_tab
    asked = []
    tab.page.on("dialog", lambda question: asked.append(question.type) or question.dismiss())
    tab.open()
    tab.press("Add fact")
    tab.fill("Fact", "half a thought")
    tab.press("Cancel")
    tab.press("Keep writing")
    tab.page.evaluate("location.reload()")
    expect(tab.dialog.get_by_label("Fact", exact=True)).to_have_value("half a thought")
    tab.press("Cancel")
    tab.press("Drop it")
    tab.box.fill("remember 'typed and not sent'")
    tab.page.evaluate("location.reload()")
    expect(tab.box).to_have_value("remember 'typed and not sent'")
    assert asked == ["beforeunload"] * 2


def test_a_typed_write_outlives_a_change_of_search(any_tab, client):
    tab = any_tab
    client.remember("the parrot talks")
    tab.open()
    tab.search("parrot")
    expect(tab.page.get_by_role("heading", name="Best matches")).to_be_visible()
    tab.box.fill("remember 'typed and not sent'")
    tab.page.go_back()
    expect(tab.page.get_by_role("heading", name="All facts")).to_be_visible()
    expect(tab.box).to_have_value("remember 'typed and not sent'")


def test_a_refused_draft_is_saved_with_another_key(any_tab, locked):
    tab = any_tab
    tab.server, keys = locked
    tab.graph = f"theirs-{tab.graph}"
    tab.open()
    tab.unlock(keys["reader"])
    tab.press("Add fact")
    tab.fill("Fact", "worth keeping")
    tab.press("Remember")
    tab.press("Use another key")
    tab.unlock(keys["all"])
    tab.press("Remember")
    expect(tab.pane.locator(".statement")).to_have_text("worth keeping")


def test_a_wrong_supersede_or_merge_is_undone_in_one_step(any_tab, client):
    tab = any_tab
    client.remember("the choir meets on Mondays", said="30d", topics=["choir"], pin=True)
    client.remember("the choir meets on Fridays", topics=["rooms"])
    client.remember("Money is kept as whole cents", topics=["billing"], said="5d")
    client.remember("money is kept as whole cents.", topics=["style"])
    client.remember("We left Jenkins for Buildkite", said="9d")
    client.remember("we left Sentry for Rollbar")
    before = filed(client)
    tab.open(page="review")
    for label in ("Supersede the older", "Merge 2 facts"):
        tab.press(label)
        expect(tab.cards).to_have_count(1)
        assert len(filed(client)) == 5
        tab.press("Undo")
        expect(tab.cards).to_have_count(2)
        assert filed(client) == before


def test_an_earlier_version_is_restored_or_reverted_to_from_its_history(any_tab, client):
    tab = any_tab
    old = client.remember("we left Jenkins", topics=["ci"], said="9d")
    client.remember("we left Sentry", topics=["errors"])
    client.remember("we left Sentry", replaces=old)
    tab.open(fact=old)
    tab.press("Restore")
    expect(tab.rows).to_have_count(2)
    assert filed(client) == {
        "we left Jenkins": (["ci"], False),
        "we left Sentry": (["errors"], False),
    }

    tab.press("Supersede")
    tab.fill("New version", "a slip")
    tab.press("Remove ci")
    tab.press("Supersede", tab.dialog)
    expect(tab.pane.locator(".statement")).to_have_text("a slip")
    tab.press("Undo")
    expect(tab.pane.locator(".statement")).to_have_text("we left Jenkins")
    assert filed(client)["we left Jenkins"] == (["ci"], False)
    tab.pane.locator(".history a", has_text="a slip").click()
    tab.press("Revert to this")
    expect(tab.rows).to_contain_text(["a slip", "we left Sentry"])


def test_a_secret_is_masked_until_it_is_asked_for(any_tab, client):
    tab = any_tab
    client.remember(f"the router's password is {PASSWORD}", topics=["lan"])
    client.remember("the shop's database", meta={"password": PASSWORD})
    tab.open(page="review")
    for at in (0, 1):
        tab.cards.nth(at).get_by_role("link").click()
        expect(tab.pane.get_by_role("button", name="Show the secret")).to_be_visible()
        assert PASSWORD not in tab.page.content()
        tab.press("Show the secret")
        expect(tab.pane).to_contain_text(PASSWORD)
        tab.press("Close")
    tab.open(topic="lan")
    expect(tab.rows).to_have_text(["the router's password is [masked password]"])
    tab.rows.first.click()
    tab.press("Supersede")
    expect(tab.dialog.get_by_label("New version")).to_have_value(
        f"the router's password is {PASSWORD}"
    )


def test_the_review_covers_the_users_own_graph(any_tab, start_server):
    tab = any_tab
    tab.server = start_server()
    with fraise.FraiseClient(tab.server.url, graph="me") as client:
        client.remember(f"my password is {PASSWORD}")
        tab.open(page="review")
        expect(tab.cards).to_contain_text(["@me"])
        tab.press("Erase…")
        tab.press("Erase", tab.dialog)
        expect(tab.page.get_by_text("Nothing to review")).to_be_visible()
        assert client.describe().facts == 0
