"""Measure the bytes that a fact and a graph take, on disk and in a server's cache."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from fraise._core.config import DEFAULT_MODEL, Settings
from fraise._core.facts import Fact, Request
from fraise._engine import Engine

SOURCE = Path(__file__).parent / "data" / "project_facts.json"
FACTS = 1000


def footprint(texts: list[str], graphs: int, embedder: str) -> tuple[float, float]:
    """The bytes that a graph of these facts takes in the file and in memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        settings = Settings(db=str(path), embedder=embedder)
        Engine(settings).close()
        empty = path.stat().st_size
        with closing(Engine(settings, background=False)) as engine:
            for graph in (f"user/{number}" for number in range(graphs)):
                facts = [Fact(text, (f"topic{n % 20}",)) for n, text in enumerate(texts)]
                list(engine.load(graph, facts))
                if engine.embeddings.on:
                    sum(engine.embeddings.finish())
                engine.run(Request("recall deploy"), graph=graph)
            cached = engine.cache.nbytes
        return (path.stat().st_size - empty) / graphs, cached / graphs


def main() -> None:
    facts = json.loads(SOURCE.read_bytes())["facts"]
    texts = [f"{facts[n % len(facts)]['text']} ({n})" for n in range(FACTS)]
    print(f"{len(texts)} facts of {sum(len(t.encode()) for t in texts) / len(texts):.0f} bytes")
    for embedder in ("none", DEFAULT_MODEL):
        lone, full = footprint(texts[:1], 200, embedder), footprint(texts, 1, embedder)
        for place, one, many in zip(("file", "memory"), lone, full, strict=True):
            each = (many - one) / (len(texts) - 1)
            print(f"{embedder}, {place}: {one:,.0f} a graph of one fact, {each:,.0f} a fact more")


if __name__ == "__main__":
    main()
