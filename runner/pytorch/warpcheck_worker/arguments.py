"""Converts the arguments of a bound function by pybind11's rules."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import torch


class Mismatch(Exception):
    """The value is not of the parameter's type."""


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


def _integer(kind: str, value: Any) -> int:
    if isinstance(value, (float, str, bytes)):
        raise Mismatch
    number = operator.index(value) if not isinstance(value, torch.Tensor) else int(value)
    bits = int(kind.removeprefix("u").removeprefix("int"))
    lowest = 0 if kind.startswith("u") else -(1 << (bits - 1))
    if not lowest <= number < lowest + (1 << bits):
        raise Mismatch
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
