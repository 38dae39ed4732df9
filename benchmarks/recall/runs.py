"""Store LoCoMo in one of its forms, ask its questions, and score the hits."""

import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from tqdm import tqdm

import fraise
from fraise._config import DEFAULT_MODEL

from .locomo import Conversation, Question, Turn, load

TOP = 10


class Setup(NamedTuple):
    form: str
    model: str


# `-text` is the same with no model.
SETUPS = {
    "turns": Setup("turns", DEFAULT_MODEL),
    "turns-text": Setup("turns", "none"),
    "observations": Setup("observations", DEFAULT_MODEL),
    "observations-text": Setup("observations", "none"),
    "plain": Setup("plain", DEFAULT_MODEL),
    "plain-text": Setup("plain", "none"),
}


class Stored(NamedTuple):
    memory: fraise.Memory
    # For each conversation, the turns that each fact's id stands for.
    turns: list[dict[str, frozenset[Turn]]]


class Answer(NamedTuple):
    conversation: int
    question: Question
    hits: list[frozenset[Turn]]
    seconds: float


def parser(about: str) -> ArgumentParser:
    made = ArgumentParser(description=about.partition("\n")[0])
    made.add_argument("--data", type=Path, help="locomo10.json; downloaded if not given")
    made.add_argument("--stores", type=Path, help="keep the stores here, to embed them only once")
    return made


@contextmanager
def from_arguments(made: ArgumentParser) -> Iterator[tuple[Namespace, list[Conversation], Path]]:
    """The arguments, the conversations, and a folder for stores."""
    args = made.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        yield args, load(args.data), args.stores or Path(scratch)


@contextmanager
def stored(setup: Setup, conversations: list[Conversation], folder: Path) -> Iterator[Stored]:
    """A graph for each conversation. A folder that was used before is not embedded again."""
    with fraise.open(folder / f"{setup.form}.db", model=setup.model) as memory:
        turns = []
        for number, conversation in enumerate(
            tqdm(conversations, "storing", disable=None, leave=False)
        ):
            items, graph = conversation.items[setup.form], f"c{number}"
            ids = memory.remember_many([item.arguments for item in items], graph=graph)
            by_id: dict[str, frozenset[Turn]] = {}
            for fact_id, item in zip(ids, items, strict=True):
                by_id[fact_id] = by_id.get(fact_id, frozenset()) | item.turns
            turns.append(by_id)
            while memory.describe(graph=graph).pending:
                time.sleep(0.2)
        yield Stored(memory, turns)


def ask(store: Stored, conversations: list[Conversation]) -> list[Answer]:
    asked = [(n, question) for n, talk in enumerate(conversations) for question in talk.questions]
    answers = []
    for number, question in tqdm(asked, "asking", disable=None, leave=False):
        started = time.perf_counter()
        result = store.memory.recall(query=question.text, graph=f"c{number}", top=TOP)
        seconds = time.perf_counter() - started
        if result.degraded:
            raise SystemExit(result.degraded)
        answers.append(
            Answer(number, question, [store.turns[number][h.id] for h in result], seconds)
        )
    return answers


def recall(answers: list[Answer], k: int = TOP) -> tuple[float, float]:
    """The mean share of the evidence's sessions, and of its turns, that the first k hits find."""
    sessions, turns = [], []
    for answer in answers:
        found, wanted = frozenset().union(*answer.hits[:k]), answer.question.evidence
        wanted_sessions = {session for session, _ in wanted}
        sessions.append(len(wanted_sessions & {s for s, _ in found}) / len(wanted_sessions))
        turns.append(len(wanted & found) / len(wanted))
    return fmean(sessions), fmean(turns)
