"""Plain facts: our own model-labelled sets, which nothing is fitted on.

Their stores are not kept. Each fact's age counts back from now, and embedding them takes a second.
"""

import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import fraise

from .fts5 import Fts5

_DATA = Path(__file__).parent.parent / "data"
_TOP = 5
# The first was in view while the ranking was designed. The second was written afterwards.
ENGLISH = ("project_facts", "project_facts_unseen")
# Each question of the last is also given in English.
SETS = (*ENGLISH, "chinese_facts")

# By kind of question, how often the answer is first and in the top five. Under "unrelated", the
# share of such questions that get no hits.
Shares = dict[str, tuple[float, ...]]


def load(name: str) -> dict[str, Any]:
    path = _DATA / f"{name}.json"
    if not path.is_file():
        raise SystemExit(f"{path} is missing; name the other sets with --only")
    return json.loads(path.read_bytes())


def measure(memory: fraise.Memory, name: str = SETS[0], wording: str = "text") -> Shares:
    """`wording` is the field of each question that is asked: "text" or "english"."""
    data = load(name)
    keys = {
        memory.remember(
            fact["text"],
            graph=name,
            topics=fact["topics"],
            entities=fact["entities"],
            said=timedelta(days=fact["days_old"]),
        ): fact["key"]
        for fact in data["facts"]
    }

    def search(question: str) -> list[str]:
        result = memory.recall(query=question, graph=name)
        if result.degraded:
            raise SystemExit(result.degraded)
        return [keys[hit.id] for hit in result]

    return _shares(data, search, wording)


def measure_fts5(name: str, wording: str = "text") -> Shares:
    data = load(name)
    facts = data["facts"]
    table = Fts5((fact["text"], None) for fact in facts)
    return _shares(
        data, lambda text: [facts[at]["key"] for at in table.search(text, _TOP)], wording
    )


def _shares(data: dict[str, Any], search: Callable[[str], list[str]], wording: str) -> Shares:
    outcomes: dict[str, list[tuple[bool, ...]]] = {"all": []}
    for question in data["questions"]:
        right = [key in question["answers"] for key in search(question[wording])]
        for kind in ("all", question["kind"]):
            outcomes.setdefault(kind, []).append((any(right[:1]), any(right[:_TOP])))
    # The unrelated questions have only the one wording.
    if wording == "text":
        outcomes["unrelated"] = [(not search(text),) for text in data["unrelated"]]
    return {kind: tuple(map(fmean, zip(*found, strict=True))) for kind, found in outcomes.items()}
