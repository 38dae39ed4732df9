import re
import uuid
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

CODE = "def total(xs):\n\tif not xs:  # **none**\n\n\t\treturn '<b>' + " + "x" * 200


def say(client, texts, thread="call"):
    start = datetime(2025, 3, 1, tzinfo=UTC)
    return client.remember_many(
        {"value": text, "thread": thread, "said": start + timedelta(minutes=n)}
        for n, text in enumerate(texts)
    )


def test_a_conversation_opens_at_the_hit_and_goes_on_both_ways(any_tab, client):
    tab = any_tab
    texts = [f"turn {n}" for n in range(80)]
    texts[31] = "we chose larch " + "and talked on " * 40 + "to the end"
    say(client, texts)
    tab.open(q="larch")
    tab.rows.first.click()
    expect(tab.pane.locator(".context li")).to_contain_text(["turn 30", "larch", "turn 32"])
    tab.page.get_by_role("link", name="Read the conversation").click()
    hit, shown = tab.page.locator(".turns .hit"), tab.turns.locator(".prose")
    expect(shown).to_have_text(texts[12:51])
    expect(hit).to_be_in_viewport()
    tab.page.reload()
    expect(hit).to_be_in_viewport()
    expect(hit.locator("mark")).to_have_text("larch")
    tab.press("Earlier turns")
    expect(shown).to_have_text(texts[:51])
    expect(shown.nth(12)).to_be_in_viewport()
    expect(tab.page.get_by_text("starts here")).to_be_visible()
    tab.press("Later turns")
    expect(shown).to_have_count(70)
    tab.press("Later turns")
    expect(shown).to_have_text(texts)
    expect(tab.page.get_by_role("button", name=re.compile("turns"))).to_have_count(0)


def test_code_is_kept_as_written_and_a_session_goes_by_its_opening(any_tab, client):
    tab, session = any_tab, str(uuid.uuid4())
    answer = f"Assistant: **Use** `sum`, not 2**3**4:\n\n```python\n{CODE}\n```\nOr:\n~~~\ncut off"
    say(client, ["User: how do I add up?", answer], session)
    tab.open(thread=session)
    expect(tab.page.get_by_role("heading", name="how do I add up?")).to_be_visible()
    expect(tab.rail.locator("a.thread bdi")).to_have_text("how do I add up?")
    expect(tab.turns.locator(".speaker")).to_have_text(["User", "Assistant"])
    assert tab.turns.locator("pre").all_text_contents() == [CODE, "cut off"]
    expect(tab.turns.last.locator("p")).to_have_text(["Use sum, not 2**3**4:", "Or:"])
    assert tab.overflow() == 0


def test_a_block_of_code_ends_at_its_own_fence(tab, client):
    inner = "a\n    ```\nb"
    say(client, [f"```\n```\none\n```\n{inner}\n`````\ntwo"])
    tab.open(thread="call")
    expect(tab.turns.locator("p")).to_have_text(["one", "two"])
    assert tab.turns.locator("pre").all_text_contents() == ["", inner]


def test_a_corrected_turn_keeps_its_place_and_its_time(tab, client):
    texts = [f"turn {n}" for n in range(6)]
    ids = say(client, texts)
    texts[3] = "corrected by an agent"
    client.remember(texts[3], replaces=ids[3])
    tab.open(thread="call", at=ids[1])
    tab.settle()
    tab.keys.press("s")
    texts[1] = "corrected here"
    tab.fill("New version", texts[1])
    tab.press("Supersede", tab.dialog)
    expect(tab.turns.locator(".prose")).to_have_text(texts)
    expect(tab.page.locator(".turns .hit")).to_contain_text("1 Mar 2025, 00:01")
    tab.press("Pin")
    expect(tab.turns.nth(1)).to_contain_text("Pinned")
    tab.press("Forget")
    tab.press("Erase")
    expect(tab.turns.locator(".prose")).to_have_text([texts[0], *texts[2:]])
    tab.open(thread="call")
    expect(tab.turns.last).to_contain_class("start")


def test_a_link_to_a_thread_with_an_open_turn_or_a_period_shows_those(tab, client):
    ids = say(client, [f"turn {n}" for n in range(60)])
    tab.open(thread="call", fact=ids[5])
    expect(tab.pane.locator(".statement")).to_have_text("turn 5")
    expect(tab.turns.nth(5)).to_be_in_viewport()
    tab.open(thread="call", until="2025-03-01T00:02:00.000Z")
    expect(tab.rows).to_have_text(["turn 1", "turn 0"])
