"""Fit the ranking's weights on the first five conversations, and write them into the package.

    python -m benchmarks.recall.fit [--data locomo10.json]

Each question is a softmax over the pool that the ranking itself gathered, with its evidence as the
target. Weights cannot be negative, so neither can a score.
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from fraise._search import ranking, weights
from scipy.optimize import minimize

from . import locomo, runs

# These questions reuse their evidence's words and hold few identifiers, and nearly every line
# names its entity. Left alone they would give too little to an exact word, a paraphrase or a filed
# entity, which other people's facts need.
_LEAST_FOR_TURNS = {"text": 1.0, "entity": 0.5}
_LEAST_FOR_PLAIN = _LEAST_FOR_TURNS | {"meaning": 3.5}
_SHRINKAGE = 1e-4


class Pool(NamedTuple):
    signals: dict[str, np.ndarray]
    is_evidence: np.ndarray

    def scores(self, table: weights.Weights) -> np.ndarray:
        return sum(table.get(name, 0) * signal for name, signal in self.signals.items())


def pools(setup: str, conversations: list[locomo.Conversation], folder: Path) -> dict[object, Pool]:
    """The candidates of each question that has any."""
    found = {}
    measure = ranking.measure

    def recording(matcher, rows, context):
        signals = measure(matcher, rows, context)
        # Keys count up in the order that facts were stored.
        hits = [bool(turns[key] & question.evidence) for key in matcher.index.key[rows]]
        found[number, question] = Pool(signals, np.array(hits))
        return signals

    with (
        runs.stored(runs.SETUPS[setup], conversations, folder) as store,
        patch.object(ranking, "measure", recording),
        patch.object(ranking, "needs_no_pool", return_value=False),
    ):
        for number, conversation in enumerate(conversations):
            turns = list(store.turns[number].values())
            for question in conversation.questions:
                store.memory.recall(query=question.text, graph=f"c{number}")
    return found


def fit(found: list[Pool], least: weights.Weights) -> weights.Weights:
    found = [pool for pool in found if pool.is_evidence.any()]
    names = list(dict.fromkeys(name for pool in found for name in pool.signals))
    table = np.vstack(
        [np.column_stack([s.get(name, np.zeros(len(y))) for name in names]) for s, y in found]
    )
    target = np.concatenate([y / y.sum() for _, y in found])
    sizes = np.array([len(y) for _, y in found])
    starts = np.cumsum(sizes) - sizes

    def loss(w):
        scores = table @ w
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        totals = np.add.reduceat(np.exp(scores), starts)
        value = (np.log(totals).sum() - target @ scores) / len(found)
        slope = (np.exp(scores) / np.repeat(totals, sizes) - target) @ table / len(found)
        return value + _SHRINKAGE * w @ w, slope + 2 * _SHRINKAGE * w

    bounds = [(least.get(name, 0), None) for name in names]
    best = minimize(loss, np.ones(len(names)), jac=True, bounds=bounds, method="L-BFGS-B").x
    return dict(zip(names, best.tolist(), strict=True))


def fit_both(plain: dict[object, Pool], turns: dict[object, Pool]) -> list[weights.Weights]:
    """The tables for plain facts and for turns, on one scale."""
    for_plain = fit(list(plain.values()), _LEAST_FOR_PLAIN)
    for_turns = fit(list(turns.values()), _LEAST_FOR_TURNS)
    # A turn has more signals to score by. So that it does not outrank a plain fact for that alone,
    # both kinds are put in one pool, and the scale of each is fitted too.
    mixed = []
    for question in [question for question in plain if question in turns]:
        a, b = plain[question].scores(for_plain), turns[question].scores(for_turns)
        kinds = {"plain": np.append(a, 0 * b), "turn": np.append(0 * a, b)}
        mixed.append(
            Pool(kinds, np.append(plain[question].is_evidence, turns[question].is_evidence))
        )
    scale = fit(mixed, {})
    # A plain fact that matches the whole query scores 1 before its priors.
    whole = sum(weight for name, weight in for_plain.items() if name not in ranking.PRIORS)
    return [
        _scaled(for_plain, 1 / whole),
        _scaled(for_turns, scale["turn"] / scale["plain"] / whole),
    ]


def _scaled(table: weights.Weights, factor: float) -> weights.Weights:
    heaviest_first = sorted(table, key=table.__getitem__, reverse=True)
    return {name: round(table[name] * factor, 3) for name in heaviest_first}


def main() -> None:
    path = Path(weights.__file__)
    source = path.read_text().partition("\nPLAIN:")[0]
    with runs.from_arguments(runs.parser(__doc__)) as (_, conversations, folder):
        fitted = conversations[: locomo.FITTED]
        for suffix, setup in (("", ""), ("_TEXT_ONLY", "-text")):
            found = [pools(form + setup, fitted, folder) for form in ("observations", "turns")]
            for name, table in zip(("PLAIN", "TURN"), fit_both(*found), strict=True):
                source += f"\n{name}{suffix}: Weights = {table}"
    path.write_text(source + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)
    print(path.read_text())


if __name__ == "__main__":
    main()
