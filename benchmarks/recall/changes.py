"""Measure how recall treats facts that have changed, and fit the odds of an update.

    python -m benchmarks.recall.changes [--data FOLDER] [--stores FOLDER] [--part fitted] [--fit]

One set of ours has pairs on separate subjects: updates, and near misses where both stay true. The
other has crowded memories, whose facts share a few subjects.
"""

from argparse import Namespace
from datetime import timedelta
from statistics import fmean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import fraise
from fraise._ranking import updates

from . import options, project, report, sets, stores

_SHRINKAGE = 0.02
# Of LoCoMo's many questions, which only stand for all that is no update.
_ORDINARY_WEIGHT = 0.04
# A wrong guess is plainest to see in a memory of a few facts.
_SMALL_WEIGHT = 2


class Case(NamedTuple):
    graph: str
    kind: str
    # Its `old`, `question`, and perhaps `new`, as the sets have them.
    item: dict[str, Any]
    fitted: bool

    @property
    def update(self) -> str | None:
        return self.item["new"] if self.kind.endswith("update") else None


def cases() -> list[Case]:
    """Every other pair is fitted on, and every other one of the crowded memories."""
    pairs, memories = project.load("changed_facts"), project.load("changed_memories")["memories"]
    return [
        Case("pairs", kind, item, at % 2 == 0)
        for kind, items in (("update", pairs["updates"]), ("near miss", pairs["near_misses"]))
        for at, item in enumerate(items)
    ] + [
        Case(
            memory["name"],
            f"crowded {'update' if 'new' in item else 'and true'}",
            item,
            at % 2 == 0,
        )
        for at, memory in enumerate(memories)
        for item in memory["items"]
    ]


def fill(memory: fraise.Memory, held: list[Case]) -> None:
    for case in held:
        for age in filter(case.item.__contains__, ("old", "new")):
            said = timedelta(days=case.item[f"{age}_days_ago"])
            memory.remember(case.item[age], said=said, graph=case.graph)


def measure(memory: fraise.Memory, asked: list[Case]) -> dict[str, float]:
    outcomes: dict[str, list[bool]] = {}
    for case in asked:
        hits = memory.recall(query=case.item["question"], graph=case.graph).hits
        texts, by_id = [hit.value for hit in hits], {hit.id: hit.value for hit in hits}
        named = next((by_id.get(h.newer) for h in hits if h.value == case.item["old"]), None)
        if case.update:
            is_first = texts[:1] == [case.update]
            found = {"first": is_first, "first, or named": is_first or named == case.update}
        else:
            found = {
                "first": case.item["old"] in texts[:1],
                "in the top two": case.item["old"] in texts[:2],
                "wrongly names another": named is not None,
            }
        for name, outcome in found.items():
            outcomes.setdefault(f"{case.kind}: {name}", []).append(outcome)
    return {name: fmean(found) for name, found in sorted(outcomes.items(), reverse=True)}


def _current_before_stale(model: str, part: str, args: Namespace) -> str:
    """Of BEAM's knowledge updates. With neither turn among ten hits, it counts as a miss."""
    corpora, outcomes = sets.load("beam", args.data, part), []
    with stores.stored("beam", corpora, model, args.stores) as store:
        for corpus in corpora:
            for question in (q for q in corpus.questions if q.stale - q.evidence):
                hits = store.memory.recall(query=question.text, graph=corpus.name)
                labels = [store.labels[corpus.name][hit.id] for hit in hits]
                either = (own for own in labels if own & (question.evidence | question.stale))
                outcomes.append(bool(next(either, frozenset()) & question.evidence))
    return f"{sum(outcomes)} of {len(outcomes)}"


def _fit(model: str, args: Namespace) -> dict[str, float]:
    """A logistic regression over the pairs that recalls put to `Reranker.signals`."""
    from scipy.optimize import minimize

    rows: list[tuple[dict[str, float], bool, float]] = []
    successors = {case.item["old"]: case.item.get("new") for case in cases()}
    signals = updates.Reranker.signals

    def ask(memory: fraise.Memory, question: str, graph: str, case: Case | None, weight: float):
        def recorded(head, old, new):
            found = signals(head, old, new)
            texts = head._hits[old].value, head._hits[new].value
            is_own = case is not None and texts[0] == case.item["old"]
            # Another case's pair may be from the unfitted half.
            if is_own or successors.get(texts[0]) != texts[1]:
                rows.append((found, is_own and texts[1] == case.update, weight))
            return found

        # With no floor, or the weights in force would choose the pairs that they are fitted on.
        with (
            patch.object(updates.Reranker, "signals", recorded),
            patch.object(updates, "MARK_THRESHOLD", -99),
        ):
            return memory.recall(query=question, graph=graph)

    with stores.open_memory(":memory:", model) as memory:
        fill(memory, cases())
        fitted = [case for case in cases() if case.fitted]
        for at, case in enumerate(fitted):
            hits = ask(memory, case.item["question"], case.graph, case, 1)
            # A new memory: the fact, its update or its best rival, and up to five strangers.
            rivals = [hit.value for hit in hits if hit.value not in (case.item["old"], case.update)]
            for later in filter(None, [*rivals[:1], case.update]) if case.graph != "pairs" else ():
                strangers = [other.item["old"] for other in fitted[at % 50 :][: at % 6]]
                memory.remember(case.item["old"], said="90d", graph="small")
                memory.remember_many([*strangers, later], graph="small")
                weight = 1 if later == case.update else _SMALL_WEIGHT
                ask(memory, case.item["question"], "small", case, weight)
                memory.forget(graph="small", all=True)
        corpus = project.corpus(project.FITTED)
        memory.remember_many([item.arguments for item in corpus.items], graph=corpus.name)
        for question in corpus.questions:
            ask(memory, question.text, corpus.name, None, 1)
    corpora = sets.load("locomo-observations", args.data, "fitted")
    with stores.stored("locomo-observations", corpora, model, args.stores) as store:
        for corpus in corpora:
            for question in corpus.questions:
                ask(store.memory, question.text, corpus.name, None, _ORDINARY_WEIGHT)

    # A pair that the model could not read has the other table's signals.
    rows = [row for row in rows if ("similarity margin" in row[0]) == (model != "none")]
    names = list(rows[0][0])
    table = np.array([list(found.values()) for found, _, _ in rows], float)
    labels, weights = np.array([row[1:] for row in rows], float).T

    def loss(w):
        odds = table @ w
        return weights @ (np.logaddexp(0, odds) - labels * odds) + _SHRINKAGE * w[1:] @ w[1:]

    return dict(zip(names, minimize(loss, np.zeros(len(names))).x.round(1).tolist(), strict=True))


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--part", choices=sets.PARTS, default="unfitted")
    parser.add_argument("--fit", action="store_true", help="print the odds' weights")
    args = parser.parse_args()
    options.use_utc()
    rows: dict[str, list[str]] = {}
    for model in ("none", "default"):
        if args.fit:
            print(report.COLUMNS[model], _fit(model, args))
            continue
        with stores.open_memory(":memory:", model) as memory:
            fill(memory, cases())
            asked = [
                c for c in cases() if args.part in ("all", "fitted" if c.fitted else "unfitted")
            ]
            for name, share in measure(memory, asked).items():
                rows.setdefault(name, []).append(f"{share:.0%}")
        beam = _current_before_stale(model, args.part, args)
        rows.setdefault("BEAM: current turn before the stale one", []).append(beam)
    if rows:
        header = [f"Changed facts: {args.part}", "No model", "Default"]
        report.table(header, ([name, *cells] for name, cells in rows.items()))


if __name__ == "__main__":
    main()
