"""The memory tools, defined once for every framework. No argument can name a graph."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ..client import AsyncMemory, Memory, _arguments
from ..client._arguments import EVER, collecting_warnings, warn
from ..client._providers import Providers, Wanted
from ..constants import DEFAULT_TOP, MAX_DEPTH, RECALL_TOOL, REMEMBER_TOOL
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import RecallResult, StoredId
from ..providers import Embedder, EmbedderLike
from . import wording

# An answer stays in the model's context, and is paid for on every later turn.
_ANSWER_CHARACTERS = 16_000
# With more, a hit and its turns might not fit in an answer.
_MOST_AROUND = 5
_NEWER_HINT = (
    "`newer` names a later fact that may outdate that one. If it does, remember the later fact's "
    "exact text with the old id as `replaces`."
)
_SIMILAR_HINT = (
    "If one is now untrue or a duplicate, send the same fact again with that id as `replaces`. "
    "Otherwise do nothing."
)


class Binding:
    """Its calls block, whatever the memory: an integration runs them on a thread."""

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
        """The arguments that bring the text's vector, if this has an embedder of its own."""
        if self._providers is None:
            return {}
        (vector,) = self._providers.vectors([Wanted(text)])
        return {"vector": vector, "embed": False}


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
    # As one phrase, no word is reserved and none is refused for being too common.
    words = " ".join(given.keywords).strip()
    if given.brief:
        brief = binding.memory.brief(words or None, graph=binding.graph, also=binding.also)
        return brief.text or "Nothing is known yet that bears on this."
    noted: list[str] = []
    found = collecting_warnings(lambda: _search(binding, given, words), noted)
    # The database's warnings are for the model, and a provider's for the developer.
    for message in noted:
        if message not in found.warnings:
            warn(message)
    notes = [f"Note: {warning}" for warning in found.warnings]
    if not found.hits:
        none = "The memory is empty." if found.empty else "No fact matches. Try other words."
        return "\n".join([none, *notes])
    return "\n".join([*_listed(binding, found), *notes])


def _search(binding: Binding, given: _Recall, words: str) -> RecallResult:
    return binding.memory.recall(
        query=words or None,
        top=DEFAULT_TOP if given.top is None else given.top,
        depth=given.depth,
        since=given.since or (None if words else EVER),
        until=given.until or None,
        around=min(given.around or 0, _MOST_AROUND) or None,
        graph=binding.graph,
        also=binding.also,
        **binding.embedding(words),
    )


def _listed(binding: Binding, found: RecallResult) -> list[str]:
    others = set(binding.also) - {binding.memory._in(binding.graph) or 0}
    # Only a hit that keeps its graph is marked as one that cannot be replaced.
    hits = [hit if hit.graph in others else replace(hit, graph=None) for hit in found.hits]
    lines: list[str] = []
    room = _ANSWER_CHARACTERS
    for line in (wording.hit(hit, labelled=False) for hit in hits):
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
    shown = hits[: len(lines)]
    if left := len(hits) - len(shown):
        lines.append(f"({left} more did not fit; narrow the search.)")
    # A turn stays as it was said, so it is not for settling.
    if any(hit.newer and not hit.thread and hit.graph is None for hit in shown):
        lines.append(_NEWER_HINT)
    return lines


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
        lines += ["Similar facts, still current:", *map(wording.item, stored.similar)]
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
            "maximum": _MOST_AROUND,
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
