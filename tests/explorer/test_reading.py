import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect


def test_each_score_is_shown_as_the_parts_that_the_server_gave(tab, client, graph):
    client.remember("the parrot is turquoise", topics=["birds"], said="200d")
    client.remember("the parrot eats seeds and fruit", said="2d")
    client.remember("the cat sleeps")
    tab.open()
    tab.search("what's the parrot's colour: (turquoise)?")
    expect(tab.rows).to_have_text(["the parrot is turquoise", "the parrot eats seeds and fruit"])
    sent = "explain recall@%s 'what''s the parrot''s colour: (turquoise)?'"
    best = tab.server.q(sent % graph).body["results"]["hits"][0]
    parts = sorted(best["contributions"], key=lambda part: -part["score"])
    assert parts[-1]["score"] < 0
    lines = tab.pane.locator("tbody tr")
    expect(lines).to_have_count(len(parts))
    assert [line.get_attribute("title") for line in lines.all()] == [p["source"] for p in parts]
    figures = tab.pane.locator(".figure").all_inner_texts()
    scores = [part["score"] for part in [*parts, best]]
    assert [float(text.replace("−", "-")) for text in figures] == pytest.approx(scores, abs=1e-3)
    bar = tab.page.locator(".bar").first
    gains = [part["score"] for part in parts if part["score"] > 0]
    taken_back = bar.locator("b").bounding_box()["width"] / bar.bounding_box()["width"]
    assert taken_back == pytest.approx(1 - best["score"] / sum(gains), abs=0.01)


def test_an_error_is_marked_at_its_column_and_can_be_repaired(tab, client):
    client.remember("remember the milk 🍓")
    tab.open()
    for text, column, token in [
        ("recall 🍓🍓 limit:5", 15, "limit"),
        ("🍓 milk top:0", 12, "0"),
        ("forget 𠮷milk", 12, "𠮷milk"),
    ]:
        tab.search(text)
        expect(tab.page.get_by_role("alert").last).to_contain_text(f"Column {column}:")
        expect(tab.page.locator(".notice mark")).to_have_text(token)
    tab.search("recall milk limit:5")
    tab.press("Try recall milk top:5")
    expect(tab.rows).to_have_count(1)
    tab.search("remember the milk")
    tab.press("Search as plain words")
    expect(tab.page.locator("#language")).to_be_hidden()
    expect(tab.rows).to_have_text(["remember the milk 🍓"])
    tab.search("recall milk topic:nowhere")
    expect(tab.page.locator(".warning mark")).to_have_text("nowhere")
    expect(tab.page.get_by_text("Nothing matches")).to_be_visible()


def test_browsing_by_topic_entity_and_thread(tab, client):
    client.remember_many(
        [{"value": f"invoice {n}", "topics": ["billing"], "said": f"{n + 1}d"} for n in range(30)]
        + [{"value": "acme pays an invoice", "entities": ["acme"]}]
        + [{"value": text, "thread": "Call"} for text in ("hello", "goodbye")]
    )
    tab.open()
    rail = tab.rail
    rail.get_by_role("link", name="billing 30").click()
    expect(tab.rows).to_have_text([f"invoice {n}" for n in range(25)])
    tab.press("Show more")
    expect(tab.rows).to_have_text([f"invoice {n}" for n in range(30)])
    expect(rail.locator("li a")).to_have_count(1)
    rail.get_by_role("searchbox").fill("call")
    rail.get_by_role("link", name="Call 2").click()
    expect(tab.turns.locator(".prose")).to_have_text(["hello", "goodbye"])
    rail.get_by_role("searchbox").fill("ACM")
    expect(rail.locator("li a")).to_have_count(1)
    rail.get_by_role("link", name="acme 1").click()
    tab.search("invoice")
    expect(tab.page.get_by_role("heading", name="Best matches")).to_be_visible()
    expect(tab.rows).to_have_text(["acme pays an invoice"])
    tab.page.get_by_label("Remove the filter acme").click()
    expect(tab.rows).to_have_count(25)
    tab.page.go_back()
    expect(tab.rows).to_have_count(1)
    tab.page.get_by_label("Remove the filter acme").click()
    tab.search("describe topic:billing")
    expect(tab.page.locator("#results .chip")).to_have_text(["billing30"])


