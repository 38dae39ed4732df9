"""The questions that every system is asked, with the answers of an exact search by vector."""

import msgspec
import numpy as np

from . import data

TOP = 10

_BATCH = 100
# Some turns differ only in case or punctuation, and the model reads them alike.
_TIE = 1e-6


class Query(msgspec.Struct, gc=False):
    text: str
    # For a filtered search.
    topic: str
    vector: list[float]
    # The ten nearest facts, and any that tie with the tenth.
    nearest: list[str] = []
    nearest_in_topic: list[str] = []


def make(questions: list[str], turns: list[data.Turn], stored: np.ndarray | None) -> list[Query]:
    """Without the `stored` vectors, the nearest are left out."""
    from .model import Bare, paths

    asked = np.array(list(map(Bare(*paths()).embed, questions)))
    queries = [
        Query(text, data.topic_name(at), asked[at].tolist()) for at, text in enumerate(questions)
    ]
    topics = np.array([turn.topic for turn in turns])
    for start in range(0, 0 if stored is None else len(queries), _BATCH):
        batch = slice(start, start + _BATCH)
        # Between unit vectors, the largest dot product is the smallest Euclidean distance.
        for query, scores in zip(queries[batch], asked[batch] @ stored.T, strict=True):
            within = np.where(topics == query.topic, scores, -2)
            query.nearest = [turns[row].text for row in _largest(scores)]
            query.nearest_in_topic = [turns[row].text for row in _largest(within)]
    return queries


def _largest(scores: np.ndarray) -> np.ndarray:
    return np.flatnonzero(scores >= np.partition(scores, -TOP)[-TOP] - _TIE)
