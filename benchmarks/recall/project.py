"""Our own model-labelled sets: a project's facts, long chats with an assistant, and Chinese."""

import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import Any

import fraise

from .fts5 import Fts5
from .sets.shape import Corpus, Item, Question

_DATA = Path(__file__).parent.parent / "data"
_TOP = 5
# The only one that the ranking is fitted on.
FITTED = "project_facts"
ENGLISH = (FITTED, "project_facts_unseen", "assistant_chats")
# Each question of the last is also given in English.
SETS = (*ENGLISH, "chinese_facts")

# By kind of question, how often the answer is first and in the top five. Under "unrelated", the
# share of such questions that get no hits.
Shares = dict[str, tuple[float, ...]]


def load(name: str) -> dict[str, Any]:
    return json.loads((_DATA / f"{name}.json").read_bytes())


def corpus(name: str) -> Corpus:
    """Any one of a question's answers is right, so its evidence is one label: its own number."""
    data = load(name)
    asked = list(enumerate(data["questions"]))
    items = [
        Item(arguments, frozenset(at for at, question in asked if key in question["answers"]))
        for key, arguments in _facts(data).items()
    ]
    questions = [Question(one["text"], one["kind"], frozenset([at])) for at, one in asked]
    return Corpus(name, items, questions)


def measure(memory: fraise.Memory, name: str = FITTED, wording: str = "text") -> Shares:
    """`wording` is the field of each question that is asked: "text" or "english"."""
    data = load(name)
    keys = {memory.remember(**fact, graph=name): key for key, fact in _facts(data).items()}

    def search(question: str) -> list[str]:
        result = memory.recall(query=question, graph=name)
        if result.degraded:
            raise SystemExit(result.degraded)
        return [keys[hit.id] for hit in result]

    return _shares(data, search, wording)


def measure_fts5(name: str, wording: str = "text") -> Shares:
    data = load(name)
    keys, facts = zip(*_facts(data).items(), strict=True)
    table = Fts5((fact["value"], None) for fact in facts)
    return _shares(data, lambda text: [keys[at] for at in table.search(text, _TOP)], wording)


def _facts(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By key, the arguments of `remember`."""
    plain = {
        fact["key"]: {
            "value": fact["text"],
            "topics": fact["topics"],
            "entities": fact["entities"],
            "said": timedelta(days=fact["days_old"]),
        }
        for fact in data.get("facts", ())
    }
    return plain | {
        turn["key"]: {
            "value": turn["text"],
            "thread": thread["name"],
            "said": timedelta(days=thread["days_old"]),
        }
        for thread in data.get("threads", ())
        for turn in thread["turns"]
    }


def _shares(data: dict[str, Any], search: Callable[[str], list[str]], wording: str) -> Shares:
    outcomes: dict[str, list[tuple[bool, ...]]] = {"all": []}
    for question in data["questions"]:
        right = [key in question["answers"] for key in search(question[wording])]
        for kind in ("all", question["kind"]):
            outcomes.setdefault(kind, []).append((any(right[:1]), any(right[:_TOP])))
    # The unrelated questions have only the one wording.
    if wording == "text" and "unrelated" in data:
        outcomes["unrelated"] = [(not search(text),) for text in data["unrelated"]]
    return {kind: tuple(map(fmean, zip(*found, strict=True))) for kind, found in outcomes.items()}
