"""A coding agent's plain facts: our own two model-labelled sets, which nothing is fitted on."""

import json
from datetime import timedelta
from pathlib import Path
from statistics import fmean

import fraise

_DATA = Path(__file__).parent.parent / "data"
# The first was in view while the ranking was designed. The second was written afterwards.
SETS = ("project_facts", "project_facts_unseen")


def measure(memory: fraise.Memory, graph: str = SETS[0]) -> dict[str, tuple[float, ...]]:
    """By kind of question, how often the answer is first and in the top five; and, of the
    unrelated questions, the share that get no hits."""
    data = json.loads((_DATA / f"{graph}.json").read_bytes())
    keys = {
        memory.remember(
            fact["text"],
            graph=graph,
            topics=fact["topics"],
            entities=fact["entities"],
            said=timedelta(days=fact["days_old"]),
        ): fact["key"]
        for fact in data["facts"]
    }
    outcomes: dict[str, list[tuple[bool, bool]]] = {"all": []}
    for question in data["questions"]:
        hits = memory.recall(query=question["text"], graph=graph, top=5)
        right = [keys.get(hit.id) in question["answers"] for hit in hits]
        for kind in ("all", question["kind"]):
            outcomes.setdefault(kind, []).append((any(right[:1]), any(right)))
    shares = {kind: tuple(map(fmean, zip(*found, strict=True))) for kind, found in outcomes.items()}
    silent = fmean(not memory.recall(query=text, graph=graph) for text in data["unrelated"])
    return shares | {"unrelated": (silent,)}
