"""Take the README's picture of the explorer, showing a made-up project: `make screenshot`."""

import io
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect
from support import MODEL, ROOT, Server, eventually

import fraise
from explorer.chromium import launched, new_context

GRAPH = "github.com/acme/storefront"
PICTURE = ROOT / "docs/images/explorer.png"
MOST_BYTES = 250_000
SIZE = {"width": 1480, "height": 950}

# Days ago | text | topics. A text that starts with > supersedes the one above it, and ! pins it.
FACTS = """
176|The storefront is a Django app, with checkout as a separate Go service|architecture
171|!Money is stored as whole cents, never as floats|billing,conventions
158|!Never push to main; open a pull request|conventions
139|Integration tests use a real database, not mocks|testing,conventions
110|Stripe webhooks can arrive twice, so a handler must be idempotent|billing
102|Migrations ship a day before the code that needs them|releases,database
88|Refunds over 200 euros need a second approval|billing
12|>Refunds over 500 euros need a second approval|billing
"""
# Days ago, branch, files, prompt and answer.
SESSIONS = [
    (
        21,
        "main",
        "shop/basket.py",
        "Fix the basket test that fails at midnight",
        "It now freezes time.",
    ),
    (
        14,
        "avif",
        "shop/images.py",
        "Serve product images as AVIF",
        "Done, with JPEG as a fallback.",
    ),
    (
        9,
        "main",
        "billing/webhooks.py",
        "Customers are charged twice when Stripe retries a webhook",
        "The handler in `billing/webhooks.py` was not idempotent. It now records each Stripe event "
        "id in `processed_events`, and skips a webhook that it has seen.",
    ),
    (3, "gift-cards", "shop/gifts.py", "Let a gift card pay for part of an order", "It now can."),
]
PROMPT = "Handle Stripe's refund webhook, so that approved refunds update the order"
ANSWER = """## Refunds now update the order

The handler goes through `processed_events`, so a retried webhook changes nothing.

| Refund | The order becomes |
|---|---|
| Up to 500 euros | `refunded` |
| Over 500 euros | `awaiting_approval` |
"""


def remember_project(memory):
    last = None
    for days, text, topics in (line.split("|") for line in FACTS.strip().splitlines()):
        last = memory.remember(
            text.lstrip(">!"),
            said=timedelta(days=int(days)),
            topics=topics.split(","),
            pin=text.startswith("!") or None,
            replaces=last if text.startswith(">") else None,
        )
    for days, *exchange in SESSIONS:
        remember_exchange(memory, str(uuid.uuid4()), now() - timedelta(days), *exchange)
    return last


def remember_exchange(memory, thread, said, branch, file, prompt, answer):
    """Store the turns as the hook does."""
    turn, meta = {"thread": thread, "source": "claude-code"}, {"captured": True, "branch": branch}
    memory.remember(f"User: {prompt}", said=said, meta=meta, **turn)
    edited = {"entities": [file], "meta": meta | {"files": [file]}}
    memory.remember(f"Assistant: {answer}", said=said + timedelta(minutes=2), **edited, **turn)


def hold_session(server, memory):
    """Ask what the hook would tell a new session, record that, and return the session's id."""
    thread, said, given = str(uuid.uuid4()), now() - timedelta(minutes=5), []
    for at, occasion, prompt in ((-1, "start", ""), (0, "prompt", PROMPT)):
        event = {"thread": thread, "occasion": occasion}
        asked = event | {"prompt": prompt, "given": given if prompt else []}
        items = server.request("POST", f"/api/v1/context?graph={GRAPH}", asked).body["items"]
        given = [item["id"] for item in items if item["reason"] == "is pinned"]
        telling = event | {"at": (int(said.timestamp()) + at) * 10**6, "items": items}
        server.request("POST", f"/api/v1/told?graph={GRAPH}", telling)
    remember_exchange(memory, thread, said, "refunds", "billing/refunds.py", PROMPT, ANSWER)
    return thread


def now():
    return datetime.now(UTC).replace(microsecond=0)


def photograph(server, thread, fact):
    with launched() as browser:
        page = new_context(browser, viewport=SIZE, device_scale_factor=1.5).new_page()
        page.goto(f"{server.url}/ui#graph={GRAPH}&thread={thread}&at=start&fact={fact}")
        expect(page.locator(".picture")).to_be_visible(timeout=60_000)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        page.evaluate(
            "document.activeElement.blur(), document.querySelector('main').scrollTo(0, 0)"
        )
        return page.screenshot(animations="disabled")


def shrunk(png):
    """A palette of 256 colours is plenty for flat shapes and text."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    smaller = io.BytesIO()
    palette = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    palette.save(smaller, "PNG", optimize=True)
    return smaller.getvalue()


def main():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "memory.db"
        with fraise.open(db, model=MODEL, graph=GRAPH) as memory:
            fact = remember_project(memory)
        server = Server(db, f"--embedder={MODEL}")
        try:
            recall = f"recall@'{GRAPH}' refund"
            eventually(lambda: "degraded" not in server.q(recall).body["results"])
            with fraise.FraiseClient(server.url, graph=GRAPH) as memory:
                thread = hold_session(server, memory)
            picture = shrunk(photograph(server, thread, fact))
        finally:
            server.close()
    assert len(picture) <= MOST_BYTES, f"the picture is too large, at {len(picture)} bytes"
    PICTURE.write_bytes(picture)
    print(f"wrote {PICTURE.relative_to(ROOT)}, {len(picture) // 1000} KB")


if __name__ == "__main__":
    main()