def test_the_picture_leads_from_a_fact_to_its_neighbours(tab, client):
    start = client.remember("Noor owns checkout", topics=["team"], entities=["noor"])
    client.remember("Noor likes tea", topics=["drinks"], entities=["noor"])
    client.remember("unrelated", topics=["other"])
    tab.open(fact=start)
    picture = tab.pane.locator(".picture")
    expect(picture.get_by_role("link")).to_have_count(4)
    expect(picture.locator(".edge")).to_have_count(3)
    picture.get_by_label("entity: noor").click()
    expect(tab.rows).to_have_text(["Noor likes tea", "Noor owns checkout"])
    expect(picture.get_by_label("topic: drinks")).to_be_visible()
    picture.get_by_label("fact: Noor likes tea").click()
    expect(tab.pane.locator(".statement")).to_have_text("Noor likes tea")


@pytest.mark.parametrize("count", [60, 600], ids=["counted in the page", "counted by the server"])
def test_the_timeline_counts_every_fact_and_narrows_the_list(tab, client, count):
    first = datetime(2024, 1, 1, tzinfo=UTC)
    days = [first + timedelta(days=n % 20) for n in range(count)]
    client.remember_many({"value": f"note {n}", "said": day} for n, day in enumerate(days))
    tab.open()
    bars = tab.page.get_by_role("toolbar").get_by_role("button")
    expect(bars).to_have_count(20)
    labels = bars.evaluate_all("bars => bars.map(bar => bar.ariaLabel)")
    assert labels == [f"{day} Jan 2024: {count // 20} facts" for day in range(1, 21)]
    bars.nth(2).click()
    expect(tab.page.locator("#results header")).to_contain_text(f"{count // 20} facts")
    assert set(tab.page.locator("#results time").all_inner_texts()) == {"3 Jan 2024"}


def test_the_farthest_dates_and_a_huge_fact(tab, client):
    client.remember("first", said="0001-01-01")
    client.remember("long " * 100_000, said="9999-12-31")
    tab.open()
    expect(tab.rows).to_have_count(2)
    assert len(tab.rows.first.inner_text()) <= 400
    bars = tab.page.locator("#timeline button:enabled")
    expect(bars).to_have_count(2)
    bars.first.click()
    expect(tab.rows).to_have_text(["first"])


def test_a_history_is_whole_from_any_version(tab, client):
    first = client.remember("on Fridays", said="30d")
    second = client.remember("on Mondays", said="20d", replaces=first)
    client.remember("on Tuesdays", said="10d", replaces=second)
    tab.open(fact=first)
    versions = tab.pane.locator(".history .text")
    expect(versions).to_have_text(["on Tuesdays", "on Mondays", "on Fridays"])
    expect(tab.pane.get_by_role("button", name="Supersede")).to_have_count(0)
    versions.first.click()
    expect(tab.pane.get_by_role("button", name="Supersede")).to_be_visible()
    tab.search("recall fridays asof:25d")
    expect(tab.rows).to_have_text(["on Fridays"])
    tab.open(fact="nonsense")
    expect(tab.pane).to_contain_text("no such fact")


def test_graphs_are_picked_or_named_in_fql(tab, client, graph):
    client.remember("in the first")
    client.remember("in a name of digits", graph="90417")
    client.remember("in the third", graph=f"{graph}'s third")
    tab.open()
    tab.page.locator("#graph").click()
    tab.dialog.get_by_label("Name or number").fill("90417")
    tab.dialog.get_by_role("button", name=re.compile("90417.*stored")).click()
    expect(tab.rows).to_have_text(["in a name of digits"])
    tab.search(f"recall@'{graph}''s third' third")
    expect(tab.page.locator("#graph-name")).to_have_text(f"{graph}'s third")
    expect(tab.pane.locator(".statement")).to_have_text("in the third")
    tab.open(graph="999")
    expect(tab.page.locator("#results [role=alert]")).to_contain_text("999")


@pytest.mark.parametrize(("zone", "first"), [("Pacific/Auckland", "strings"), ("Mu", "brass")])
def test_dates_are_read_in_the_browsers_zone_if_the_server_knows_it(tab, client, zone, first):
    client.remember("rehearsal: strings", said="2026-03-18T08:00:00+13:00")
    client.remember("rehearsal: brass", said="2026-03-19T08:00:00+13:00")
    options = f"() => ({{ timeZone: '{zone}' }})"
    tab.page.add_init_script(f"Intl.DateTimeFormat.prototype.resolvedOptions = {options}")
    tab.open()
    tab.search("rehearsal on 18 March 2026")
    expect(tab.pane.locator("tbody th", has_text="time you named")).to_have_count(1)
    expect(tab.rows.first).to_have_text(f"rehearsal: {first}")
