"""Conditions on a fact's meta and labels: how `meta:` is read, and what each operator means."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_64_intdigest

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
OPERATORS = (*ORDERINGS, "$ne", "$in", "$contains")


class Field(NamedTuple):
    """A value that a fact may have: a column of its row or, with `name`, one key of its meta."""

    column: str
    name: str | None = None


class Condition(NamedTuple):
    """A test of one field. A fact that lacks the field meets no condition on it."""

    field: Field
    # One of OPERATORS. Equality is `$in` with one value.
    operator: str
    # For an ordering, a number or a string. Otherwise, a set of `json_digest`s.
    operand: Any

    def holds(self, value: object) -> bool:
        if compare := ORDERINGS.get(self.operator):
            is_alike = isinstance(value, str) if isinstance(self.operand, str) else is_number(value)
            return is_alike and compare(value, self.operand)
        if self.operator == "$contains":
            return isinstance(value, list) and not self.operand.isdisjoint(map(json_digest, value))
        return (json_digest(value) in self.operand) != (self.operator == "$ne")


def equal(field: Field, value: object) -> Condition:
    return Condition(field, "$in", frozenset([json_digest(value)]))


def of_meta(meta: Mapping[str, Any]) -> Iterator[Condition]:
    """Read the object that `meta:` seeks. Raises ValueError, which names the repair."""
    for name, wanted in meta.items():
        field = Field("meta", name)
        if name in OPERATORS or name in ("$and", "$or", "$not", "$nor"):
            raise ValueError(
                f'{name} is not a key of meta. Write {{"priority": {{"$gte": 2}}}}; all of the '
                "keys must match, and $in takes several values"
            )
        if isinstance(wanted, dict) and any(key.startswith("$") for key in wanted):
            yield from (_comparison(field, *pair) for pair in wanted.items())
        else:
            yield equal(field, wanted)


def warnings(meta: Mapping[str, Any]) -> list[str]:
    """Point out the first value that looks like a comparison without its `$`."""
    slips = (
        key
        for wanted in meta.values()
        if isinstance(wanted, dict)
        for key in wanted
        if f"${key}" in OPERATORS
    )
    if (key := next(slips, None)) is None:
        return []
    return [f'meta: seeks a value equal to {{"{key}": …}}; to compare, write "${key}"']


def _comparison(field: Field, name: str, operand: object) -> Condition:
    if name not in OPERATORS:
        raise ValueError(
            f"{name[:40]!r} is not an operator; use {', '.join(OPERATORS)}. To seek an object "
            "that has such a key, put it in the list of $in"
        )
    if name in ORDERINGS:
        if not (is_number(operand) or isinstance(operand, str)):
            raise ValueError(f"{name} takes a number, or a string such as an ISO date")
        return Condition(field, name, operand)
    values = operand if name == "$in" else [operand]
    if not isinstance(values, list | tuple):
        raise ValueError('$in takes a list of values, as in {"$in": ["open", "new"]}')
    return Condition(field, name, frozenset(map(json_digest, values)))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def json_digest(value: object) -> int:
    """Return a positive 63-bit hash that is the same for equal JSON values."""
    return xxh3_64_intdigest(msgspec.json.encode(_whole(value), order="sorted")) >> 1 | 1


def _whole(value: Any) -> Any:
    """JavaScript writes 3.0 as 3."""
    if isinstance(value, dict):
        return {key: _whole(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
