"""Print the figures as Markdown tables."""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean, median, quantiles

from .briefs import BUDGET
from .project import Shares
from .runs import TOP, Answer, recall
from .sets import SETS

# By the model's name, except for the baseline.
COLUMNS = {"fts5": "FTS5", "none": "No model", "default": "Default", "multilingual": "Multilingual"}
_KS = (1, 3, 5)

# Each column's answers to the same questions.
Row = dict[str, list[Answer]]


def public(by_set: dict[str, Row], part: str) -> None:
    parts = "fitted / unfitted / whole" if part == "all" else part

    def by_part(figure: Callable[[list[Answer]], str], answers: list[Answer]) -> str:
        halves = [[a for a in answers if a.fitted == fitted] for fitted in (True, False)]
        shown = [*halves, answers] if part == "all" else [answers]
        return " / ".join(figure(some) if some else "-" for some in shown)

    def recalls(title: str, rows: dict[str, Row], score: Callable[[list[Answer]], float]) -> None:
        cell = partial(by_part, lambda answers: f"{score(answers):.3f}")
        count = partial(by_part, lambda answers: str(len(answers)))
        counts = {name: count(row["fts5"]) for name, row in rows.items()}
        _compare(f"{title}: {parts}", rows, cell, {"Questions": counts})

    recalls(f"Turn recall at {TOP}", by_set, recall)
    for name, row in by_set.items():
        if session := SETS[name].session:
            recalls(f"Session recall at {TOP}", {name: row}, partial(recall, unit=session))
    _compare(
        f"Turn recall at {' / '.join(map(str, _KS))}: {part}",
        by_set,
        lambda answers: " / ".join(f"{recall(answers, k):.3f}" for k in _KS),
    )
    for name, row in by_set.items():
        recalls(f"{name} by kind", _by_kind(row), recall)


def briefs(by_set: dict[str, dict[str, list[tuple[bool, float]]]], part: str) -> None:
    def cell(shares: list[tuple[bool, float]]) -> str:
        halves = [[share for half, share in shares if half == fitted] for fitted in (True, False)]
        shown = [*halves * (part == "all"), [share for _, share in shares]]
        return " / ".join(f"{fmean(some):.3f}" if some else "-" for some in shown)

    parts = "fitted / unfitted / whole" if part == "all" else part
    table(
        [f"Evidence within {BUDGET} tokens: {parts}", *next(iter(by_set.values()))],
        ([name, *map(cell, ways.values())] for name, ways in by_set.items()),
    )


def times(by_set: dict[str, Row], forward: dict[str, float]) -> None:
    def percentiles(answers: list[Answer]) -> str:
        cuts = quantiles([answer.seconds * 1000 for answer in answers], n=20)
        return f"{cuts[9]:.2f} / {cuts[18]:.2f}"

    ratios = {
        name: f"{median(answer.seconds for answer in row['default']) / forward[name]:.1f}"
        for name, row in by_set.items()
    }
    passes = {name: f"{seconds * 1000:.2f}" for name, seconds in forward.items()}
    extra = {"Bare forward pass": passes, "Default over a pass": ratios}
    _compare("p50 / p95 ms", by_set, percentiles, extra)


def ablations(name: str, whole: Row, without: dict[str, Row]) -> None:
    """`without` has, for each part of the score, the columns that use it."""
    changes = {
        part: {column: recall(found) - recall(whole[column]) for column, found in row.items()}
        for part, row in without.items()
    }
    _compare(f"{name}: turn recall without", changes, "{:+.3f}".format)


def own(title: str, by_column: dict[str, Shares]) -> None:
    kinds = list(by_column["fts5"])
    table(
        [
            f"{title}: first / top five",
            *("unrelated, no hits" if kind == "unrelated" else kind for kind in kinds),
        ],
        (
            [COLUMNS[column], *(" / ".join(f"{x:.1%}" for x in shares[kind]) for kind in kinds)]
            for column, shares in by_column.items()
        ),
    )


def _by_kind(row: Row) -> dict[str, Row]:
    return {
        kind: {column: [a for a in row[column] if a.question.kind == kind] for column in row}
        for kind in sorted({answer.question.kind for answer in row["fts5"]})
    }


def _compare(
    title: str,
    rows: dict[str, dict],
    cell: Callable[..., str],
    extra: dict[str, dict[str, str]] | None = None,
) -> None:
    """A cell for each column that a row has. `extra` is further columns, by heading and row."""
    extra = extra or {}
    columns = [column for column in COLUMNS if any(column in row for row in rows.values())]
    table(
        [title, *(COLUMNS[column] for column in columns), *extra],
        (
            [
                name,
                *(cell(row[column]) if column in row else "" for column in columns),
                *(cells[name] for cells in extra.values()),
            ]
            for name, row in rows.items()
        ),
    )


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(cells) + " |")
