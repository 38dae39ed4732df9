"""Tell which of a file's new lines are plainly its dropped ones, edited."""

from difflib import SequenceMatcher

from .changes import WORD

_SAME_SHARE = 0.6
# If one line went and one came, less is enough: "use tabs" became "use spaces".
_SAME_SHARE_ALONE = 0.5
_MOST_WORDS, _MOST_PAIRS = 200, 10_000


def same_lines(dropped: list[str], added: list[str]) -> list[tuple[int, int]]:
    """Their places, for each two that are more like each other than like any other.

    A file that changed in too many lines to compare was rewritten, and has none.
    """
    if len(dropped) * len(added) > _MOST_PAIRS:
        return []
    least = _SAME_SHARE_ALONE if len(dropped) == len(added) == 1 else _SAME_SHARE
    alike = sorted(
        (-share, old, new)
        for old, earlier in enumerate(dropped)
        for new, later in enumerate(added)
        if (share := _likeness(earlier, later)) >= least
    )
    # The best that each line has, and how many reach it.
    best: dict[tuple[int, int], tuple[float, int]] = {}
    for share, old, new in alike:
        for line in ((0, old), (1, new)):
            top, count = best.get(line, (share, 0))
            best[line] = top, count + (share == top)
    return [(old, new) for s, old, new in alike if best[0, old] == best[1, new] == (s, 1)]


def _likeness(earlier: str, later: str) -> float:
    """Leaving out the headings that both start with, which all of a section's lines share."""
    (heading, _, line), (other_heading, _, other_line) = (
        earlier.partition(": "),
        later.partition(": "),
    )
    if line and line == other_line:
        return 1
    texts = (
        (line, other_line) if line and other_line and heading == other_heading else (earlier, later)
    )
    first, second = (WORD.findall(text[: 20 * _MOST_WORDS].lower())[:_MOST_WORDS] for text in texts)
    if 2 * len({*first} & {*second}) < _SAME_SHARE_ALONE * (len({*first}) + len({*second})):
        return 0
    return SequenceMatcher(None, first, second, autojunk=False).ratio() if first else 0
