import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect
from support import program

import fraise

HTML = """<img src=x onerror="document.title='run'"><script>alert(1)</script>' topic:'stray &amp;"""


def texts(client):
    return [hit.value for hit in client.recall(since="1000d")]


def add_search_supersede_and_forget(tab, client, first, second):
    tab.press("Add the first fact")
    tab.dialog.get_by_label("Fact", exact=True).fill(first)
    tab.dialog.get_by_label("Topics").fill("<b>it's</b>, two words")
    tab.dialog.get_by_label("Entities").fill("<i>")
    tab.press("Remember")
    expect(tab.rows).to_have_text([first])
    (hit,) = client.recall(since="1d")
    assert (hit.value, list(hit.topics)) == (first, ["<b>it's</b>", "two words"])

    tab.search("parrot")
    expect(tab.page.get_by_role("img", name="Score: words")).to_be_visible()
    expect(tab.pane.locator(".breakdown")).to_contain_text("Has the words")
    expect(tab.pane.locator(".chip")).to_have_text(["<b>it's</b>", "two words", "<i>"])

    tab.press("Supersede", tab.pane)
    expect(tab.dialog.get_by_label("New version")).to_have_value(first)
    tab.dialog.get_by_label("New version").fill(second)
    tab.press("Supersede", tab.dialog)
    expect(tab.pane.locator(".history .text")).to_have_text([second, first])
    expect(tab.rows).to_have_text([second])

    tab.press("Forget")
    expect(tab.dialog.locator(".text")).to_have_text([second, first])
    expect(tab.page.locator("body :is(script, img[src=x], .chip b, .chip i)")).to_have_count(0)
    assert texts(client) == [second]
    tab.press("Erase")
    expect(tab.page.locator("#toast")).to_contain_text("Forgot 2 facts")
    expect(tab.rows).to_have_count(0)
    assert texts(client) == []


def test_a_facts_whole_life_with_html_for_its_text_and_graph(tab, server):
    tab.graph = f"<u>{tab.graph}'&"
    tab.open()
    expect(tab.page.locator("#graph-name")).to_have_text(tab.graph)
    with fraise.FraiseClient(server.url, graph=tab.graph) as client:
        add_search_supersede_and_forget(tab, client, f"parrot {HTML}", f"{HTML}\nparrot")
    assert tab.page.title() == f"{tab.graph} · Fraise"


def test_a_facts_whole_life_with_a_key(tab, locked):
    tab.server, keys = locked
    tab.open()
    tab.unlock("ключ")
    expect(tab.dialog).to_contain_text("not a key")
    tab.unlock("wrong")
    expect(tab.dialog).to_contain_text("unknown or revoked")
    tab.unlock(keys["all"])
    with fraise.FraiseClient(tab.server.url, graph=tab.graph, api_key=keys["all"]) as client:
        add_search_supersede_and_forget(tab, client, "a blue parrot", "a green parrot")
    assert not any(keys["all"] in url for url in [*tab.requested, tab.page.url])
    assert keys["all"] not in str(tab.page.context.storage_state())
    tab.press("Sign out")
    expect(tab.dialog).to_contain_text("needs an API key")


def test_a_limited_key_opens_its_own_graph_and_cannot_write(tab, locked):
    tab.server, keys = locked
    for graph in ("theirs", "ours"):
        tab.server.q(f"remember@{graph} 'a fact of {graph}'", keys["all"])
    tab.page.goto(f"{tab.server.url}/ui/")
    tab.unlock(keys["reader"])
    expect(tab.rows).to_have_text(["a fact of theirs"])
    tab.press("Add fact")
    tab.dialog.get_by_label("Fact", exact=True).fill("kept in the form")
    tab.press("Remember")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("read-only")
    expect(tab.dialog.get_by_label("Fact", exact=True)).to_have_value("kept in the form")


def test_only_what_was_previewed_is_erased(tab, client):
    client.remember("one", topics=["old"])
    client.remember("other")
    tab.open()
    tab.search("forget topic:old")
    tab.press("Forget…")
    expect(tab.dialog.get_by_role("button", name="Cancel")).to_be_focused()
    client.remember("two", topics=["old"])
    tab.press("Erase")
    expect(tab.dialog).to_contain_text("nothing was erased")
    expect(tab.dialog.locator(".text")).to_have_text(["two", "one"])
    assert texts(client) == ["two", "other", "one"]
    tab.press("Erase")
    expect(tab.rows).to_have_text(["other"])


def test_a_link_never_writes(tab, client, graph):
    client.remember("precious")
    tab.open(q=f"forget@{graph} all:true")
    expect(tab.page.get_by_role("heading", name="Would be erased")).to_be_visible()
    tab.open(q="remember 'planted'")
    expect(tab.page.get_by_text("This statement writes")).to_be_visible()
    assert texts(client) == ["precious"]
    tab.box.press("Enter")
    expect(tab.rows).to_have_text(["planted", "precious"])


def test_the_form_sends_every_clause_and_survives_a_mistake(tab, client):
    tab.open(topic="a, b")
    tab.press("Add fact")
    tab.dialog.get_by_text("Thread, key, source and time").click()
    values = {"Fact": "hi", "Thread": "c'all", "Source": "a:b", "Said": "2024-05-06T07:08"}
    for label, value in (values | {"Forget after": "soon"}).items():
        tab.dialog.get_by_label(label, exact=True).fill(value)
    tab.press("Remember")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("does not suit “Forget after”")
    tab.dialog.get_by_label("Forget after").fill("30d")
    tab.press("Remember")
    expect(tab.rows).to_have_text(["hi"])
    (hit,) = client.recall(thread="c'all")
    assert (list(hit.topics), hit.source) == (["a, b"], "a:b")
    assert hit.timestamp == "2024-05-06T07:08:00Z"


def test_the_command_that_an_empty_graph_offers_works(tab):
    tab.graph = f"-{tab.graph} it's $HOME"
    tab.open()
    command = tab.page.locator(".welcome code").first.inner_text()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([program("sh"), "-c", command], env=os.environ | {"PATH": path}, check=True)
    tab.page.keyboard.press("r")
    expect(tab.rows).to_have_text(["we deploy on Tuesdays"])


def test_a_server_that_has_gone_is_reported_and_tried_again(tab, client):
    client.remember("the parrot")
    tab.open()
    tab.settle()
    tab.page.context.set_offline(True)
    try:
        tab.search("parrot")
        expect(tab.page.locator("#results")).to_contain_text("did not answer")
    finally:
        tab.page.context.set_offline(False)
    tab.press("Try again")
    expect(tab.rows).to_have_text(["the parrot"])
