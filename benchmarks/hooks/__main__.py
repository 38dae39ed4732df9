"""Measure what the hook tells on real coding sessions, or fit the weights that decide it."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from fraise._core.config import DEFAULT_MODEL
from fraise._language.excerpts import tokens
from fraise._ranking import relevance

from . import sessions
from .replay import exchange_at, replay

_RIDGE = 0.3
# In the fit, a misleading item counts as this many that merely do not help.
_COSTS = {"misleading": 6}


def measure(data: Path | None, project: str, embedder: str, dump: list[dict]) -> Counter[str]:
    loaded = sessions.load(data, project)
    counts, told_before = Counter(sessions=len(loaded)), defaultdict(set)
    for outcome in replay(loaded, embedder):
        step = outcome.step
        counts["tokens"] += tokens(outcome.text)
        if outcome.text:
            answer = step.exchange.answer if step.exchange else ""
            row = {"project": project, "session": step.session.name, "time": step.time}
            dump.append(row | step.event | {"told": outcome.text, "answer": answer})
        if step.exchange is None:
            continue
        counts.update(prompts=1, spoke=bool(outcome.text))
        told_before[step.session.name].update(outcome.told)
        if outcome.related:
            counts.update(wanting=1, told=len(outcome.told))
            counts["related"] += sum(one in outcome.related for one in outcome.told)
            counts["covered"] += bool(outcome.related & told_before[step.session.name])
    return counts


def row(name: str, counts: Counter[str]) -> str:
    shares = ("spoke", "prompts"), ("related", "told"), ("covered", "wanting")
    cells = [
        f"{counts[part] / max(counts[whole], 1):.0%} of {counts[whole]}" for part, whole in shares
    ]
    return f"| {name} | {' | '.join(cells)} | {counts['tokens'] / counts['sessions']:.0f} |"


def fit(data: Path | None) -> None:
    """Fit both regressions, and print their weights for `_ranking/relevance.py`."""
    labels = json.loads(Path(__file__).with_name("labels.json").read_text())["labels"]
    related, useful, seen = [], [], {}
    features = relevance.features

    def recording(prompt, exchange, rarity):
        # The second stage adds its own features to this dictionary.
        return seen.setdefault(exchange, features(prompt, exchange, rarity))

    for project in sessions.FITTED:
        loaded = sessions.load(data, project)
        by_name = {session.name: session for session in loaded}
        with patch.object(relevance, "features", recording):
            for outcome in replay(loaded, "none"):
                for exchange, values in seen.items():
                    own = exchange_at(by_name[exchange.last.thread], exchange.said)
                    if exchange.files:
                        related.append((values, own in outcome.related, 1))
                    label = own and labels.get(f"{outcome.step.exchange.start} {own.start}")
                    if label and "passage" in values:
                        useful.append((values, label == "useful", _COSTS.get(label, 1)))
                seen.clear()
    for name, examples in (("RELATED", related), ("USEFUL", useful)):
        print(
            f"{name} = {_regression(list(getattr(relevance, name)), examples)}  # {len(examples)}"
        )


def _regression(names: list[str], examples: list[tuple[dict, bool, int]]) -> dict[str, float]:
    """Fit a weighted logistic regression with a ridge penalty, by Newton's method."""
    x = np.array([[values.get(name, 1.0) for name in names] for values, _, _ in examples])
    y, cost = np.array([example[1:] for example in examples], float).T
    weights = np.zeros(len(names))
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        hessian = (x.T * (cost * p * (1 - p))) @ x + _RIDGE * np.eye(len(names))
        weights -= np.linalg.solve(hessian, x.T @ (cost * (p - y)) + _RIDGE * weights)
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder or archive of PROJECT/SESSION.jsonl")
    parser.add_argument("--fit", action="store_true", help="fit the weights, and print them")
    parser.add_argument("--fitted", action="store_true", help="measure the fitted projects")
    parser.add_argument("--embedder", default=DEFAULT_MODEL)
    parser.add_argument("--dump", type=Path, help="write all that was told, as JSON Lines")
    args = parser.parse_args()
    if args.fit:
        fit(args.data)
        return
    print("| Project | Speaks on | Related | Covered | Tokens a session |\n|---|---|---|---|---|")
    total, dump = Counter(), []
    for project in sessions.FITTED if args.fitted else sessions.UNFITTED:
        total += (counts := measure(args.data, project, args.embedder, dump))
        print(row(project, counts), flush=True)
    print(row("All", total))
    if args.dump:
        args.dump.write_text("".join(json.dumps(one) + "\n" for one in dump))


if __name__ == "__main__":
    main()
