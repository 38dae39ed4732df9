"""A LangGraph store on a memory. Needs `fraisedb[langgraph]`.

An item is the only turn of a thread named after its namespace and key, because plain facts with
the same text would merge. The turn's text is what a search reads, and its meta holds the item.
It has a topic for each prefix of its namespace. Threads and anchors are named by digests, since
anchors ignore case and labels may be of any length.

The meta also has a digest of each top-level scalar, for `meta:` to compare. That only spares
reading: a filter is always checked on the values themselves.
"""

import asyncio
import hashlib
import json
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from .._core import checks, limits
from .._core.answers import Remembered
from .._core.installing import needing
from .._fql import quote
from .._tools.frameworks import Binding
from ..client import AsyncMemory, Memory, _arguments
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Hit, RecallResult, Tally
from ..providers import Embedder, EmbedderLike

with needing("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        get_text_at_path,
    )

__all__ = ["FraiseStore"]

_PAGE = 200
_MOST_RANKED = 1000
# The index keeps this many of meta's keys at hand, and so many equalities leave little to read.
_MOST_EQUALITIES = 8
# A piece of a long query fits in a recall even if quoting doubles it. It ends where a word does,
# unless one word fills it.
_PIECE_CHARACTERS = limits.SEARCH_CHARACTERS // 2 - 1
_PIECE = re.compile(rf"(?s)\S.{{0,{_PIECE_CHARACTERS - 1}}}(?!\S)|\S{{{_PIECE_CHARACTERS}}}")


def _name(*parts: object) -> str:
    return "lg" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


# The entities of an item that a query can find, and of one whose meta has its fields' digests.
_SEARCHABLE, _DIGESTED = _name("searchable"), _name("digested")


