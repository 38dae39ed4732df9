import uuid
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from support import Server, cli_here, eventually

import fraise
from explorer.chromium import PHONE, launched, new_context

expect.set_options(timeout=20_000)


class Tab:
    """The explorer in a page, which notes everything that it requests and all that goes wrong."""

    def __init__(self, page, server, graph):
        self.page, self.server, self.graph = page, server, graph
        self.requested, self.statements, self.faults = [], [], []
        page.on("request", self._note_request)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note)
        self.has_stopped_time = False
        self.rows = page.locator("#results a[data-fact]")
        self.turns = page.locator(".turns > li")
        self.cards = page.locator(".card")
        self.rail = page.locator("#rail")
        self.toast = page.locator("#toast")
        self.keys = page.keyboard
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

    def fill(self, label, text):
        self.dialog.get_by_label(label, exact=True).fill(text)

    def touch(self, x, y):
        """Tap or click a point, whatever is there and whether or not it is ready."""
        is_phone = self.page.viewport_size == PHONE
        (self.page.touchscreen.tap if is_phone else self.page.mouse.click)(x, y)

    def stop_time(self):
        self.has_stopped_time = True
        self.page.clock.pause_at(self.page.evaluate("Date.now()") / 1000 + 60)

    def unlock(self, key):
        self.fill("API key", key)
        self.press("Unlock")

    @contextmanager
    def slow(self, start=""):
        """Hold back the statements that start so, until the block ends. Yields a wait for one."""
        held, is_holding = [], True

        def hold(route):
            if is_holding and _query(route.request).startswith(start):
                held.append(route)
            else:
                route.fallback()

        def arrived():
            eventually(lambda: self.page.wait_for_timeout(10) or held)

        self.page.route("**/api/v1/**", hold)
        yield arrived
        is_holding = False
        for route in held:
            route.fallback()

    def lose_answer(self, start):
        """The server runs the next statement that starts so, but the page never hears of it."""
        lost = []

        def lose(route):
            if lost or not _query(route.request).startswith(start):
                return route.fallback()
            lost.append(route.fetch())
            return route.abort()

        self.page.route("**/api/v1/**", lose)

    def overflow(self):
        """How far the page could be scrolled sideways."""
        self.settle()
        boxes = self.page.locator("html, main, #pane")
        return max(boxes.evaluate_all("all => all.map(box => box.scrollWidth - box.clientWidth)"))

    def settle(self):
        expect(self.page.locator("#timeline[aria-busy]")).to_have_count(1)
        expect(self.page.locator("[aria-busy=true], .card [aria-disabled=true]")).to_have_count(0)

    def _note_request(self, request):
        self.requested.append(request.url)
        self.statements.append(_query(request))

    def _note(self, message):
        # The browser logs every refusal, which many tests ask for. A breach of policy is a fault.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)


def _query(request):
    return (request.post_data_json or {}).get("query", "")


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


@pytest.fixture(scope="package")
def phone_context(browser):
    context = new_context(browser, viewport=PHONE, has_touch=True, is_mobile=True)
    # Tests press with the mouse, faster than a person. A click far away comes before each press,
    # so that two in one place never count as a double tap. `Tab.touch` taps, and is left alone.
    context.add_init_script("""addEventListener("pointerdown", (event) => {
        const far = new MouseEvent("click", { detail: 1, clientX: -999, clientY: -999 });
        if (event.pointerType === "mouse") document.documentElement.dispatchEvent(far);
    }, true);""")
    return context


@pytest.fixture(scope="package")
def locked(tmp_path_factory):
    """A server that needs a key, and that allows shorter lists than the explorer asks for."""
    db = tmp_path_factory.mktemp("locked") / "memory.db"
    rights = {"all": [], "reader": ["--read-only", "--graph=theirs*"], "new": ["--graph=new/*"]}
    rights["keeper"] = ["--no-forget"]
    keys = {
        name: cli_here("keys", "add", name, "--db", db, *options).stdout.strip()
        for name, options in rights.items()
    }
    server = Server(db, "--max-top=20")
    yield server, keys
    server.close()


def _watched(context, server, graph):
    opened = Tab(context.new_page(), server, graph)
    yield opened
    if opened.has_stopped_time:  # The clock belongs to the context, which later tests share.
        opened.page.clock.resume()
    opened.page.close()
    assert opened.faults == []
    assert [url for url in opened.requested if not url.startswith(f"{opened.server.url}/")] == []


@pytest.fixture
def tab(shared_context, server, graph):
    yield from _watched(shared_context, server, graph)


@pytest.fixture
def phone(phone_context, server, graph):
    yield from _watched(phone_context, server, graph)


@pytest.fixture(params=["tab", "phone"])
def any_tab(request):
    return request.getfixturevalue(request.param)
