"""Strip a coding agent's messages of what programs added and what the user marked private."""

import re

from ..._core import secrets
from ..._core.facts import LONE_SURROGATE

# The tag around what a hook tells an agent.
HOOK_TAG = "fraise-memory"
# A longer prompt is mostly a pasted log or file, and only its two ends are kept.
_KEPT_CHARACTERS = 32_000

# The tags in which programs wrap what they add to a prompt. Any other tag may be the user's own
# HTML or XML, and is kept.
_WRAPPER_NAMES = (
    HOOK_TAG,
    r"[\w-]+[-_](?:reminder|instructions?|preamble|context|metadata|hook)",
    r"(?:system|task|teammate|agent|cross-session)[-_](?:message|prompt|notification|notice)",
    r"(?:local-)?command-(?:name|message|args|stdout|stderr|caveat)|bash-(?:input|stdout|stderr)",
    r"(?:ide|editor|environment|workspace)_\w+|additional_data|attached_files|user_shell_command",
)
_WRAPPER = re.compile(rf"<({'|'.join(_WRAPPER_NAMES)})(?:\s[^<>]{{0,500}})?>")
_BLANK = re.compile(r"\s*")
_HOOK_BLOCK = re.compile(f"<({HOOK_TAG})>")
# A message that opens like this is all a program's, whatever follows the opening.
_NOTICE = re.compile(r"\[[^]\n]*NOT USER INPUT\]|<(?:task-|subagent_)notification\b")
# Codex's editors put the open files first, and the user's words under this heading.
_EDITOR_CONTEXT = re.compile(r"(?s)\A#.*?\n## My request(?: for \w+)?:")
# Gemini CLI appends the content of each file that the prompt names with an @.
_REFERENCED_FILES = "--- Content from referenced files ---"
_PRIVATE = re.compile(r"(?i)<(/?)private(?:\s[^<>]{0,500})?>")
# These stand in for a private span that was closed, and for one that was not.
_CUT = "[private]"
_CUT_TO_END = "[private, to the end]"


def own_words(prompt: str) -> str:
    """Return the part of a prompt that the user wrote, which may be nothing."""
    text = _without_private(prompt.partition(_REFERENCED_FILES)[0]).strip()
    text = _EDITOR_CONTEXT.sub("", text)
    if _NOTICE.match(text):
        return ""
    text = _without_blocks(text, _WRAPPER)
    return _shortened(text) if text not in (_CUT, _CUT_TO_END) else ""


def answer_words(answer: str) -> str:
    """Return an answer without private spans or the hook's block. It may discuss other tags."""
    return _without_blocks(_without_private(answer), _HOOK_BLOCK)


def has_private(text: str) -> bool:
    return any(not tag[1] for tag in _PRIVATE.finditer(text))


def mended(text: str) -> str:
    """Replace lone surrogates, which are left where a program cut a text inside an emoji."""
    return LONE_SURROGATE.sub("\ufffd", text).strip()


def _without_blocks(text: str, tags: re.Pattern[str]) -> str:
    """Remove each closed block that `tags` opens, unless the user is only quoting it.

    A program's block starts a line or follows another block. The hook's is removed anywhere.
    """
    kept, at, unclosed = [], 0, set()
    for tag in tags.finditer(text):
        start = tag.start()
        stands_apart = text[start - 1] == "\n" or _BLANK.fullmatch(text, at, start)
        if start < at or tag[1] in unclosed or not (stands_apart or tag[1] == HOOK_TAG):
            continue
        if (end := text.find(closing := f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[at:start])
        at = end + len(closing)
    return "".join([*kept, text[at:]]).strip()


def _without_private(text: str) -> str:
    """Cut the private spans. One that is never closed runs to the end, so that none of it leaks."""
    kept, at, depth = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        is_closing = bool(tag[1])
        if not depth:
            kept.append(text[at : tag.start()])
        elif depth == 1 and is_closing:
            kept.append(_CUT)
        depth = max(depth - 1, 0) if is_closing else depth + 1
        at = tag.end()
    return "".join([*kept, _CUT_TO_END if depth else text[at:]])


def _shortened(text: str) -> str:
    """Keep both ends of a long paste, since the request or the exception may be at either."""
    if len(text) <= _KEPT_CHARACTERS:
        return text
    # Masking comes before the cut, or a secret that the cut falls in would be half kept.
    head, tail = secrets.masked(text[:_KEPT_CHARACTERS]), secrets.masked(text[-_KEPT_CHARACTERS:])
    half = _KEPT_CHARACTERS // 2 - 100
    return f"{head[:half]}\n[… the middle of {len(text):,} characters was cut]\n{tail[-half:]}"
