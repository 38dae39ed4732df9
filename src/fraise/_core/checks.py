"""Check values from outside against the limits. Each check raises ValueError with the repair."""

import math
import struct
from collections.abc import Iterable
from typing import Any

import msgspec

from . import limits, times
from .facts import ID_PATTERN, LONE_SURROGATE, Fact, GraphName, anchor_name

_MOST_PLACES = 1 << 31


def checked_fact(fact: Fact) -> Fact:
    """Check a fact that did not come through FQL, and normalise its anchors in place."""
    _text(fact.text, "the fact")
    if len(fact.text) * 4 > limits.FACT_BYTES and len(fact.text.encode()) > limits.FACT_BYTES:
        raise ValueError(f"the fact is over {limits.FACT_BYTES} bytes; split it into several")
    for name, labels in (("topic", fact.topics), ("entity", fact.entities)):
        if len(labels) > limits.ANCHORS:
            raise ValueError(f"a fact takes at most {limits.ANCHORS} {name} anchors; drop some")
        for label in labels:
            _label(label, name)
    for name in ("thread", "source", "key", "author"):
        if (value := getattr(fact, name)) is not None:
            _label(value, name)
    if fact.key and fact.thread:
        raise ValueError("a turn cannot have a key; leave out either the key or the thread")
    for known_as in (fact.id, fact.replaces, fact.replaced_by):
        if known_as is not None and not ID_PATTERN.fullmatch(known_as):
            raise ValueError("an id is 10 characters of a-z and 2-7; correct it or leave it out")
    for instant in (fact.said, fact.written, fact.valid_from, fact.valid_to, fact.expires):
        if instant is not None and not times.EARLIEST <= instant <= times.LATEST:
            raise ValueError("a time is outside the years 1 to 9999; correct it")
    if fact.place is not None and not 0 <= fact.place < _MOST_PLACES:
        raise ValueError(f"a turn's place is a whole number from 0 to {_MOST_PLACES - 1}")
    if fact.meta is not None:
        checked_meta(fact.meta)
    fact.topics, fact.entities = anchor_names(fact.topics), anchor_names(fact.entities)
    return fact


def checked_graph(graph: GraphName, numbered: int) -> GraphName:
    """Check a graph that was named outside FQL. The store has `numbered` numbered graphs."""
    if isinstance(graph, int):
        if not 0 <= graph < numbered:
            raise ValueError(
                f"graph {graph} is out of range: numbered graphs go from 0 to {numbered - 1}. "
                f"To use it as a name, quote it: \"'{graph}'\""
            )
        return graph
    _text(graph, "the graph's name")
    if len(graph) > limits.GRAPH_NAME_CHARACTERS:
        raise ValueError(f"a graph's name has 1 to {limits.GRAPH_NAME_CHARACTERS} characters")
    return graph


def anchor_names(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(anchor_name, values)))


def checked_meta(meta: object) -> dict[str, Any]:
    if not isinstance(meta, dict):
        raise ValueError('meta must be a JSON object, such as {"page": 3}')
    _check_json(meta, limits.META_DEPTH)
    try:
        size = len(msgspec.json.encode(meta))
    except ValueError:
        raise ValueError("meta holds a lone surrogate or a huge number; send plain JSON") from None
    if size > limits.META_BYTES:
        raise ValueError(
            f"meta is {size} bytes of JSON and the limit is {limits.META_BYTES}; keep less in it"
        )
    return meta


def checked_vector(numbers: object, longest: int) -> bytes:
    """Check a list of numbers, and return it as the bytes of a stored vector."""
    if not isinstance(numbers, list | tuple) or not numbers:
        raise ValueError("a vector must be a list of one or more numbers")
    if len(numbers) > longest:
        raise ValueError(
            f"the vector has {len(numbers)} numbers and the limit is {longest}; "
            "shorten it, or raise db.max-vector-dimension"
        )
    if not set(map(type, numbers)) <= {float, int}:
        raise ValueError("a vector must hold nothing but numbers")
    try:
        finite = math.hypot(*numbers) <= limits.VECTOR_MAGNITUDE
    except OverflowError:
        finite = False
    if not finite:
        raise ValueError(
            f"a vector must be finite, with a length of at most {limits.VECTOR_MAGNITUDE:g}"
        )
    return struct.pack(f"<{len(numbers)}f", *numbers)


def _text(text: str, what: str) -> None:
    if not text or text.isspace():
        raise ValueError(f"{what} is blank; give it some text")
    if not text.isascii() and LONE_SURROGATE.search(text):
        raise ValueError(f"{what} holds a lone surrogate, which is not text; use valid Unicode")


def _label(label: str, name: str) -> None:
    _text(label, f"the {name}")
    if len(label) > limits.LABEL_CHARACTERS:
        raise ValueError(f"the {name} is over {limits.LABEL_CHARACTERS} characters; shorten it")


def _check_json(value: object, levels: int) -> None:
    if isinstance(value, dict | list | tuple):
        if not levels:
            raise ValueError(f"meta nests deeper than {limits.META_DEPTH} levels; flatten it")
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise ValueError("the keys of meta must be strings")
        for item in value.values() if isinstance(value, dict) else value:
            _check_json(item, levels - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("meta holds NaN or infinity, which JSON cannot carry; use null or text")
    elif value is not None and not isinstance(value, str | int | float):
        raise ValueError(f"meta holds a {type(value).__name__}, which is not JSON; convert it")
