"""Results as bar charts: a panel for each size and figure."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .report import COLUMNS, number
from .results import Results
from .rows import ROWS
from .rows.recall import WANTED_RECALL
from .systems import PEERS
from .timing import Line

_FIGURES = {
    "backlog": ("per_second",),
    "http": ("per_second",),
    "writes": ("per_second",),
    "opening": ("open_s", "ram"),
    "ingest": ("per_second", "disk"),
}
_OURS, _OTHERS = "#d1304a", "#8b95a1"


def draw(results: Results, folder: Path) -> dict[str, str]:
    """Returns the name of each row's file."""
    files = {}
    for name, sizes in results.items():
        figures = _FIGURES.get(name, ("p50_ms",))
        if (bars := max(sum(figures[0] in x for x in lines) for lines in sizes.values())) < 2:
            continue
        page = Figure((9, len(sizes) * (0.9 + 0.26 * bars) + 0.4), layout="constrained")
        page.suptitle(ROWS[name].title, fontweight="bold")
        grid = page.subplots(len(sizes), len(figures), squeeze=False)
        for panels, (size, lines) in zip(grid, sizes.items(), strict=True):
            for panel, figure in zip(panels, figures, strict=True):
                _bars(panel, [line for line in lines if line.get(figure, 0) > 0], figure)
                panel.set_title(f"{size:,} facts: {COLUMNS[figure]}", loc="left", fontsize=10)
        files[name] = f"{name}.png"
        page.savefig(folder / files[name], dpi=110)
    return files


def _bars(panel: Axes, lines: list[Line], figure: str) -> None:
    works = list(dict.fromkeys(line["work"] for line in lines))
    lines.sort(key=lambda line: works.index(line["work"]))
    several_systems = len({line["system"] for line in lines}) > 1
    labels = [
        ": ".join([line["work"]] * (len(works) > 1) + [line["system"]] * several_systems)
        for line in lines
    ]
    values = [line[figure] for line in lines]
    colours = [_OURS if _is_ours(line) else _OTHERS for line in lines]
    bars = panel.barh(range(len(lines)), values, color=colours, tick_label=labels)
    panel.bar_label(bars, [_label(line, figure) for line in lines], padding=3, fontsize=9)
    if values and max(values) > 30 * min(values):
        panel.set(xscale="log", xlim=(min(values) / 2, max(values) * 4))
    else:
        panel.margins(x=0.2)
    panel.invert_yaxis()
    panel.spines[["top", "right"]].set_visible(False)


def _is_ours(line: Line) -> bool:
    return line["system"] not in PEERS and not line["work"].startswith(("bare", *PEERS))


def _label(line: Line, figure: str) -> str:
    falls_short = line.get("recall", 1) < WANTED_RECALL
    return number(line[figure]) + (f" (recall {line['recall']:.2f})" if falls_short else "")
