"""Ask a set's questions, of Fraise or of the baseline, and score the hits."""

import time
from collections.abc import Callable, Hashable
from statistics import fmean
from typing import NamedTuple

from tqdm import tqdm

from .fts5 import Fts5
from .sets.shape import Corpus, Labels, Question
from .stores import Stored

TOP = 10


class Answer(NamedTuple):
    fitted: bool
    question: Question
    hits: list[Labels]
    seconds: float


def ask(store: Stored, corpora: list[Corpus]) -> list[Answer]:
    def search(corpus: Corpus, question: Question) -> list[Labels]:
        result = store.memory.recall(
            query=question.text, graph=corpus.name, top=TOP, **question.arguments
        )
        if result.degraded:
            raise SystemExit(result.degraded)
        return [store.labels[corpus.name][hit.id] for hit in result]

    return _timed(search, corpora)


def ask_fts5(corpora: list[Corpus]) -> list[Answer]:
    tables = {
        corpus.name: Fts5((facts["value"], facts["said"]) for facts, _ in corpus.items)
        for corpus in corpora
    }

    def search(corpus: Corpus, question: Question) -> list[Labels]:
        found = tables[corpus.name].search(question.text, TOP, **question.arguments)
        return [corpus.items[at].labels for at in found]

    return _timed(search, corpora)


def recall(
    answers: list[Answer], k: int = TOP, unit: Callable[[Hashable], Hashable] = lambda label: label
) -> float:
    """The mean share of the evidence that the first k hits find, counted in each label's `unit`."""
    shares = []
    for answer in answers:
        wanted = set(map(unit, answer.question.evidence))
        found = {unit(label) for hit in answer.hits[:k] for label in hit}
        shares.append(len(wanted & found) / len(wanted))
    return fmean(shares)


def _timed(
    search: Callable[[Corpus, Question], list[Labels]], corpora: list[Corpus]
) -> list[Answer]:
    asked = [(corpus, question) for corpus in corpora for question in corpus.questions]
    answers = []
    for corpus, question in tqdm(asked, "asking", disable=None, leave=False):
        started = time.perf_counter()
        hits = search(corpus, question)
        answers.append(Answer(corpus.fitted, question, hits, time.perf_counter() - started))
    return answers
