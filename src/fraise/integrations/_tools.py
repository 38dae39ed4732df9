"""The recall and remember tools, defined once for every framework. A model cannot name a graph."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from .._core.times import day
from .._fql import render_value
from ..client import AsyncMemory, Memory, _arguments
from ..client._providers import Providers, Wanted
from ..constants import DEFAULT_TOP, MAX_DEPTH, RECALL_TOOL, REMEMBER_TOOL
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Hit, RecallResult, Similar, StoredId, Turn
from ..providers import Embedder, EmbedderLike

# An answer stays in the model's context, and is paid for on every later turn.
_ANSWER_CHARACTERS = 16_000
_FACT_CHARACTERS = 4_000
_TURN_CHARACTERS = 1_000
# With more turns than this on each side, a hit might not fit in an answer.
_MAX_AROUND = 5
_NEWER_HINT = (
    "`newer` names a later fact that may outdate that one. If it does, remember the later fact's "
    "exact text with the old id as `replaces`."
)
_SIMILAR_HINT = (
    "If one is now untrue or a duplicate, send the same fact again with that id as `replaces`. "
    "Otherwise do nothing."
)


class Binding:
    """The memory, graphs and embedder that an integration was given.

    Calls block even if the memory is asynchronous, so an integration runs them on a thread.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        graph: int | str | None,
        embedder: Embedder | EmbedderLike | None,
        also: Sequence[int | str] | None = None,
    ) -> None:
        self._memory = memory
        self.graph = None if graph is None else _arguments.graph_name(graph)
        self.also = _arguments.statement("brief", None, {"also": also}).also
        self._providers = None if embedder is None else Providers(embedder)

    @property
    def memory(self) -> Memory:
        return self._memory._blocking() if isinstance(self._memory, AsyncMemory) else self._memory

    def embedding(self, text: str) -> dict[str, Any]:
        """Return the arguments that pass the text's vector, if an embedder was given."""
        if self._providers is None:
            return {}
        (vector,) = self._providers.vectors([Wanted(text)])
        return {"vector": vector, "embed": False}

    def recall(self, **arguments: Any) -> RecallResult:
        """Recall, and leave the database's warnings in the result instead of issuing them."""
        held: list[str] = []
        found = _arguments.collecting_warnings(
            lambda: self.memory.recall(graph=self.graph, **arguments), held
        )
        for message in held:
            if message not in found.warnings:  # An embedder's warning is for the developer.
                _arguments.warn(message)
        return found


class ToolResult(NamedTuple):
    text: str
    failed: bool = False
    # Whether other arguments could succeed. They cannot if the memory is out of reach.
    retryable: bool = False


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

    async def call(self, binding: Binding, arguments: str | dict[str, Any]) -> ToolResult:
        """Run the tool on an object or its JSON. A failure is returned, for the model to read."""
        try:
            given = msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
            return ToolResult(await asyncio.to_thread(self.run, binding, given))
        except (msgspec.DecodeError, UnicodeError) as error:
            text = f"Wrong arguments: {error}. The tool takes: {', '.join(self.properties)}."
            return ToolResult(text, failed=True, retryable=True)
        except FraiseError as error:
            is_refusal = isinstance(error, FraiseAPIError) and error.status_code == 400
            retryable = is_refusal or isinstance(error, FraiseQueryError)
            return ToolResult(f"Failed: {error}", failed=True, retryable=retryable)


class _Recall(msgspec.Struct, forbid_unknown_fields=True):
    keywords: list[str]
    top: int | None = None
    depth: int | None = None
    since: str | None = None
    until: str | None = None
    around: int | None = None
    brief: bool | None = None


class _Remember(msgspec.Struct, forbid_unknown_fields=True):
    fact: str
    topics: list[str] | None = None
    entities: list[str] | None = None
    # The schema says a string, since some vendors refuse a union. A list is understood too.
    replaces: str | list[str] | None = None
    pin: bool | None = None


