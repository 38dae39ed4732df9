"""Measure what the hook tells on real coding sessions, or fit the weights that decide it."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np

from fraise._core.config import DEFAULT_MODEL
from fraise._language.excerpts import tokens
from fraise._ranking import exchanges

from . import sessions
from .replay import exchange_at, replay

_RIDGE = 0.1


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


def examples(data: Path | None, project: str) -> list[tuple[list[float], bool]]:
    """Return the features of each candidate that edited files, and whether it was related."""
    loaded, found, seen = sessions.load(data, project), [], []
    by_name, features = {session.name: session for session in loaded}, exchanges.features

    def recording(request, exchange, rarity):
        seen.append((exchange, measured := features(request, exchange, rarity)))
        return measured

    with patch.object(exchanges, "features", recording):
        for outcome in replay(loaded, "none"):
            for exchange, measured in seen:
                own = exchange_at(by_name[exchange.last.thread], exchange.said)
                if exchange.files:
                    found.append(([measured[n] for n in exchanges.WEIGHTS], own in outcome.related))
            seen.clear()
    return found


def fit(data: Path | None) -> None:
    """Fit a logistic regression by Newton's method, and print it for `_ranking/exchanges.py`."""
    rows = [one for project in sessions.FITTED for one in examples(data, project)]
    x = np.array([[1.0, *values] for values, _ in rows])
    y, weights = np.array([label for _, label in rows], float), np.zeros(x.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-x @ weights))
        hessian = (x.T * (p * (1 - p))) @ x + _RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(hessian, x.T @ (p - y) + _RIDGE * weights)
    print(f"# {len(rows)} candidates, of which {y.sum():.0f} were related\nBIAS = {weights[0]:.2f}")
    print("WEIGHTS =", dict(zip(exchanges.WEIGHTS, weights[1:].round(2).tolist(), strict=True)))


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
