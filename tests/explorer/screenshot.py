"""Take the README's picture of the explorer, showing a made-up project: `make screenshot`."""

import io
import tempfile
from datetime import timedelta
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect
from support import MODEL, ROOT, Server, eventually

import fraise
from explorer.chromium import launched, new_context

GRAPH = "github.com/acme/storefront"
QUESTION = "when do we deploy to production?"
PICTURE = ROOT / "docs/images/explorer.png"
MOST_BYTES = 250_000

# Days ago | text | topics | entities. A text that starts with > supersedes the one above it.
FACTS = """
176|The storefront is a Django app, with checkout as a separate Go service|architecture|checkout
174|Orders and stock live in PostgreSQL 16|database,architecture|postgres
171|Money is stored as whole cents, never as floats|billing,conventions|
168|Noor owns checkout and reviews every change to it|team|noor,checkout
160|Card payments go through Stripe; we never see card numbers|billing,security|stripe
158|Commit subjects are imperative and under 60 characters|conventions|
150|Sessions are kept in Redis and expire after 14 days|architecture,security|redis
141|We deploy to production by hand on Friday afternoons|releases|production
12|>We deploy to production on Tuesdays and Thursdays, once Noor signs off|releases|production,noor
146|Production runs in two regions, and Frankfurt is deployed first|architecture|production
139|Integration tests use a real database, not mocks|testing,conventions|postgres
131|Staging is rebuilt from main on every merge|releases|staging
127|Tomas looks after the database and its backups|team,database|tomas,postgres
124|Backups run at 02:00 UTC and are kept for 35 days|database|postgres
122|Secrets come from the vault at start-up, not from .env files|security|
110|Stripe webhooks can arrive twice, so handlers must be idempotent|billing|stripe,checkout
103|The Friday outage came from a migration that locked the orders table|incidents,database|postgres
102|Migrations ship a day before the code that needs them|releases,database|tomas
101|Create indexes concurrently on any table with live traffic|database,conventions|postgres
96|Priya prefers small pull requests with a screenshot|team|priya
92|Priya announces each deploy in the releases channel|team|priya
88|Refunds over 500 euros need a second approval|billing|
80|Product pages must load in under 1.5 s on a mid-range phone|frontend|priya
74|The basket test is flaky when it runs across midnight UTC|testing|checkout
70|A deploy takes about 11 minutes, most of it building images|releases|
66|Images are served as AVIF, with JPEG as the fallback|frontend|
61|To roll back a release, redeploy the previous tag|releases,incidents|production
58|Redis ran out of memory during the sale; its limit is now 4 GB|incidents|redis
55|Invoices are numbered per country, with no gaps|billing|
47|New checkout features start behind a flag, at 5% of traffic|releases|checkout
40|Staging uses Stripe's test keys and made-up customers|testing,billing|staging,stripe
33|No deploys during a sale, unless the on-call engineer agrees|releases|production
31|Only the on-call engineer has a shell in production|security|production
26|Every form must work with the keyboard alone|frontend,conventions|priya
19|Each deploy runs smoke tests on staging before it goes live|releases,testing|staging
23|Hotfixes may go to production on any day, with two reviews|releases|production
17|Search results are cached for 60 seconds|architecture|redis
9|Tomas is on call until the end of the month|team|tomas
4|Gift cards are next, and Noor is writing the design|billing|noor,checkout
"""
# Days ago | thread | speaker | text
TURNS = """
57|sale-postmortem|tomas|Redis began evicting sessions at 09:12, so baskets looked empty.
57|sale-postmortem|noor|Did we lose any paid orders?
57|sale-postmortem|tomas|None. They were all in PostgreSQL by then.
3|gift-cards|priya|Can a gift card pay for part of an order?
3|gift-cards|noor|Yes, and the rest goes on the customer's card.
"""


def remember_project(memory):
    last = None
    for days, text, topics, entities in _rows(FACTS):
        last = memory.remember(
            text.removeprefix(">"),
            said=timedelta(days=int(days)),
            topics=topics.split(","),
            entities=entities.split(",") if entities else None,
            replaces=last if text.startswith(">") else None,
        )
    for days, thread, speaker, text in _rows(TURNS):
        memory.remember(text, said=timedelta(days=int(days)), thread=thread, source=speaker)


def _rows(table):
    return [line.split("|") for line in table.strip().splitlines()]


def photograph(server):
    with launched() as browser:
        page = new_context(browser, viewport=_size(800), device_scale_factor=1.5).new_page()
        page.goto(f"{server.url}/ui#graph={GRAPH}")
        expect(page.locator(".picture")).to_be_visible()
        page.get_by_label("Search", exact=True).fill(QUESTION)
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.locator(".breakdown")).to_be_visible()
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        tall = page.locator("#pane").evaluate("pane => pane.offsetTop + pane.scrollHeight")
        page.set_viewport_size(_size(tall))
        return page.screenshot(animations="disabled")


def _size(height):
    return {"width": 1480, "height": height}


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
            remember_project(memory)
        server = Server(db, f"--embedder={MODEL}")
        try:
            recall = f"recall@'{GRAPH}' deploy"
            eventually(lambda: "degraded" not in server.q(recall).body["results"])
            picture = shrunk(photograph(server))
        finally:
            server.close()
    assert len(picture) <= MOST_BYTES, f"the picture is too large, at {len(picture)} bytes"
    PICTURE.write_bytes(picture)
    print(f"wrote {PICTURE.relative_to(ROOT)}, {len(picture) // 1000} KB")


if __name__ == "__main__":
    main()