class FraiseStore(BaseStore):
    """Items in one graph, by default the memory's own. A query needs no embedder.

    `embedder` takes the place of the memory's. A ttl counts from the last put, get or search.

    - A query reads every string and number of a value, or those at the paths in `index`, and
      `index=False` hides the item from queries. A value over 64 KiB is read whole, as JSON.
    - With no query, a search lists the items last written first.
    - Filters take $eq, $ne, $gt, $gte, $lt, $lte and nested fields. Where InMemoryStore would
      raise, two strings compare as text, and a missing field or one of another type does not match.
    - Equalities are checked item by item while a namespace holds an item with no digests: one last
      put by release 0.1.0, or one whose value and digests (74 bytes a field) pass 64 KiB.
    - Of `ttl_config`, `omit_expired` and `sweep_interval_minutes` are ignored: an expired item is
      always hidden, and Fraise erases it. A key that may not set a ttl reads without restarting it.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Memory | AsyncMemory,
        *,
        graph: int | str | None = None,
        embedder: Embedder | EmbedderLike | None = None,
    ) -> None:
        self._binding = Binding(client, graph, embedder)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch. Each put is then one transaction."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            hits = self._used(self._held(op.namespace, op.key), op.refresh_ttl)
            return Item(**_fields(hits[0])) if hits else None
        if isinstance(op, SearchOp):
            query = (op.query or "").strip()
            hits = self._used(self._search(op, query), op.refresh_ttl)
            return [SearchItem(**_fields(hit), score=hit.score if query else None) for hit in hits]
        return self._namespaces(op)

    def _used(self, hits: list[Hit], refresh_ttl: bool) -> list[Hit]:
        if refresh_ttl:
            ttls = [(hit, (hit.meta or {}).get("ttl")) for hit in hits]
            renew(self._binding, [(hit, timedelta(minutes=ttl)) for hit, ttl in ttls if ttl])
        return hits

    def _held(self, namespace: tuple[str, ...], key: str) -> list[Hit]:
        # The topic leaves out any stray of a renewal.
        return self._recall(thread=_name(namespace, key), topics=[_name(namespace)], top=1).hits

    def _put(self, op: PutOp) -> None:
        memory, thread = self._binding.memory, _name(op.namespace, op.key)
        graph = memory._in(self._binding.graph)
        if op.value is None:
            memory.forget(thread=thread, graph=graph)
            return
        earlier = self._held(op.namespace, op.key)
        fact = _fact(op, op.value, _fields(earlier[0])["created_at"] if earlier else None)
        fact |= {"thread": thread, "graph": graph, "extract": False}

        def write() -> None:
            unread = op.index is False
            fact.update({"embed": False} if unread else self._binding.embedding(fact["value"]))
            memory._replace_thread(fact)

        _arguments.warning_after(write)

    def _search(self, op: SearchOp, query: str) -> list[Hit]:
        end, conditions = op.offset + op.limit, op.filter or {}
        equal = _equalities(conditions)
        digests = dict(islice(_digests(equal).items(), _MOST_EQUALITIES))
        meta = digests if digests and self._all_digested(op.namespace_prefix) else None

        def meets(hit: Hit) -> bool:
            return not conditions or fields_meet(_fields(hit)["value"], conditions)

        size = _PAGE if conditions else min(end + 1, _PAGE)
        listed = filter(meets, self._listed(op.namespace_prefix, size, meta))
        if not query:
            return list(islice(listed, op.offset, end))
        scope = {"topics": [_name(op.namespace_prefix)], "entities": [_SEARCHABLE]}
        top = _MOST_RANKED if conditions else max(1, min(end, _MOST_RANKED))
        best = self._ranked(query, top, meta=meta, **scope)
        kept = list(filter(meets, best))
        if len(kept) < min(end, top) and len(best) == top:
            # The cut may have hidden matches, so the others that meet the filter are ranked too.
            seen = {hit.thread for hit in best}
            others = (hit.id for hit in listed if hit.thread not in seen)
            rest: list[Hit] = []
            while ids := list(islice(others, top)):
                rest += self._ranked(query, top, ids=ids, **scope)
            kept += sorted(rest, key=lambda hit: -hit.score)
        return kept[op.offset : end]

    def _all_digested(self, prefix: tuple[str, ...]) -> bool:
        """If not, `meta:` would lose items: the first release's, and any with no room in meta."""
        memory, graph = self._binding.memory, self._binding.graph
        # No digested item has more than three entities. A warning would only be of an empty prefix.
        held = _arguments.noting(
            lambda: memory.describe(graph=graph, topics=[_name(prefix)], top=3), []
        )
        return Tally(_DIGESTED, held.facts) in held.entities

    def _ranked(self, query: str, top: int, **scope: Any) -> list[Hit]:
        """A query too long for one recall goes in pieces, and an item's best score counts."""
        fits = len(quote(query)) <= limits.SEARCH_CHARACTERS
        hits: list[Hit] = []
        for piece in [query] if fits else dict.fromkeys(_PIECE.findall(query)):
            embedding = self._binding.embedding(piece)
            hits += self._recall(query=piece, top=top, depth=0, **scope, **embedding)
        best: dict[str | None, Hit] = {}
        # Pieces are asked moments apart, and the ageing between them must not reorder equal hits.
        for hit in sorted(hits, key=lambda hit: -round(hit.score, 6)):
            best.setdefault(hit.thread, hit)
        return list(best.values())[:top]

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((path for kind, path in conditions if kind == "prefix"), ())
        hits = self._listed(tuple(takewhile("*".__ne__, prefix)), _PAGE)
        found = {
            namespace[: op.max_depth]
            for namespace in {_fields(hit)["namespace"] for hit in hits}
            if all(namespace_meets(namespace, kind, path) for kind, path in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _listed(
        self, prefix: tuple[str, ...], size: int, meta: Mapping[str, str] | None = None
    ) -> Iterator[Hit]:
        """Every item under a prefix, last written first."""
        seen: list[str] = []
        while True:
            try:
                after = seen[-1] if seen else None
                page = self._recall(topics=[_name(prefix)], meta=meta, top=size, after=after)
            except FraiseAPIError as error:
                if error.status_code != 400 or not seen:
                    raise
                # The item to continue from was erased meanwhile; the one before it will do.
                seen.pop()
                continue
            yield from page
            if not page.truncated:
                return
            seen += [hit.id for hit in page]

    def _recall(self, **arguments: Any) -> RecallResult:
        memory, graph, noted = self._binding.memory, self._binding.graph, list[str]()
        found = _arguments.noting(lambda: memory.recall(graph=graph, **arguments), noted)
        # The database warns of anchors that do not exist, which here is an ordinary miss.
        for message in noted:
            if message not in found.warnings:
                _arguments.warn(message)
        return found


def _fact(op: PutOp, given: Mapping[str, Any], created: datetime | None) -> dict[str, Any]:
    """`remember`'s arguments for an item."""
    try:
        encoded = json.dumps(dict(given), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise FraiseQueryError(f"an item's value must be plain JSON: {error}") from None
    value, now = json.loads(encoded), datetime.now(UTC)
    meta: dict[str, Any] = {
        "namespace": list(op.namespace),
        "key": op.key,
        "created_at": (created or now).isoformat(),
        "updated_at": now.isoformat(),
    }
    if op.ttl is not None:
        meta["ttl"] = float(op.ttl)
    try:
        meta = checks.checked_meta(meta | {"value": value})
        text = _text(value, op.index)[: limits.META_BYTES].strip() or "-"
    except ValueError:
        # It is too large or too deep for meta, so the text has to carry it.
        text = encoded
    entities = [] if op.index is False else [_SEARCHABLE]
    with suppress(ValueError):
        meta = checks.checked_meta(meta | _digests(value))
        entities.append(_DIGESTED)
    return {
        "value": text,
        "meta": meta,
        "topics": [_name(op.namespace[:size]) for size in range(len(op.namespace) + 1)],
        "entities": entities,
        "ttl": None if op.ttl is None else timedelta(minutes=op.ttl),
    }


def _text(value: dict[str, Any], index: list[str] | bool | None) -> str:
    if isinstance(index, list):
        return "\n".join(text for path in index for text in get_text_at_path(value, path))
    return "" if index is False else "\n".join(_leaves(value))


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _equalities(conditions: Mapping[str, Any]) -> dict[str, Any]:
    """What a filter wants each top-level field to equal, or else None."""
    return {
        name: wanted.get("$eq") if isinstance(wanted, dict) else wanted
        for name, wanted in conditions.items()
    }


def _digests(fields: Mapping[str, Any]) -> dict[str, str]:
    """As in LangGraph, True, 1 and 1.0 are equal. None has none, as a missing field equals it."""
    return {
        _name(name): _name(value if isinstance(value, str) or value % 1 else int(value))
        for name, value in fields.items()
        if isinstance(value, str | int | float)
    }


def _fields(hit: Hit) -> dict[str, Any]:
    meta = hit.meta or {}
    return {
        "namespace": tuple(meta["namespace"]),
        "key": meta["key"],
        "value": meta["value"] if "value" in meta else json.loads(hit.value),
        "created_at": datetime.fromisoformat(meta["created_at"]),
        "updated_at": datetime.fromisoformat(meta["updated_at"]),
    }


_OPERATORS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def fields_meet(value: Any, conditions: Mapping[str, Any]) -> bool:
    """Every name here is a field's, even one that starts with $."""
    return isinstance(value, dict) and all(
        _meets(value.get(name), condition) for name, condition in conditions.items()
    )


def _meets(value: Any, condition: Any) -> bool:
    """A dict holds operators, or conditions on fields. Anything else is a value to equal."""
    if isinstance(condition, list | tuple):
        alike = isinstance(value, list) and len(value) == len(condition)
        return alike and all(map(_meets, value, condition))
    if not isinstance(condition, dict):
        return bool(value == condition)
    if not condition:
        return isinstance(value, dict)
    return all(
        _compares(value, name, operand)
        if name.startswith("$")
        else fields_meet(value, {name: operand})
        for name, operand in condition.items()
    )


def namespace_meets(namespace: Sequence[str], kind: str, path: Sequence[str]) -> bool:
    """`kind` is "prefix" or "suffix", and "*" in the path stands for any label."""
    if len(path) > len(namespace):
        return False
    labels = namespace if kind == "prefix" else namespace[len(namespace) - len(path) :]
    return all(wanted in ("*", label) for wanted, label in zip(path, labels, strict=False))


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name not in _OPERATORS:
        raise FraiseQueryError(f"a filter has no {name}; it takes {', '.join(_OPERATORS)}")
    if name not in ("$eq", "$ne"):
        # LangGraph orders "10" as a number. What is no number, such as a date, keeps its own order.
        with suppress(TypeError, ValueError, OverflowError):
            value, operand = float(value), float(operand)
    try:
        return bool(_OPERATORS[name](value, operand))
    except TypeError:
        return False


def renew(binding: Binding, turns: Sequence[tuple[Hit, timedelta]]) -> None:
    """A failure costs only the renewal, because the read itself has succeeded."""
    if not turns:
        return
    try:
        _renew(binding, turns)
    except FraiseError as error:
        # Reading with a key that may not write is ordinary, and no cause for a warning.
        if not (isinstance(error, FraiseAPIError) and error.status_code == 403):
            _arguments.warn(
                "the ttl of what was read could not be restarted, so it may expire while in use; "
                f"read it again once the store takes writes: {error}"
            )


def _renew(binding: Binding, turns: Sequence[tuple[Hit, timedelta]]) -> None:
    memory = binding.memory
    bare = {"graph": binding.graph, "embed": False, "extract": False}
    facts = [
        {"value": hit.value, "thread": hit.thread, "said": hit.timestamp, "ttl": ttl, **bare}
        for hit, ttl in turns
    ]
    answers = memory._batches(memory._requests(facts, None))
    if strays := [new.id for new in answers if isinstance(new, Remembered) and new.created]:
        memory.forget(ids=strays, graph=binding.graph)
