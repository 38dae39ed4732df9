"""With slow requests and lost answers, the page does only what it says that it did."""

import pytest
from playwright.sync_api import expect


def texts(client):
    return [hit.value for hit in client.recall(since="1000d")]


@pytest.mark.parametrize("way", ["Cancel", "Escape", "Back"])
def test_nothing_is_erased_after_a_cancel(tab, client, way):
    client.remember("precious")
    tab.open()
    tab.rows.first.click()
    tab.press("Forget")
    expect(tab.dialog).to_contain_text("1 fact")
    with tab.slow("explain forget") as arrived:
        tab.press("Erase")
        arrived()
        {
            "Cancel": lambda: tab.press("Cancel"),
            "Escape": lambda: tab.keys.press("Escape"),
            "Back": tab.page.go_back,
        }[way]()
        expect(tab.dialog).to_have_count(0)
    # A later search gives the held request all the time that it needs.
    tab.search("precious")
    expect(tab.pane.locator(".breakdown")).to_be_visible()
    assert texts(client) == ["precious"]


def test_a_write_that_has_been_sent_cannot_seem_cancelled(tab, client):
    tab.open()
    tab.press("Add the first fact")
    tab.fill("Fact", "on its way")
    with tab.slow("remember") as arrived:
        tab.press("Remember")
        arrived()
        for _ in range(3):
            tab.keys.press("Escape")
        expect(tab.dialog).to_contain_text("can no longer be cancelled")
        expect(tab.dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    expect(tab.rows).to_have_text(["on its way"])
    tab.keys.press("f")
    with tab.slow("forget") as arrived:
        tab.press("Erase")
        arrived()
        tab.dialog.get_by_role("button", name="Cancel").click(force=True)
        expect(tab.dialog).to_be_visible()
    expect(tab.toast).to_contain_text("Forgot 1 fact")


def test_a_key_acts_on_the_selected_row_before_the_pane_has_caught_up(tab, client):
    client.remember_many({"value": text} for text in ("third", "second", "first"))
    tab.open()
    tab.settle()
    tab.keys.press("j")
    expect(tab.pane.locator(".statement")).to_have_text("first")
    with tab.slow("recall id:"):
        tab.keys.type("jf")
        expect(tab.dialog.locator(".text")).to_have_text(["second"])
        tab.press("Cancel")
        expect(tab.pane.get_by_role("button", name="Forget")).to_be_disabled()
        tab.keys.type("js")
        expect(tab.dialog.get_by_label("New version")).to_have_value("third")


def test_erase_waits_for_the_preview(tab, client):
    tab.open(fact=client.remember("precious"))
    tab.settle()
    with tab.slow("explain forget"):
        tab.keys.type("f")
        tab.keys.press("Tab")
        tab.keys.press("Enter")
        expect(tab.dialog.get_by_role("button", name="Erase")).to_be_disabled()
    expect(tab.dialog).to_contain_text("1 fact")
    assert texts(client) == ["precious"]


def test_escape_asks_before_it_drops_a_draft(tab):
    tab.open()
    tab.press("Add fact")
    tab.keys.press("Escape")
    expect(tab.dialog).to_have_count(0)
    tab.press("Add fact")
    tab.keys.type("half a")
    for _ in range(2):
        tab.keys.press("Escape")
        expect(tab.dialog.get_by_text("Drop this draft?")).to_be_visible()
        tab.keys.press("Escape")
    tab.keys.type(" thought")
    expect(tab.dialog.get_by_label("Fact", exact=True)).to_have_value("half a thought")
    tab.keys.press("Escape")
    tab.press("Drop it")
    expect(tab.dialog).to_have_count(0)


def test_going_back_under_the_form_leaves_a_true_message(tab, client, graph):
    tab.open(graph=f"{graph}-before")
    tab.open()
    expect(tab.page.locator("#graph-name")).to_have_text(graph)
    tab.press("Add fact")
    tab.fill("Fact", "where it was meant to go")
    tab.page.go_back()
    expect(tab.page.locator("#graph-name")).to_have_text(f"{graph}-before")
    tab.press("Remember")
    expect(tab.toast).to_have_text(f"Remembered. It is in the graph {graph}.")
    expect(tab.pane.locator(".statement")).to_have_text("where it was meant to go")
    assert texts(client) == ["where it was meant to go"]


def test_a_turn_whose_answer_was_lost_is_stored_once(tab, client):
    tab.open(thread="call")
    tab.press("Add fact")
    tab.fill("Fact", "from the form")
    tab.lose_answer("remember")
    tab.press("Remember")
    expect(tab.dialog).to_contain_text("may have gone through")
    tab.press("Remember")
    expect(tab.turns).to_have_count(1)
    tab.lose_answer("remember")
    tab.search("remember 'from the box' thread:call")
    expect(tab.page.locator("#complaint")).to_contain_text("did not answer")
    tab.box.press("Enter")
    expect(tab.rows).to_have_text(["from the box", "from the form"])


def test_a_correction_and_an_erasure_whose_answers_were_lost_can_be_sent_again(tab, client):
    tab.open(fact=client.remember("on Mondays", topics=["choir"]))
    tab.press("Supersede")
    tab.fill("New version", "on Fridays")
    tab.lose_answer("remember")
    tab.press("Supersede", tab.dialog)
    expect(tab.dialog).to_contain_text("did not answer")
    tab.press("Supersede", tab.dialog)
    expect(tab.pane.locator(".history .text")).to_have_text(["on Fridays", "on Mondays"])
    tab.press("Forget")
    tab.lose_answer("forget")
    tab.press("Erase")
    expect(tab.dialog).to_contain_text("may have gone through")
    tab.press("Erase")
    expect(tab.toast).to_have_text("Already forgotten.")
    expect(tab.rows).to_have_count(0)
