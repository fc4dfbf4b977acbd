"""Converts the arguments of a bound function by pybind11's rules."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import torch

from . import lines, session


class Mismatch(Exception):
    """The value is not of the parameter's type."""


class OutOfRange(Mismatch):
    """The value is an integer that the parameter cannot hold."""


def convert(kind: str, value: Any) -> Any:
    """`kind` is what Codec::kind() gives: "Tensor", "int32", "optional list float", "tuple 2 int64 int64"."""
    if kind == "Tensor" and isinstance(value, torch.Tensor):
        return value
    try:
        return _convert(kind.split(), value)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise Mismatch from error


def _convert(words: list[str], value: Any) -> Any:
    kind, *rest = words
    if kind == "optional":
        return None if value is None else _convert(rest, value)
    if kind == "object":
        return _object(value)
    if kind in ("list", "tuple"):
        if isinstance(value, (str, bytes)) or not hasattr(value, "__getitem__"):
            raise Mismatch
        return [_convert(rest, item) for item in value] if kind == "list" else _tuple(rest, value)
    if kind.endswith(("8", "16", "32", "64")):
        return _integer(kind, value)
    if kind == "float" and not isinstance(value, (str, bytes)):
        return float(value)
    if kind == "bool" and (value is None or hasattr(value, "__bool__")):
        return bool(value)
    if kind == "Scalar" and isinstance(value, torch.Tensor):
        return value.item()
    if kind == "Scalar" and isinstance(value, numbers.Real):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(
        value,
        {"Tensor": torch.Tensor, "str": str, "dtype": torch.dtype, "device": torch.device}.get(kind, ()),
    ):
        return value
    raise Mismatch


def _object(value: Any) -> Any:
    integers = isinstance(value, (list, tuple)) and all(type(item) is int for item in value)
    if not (integers or value is None or isinstance(value, (torch.Tensor, int, float))):
        session.lack(f"a py::object that holds a {type(value).__name__}", lines.current())
    return value


def _integer(kind: str, value: Any) -> int:
    if isinstance(value, (float, str, bytes)):
        raise Mismatch
    number = operator.index(value) if not isinstance(value, torch.Tensor) else int(value)
    bits = int(kind.removeprefix("u").removeprefix("int"))
    lowest = 0 if kind.startswith("u") else -(1 << (bits - 1))
    if not lowest <= number < lowest + (1 << bits):
        raise OutOfRange(f"{number} does not fit a parameter of type {kind}")
    return number - (1 << 64) if number >= 1 << 63 else number


def _tuple(words: list[str], values: Sequence[Any]) -> list[Any]:
    if len(values) != int(words[0]):
        raise Mismatch
    items = []
    at = 1
    for value in values:
        items.append(_convert(words[at:], value))
        at = _end_of(words, at)
    return items


def schema_type(kind: str) -> str:
    """The type in an operator's schema."""
    first, _, rest = kind.partition(" ")
    if first in ("optional", "list"):
        return schema_type(rest) + ("?" if first == "optional" else "[]")
    if first == "tuple":
        words, items, at = rest.split(), [], 1
        while at < len(words):
            items.append(schema_type(" ".join(words[at : _end_of(words, at)])))
            at = _end_of(words, at)
        return f"({', '.join(items)})"
    return {"int64": "int", "dtype": "ScalarType", "device": "Device"}.get(first, first)


def _end_of(words: list[str], at: int) -> int:
    """The index after the kind that starts at `at`."""
    if words[at] in ("optional", "list"):
        return _end_of(words, at + 1)
    if words[at] != "tuple":
        return at + 1
    end = at + 2
    for _ in range(int(words[at + 1])):
        end = _end_of(words, end)
    return end
