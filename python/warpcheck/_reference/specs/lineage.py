"""Tells which of a spec's tensors are plain, so that a rule can give their values at any size.

One is plain if each element is drawn by itself from one range, or is one constant, or is never written. It
may then have been cast, scaled, shifted, copied and viewed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from warpcheck._common.lazy_torch import on_meta
from warpcheck._common.mode import Mode

from ..model.inputs import BLANK, Draws, tensors_of
from ..model.operations import argument, name_of


class Plain(NamedTuple):
    kind: Literal["real", "whole", "constant", "unwritten"]
    low: float
    high: float


_AFFINE: dict[str, Callable[[float, float], float]] = {
    "add": lambda x, c: x + c,
    "sub": lambda x, c: x - c,
    "rsub": lambda x, c: c - x,
    "mul": lambda x, c: x * c,
    "div": lambda x, c: x / c,
}


def plain_of(tensor: Any) -> Plain | None:
    return tensor.untyped_storage().__dict__.get("plain") if isinstance(tensor, Tensor) else None


class _Tracer(Mode):
    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        result = on_meta(func, args, kwargs)
        for tensor in (
            () if func.is_view else tensors_of(result if isinstance(result, (tuple, list)) else [result])
        ):
            whole = tensor.numel() * tensor.element_size() == tensor.untyped_storage().nbytes()
            plain = _derived(func, args, kwargs, tensor) if whole else None
            tensor.untyped_storage().__dict__["plain"] = plain
        return result


def _derived(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: Tensor) -> Plain | None:
    def given(name: str, default: float) -> Any:
        value = argument(func, args, kwargs, name)
        return default if value is None else value

    name = name_of(func).removesuffix("_like").removeprefix("new_")
    if name in ("empty", "empty_strided"):
        return Plain("unwritten", BLANK, BLANK)
    if name in ("zeros", "zero", "ones", "full", "fill"):
        value = given("fill_value", given("value", int(name == "ones")))
        return Plain("constant", value, value) if isinstance(value, (int, float)) else None
    if name in ("rand", "uniform"):
        return Plain("real", given("from", 0), given("to", 1))
    if name in ("randn", "normal"):
        mean, deviation = given("mean", 0), given("std", 1)
        return (
            None
            if tensors_of([mean, deviation])
            else Plain("real", mean - 2 * deviation, mean + 2 * deviation)
        )
    if name == "randint":
        return _cast(Plain("whole", given("low", 0), given("high", 0) - 1), result)
    operand = plain_of(args[0]) if args else None
    # A copy of an expanded tensor repeats its values.
    if operand is None or (operand.kind != "constant" and 0 in args[0].stride()):
        return None
    if name in ("clone", "_unsafe_view", "_to_copy"):
        return _cast(operand, result)
    if operand.kind != "real" or kwargs:
        return None
    if name == "neg":
        return Plain("real", -operand.high, -operand.low)
    if name in _AFFINE and isinstance(args[1], (int, float)) and args[1] != 0:
        low, high = sorted(_AFFINE[name](it, args[1]) for it in (operand.low, operand.high))
        return Plain("real", low, high)
    return None


def _cast(plain: Plain, result: Tensor) -> Plain | None:
    if plain.kind == "unwritten" or result.is_floating_point():
        return None if plain.kind == "whole" else plain
    low, high = (
        (0, 1)
        if result.dtype == torch.bool
        else (torch.iinfo(result.dtype).min, torch.iinfo(result.dtype).max)
    )
    fits = low <= plain.low and plain.high <= high and plain.low == int(plain.low)
    return plain if fits and plain.kind != "real" else None


def trace(get_inputs: Callable[[], Any]) -> list[Tensor]:
    """The tensor arguments, with no values. `plain_of` then tells of each."""
    with torch.device("meta"), _Tracer():
        return tensors_of(Draws().run(get_inputs))
