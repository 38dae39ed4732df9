"""Fit the ranking's weights on the fitted half of every set, and write them into the package.

    python -m benchmarks.recall.fit [--data FOLDER] [--stores FOLDER]

Each question is a softmax over the pool that the ranking itself gathered, and each piece of its
evidence is a target. Every set counts equally, however many questions it has. Weights cannot be
negative, so neither can a score.
"""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from fraise._ranking import features, weights

from . import options, project, sets, stores

_SHARED = ("text", "meaning", "tokens", "paraphrase", "entity", "time", "when", "substance")
_OF_TURNS = ("exchange", "lead-in", "window", "thread", "echo", "question")
_OF_TURNS += ("opening", "statement", "personal", "dated")
# The sets and models that each table is fitted on. The default model cannot read LifeBench.
# Each set has its share of the loss, and two forms of one set divide theirs.
_PLAIN = {"locomo-observations": 0.5, "locomo-plain": 0.5, "lifebench": 1, project.FITTED: 1}
_TURNS = {"locomo": 1, "beam": 1, "realmem": 1}
_FITTED_ON = {
    "PLAIN": [(name, "multilingual" if name == "lifebench" else "default") for name in _PLAIN],
    "TURN": [(name, "default") for name in _TURNS],
    "PLAIN_TEXT_ONLY": [(name, "none") for name in _PLAIN],
    "TURN_TEXT_ONLY": [(name, "none") for name in _TURNS],
}
# These questions seldom turn on an identifier, and nearly every line names its entity. Left alone
# they would give too little to an exact word or a filed entity, which other people's facts need.
_LEAST = {"text": 1.0, "entity": 0.5}
_SHRINKAGE = 1e-4


class Pool(NamedTuple):
    # A value of each feature for each candidate, already scaled by the candidate's length.
    features: dict[str, np.ndarray]
    # For each piece of the question's evidence, which candidates stand for it.
    evidence: np.ndarray

    def scores(self, table: weights.Weights) -> np.ndarray:
        return sum(table.get(name, 0) * values for name, values in self.features.items())


@contextmanager
def _recording() -> Iterator[list[tuple[dict[str, np.ndarray], np.ndarray]]]:
    """Gives a list that gains the features and the keys of each pool's possible hits."""
    pools, measure = [], features.measure

    def recorded(search, rows, context):
        measured, allowed = measure(search, rows, context), search.scope.allowed
        kept = slice(None) if allowed is None else allowed[rows]
        scaled = {name: (own * search.length_factor(rows))[kept] for name, own in measured.items()}
        pools.append((scaled, search.index.key[rows][kept]))
        return measured

    with patch.object(features, "measure", recorded):
        yield pools


def _pools(name: str, model: str, args: Namespace) -> list[Pool]:
    corpora = (
        [project.corpus(name)] if name in project.SETS else sets.load(name, args.data, "fitted")
    )
    found = []
    with stores.stored(name, corpora, model, args.stores) as store, _recording() as recorded:
        for corpus in corpora:
            # Keys count up in the order that facts were stored.
            labels = list(store.labels[corpus.name].values())
            for question in corpus.questions:
                recorded.clear()
                store.memory.recall(query=question.text, graph=corpus.name, **question.arguments)
                scaled, keys = recorded[0]
                evidence = [[one in labels[key] for key in keys] for one in question.evidence]
                found.append(Pool(scaled, np.array(evidence, bool)))
    return found


