from playwright.sync_api import expect

from explorer.chromium import PHONE


def test_the_keyboard_alone_searches_supersedes_and_forgets(tab, client):
    client.remember("parrot", topics=["birds"])
    client.remember("the parrot has a cage", topics=["birds"])
    tab.open()
    tab.settle()
    keys = tab.page.keyboard
    keys.type("/parrot\n")
    expect(tab.pane.locator(".breakdown")).to_be_visible()
    second = tab.rows.last.inner_text()
    keys.press("ArrowDown")
    keys.press("j")
    expect(tab.rows.last).to_be_focused()
    expect(tab.pane.locator(".statement")).to_have_text(second)
    keys.type("s")
    keys.press("ControlOrMeta+a")
    keys.type("the parrot flies")
    keys.press("Control+Enter")
    expect(tab.pane.locator(".history .text")).to_have_text(["the parrot flies", second])
    keys.press("f")
    expect(tab.dialog).to_contain_text("2 facts")
    keys.press("Tab")
    keys.press("Enter")
    expect(tab.rows).to_have_count(1)
    expect(tab.rail.get_by_role("link", name="birds 1")).to_be_visible()
    for key in ("b", "ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    expect(tab.page.get_by_label("Remove the filter birds")).to_be_visible()
    keys.press("?")
    expect(tab.dialog).to_contain_text("Switch graph")
    keys.press("Escape")
    expect(tab.dialog).to_have_count(0)


def test_a_phone_needs_no_sideways_scrolling(tab, client):
    wide = "w" * 120
    tab.graph += wide[:100]
    client.remember(f"parrot {wide}", graph=tab.graph, topics=[wide], source=wide, meta={wide: 1})
    tab.page.set_viewport_size(PHONE)
    tab.open()
    tab.press("Browse")
    tab.rail.get_by_role("link", name=wide).click()
    expect(tab.rail).to_be_hidden()
    assert tab.overflow() == 0
    tab.search("parrot")
    expect(tab.page.locator(".score")).to_be_visible()
    tab.rows.first.click()
    expect(tab.pane.locator(".breakdown")).to_be_visible()
    expect(tab.box).to_be_hidden()
    assert tab.overflow() == 0
    tab.press("Close")
    expect(tab.rows.first).to_be_focused()


def test_the_theme_follows_the_system_until_one_is_chosen(tab):
    def is_dark():
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    tab.open()
    assert not is_dark()
    tab.page.emulate_media(color_scheme="dark")
    assert is_dark()
    tab.press("Switch between light and dark")
    tab.page.reload()
    assert not is_dark()
    tab.press("Switch between light and dark")
    assert is_dark()
