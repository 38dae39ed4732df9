"""A new version keeps what it should, and erasing says what it leaves."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect


def current(tab):
    """The graph's only current fact, as it is exported."""
    lines = tab.server.request("GET", f"/api/v1/export?graph={tab.graph}").body.splitlines()
    (record,) = [one for one in map(json.loads, lines[1:-1]) if "replaced_by" not in one]
    return record


def days_left(record):
    return round((datetime.fromisoformat(record["expires"]) - datetime.now(UTC)) / timedelta(1), 1)


def test_a_new_version_keeps_the_lifetime_and_the_source(tab, client):
    tab.open(fact=client.remember("the code is 4711", source="notes.md", ttl="730h"))
    expect(tab.pane).to_contain_text("Expires")
    tab.press("Supersede")
    expect(tab.dialog.get_by_label("Forget after")).to_have_value("30d")
    expect(tab.dialog.get_by_label("Source")).to_have_value("notes.md")
    tab.fill("New version", "the code is 1147")
    tab.press("Supersede", tab.dialog)
    expect(tab.rows).to_have_text(["the code is 1147"])
    assert (current(tab)["source"], days_left(current(tab))) == ("notes.md", 30.4)

    tab.press("Pin")
    expect(tab.pane.locator(".badge.pinned")).to_be_visible()
    assert days_left(current(tab)) == 30.4

    for typed, shown in (("3d", "30d"), ("", "3d")):
        tab.press("Refile")
        expect(tab.dialog.get_by_label("Forget after")).to_have_value(shown)
        tab.fill("Forget after", typed)
        tab.press("Refile", tab.dialog)
        expect(tab.dialog).to_have_count(0)
        tab.settle()
    assert "expires" not in current(tab)
    assert (current(tab)["source"], current(tab)["pinned"]) == ("notes.md", True)


def test_topics_and_entities_are_changed_and_removed(tab, client):
    text = "two\r\nlines"
    tab.open(fact=client.remember(text, topics=["misc"], entities=["acme"], said="2024-05-06"))
    tab.press("Refile")
    tab.press("Refile", tab.dialog)
    expect(tab.dialog).to_contain_text("Nothing has been changed")
    tab.press("Remove misc")
    tab.press("Remove acme")
    tab.dialog.get_by_label("Topics").press_sequentially("账单，发票、tax")
    tab.press("Refile", tab.dialog)
    expect(tab.pane.locator(".chip")).to_have_text(["账单", "发票", "tax"])
    assert (current(tab)["text"], current(tab)["said"]) == (text, "2024-05-06T00:00:00Z")

    tab.press("Supersede", tab.pane)
    tab.fill("New version", "one line")
    for name in ("账单", "发票", "tax"):
        tab.press(f"Remove {name}")
    tab.press("Supersede", tab.dialog)
    expect(tab.pane.locator(".statement")).to_have_text("one line")
    assert "topics" not in current(tab)


def test_a_new_version_keeps_what_an_agent_has_added_meanwhile(tab, client):
    tab.open(fact=client.remember("we deploy on Tuesdays", topics=["ci"]))
    tab.press("Supersede")
    client.remember("we deploy on Tuesdays", topics=["release"], entities=["ann"], source="wiki")
    tab.fill("New version", "we deploy on Fridays")
    tab.press("Supersede", tab.dialog)
    expect(tab.rows).to_have_text(["we deploy on Fridays"])
    kept = [current(tab)[name] for name in ("topics", "entities", "source")]
    assert kept == [["ci", "release"], ["ann"], "wiki"]


def test_a_view_that_is_being_left_cannot_be_erased(tab, client):
    client.remember("we deploy on Tuesdays", topics=["ci"])
    tab.open(topic="ci")
    tab.settle()
    with tab.slow("recall") as arrived:
        tab.open(graph="another", topic="ci")
        arrived()
        tab.press("Forget all")
        expect(tab.dialog).to_have_count(0)


