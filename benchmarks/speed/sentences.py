"""English facts and questions for the built-in model, recombined from the project facts."""

import json
import random
import re
from pathlib import Path

# How many facts the model really reads. Each later fact rewords one of these.
SAMPLE = 2000

_SOURCE = Path(__file__).parent.parent / "data" / "project_facts.json"
_OPENINGS = ("", "So, ", "Again, ", "Sorry, ", "Also, ", "Now, ")


def facts(count: int) -> list[str]:
    """Fact `n` has the clauses of fact `n % SAMPLE`, and a number that makes it distinct."""
    clauses = [
        clause.rstrip(".")
        for fact in _read("facts")
        for clause in re.split(r"[;,.] ", fact)
        if 4 <= len(clause.split()) <= 14
    ]
    chooser = random.Random(0)
    sample = ["; ".join(chooser.sample(clauses, 2)) for _ in range(SAMPLE)]
    return [f"{sample[number % SAMPLE]} (note {number})." for number in range(count)]


def questions() -> list[str]:
    asked = [opening + question for opening in _OPENINGS for question in _read("questions")]
    random.Random(1).shuffle(asked)
    return asked


def _read(kind: str) -> list[str]:
    return [item["text"] for item in json.loads(_SOURCE.read_text(encoding="utf-8"))[kind]]
