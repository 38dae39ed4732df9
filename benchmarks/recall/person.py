"""Measure, on Memora, how well a brief with no question tells of a person.

The weights are fitted on the `quarterly` people, and the `weekly` people are unfitted. The labels
stay outside the store. Nothing is embedded, since this part of a brief does not use the model.
"""

import json
import tarfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath
from statistics import median
from typing import Any

import numpy as np

from fraise._core.facts import ASSISTANT, USER
from fraise._ranking import person

from . import options, report, stores
from .sets.shape import Corpus, Item, turn

ORIGIN = "github.com/geniesinc/Memora at a6493188efc836d6511ed5e4163fe3ba87da30ff"
PARTS = {"fitted": "quarterly", "unfitted": "weekly"}
TELLS, LASTS = "share_memory", "lasts"
# A turn that names a preference is labelled (STATES, the preference, its session), and one that
# ends a preference has ENDS instead.
STATES, ENDS = "states", "ends"
BUDGETS = (300, 1000, 4000)
_SHRINKAGE = 1.0
# Most labelled turns log an activity, such as a lunch's price. Preferences and goals last longer.
_ACTIVITY_WEIGHT = 0.1


def read(data: Path, period: str) -> list[Corpus]:
    sessions: dict[str, list[Any]] = {}
    for path, content in _files(data, period):
        sessions.setdefault(path.parts[-3], []).append(json.loads(content))
    if not sessions:
        raise SystemExit(f"{data} has neither memora.tar.xz nor the data folder of {ORIGIN}")
    return [Corpus(name, _items(own), []) for name, own in sorted(sessions.items())]


def _files(data: Path, period: str) -> Iterator[tuple[PurePosixPath, bytes]]:
    pattern = f"{period}/*/conversations/session_*.json"
    if (packed := data if data.is_file() else data / "memora.tar.xz").is_file():
        with tarfile.open(packed) as archive:
            for member in archive:
                if (path := PurePosixPath(member.name)).match(pattern):
                    yield path, archive.extractfile(member).read()
    else:
        yield from (
            (PurePosixPath(file.as_posix()), file.read_bytes()) for file in data.rglob(pattern)
        )


def _items(sessions: list[Any]) -> list[Item]:
    items: list[Item] = []
    for session in sorted(sessions, key=lambda one: one["session_id"]):
        number = session["session_id"]
        said = datetime.fromisoformat(session["date"]).replace(tzinfo=UTC)
        for message in session["conversation"]:
            text = (USER if message["speaker"] == "user_agent" else ASSISTANT) + message["message"]
            labels = [TELLS, *_preferences(session, text)] if message[TELLS] else []
            labels += [LASTS] if labels and session["session_type"] != "activity" else []
            arguments = turn(items, text, number, said + timedelta(seconds=number))
            items.append(Item(arguments, frozenset(labels)))
    return items


def _preferences(session: Any, text: str) -> Iterator[tuple[str, str, int]]:
    if session["session_type"] != "preference":
        return
    details, number = session["operation_details"], session["session_id"]
    item = str(details["item"]).lower()
    if session["operation"] != "delete" and item in text.lower():
        yield STATES, item, number
    if session["operation"] != "add":
        yield ENDS, str(details.get("old_item", item)).lower(), number


def measure(store: stores.Stored, corpus: Corpus, budget: int) -> list[str]:
    labels, seconds = store.labels[corpus.name], []
    for _ in range(5):
        started = time.perf_counter()
        brief = store.memory.brief(graph=corpus.name, budget=budget)
        seconds.append(time.perf_counter() - started)
    shown = [labels[hit.id] for hit in brief.hits]
    told = {label for own in shown for label in own} - {TELLS, LASTS}
    every = {label for item in corpus.items for label in item.labels} - {TELLS, LASTS}
    stated = [(item, number) for kind, item, number in told if kind == STATES]

    def is_later(among: set[Any], item: str, number: int) -> bool:
        return any(other == item and then > number for _, other, then in among)

    ended = {label for label in every if label[0] == ENDS}
    alone = [one for one in stated if is_later(ended, *one) and not is_later(told, *one)]
    share = sum(TELLS in own for own in shown) / len(shown)
    figures = f"{share:.0%} of {len(shown)}", f"{len(alone)} of {len(stated)}"
    return [corpus.name, f"{len(labels):,}", str(budget), *figures, f"{median(seconds) * 1e3:.0f}"]


def fit(store: stores.Stored, corpora: list[Corpus]) -> dict[str, float]:
    """Fit a logistic regression on the people's turns, by Newton's method."""
    tables, labels, counts = [], [], []
    engine = store.memory._transport
    for corpus in corpora:
        # The index has a row for each turn, in the order in which they were stored.
        theirs = {
            row: item
            for row, item in enumerate(corpus.items)
            if item.arguments["value"].startswith(USER)
        }
        with engine.cache.reading(corpus.name, engine.clock()) as view:
            cues = person.index_cues(view.cached.index, np.array(list(theirs)))
        texts = [person.text_cues(item.arguments["value"][len(USER) :]) for item in theirs.values()]
        cues |= {name: [one[name] for one in texts] for name in texts[0]}
        tables.append(np.column_stack([*cues.values(), np.ones(len(theirs))]))
        labels += [TELLS in item.labels for item in theirs.values()]
        counts += [_ACTIVITY_WEIGHT if item.labels == {TELLS} else 1 for item in theirs.values()]
    table = np.concatenate(tables)
    weights = np.zeros(table.shape[1])
    for _ in range(12):
        odds = 1 / (1 + np.exp(-table @ weights))
        curvature = table.T * (odds * (1 - odds) * counts) @ table + _SHRINKAGE * np.eye(
            len(weights)
        )
        weights -= np.linalg.solve(
            curvature, table.T @ ((odds - labels) * counts) + _SHRINKAGE * weights
        )
    return dict(zip([*cues, "bias"], weights.round(1).tolist(), strict=True))


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--part", choices=PARTS, default="unfitted")
    parser.add_argument("--fit", action="store_true", help="print the weights")
    parser.add_argument("--show", action="store_true", help="print each person's brief")
    args = parser.parse_args()
    if args.data is None:
        parser.error(f"Memora is not downloaded for you; give --data a copy of {ORIGIN}")
    period = PARTS["fitted" if args.fit else args.part]
    corpora = read(args.data, period)
    with stores.stored(f"memora-{period}", corpora, "none", args.stores) as store:
        if args.fit:
            print(fit(store, corpora))
            return
        for corpus in corpora if args.show else ():
            print(store.memory.brief(graph=corpus.name), end="\n\n")
        report.table(
            ["Person", "Turns", "Budget", "Turns that tell of them", "Changed, yet alone", "ms"],
            [measure(store, corpus, budget) for corpus in corpora for budget in BUDGETS],
        )


if __name__ == "__main__":
    main()