def test_erasing_an_entity_tells_of_the_facts_that_still_name_it(any_tab, client):
    tab = any_tab
    client.remember_many({"value": f"Ann's note {n}", "entities": ["Ann"]} for n in range(30))
    client.remember("Bo had lunch with ANN", entities=["bo"])
    old = client.remember("Ann wrote the report")
    client.remember("the annual report", replaces=old)
    tab.open(entity="ann")
    expect(tab.page.get_by_role("heading", name="ann", exact=True)).to_be_in_viewport()
    expect(tab.page.get_by_role("button", name="Forget all")).to_be_in_viewport()
    tab.press("Forget all")
    expect(tab.dialog).to_contain_text("2 other facts name “ann”")
    expect(tab.dialog.locator(".mentions .text")).to_have_text(
        ["Ann wrote the report", "Bo had lunch with ANN"]
    )
    tab.press("Cancel")
    tab.search("forget entity:Ann")
    expect(tab.page.locator("#results .mentions")).to_contain_text("Bo had lunch")
    tab.press("Forget…")
    tab.press("Erase")
    expect(tab.rows).to_have_text(["the annual report", "Bo had lunch with ANN"])


def test_a_keyed_fact_shows_its_author_and_expiry_and_is_edited_under_its_key(any_tab, locked):
    tab = any_tab
    tab.server, keys = locked
    tab.server.q(f"remember@{tab.graph} 'on the Free plan' key:plan ttl:30d", keys["all"])
    tab.open()
    tab.unlock(keys["all"])
    about = tab.page.locator(".facts .about")
    expect(about).to_contain_text(re.compile("by all.*plan.*Expires"))
    tab.rows.first.click()
    tab.press("Edit")
    tab.fill("New version", "on the Pro plan")
    tab.press("Save")
    expect(tab.pane.locator(".history .text")).to_have_text(["on the Pro plan", "on the Free plan"])
    (hit,) = tab.server.q(f"recall@{tab.graph} key:plan", keys["all"]).body["results"]["hits"]
    assert (hit["value"], "expires" in hit) == ("on the Pro plan", True)


@pytest.mark.parametrize("key", [None, "plan"])
@pytest.mark.parametrize(("ttl", "typed"), [("30d", ""), (None, "1h")])
def test_a_lifetime_changes_with_the_text_and_comes_back_with_undo(tab, client, key, ttl, typed):
    def stored():
        return [(hit.value, hit.key, bool(hit.expires)) for hit in client.recall(since="1d")]

    tab.open(fact=client.remember("on the Free plan", key=key, ttl=ttl, source="shop"))
    tab.press("Edit" if key else "Supersede")
    tab.fill("New version", "on the Pro plan")
    tab.fill("Forget after", typed)
    tab.press("Save" if key else "Supersede", tab.dialog)
    expect(tab.dialog).to_have_count(0)
    assert stored() == [("on the Pro plan", key, bool(typed))]
    tab.press("Undo")
    expect(tab.toast).to_have_text("Undone.")
    assert stored() == [("on the Free plan", key, bool(ttl))]


def test_a_keyed_fact_is_pinned_under_its_key(tab, client):
    tab.open(fact=client.remember("on the Free plan", key="plan"))
    tab.press("Pin")
    expect(tab.toast).to_contain_text("Pinned")
    assert [(hit.key, hit.pinned) for hit in client.recall(since="1d")] == [("plan", True)]


def test_a_keyed_fact_supersedes_an_older_one_under_its_key(tab, client):
    client.remember("the choir meets on Mondays", said="30d")
    client.remember("the choir meets on Fridays", key="rehearsal")
    tab.open(page="review")
    tab.press("Supersede the older")
    expect(tab.cards).to_have_count(0)
    assert current(tab)["key"] == "rehearsal"


def test_a_key_that_may_not_erase_corrects_a_fact_that_expires(tab, locked):
    tab.server, keys = locked
    fact = tab.server.q(f"remember@{tab.graph} 'on the Free plan' ttl:30d", keys["all"]).body["id"]
    tab.open(fact=fact)
    tab.unlock(keys["keeper"])
    tab.press("Supersede")
    tab.fill("New version", "on the Pro plan")
    tab.press("Supersede", tab.dialog)
    expect(tab.pane.locator(".statement")).to_have_text("on the Pro plan")
    expect(tab.pane).to_contain_text("Expires")
