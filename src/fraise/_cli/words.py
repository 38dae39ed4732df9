"""Turn a shell's arguments into FQL. The shell took the quotes off, so they are put back."""

import json
import re
from difflib import get_close_matches
from typing import Any

from .._facts import Request
from .._fql import CLAUSES, quote, render_value
from ..constants import KEYWORDS
from ..errors import FraiseQueryError

_CLAUSE = re.compile(r"([A-Za-z]+):(?![\s:]|//)(.*)", re.DOTALL)
_PHRASE = re.compile(r"'(?:[^']|'')*'", re.DOTALL)


def request(verb: str, words: list[str], graph: str = "") -> Request:
    """Build the statement. `verb` may begin with "explain", and `graph` is "@NAME" or empty."""
    parts = [verb + graph]
    parameters: dict[str, Any] = {}
    for at, word in enumerate(words):
        if verb == "remember" and at == 0:
            parts.append(quote(word))
        elif (clause := _CLAUSE.fullmatch(word)) and _is_clause(*clause.groups()):
            parts.append(_clause(clause[1], clause[2], parameters))
        elif verb.endswith("forget"):
            parts.append(quote(word))
        elif word.lower() in KEYWORDS:
            # `since 7d` is a clause without its colon. It stays unquoted, so the parser reports it.
            lacks_colon = (
                word.lower() in CLAUSES and words[at + 1 : at + 2] and words[at + 1][:1].isdigit()
            )
            parts.append(word if lacks_colon else quote(word))
        else:
            parts.append(_value(word))
    return Request(" ".join(parts), parameters)


def _is_clause(name: str, value: str) -> bool:
    """Return whether NAME:VALUE is meant as a clause. A misspelt one is, so that it is refused."""
    return " " not in value or bool(get_close_matches(name.lower(), CLAUSES, 1, 0.75))


def _clause(name: str, value: str, parameters: dict[str, Any]) -> str:
    clause = CLAUSES.get(name.lower())
    if clause is None or clause.kind != "parameter":
        return f"{name}:{value and _value(value)}"
    try:
        parameters[clause.name] = json.loads(value)
    except (ValueError, RecursionError):
        example = """meta:'{"page": 3}'""" if clause.name == "meta" else "vec:'[0.1, 0.2]'"
        raise FraiseQueryError(f"here {clause.name}: takes JSON, as in {example}") from None
    return f"{name}:${clause.name}"


def _value(word: str) -> str:
    return word if _PHRASE.fullmatch(word) else render_value(word)
