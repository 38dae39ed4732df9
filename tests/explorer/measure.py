"""Time the explorer on a graph of 100,000 made-up facts: `make explorer-speed`."""

import os
import random
import statistics
import tempfile
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from support import Server

import fraise
from explorer.chromium import launched, new_context

FACTS = 100_000
ROUNDS = 7
# Runs in the page, so that the time of driving the browser is left out.
TIMED = """async (hash) => {
  const frame = () => new Promise(requestAnimationFrame);
  const busy = (within) => document.querySelector(`${within}[aria-busy=true]`);
  const started = performance.now();
  await new Promise((changed) => {
    addEventListener("hashchange", changed, { once: true });
    location.hash = hash;
  });
  const times = [];
  for (const within of ["#results", "#pane", ""]) {
    do await frame(); while (busy(within));
    times.push(performance.now() - started);
  }
  if (document.querySelector(".notice.error")) throw new Error(`${hash} failed`);
  return times;
}"""


def made_up_facts():
    """Words and topics follow Zipf's law, over two years. Every fifth fact is a turn."""
    chance = random.Random(1)
    words = [f"w{n}" for n in range(8000)]
    weights = list(accumulate(1 / (n + 1) for n in range(len(words))))
    for n in range(FACTS):
        yield {
            "value": " ".join([f"note {n}", *chance.choices(words, cum_weights=weights, k=14)]),
            "topics": chance.choices(words[:300], cum_weights=weights[:300], k=2),
            "entities": chance.choices(words),
            "said": timedelta(minutes=chance.randrange(2 * 365 * 24 * 60)),
            "thread": None if n % 5 else f"t{n % 2500}",
        }


def report(page, ids):
    print(f"{'median ms until drawn':24}{'list':>8}{'details':>8}{'all':>8}")
    views = {
        "open the graph": lambda n: ["graph=1", "graph=0"],
        "search": lambda n: [f"graph=0&q=w{n}+w{n + 20}+w{n + 300}"],
        "open a fact": lambda n: ["graph=0", f"graph=0&fact={ids[n]}"],
        "browse a large topic": lambda n: [f"graph=0&topic=w{n}"],
        "open the review": lambda n: ["graph=1", "graph=0&page=review"],
    }
    for name, steps in views.items():
        times = [[page.evaluate(TIMED, step) for step in steps(n)][-1] for n in range(ROUNDS)]
        medians = map(statistics.median, zip(*times, strict=True))
        print(f"{name:24}" + "".join(f"{median:8.0f}" for median in medians))
    print(f"{os.cpu_count()} cores")


def main():
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder) / "memory.db"
        with fraise.open(db, model="none") as memory:
            ids = memory.remember_many(made_up_facts())
        server = Server(db, "--embedder=none")
        try:
            with launched() as browser:
                page = new_context(browser).new_page()
                page.goto(f"{server.url}/ui#graph=2")
                report(page, ids)
        finally:
            server.close()


if __name__ == "__main__":
    main()