def _recall(binding: Binding, arguments: object) -> str:
    given = msgspec.convert(arguments, _Recall, strict=False)
    # The words are sent as one phrase, so that none is refused as reserved or too common.
    words = " ".join(given.keywords).strip()
    if given.brief:
        brief = binding.memory.brief(words or None, graph=binding.graph, also=binding.also)
        return brief.text or "Nothing is known yet that bears on this."
    found = binding.recall(
        query=words or None,
        top=DEFAULT_TOP if given.top is None else given.top,
        depth=given.depth,
        # With no words, a recall needs some filter to list by.
        since=given.since or (None if words else _arguments.EVER),
        until=given.until or None,
        around=min(given.around or 0, _MAX_AROUND) or None,
        also=binding.also,
        **binding.embedding(words),
    )
    if found.hits:
        lines = _hit_lines(binding, found.hits)
    else:
        lines = ["The memory is empty." if found.empty else "No fact matches. Try other words."]
    return "\n".join([*lines, *(f"Note: {warning}" for warning in found.warnings)])


def _hit_lines(binding: Binding, hits: list[Hit]) -> list[str]:
    """List as many hits as fit in an answer."""
    read_only = set(binding.also) - {binding.memory._in(binding.graph) or 0}
    lines: list[str] = []
    room = _ANSWER_CHARACTERS
    for hit in hits:
        text = _hit_text(hit, hit.graph in read_only)
        room -= len(text) + 1
        if room < 0:
            break
        lines.append(text)
    shown = hits[: len(lines)]
    if left := len(hits) - len(shown):
        lines.append(f"({left} more did not fit; narrow the search.)")
    # The model cannot replace a conversation's turn or a read-only fact.
    if any(hit.newer and not hit.thread and hit.graph not in read_only for hit in shown):
        lines.append(_NEWER_HINT)
    return lines


def _hit_text(hit: Hit, is_read_only: bool) -> str:
    marks = ["pinned"] if hit.pinned else []
    if hit.newer:
        marks.append(f"newer: {hit.newer}")
    if hit.key:
        marks.append(f"key: {render_value(hit.key)}")
    if is_read_only:
        marks.append("read-only")
    before = [_item(turn, ["turn before"], _TURN_CHARACTERS) for turn in hit.before]
    after = [_item(turn, ["turn after"], _TURN_CHARACTERS) for turn in hit.after]
    return "\n".join([*before, _item(hit, marks), *after])


def _item(
    fact: Hit | Turn | Similar, marks: Sequence[str] = (), max_characters: int = _FACT_CHARACTERS
) -> str:
    """Write a fact as an item of a list. Its later lines are indented, so none can fake an item."""
    text = fact.value[:max_characters]
    if cut := len(fact.value) - len(text):
        text += f"… ({cut} more characters)"
    label = ", ".join([str(fact.id), day(fact.timestamp), *marks])
    return f"- [{label}] " + "\n  ".join(text.splitlines())


def _remember(binding: Binding, arguments: object) -> str:
    given = msgspec.convert(arguments, _Remember, strict=False)
    named = " ".join(given.replaces) if isinstance(given.replaces, list) else given.replaces
    replaced = (named or "").replace(",", " ").split()
    stored = binding.memory.remember(
        given.fact,
        topics=list(filter(str.strip, given.topics or ())),
        entities=list(filter(str.strip, given.entities or ())),
        replaces=replaced or None,
        pin=given.pin,
        similar=True,
        graph=binding.graph,
        **binding.embedding(given.fact),
    )
    lines = [f"Stored as {stored}" + (f", in place of {', '.join(replaced)}." if replaced else ".")]
    if isinstance(stored, StoredId) and stored.similar:
        lines += ["Similar facts, still current:", *map(_item, stored.similar)]
        lines.append(_SIMILAR_HINT)
    return "\n".join(lines)


def _flag(description: str) -> dict[str, Any]:
    return {"type": "boolean", "description": description}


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
        "around": {
            "type": "integer",
            "minimum": 0,
            "maximum": _MAX_AROUND,
            "description": "Also this many turns before and after each hit from a conversation.",
        },
        "brief": _flag(
            "true gives a short briefing instead: the pinned facts, then what bears on the "
            "keywords, or with [] how things were left. Start a session with it. It reads no "
            "argument but keywords."
        ),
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
        "replaces": _string(
            "The id of a stored fact that this one makes untrue, or several with commas, which "
            "merges them. `fact` may be the exact text of one that is already stored."
        ),
        "pin": _flag(
            "true for a standing rule or preference, which every briefing includes. false unpins "
            "it. Otherwise leave it unset."
        ),
    },
    _remember,
)
