"""The memory tools, defined once for every framework. No argument can name a graph."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from .._arguments import EVER
from ..constants import DEFAULT_TOP, MAX_DEPTH, RECALL_TOOL, REMEMBER_TOOL
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from . import wording
from .binding import Binding

# An answer stays in the model's context, and is paid for on every later turn.
_ANSWER_CHARACTERS = 16_000


class Answer(NamedTuple):
    text: str
    failed: bool = False
    # Whether other arguments could succeed, as against a memory that is out of reach.
    mendable: bool = False


class Tool(NamedTuple):
    name: str
    description: str
    # JSON Schema for each argument. Only the first is required.
    properties: dict[str, dict[str, Any]]
    run: Callable[[Binding, Any], str]

    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": msgspec.to_builtins(self.properties),
            "required": list(self.properties)[:1],
            "additionalProperties": False,
        }

    async def call(self, binding: Binding, arguments: str | dict[str, Any]) -> Answer:
        """`arguments` is an object, or its JSON. A failure is answered for the model to read."""
        try:
            given = msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
            return Answer(await asyncio.to_thread(self.run, binding, given))
        except (msgspec.DecodeError, UnicodeError) as error:
            takes = ", ".join(self.properties)
            return Answer(f"Wrong arguments: {error}. The tool takes: {takes}.", True, True)
        except FraiseError as error:
            refused = isinstance(error, FraiseAPIError) and error.status_code == 400
            return Answer(f"Failed: {error}", True, refused or isinstance(error, FraiseQueryError))


class _Recall(msgspec.Struct, forbid_unknown_fields=True):
    keywords: list[str]
    top: int | None = None
    depth: int | None = None
    since: str | None = None
    until: str | None = None


class _Remember(msgspec.Struct, forbid_unknown_fields=True):
    fact: str
    topics: list[str] | None = None
    entities: list[str] | None = None
    replaces: str | None = None


def _recall(binding: Binding, arguments: object) -> str:
    given = msgspec.convert(arguments, _Recall, strict=False)
    # As one phrase, no word is reserved and none is refused for being too common.
    words = " ".join(given.keywords).strip()
    found = binding.memory.recall(
        query=words or None,
        top=DEFAULT_TOP if given.top is None else given.top,
        depth=given.depth,
        since=given.since or (None if words else EVER),
        until=given.until or None,
        graph=binding.graph,
        **binding.embedding(words),
    )
    if not found.hits:
        return "The memory is empty." if found.empty else "No fact matches. Try other words."
    lines: list[str] = []
    room = _ANSWER_CHARACTERS
    for line in (wording.hit(hit, labelled=False) for hit in found.hits):
        if (room := room - len(line) - 1) < 0:
            lines.append(f"({len(found.hits) - len(lines)} more did not fit; narrow the search.)")
            break
        lines.append(line)
    return "\n".join(lines)


def _remember(binding: Binding, arguments: object) -> str:
    given = msgspec.convert(arguments, _Remember, strict=False)
    stored = binding.memory.remember(
        given.fact,
        topics=list(filter(str.strip, given.topics or ())),
        entities=list(filter(str.strip, given.entities or ())),
        replaces=given.replaces or None,
        graph=binding.graph,
        **binding.embedding(given.fact),
    )
    return f"Stored as {stored}" + (f", in place of {given.replaces}." if given.replaces else ".")


def _string(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _strings(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


RECALL = Tool(
    RECALL_TOOL,
    "Search long-term memory. Use it before answering anything that may rest on earlier "
    "conversations or decisions. Gives facts best first, each as `- [id, date said] text`.",
    {
        "keywords": _strings("Names and key words, or the whole question. [] lists the latest."),
        "top": {
            "type": "integer",
            "minimum": 1,
            "description": f"How many facts to return. Default {DEFAULT_TOP}.",
        },
        "depth": {
            "type": "integer",
            "minimum": 0,
            "maximum": MAX_DEPTH,
            "description": "1 or 2 also brings facts that share topics or entities with the "
            "matches. Default 0.",
        },
        "since": _string("Only facts said from then on: a date (2026-03-01) or an age (12h, 7d)."),
        "until": _string("Only facts said before then, written like `since`."),
    },
    _recall,
)

REMEMBER = Tool(
    REMEMBER_TOOL,
    "Keep one lasting fact in long-term memory, and get its id. When something has changed, "
    "recall the old fact first and give its id as `replaces`.",
    {
        "fact": _string("One statement that makes sense alone: names and dates, no pronouns."),
        "topics": _strings("Its subjects, in a word or two each."),
        "entities": _strings("The people, places and things that it concerns."),
        "replaces": _string("The id of a stored fact that this one makes untrue."),
    },
    _remember,
)
