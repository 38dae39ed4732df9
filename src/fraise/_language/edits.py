"""Tell which of a file's new lines are edits of the lines that it dropped."""

from difflib import SequenceMatcher

from .changes import WORD, dice

_LEAST_SIMILARITY = 0.6
# If one line went and one came, less is enough: "use tabs" became "use spaces".
_LEAST_SIMILARITY_ALONE = 0.5
_MOST_WORDS, _MOST_PAIRS = 200, 10_000


def edited_pairs(dropped: list[str], added: list[str]) -> list[tuple[int, int]]:
    """Return the indexes of each dropped line and added line that are each other's only best match.

    A file with too many changed lines to compare counts as rewritten, and has no pairs.
    """
    if len(dropped) * len(added) > _MOST_PAIRS:
        return []
    least = _LEAST_SIMILARITY_ALONE if len(dropped) == len(added) == 1 else _LEAST_SIMILARITY
    candidates = sorted(
        (-score, old, new)
        for old, earlier in enumerate(dropped)
        for new, later in enumerate(added)
        if (score := _similarity(earlier, later)) >= least
    )
    # For each line: its best score, which comes first, and how many of its matches have that score.
    best: dict[tuple[str, int], tuple[float, int]] = {}
    for score, old, new in candidates:
        for line in (("old", old), ("new", new)):
            top, count = best.get(line, (score, 0))
            best[line] = top, count + (score == top)
    return [
        (old, new)
        for score, old, new in candidates
        if best["old", old] == best["new", new] == (score, 1)
    ]


def _similarity(earlier: str, later: str) -> float:
    """Compare two texts word by word, from 0 to 1, ignoring a heading that both start with."""
    old_heading, _, old_line = earlier.partition(": ")
    new_heading, _, new_line = later.partition(": ")
    if old_line and old_line == new_line:
        return 1
    shares_heading = old_line and new_line and old_heading == new_heading
    texts = (old_line, new_line) if shares_heading else (earlier, later)
    first, second = (WORD.findall(text[: 20 * _MOST_WORDS].lower())[:_MOST_WORDS] for text in texts)
    if dice(set(first), set(second)) < _LEAST_SIMILARITY_ALONE:  # This quick test rejects most.
        return 0
    return SequenceMatcher(None, first, second, autojunk=False).ratio()
