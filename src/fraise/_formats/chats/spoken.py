"""What someone said to a coding agent, without what programs added or what was marked private."""

import re

from ..._core import secrets

# The tag around what a hook tells an agent.
OURS = "fraise-memory"
# A longer prompt is mostly a pasted log or file, and only its two ends are kept.
KEPT_CHARACTERS = 32_000

# The tags in which programs wrap what they add to a prompt. Any other tag may be the user's own
# HTML or XML, and is kept.
_WRAPPER_NAMES = (
    OURS,
    r"[\w-]+[-_](?:reminder|instructions?|preamble|context|metadata|hook)",
    r"(?:system|task|teammate|agent|cross-session)[-_](?:message|prompt|notification|notice)",
    r"(?:local-)?command-(?:name|message|args|stdout|stderr|caveat)|bash-(?:input|stdout|stderr)",
    r"(?:ide|editor|environment|workspace)_\w+|additional_data|attached_files|user_shell_command",
)
_WRAPPER = re.compile(rf"<({'|'.join(_WRAPPER_NAMES)})(?:\s[^<>]{{0,500}})?>")
_BLANK = re.compile(r"\s*")
_OUR_TAG = re.compile(f"<({OURS})>")
# A message that opens like this is all a program's, whatever follows the opening.
_NOTICE = re.compile(r"\[[^]\n]*NOT USER INPUT\]|<(?:task-|subagent_)notification\b")
# Codex's editors put the open files first, and the user's words under this heading.
_EDITOR_CONTEXT = re.compile(r"(?s)\A#.*?\n## My request(?: for \w+)?:")
# Gemini CLI appends the content of each file that the prompt names with an @.
_REFERENCED_FILES = "--- Content from referenced files ---"
_PRIVATE = re.compile(r"(?i)<(/?)private(?:\s[^<>]{0,500})?>")
_CUT, _CUT_TO_END = "[private]", "[private, to the end]"
# Half of a surrogate pair, which is left where a program cut a text inside an emoji.
_HALF_PAIR = re.compile("[\ud800-\udfff]")


def own_words(prompt: str) -> str:
    """Return the part of a prompt that the user wrote, which may be nothing."""
    text = _without_private(prompt.partition(_REFERENCED_FILES)[0]).strip()
    text = _EDITOR_CONTEXT.sub("", text)
    if _NOTICE.match(text):
        return ""
    text = _without(text, _WRAPPER)
    return _ends(text) if text not in (_CUT, _CUT_TO_END) else ""


def answer_words(answer: str) -> str:
    """An answer may well discuss the tags that programs add, so only our own block is removed."""
    return _without(_without_private(answer), _OUR_TAG)


def has_private(text: str) -> bool:
    return any(not tag[1] for tag in _PRIVATE.finditer(text))


def mended(text: str) -> str:
    return _HALF_PAIR.sub("\ufffd", text).strip()


def _without(text: str, tags: re.Pattern[str]) -> str:
    """Remove each closed block that `tags` opens, unless the user is only quoting it.

    A program's block starts a line or follows another block. Ours is removed wherever it is.
    """
    kept, at, unclosed = [], 0, set()
    for tag in tags.finditer(text):
        start = tag.start()
        stands_apart = text[start - 1] == "\n" or _BLANK.fullmatch(text, at, start)
        if start < at or tag[1] in unclosed or not (stands_apart or tag[1] == OURS):
            continue
        if (end := text.find(closing := f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[at:start])
        at = end + len(closing)
    return "".join([*kept, text[at:]]).strip()


def _without_private(text: str) -> str:
    """A span that is never closed runs to the end, since to guess its end could give it away."""
    kept, at, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if not depth:
            kept.append(text[at : tag.start()])
        elif depth == 1 and tag[1]:
            kept.append(_CUT)
        depth, at = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join([*kept, _CUT_TO_END if depth else text[at:]])


def _ends(text: str) -> str:
    """Keep both ends of a long paste, since the request or the exception may be at either."""
    if len(text) <= KEPT_CHARACTERS:
        return text
    # Masking comes before the cut, or a secret that the cut falls in would be half kept.
    head, tail = secrets.masked(text[:KEPT_CHARACTERS]), secrets.masked(text[-KEPT_CHARACTERS:])
    half = KEPT_CHARACTERS // 2 - 100
    return f"{head[:half]}\n[… the middle of {len(text):,} characters was cut]\n{tail[-half:]}"
