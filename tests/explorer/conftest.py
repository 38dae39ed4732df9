import uuid
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import fraise
from explorer.chromium import launched, new_context

expect.set_options(timeout=20_000)


class Tab:
    """The explorer in a page, which notes everything that it requests and all that goes wrong."""

    def __init__(self, page, server, graph):
        self.page, self.server, self.graph = page, server, graph
        self.requested, self.faults = [], []
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note)
        self.rows = page.locator("#results a[data-fact]")
        self.pane = page.locator("#pane")
        self.dialog = page.get_by_role("dialog")
        self.box = page.get_by_label("Search", exact=True)

    def open(self, **route):
        self.page.goto(f"{self.server.url}/ui#{urlencode({'graph': self.graph} | route)}")

    def search(self, text):
        self.box.fill(text)
        self.box.press("Enter")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def settle(self):
        expect(self.page.locator("#timeline[aria-busy]")).to_have_count(1)
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def _note(self, message):
        # The browser logs every refusal, which many tests ask for. A breach of policy is a fault.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)


# Playwright runs an event loop for as long as it is open, and other tests start their own.
@pytest.fixture(scope="package")
def browser():
    with launched() as running:
        yield running


@pytest.fixture(scope="package")
def shared_context(browser):
    return new_context(browser)


@pytest.fixture
def graph():
    return f"g{uuid.uuid4().hex[:8]}"


@pytest.fixture
def client(server, graph):
    with fraise.FraiseClient(server.url, graph=graph) as connected:
        yield connected


@pytest.fixture
def tab(shared_context, server, graph):
    opened = Tab(shared_context.new_page(), server, graph)
    yield opened
    opened.page.close()
    assert opened.faults == []
    assert [url for url in opened.requested if not url.startswith(f"{opened.server.url}/")] == []
