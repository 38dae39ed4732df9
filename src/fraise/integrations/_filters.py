"""LangGraph's conditions on values and on namespaces."""

import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..errors import FraiseQueryError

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
