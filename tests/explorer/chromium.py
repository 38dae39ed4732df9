"""The Chromium that is installed, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from support import program

# Most of these keep it from calling its maker as soon as it starts.
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-lcd-text",
]
DESKTOP = {"width": 1360, "height": 880}
PHONE = {"width": 360, "height": 740}


@contextmanager
def launched():
    # The headless shell has no tabs or toolbar to draw, and so does half the work.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def new_context(browser, **options):
    usual = {"viewport": DESKTOP, "locale": "en-GB", "timezone_id": "UTC"}
    return browser.new_context(**usual | options)
