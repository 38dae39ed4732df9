"""A LangGraph store on a memory. Needs `fraisedb[langgraph]`.

Each item is stored as the only turn of a thread of its own, because plain facts with the same text
would be merged. The turn's text is what a query searches, and its meta holds the item. The turn has
a topic for each prefix of the item's namespace. Threads and topics are named by digests, because
Fraise's names ignore case and have a length limit.

The meta also has a digest of each top-level scalar field, so that the database can apply equality
filters. This only saves reading items: every filter is checked again on the values themselves.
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
from .._core.batching import batched
from .._core.installing import needing
from .._fql import quote
from ..client import AsyncMemory, Memory, _arguments
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Hit, Tally
from ..providers import Embedder, EmbedderLike
from ._tools import Binding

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
_MAX_RANKED = 1000
# The most equalities that are sent to the database. The index caches only a few keys of meta.
_MAX_EQUALITIES = 8
# A long query is split between words, into pieces that fit a recall even if quoting doubles them.
_PIECE_CHARACTERS = limits.SEARCH_CHARACTERS // 2 - 1
_PIECE = re.compile(rf"(?s)\S.{{0,{_PIECE_CHARACTERS - 1}}}(?!\S)|\S{{{_PIECE_CHARACTERS}}}")


def _digest(*parts: object) -> str:
    return "lg" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


# These entities mark the items that a query may find, and those whose meta has field digests.
_SEARCHABLE, _DIGESTED = _digest("searchable"), _digest("digested")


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
        """Run the reads, which see none of the batch's puts, and then each put as a transaction."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for op in ops:
            if isinstance(op, PutOp):
                self._put(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        hits = self._get(op.namespace, op.key) if isinstance(op, GetOp) else self._search(op)
        if op.refresh_ttl:
            self._restart_ttls(hits)
        if isinstance(op, GetOp):
            return Item(**_item_fields(hits[0])) if hits else None
        is_ranked = bool(op.query and op.query.strip())
        return [
            SearchItem(**_item_fields(hit), score=hit.score if is_ranked else None) for hit in hits
        ]

    def _get(self, namespace: tuple[str, ...], key: str) -> list[Hit]:
        # The topic excludes any copy that `_restart_ttls` has made and not yet erased.
        thread, topic = _digest(namespace, key), _digest(namespace)
        return self._binding.recall(thread=thread, topics=[topic], top=1).hits

    def _restart_ttls(self, hits: list[Hit]) -> None:
        """Remember each item's turn again, which moves its expiry. A failure is only a warning."""
        memory, graph = self._binding.memory, self._binding.graph
        facts = [
            {"value": hit.value, "thread": hit.thread, "said": hit.timestamp, "graph": graph}
            | {"ttl": timedelta(minutes=minutes), "embed": False, "extract": False}
            for hit in hits
            if (minutes := (hit.meta or {}).get("ttl"))
        ]
        if not facts:
            return
        try:
            answers = memory._batches(memory._requests(facts, None))
            # If an item was replaced or deleted since it was read, this has stored an old copy.
            if copies := [new.id for new in answers if isinstance(new, Remembered) and new.created]:
                memory.forget(ids=copies, graph=graph)
        except FraiseError as error:
            # Reading with a key that may not write is ordinary, and no cause for a warning.
            if not (isinstance(error, FraiseAPIError) and error.status_code == 403):
                _arguments.warn(
                    "the ttl of what was read could not be restarted, so it may expire while in "
                    f"use; read it again once the store takes writes: {error}"
                )

    def _put(self, op: PutOp) -> None:
        memory, thread = self._binding.memory, _digest(op.namespace, op.key)
        graph = memory._in(self._binding.graph)
        if op.value is None:
            memory.forget(thread=thread, graph=graph)
            return
        earlier = self._get(op.namespace, op.key)
        created = _item_fields(earlier[0])["created_at"] if earlier else None
        fact = _remember_arguments(op, op.value, created)
        fact |= {"thread": thread, "graph": graph, "extract": False}

        def write() -> None:
            is_hidden = op.index is False
            embedding = {"embed": False} if is_hidden else self._binding.embedding(fact["value"])
            memory._replace_thread(fact | embedding)

        # An embedder's warning waits for the write, since a program may turn warnings into errors.
        _arguments.deferring_warnings(write)

    def _search(self, op: SearchOp) -> list[Hit]:
        query, conditions, end = (op.query or "").strip(), op.filter or {}, op.offset + op.limit
        equalities = {
            name: wanted.get("$eq") if isinstance(wanted, dict) else wanted
            for name, wanted in conditions.items()
        }
        digests = dict(islice(_field_digests(equalities).items(), _MAX_EQUALITIES))
        meta = digests if digests and self._all_digested(op.namespace_prefix) else None

        def matches(hit: Hit) -> bool:
            return not conditions or _fields_match(_item_fields(hit)["value"], conditions)

        size = _PAGE if conditions else min(end + 1, _PAGE)
        listed = filter(matches, self._list_items(op.namespace_prefix, size, meta))
        if not query:
            return list(islice(listed, op.offset, end))
        scope = {"topics": [_digest(op.namespace_prefix)], "entities": [_SEARCHABLE]}
        top = _MAX_RANKED if conditions else max(1, min(end, _MAX_RANKED))
        best = self._rank(query, top, meta=meta, **scope)
        kept = list(filter(matches, best))
        if len(kept) < min(end, top) and len(best) == top:
            # Too few of the best pass the filter, so the other items that pass are ranked too.
            seen = {hit.thread for hit in best}
            others = (hit.id for hit in listed if hit.thread not in seen)
            rest: list[Hit] = []
            for ids in batched(others, top):
                rest += self._rank(query, top, ids=ids, **scope)
            kept += sorted(rest, key=lambda hit: -hit.score)
        return kept[op.offset : end]

    def _all_digested(self, prefix: tuple[str, ...]) -> bool:
        """Return whether every item under the prefix has field digests, for `meta:` to compare."""
        memory, graph = self._binding.memory, self._binding.graph
        # Items have at most three entities. An empty namespace causes a warning, which is dropped.
        described = _arguments.collecting_warnings(
            lambda: memory.describe(graph=graph, topics=[_digest(prefix)], top=3), []
        )
        return Tally(_DIGESTED, described.facts) in described.entities

    def _rank(self, query: str, top: int, **scope: Any) -> list[Hit]:
        """Return the best hits. A long query is sent in pieces, and an item's best score counts."""
        fits = len(quote(query)) <= limits.SEARCH_CHARACTERS
        hits: list[Hit] = []
        for piece in [query] if fits else dict.fromkeys(_PIECE.findall(query)):
            embedding = self._binding.embedding(piece)
            hits += self._binding.recall(query=piece, top=top, depth=0, **scope, **embedding)
        best: dict[str | None, Hit] = {}
        # Scores fall slightly with time, so they are rounded to keep equal hits in order.
        for hit in sorted(hits, key=lambda hit: -round(hit.score, 6)):
            best.setdefault(hit.thread, hit)
        return list(best.values())[:top]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        prefix = next((path for kind, path in conditions if kind == "prefix"), ())
        hits = self._list_items(tuple(takewhile(lambda label: label != "*", prefix)), _PAGE)
        found = {
            namespace[: op.max_depth]
            for namespace in {_item_fields(hit)["namespace"] for hit in hits}
            if all(_namespace_matches(namespace, kind, path) for kind, path in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _list_items(
        self, prefix: tuple[str, ...], size: int, meta: Mapping[str, str] | None = None
    ) -> Iterator[Hit]:
        """Yield every item under a prefix, last written first, reading `size` at a time."""
        topics = [_digest(prefix)]
        seen: list[str] = []
        while True:
            try:
                after = seen[-1] if seen else None
                page = self._binding.recall(topics=topics, meta=meta, top=size, after=after)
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


def _remember_arguments(
    op: PutOp, given: Mapping[str, Any], created: datetime | None
) -> dict[str, Any]:
    """Return the arguments of `remember` that store an item."""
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
        text = _indexed_text(value, op.index)[: limits.META_BYTES].strip() or "-"
    except ValueError:
        # The value is too large or too deep for meta, so it is stored as the text.
        text = encoded
    entities = [] if op.index is False else [_SEARCHABLE]
    with suppress(ValueError):
        meta = checks.checked_meta(meta | _field_digests(value))
        entities.append(_DIGESTED)
    return {
        "value": text,
        "meta": meta,
        "topics": [_digest(op.namespace[:size]) for size in range(len(op.namespace) + 1)],
        "entities": entities,
        "ttl": None if op.ttl is None else timedelta(minutes=op.ttl),
    }


def _indexed_text(value: dict[str, Any], index: list[str] | bool | None) -> str:
    if isinstance(index, list):
        return "\n".join(text for path in index for text in get_text_at_path(value, path))
    return "" if index is False else "\n".join(_leaves(value))


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _field_digests(fields: Mapping[str, Any]) -> dict[str, str]:
    """Digest the scalar fields, except None, which a missing field also equals.

    True, 1 and 1.0 get the same digest, because they are equal in LangGraph.
    """
    return {
        _digest(name): _digest(value if isinstance(value, str) or value % 1 else int(value))
        for name, value in fields.items()
        if isinstance(value, str | int | float)
    }


def _item_fields(hit: Hit) -> dict[str, Any]:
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


def _fields_match(value: Any, conditions: Mapping[str, Any]) -> bool:
    """Test a value's fields. Each name is a field's, even one that starts with $."""
    return isinstance(value, dict) and all(
        _value_matches(value.get(name), condition) for name, condition in conditions.items()
    )


def _value_matches(value: Any, condition: Any) -> bool:
    """Test one condition. A dict has operators or nested fields, and anything else must equal."""
    if isinstance(condition, list | tuple):
        alike = isinstance(value, list) and len(value) == len(condition)
        return alike and all(map(_value_matches, value, condition))
    if not isinstance(condition, dict):
        return bool(value == condition)
    if not condition:
        return isinstance(value, dict)
    return all(
        _compare(value, name, operand)
        if name.startswith("$")
        else _fields_match(value, {name: operand})
        for name, operand in condition.items()
    )


def _namespace_matches(namespace: Sequence[str], kind: str, path: Sequence[str]) -> bool:
    """`kind` is "prefix" or "suffix", and "*" in the path stands for any label."""
    if len(path) > len(namespace):
        return False
    labels = namespace if kind == "prefix" else namespace[len(namespace) - len(path) :]
    return all(wanted in ("*", label) for wanted, label in zip(path, labels, strict=False))


def _compare(value: Any, name: str, operand: Any) -> bool:
    if name not in _OPERATORS:
        raise FraiseQueryError(f"a filter has no {name}; it takes {', '.join(_OPERATORS)}")
    if name not in ("$eq", "$ne"):
        # LangGraph compares "10" as a number. Other strings, such as dates, compare as text.
        with suppress(TypeError, ValueError, OverflowError):
            value, operand = float(value), float(operand)
    try:
        return bool(_OPERATORS[name](value, operand))
    except TypeError:
        return False