def _loss_on(pools: list[Pool], names: list[str]):
    """The function that gives one set's mean loss and its gradient, for some weights."""
    pools = [pool for pool in pools if pool.evidence.any()]
    sizes = np.array([pool.evidence.shape[1] for pool in pools])
    starts = sizes.cumsum() - sizes
    table = np.vstack(
        [
            np.column_stack([pool.features.get(name, np.zeros(size)) for name in names])
            for pool, size in zip(pools, sizes, strict=True)
        ]
    )
    # Each target is some candidates, of which any one will do. One that no candidate meets is left
    # out, but still counts towards its question's total.
    targets = [
        (at, starts[at] + piece.nonzero()[0], 1 / len(pool.evidence) / len(pools))
        for at, pool in enumerate(pools)
        for piece in pool.evidence
        if piece.any()
    ]
    owners, members, shares = zip(*targets, strict=True)
    counts, shares = np.array(list(map(len, members))), np.array(shares)
    members, by_pool = np.concatenate(members), np.bincount(owners, shares)

    def loss(w):
        scores = table @ w
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes)) + 1e-30
        totals = np.add.reduceat(odds, starts)
        met = np.add.reduceat(odds[members], counts.cumsum() - counts)
        slopes = odds * (by_pool / totals).repeat(sizes)
        np.subtract.at(slopes, members, odds[members] * (shares / met).repeat(counts))
        return by_pool @ np.log(totals) - shares @ np.log(met), slopes @ table

    return loss


def fit(by_set: list[list[Pool]], wanted: tuple[str, ...], shares: list[float]) -> weights.Weights:
    measured = {name for pools in by_set for pool in pools for name in pool.features}
    names = [name for name in wanted if name in measured]
    losses = [_loss_on(pools, names) for pools in by_set]

    def loss(w):
        values, slopes = zip(*[one(w) for one in losses], strict=True)
        return np.dot(shares, values) + _SHRINKAGE * w @ w, np.dot(
            shares, slopes
        ) + 2 * _SHRINKAGE * w

    bounds = [(_LEAST.get(name, 0), None) for name in names]
    best = minimize(loss, np.ones(len(names)), jac=True, bounds=bounds, method="L-BFGS-B").x
    return dict(zip(names, best.tolist(), strict=True))


def fit_both(plain: list[list[Pool]], turns: list[list[Pool]]) -> list[weights.Weights]:
    """The tables for plain facts and for turns, on one scale."""
    for_plain = fit(plain, _SHARED, list(_PLAIN.values()))
    for_turns = fit(turns, _SHARED + _OF_TURNS, list(_TURNS.values()))
    # A turn has more features to score by. So that it does not outrank a plain fact for that alone,
    # LoCoMo's two forms of each question are put in one pool, and the scale of each is fitted too.
    mixed = []
    for as_facts, as_turns in zip(plain[0], turns[0], strict=True):
        if as_facts.evidence.size and as_turns.evidence.size:
            a, b = as_facts.scores(for_plain), as_turns.scores(for_turns)
            kinds = {"plain": np.append(a, 0 * b), "turn": np.append(0 * a, b)}
            evidence = np.hstack([as_facts.evidence, as_turns.evidence]).any(axis=0)
            # Each right candidate is a target of its own, or the fit could give up on one form.
            mixed.append(Pool(kinds, np.diag(evidence)[evidence]))
    scale = fit([mixed], ("plain", "turn"), [1])
    # A plain fact that matches the whole query scores 1 before its priors.
    whole = sum(for_plain.get(name, 0) for name in ("text", "meaning", "tokens"))
    return [
        _scaled(for_plain, 1 / whole),
        _scaled(for_turns, scale["turn"] / scale["plain"] / whole),
    ]


def _scaled(table: weights.Weights, factor: float) -> weights.Weights:
    heaviest_first = sorted(table, key=table.__getitem__, reverse=True)
    return {name: round(table[name] * factor, 3) for name in heaviest_first}


def main() -> None:
    args = options.parser(__doc__).parse_args()
    options.use_utc()
    path = Path(weights.__file__)
    source = path.read_text().partition("\nPLAIN:")[0]
    for names in (("PLAIN", "TURN"), ("PLAIN_TEXT_ONLY", "TURN_TEXT_ONLY")):
        found = [[_pools(*one, args) for one in _FITTED_ON[name]] for name in names]
        for name, table in zip(names, fit_both(*found), strict=True):
            source += f"\n{name}: Weights = {table}"
    path.write_text(source + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)
    print(path.read_text())


if __name__ == "__main__":
    main()
