"""Parse Markdown into a tree that the explorer builds elements from. No HTML is ever written.

A node is a string or `[tag, attributes, *children]`. HTML in the text stays text, an image becomes
a link, and a link leads only to the web or to an email address.
"""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .._core import limits

Node = list[Any]

_SAFE_LINK = re.compile("https?://|mailto:", re.IGNORECASE)
# Without these rules, the backslashes, entities, indentation and underlines of pasted code and logs
# are shown as they were written.
_LEFT_AS_WRITTEN = ["escape", "entity", "newline", "lheading", "reference"]
_parser = MarkdownIt("js-default", {"html": False}).disable(_LEFT_AS_WRITTEN)


def tree(text: str) -> list[Node] | None:
    """Return the blocks of a text, or None if it is too long or too deeply nested to render."""
    if len(text) > limits.RENDERED_CHARACTERS:
        return None
    tokens = [one for block in _parser.parse(text) for one in block.children or [block]]
    if any(token.level > limits.MARKDOWN_DEPTH for token in tokens):
        return None
    return _nested(tokens)


def _nested(tokens: Sequence[Token]) -> list[Node]:
    stack: list[Node] = [[]]
    # For each open node: the marks that close it, if they are to be shown as text.
    closings: list[str] = []
    for token in tokens:
        siblings = stack[-1]
        if token.nesting == 0:
            siblings.append(_leaf(token))
        elif token.nesting < 0:
            stack.pop().append(closings.pop())
        else:
            closings.append(token.markup if _is_code(token, siblings) else "")
            siblings.append(["span", {}, token.markup] if closings[-1] else _element(token))
            stack.append(siblings[-1])
    return stack[0]


def _is_code(token: Token, siblings: Node) -> bool:
    """Return whether emphasis is more likely code, as in `__init__` or `2**3**4`."""
    previous = siblings[-1][-1:] if siblings and isinstance(siblings[-1], str) else ""
    follows_word = previous.isascii() and previous.isalnum()
    return token.tag in ("em", "strong") and (token.markup == "__" or follows_word)


def _element(token: Token) -> Node:
    if token.type == "link_open":
        return _link(str(token.attrs["href"]))
    if token.type == "heading_open":  # The page's own headings come above these.
        return ["h4" if token.tag <= "h2" else "h5", {}]
    return [token.tag, {"start": token.attrs["start"]} if "start" in token.attrs else {}]


def _leaf(token: Token) -> Node | str:
    match token.type:
        case "fence" | "code_block":
            language = {"data-language": token.info.strip()[:40]} if token.info.strip() else {}
            return ["pre", language, token.content.removesuffix("\n")]
        case "code_inline":
            return ["code", {}, token.content]
        case "image":
            return [*_link(str(token.attrs["src"])), f"[image: {token.content}]"]
        case "hr":
            return ["hr", {}]
    return token.content


def _link(address: str) -> Node:
    if _SAFE_LINK.match(address):
        return ["a", {"href": address, "title": address, "target": "_blank", "rel": "noreferrer"}]
    return ["span", {"title": address}]
