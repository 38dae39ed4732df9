"""What someone said to a coding agent, without what programs added or what was marked private."""

import re

from ..._core import secrets

# The tag around what a hook tells an agent.
OURS = "fraise-memory"
# How much of a turn the hook keeps. What is longer is mostly a pasted log or file.
KEPT_CHARACTERS = 16_000

_ADDED = re.compile(
    rf"<({OURS}|system-reminder|command-(?:name|message|args|contents)|local-command-[a-z]+"
    r"|bash-(?:input|stdout|stderr)|ide_[a-z_]+|task-notification|user-prompt-submit-hook)>"
)
_QUOTED = re.compile(f"<({OURS})>")
_PRIVATE = re.compile(r"(?i)<(/?)private\s*>")
# Half an emoji, left where a chat program cut a text.
_HALF_PAIR = re.compile("[\ud800-\udfff]")


def own_words(prompt: str) -> str:
    return _without(_ADDED, _without_private(prompt))


def answer_words(answer: str) -> str:
    return _without(_QUOTED, _without_private(answer))


def _without(tags: re.Pattern[str], text: str) -> str:
    kept, at, unclosed = [], 0, set()
    for tag in tags.finditer(text):
        if tag.start() < at or tag[1] in unclosed:
            continue
        if (end := text.find(f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[at : tag.start()])
        at = end + len(tag[0]) + 1
    return "".join([*kept, text[at:]]).strip()


def _without_private(text: str) -> str:
    """A span that is never closed runs to the end, since to guess its end could give it away."""
    kept, at, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[at : tag.start()])
        depth, at = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join(kept if depth else [*kept, text[at:]]).strip()


def mended(text: str) -> str:
    return _HALF_PAIR.sub("\ufffd", text).strip()


def fit_to_keep(text: str) -> str:
    # Masked with some of what follows, or a secret that the cut falls in would be half kept.
    kept = secrets.masked(mended(text[: 2 * KEPT_CHARACTERS]))
    if len(kept) <= KEPT_CHARACTERS and len(text) <= 2 * KEPT_CHARACTERS:
        return kept
    return f"{kept[:KEPT_CHARACTERS]} [… only the start of {len(text):,} characters was kept]"
