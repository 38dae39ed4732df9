"""Measure recall on LoCoMo and on our own plain facts, and print the tables as Markdown.

python -m benchmarks.recall [--data locomo10.json] [--only turns ...] [--ablate] [--plot FILE]
"""

import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

import numpy as np
from fraise._search import ranking, recency, weights

import fraise
from fraise._config import DEFAULT_MODEL
from fraise._models import Loader

from . import locomo, project, runs
from .runs import SETUPS, Answer

_KS = (1, 3, 5, 10)
_KINDS = ("all", "paraphrase", "question", "keyword", "identifier", "unrelated")
_ABLATED = ("turns", "turns-text", "observations")


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SETUPS, default=list(SETUPS))
    parser.add_argument("--ablate", action="store_true", help="also remove each part in turn")
    parser.add_argument("--plot", type=Path, help="draw recall against k into this file")
    answers, without = {}, {}
    with runs.from_arguments(parser) as (args, conversations, folder):
        for name in args.only:
            with runs.stored(SETUPS[name], conversations, folder) as store:
                answers[name] = runs.ask(store, conversations)
                if name == "turns":
                    forward = _forward_pass([answer.question.text for answer in answers[name]])
                if args.ablate and name in _ABLATED:
                    without[name] = _ablations(store, conversations)
    _print_locomo(answers)
    if "turns" in answers:
        ratio = median(answer.seconds for answer in answers["turns"]) / forward
        print(
            f"\nOne bare forward pass: {forward * 1000:.2f} ms. A recall is {ratio:.1f} times it."
        )
    if without:
        parts = dict.fromkeys(part for found in without.values() for part in found)
        rows = [
            [part, *(_change(found.get(part), answers[n]) for n, found in without.items())]
            for part in parts
        ]
        _table(["Without", *without], rows)
    if any(SETUPS[name].model != "none" for name in args.only):
        _print_project()
    if args.plot:
        _plot(answers, args.plot)


def _print_locomo(answers: dict[str, list[Answer]]) -> None:
    rows = []
    for name, found in answers.items():
        unfitted = [answer for answer in found if answer.conversation >= locomo.FITTED]
        percentiles = quantiles([answer.seconds * 1000 for answer in found], n=20)
        at_k = [_pair(found, k) for k in _KS]
        rows.append(
            [name, *at_k, _pair(unfitted), f"{percentiles[9]:.2f}", f"{percentiles[18]:.2f}"]
        )
    _table(
        ["Session / turn", *(f"k = {k}" for k in _KS), "Unfitted half", "p50 ms", "p95 ms"], rows
    )
    by_category = [
        [name, *(_pair([a for a in found if a.question.category == c]) for c in locomo.CATEGORIES)]
        for name, found in answers.items()
    ]
    _table(["k = 10", *locomo.CATEGORIES.values()], by_category)


def _print_project() -> None:
    rows = []
    for model in (DEFAULT_MODEL, "none"):
        with fraise.open(":memory:", model=model) as memory:
            for name in project.SETS:
                shares = project.measure(memory, name)
                cells = [" / ".join(f"{share:.1%}" for share in shares[kind]) for kind in _KINDS]
                rows.append([name + (", no model" if model == "none" else ""), *cells])
    _table(["First / top five", *_KINDS[:-1], "unrelated, no hits"], rows)


def _ablations(
    store: runs.Stored, conversations: list[locomo.Conversation]
) -> dict[str, list[Answer]]:
    used = {
        part.source
        for question in conversations[0].questions
        for hit in store.memory.explain(query=question.text, graph="c0")
        for part in hit.contributions
    }
    tables = {name: table for name, table in vars(weights).items() if name.isupper()}
    found = {}
    for part in filter(used.__contains__, weights.TURN):
        muted = {name: table | {part: 0.0} for name, table in tables.items()}
        with patch.multiple(weights, **muted):
            found[part] = runs.ask(store, conversations)
    for label, module in (("spread", ranking), ("recency", recency)):
        if label in used:
            with patch.object(module, label.upper(), 0.0):
                found[label] = runs.ask(store, conversations)
    return found


def _forward_pass(questions: list[str]) -> float:
    """The median time of the runtime alone, with its input ready."""
    model = Loader(DEFAULT_MODEL).load()
    seconds = []
    for question in questions:
        ids = np.array([model._tokenizer.encode(question).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        started = time.perf_counter()
        model._session.run(None, feed)
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def _pair(answers: list[Answer], k: int = runs.TOP) -> str:
    return "{:.3f} / {:.3f}".format(*runs.recall(answers, k))


def _change(ablated: list[Answer] | None, whole: list[Answer]) -> str:
    if ablated is None:
        return ""
    return "{:+.3f} / {:+.3f}".format(*np.subtract(runs.recall(ablated), runs.recall(whole)))


def _table(header: list[str], rows: Iterable[list[str]]) -> None:
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")


def _plot(answers: dict[str, list[Answer]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    ks = range(1, runs.TOP + 1)
    for which, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for name, found in answers.items():
            setup = SETUPS[name]
            axes.plot(
                ks,
                [runs.recall(found, k)[which] for k in ks],
                color={"turns": "#c2185b", "plain": "#00796b", "observations": "#5c6bc0"}[
                    setup.form
                ],
                linestyle="--" if setup.model == "none" else "-",
                label=name,
            )
        axes.set(
            title=("Session recall", "Turn recall")[which], xlabel="k", xticks=ks, ylim=(0.3, 1)
        )
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
