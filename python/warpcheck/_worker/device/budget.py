"""Holds a part of a whole program to its budget. Costs are estimated from sizes, so load changes no outcome.

Nothing is sampled or left without memory here. An operation that does not fit ends the part before it runs.
"""

from __future__ import annotations

import gc
import math
import os

import torch

from ..harness import lines, session
from ..harness.bridge import command
from ..tensors import buffers
from ..tensors.operation import Operation

SECOND = 1e8  # In the unit of CallStatistics::cost, as all these are.
_OPERATION = 10_000
_BYTE = 0.1
_RANDOM_NUMBER = 1.0
_MULTIPLY_ADD = 0.005
_BYTES_A_SECOND = 64 << 20
# Each byte has a state beside it, and those that kernels touch have far more.
_MOST_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
_LEFT_FACTORS = {"mm": "self", "bmm": "self", "_int_mm": "self", "_scaled_mm": "self"} | {
    "addmm": "mat1",
    "baddbmm": "batch1",
    "addbmm": "batch1",
}

_seconds = math.inf
_held_before = 0


def begin(seconds: float) -> None:
    global _seconds, _held_before
    if buffers.usage.current > _held_before + _BYTES_A_SECOND:
        gc.collect()  # The frames of a test that raised hold its tensors in cycles.
    _seconds, _held_before = seconds, buffers.usage.current


def charge(operation: Operation, who: str) -> None:
    """Call it before the operation runs."""
    elements, size = _result_of(operation)
    if _exceeds_memory(size) and (gc.collect(), _exceeds_memory(size))[1]:
        limit = "this machine has room for"
        if _seconds * _BYTES_A_SECOND < _MOST_BYTES:
            limit = f"the budget of {_seconds:g} s allows"
        needed = (buffers.usage.current + size) / 2**20
        session.lack(
            f"the memory for {needed:,.0f} MiB of tensors, which is more than {limit}", lines.current()
        )
    moved = size + sum(it.numel() * it.element_size() for it in operation.reads)
    cost = _OPERATION + _BYTE * moved + _MULTIPLY_ADD * _multiply_adds(operation)
    if operation.operator.is_random:
        cost += _RANDOM_NUMBER * elements
    fits, is_past_judging = command(b"spend", float(cost))
    if is_past_judging:
        raise session.unjudged("warpcheck cannot judge the rest")
    if not fits:
        what = f"the time to run {who}: it and the work before it exceed the budget of {_seconds:g} s"
        session.lack(what, lines.current())


def _exceeds_memory(more: int) -> bool:
    held = buffers.usage.current + more
    return held > _MOST_BYTES or held - _held_before > _seconds * _BYTES_A_SECOND


def _result_of(operation: Operation) -> tuple[int, int]:
    """Its elements and its new bytes, where they are easily told. Other results count once they are read."""
    arguments, operands = operation.arguments, operation.operands
    if operation.writes:
        return operation.writes[0].numel(), 0
    if "size" in arguments and "device" in operation.operator.parameters:
        elements = math.prod(arguments["size"])
    elif factors := _factors(operation):
        elements = math.prod(factors[0].shape[:-1]) * factors[1].size(-1)
    elif operation.operator.is_pointwise:
        rank = max((it.dim() for it in operands), default=0)
        shapes = [(1,) * (rank - it.dim()) + tuple(it.shape) for it in operands]
        elements = math.prod(map(max, zip(*shapes, strict=True)))
    elif "device" in operation.operator.parameters and "self" in arguments and operands:
        elements = operands[0].numel()
    else:
        elements = 0
    dtype = arguments.get("dtype") or (operands[0].dtype if operands else torch.get_default_dtype())
    return elements, elements * dtype.itemsize


def _factors(operation: Operation) -> tuple[torch.Tensor, torch.Tensor] | None:
    """Those of a product of matrices."""
    left = _LEFT_FACTORS.get(operation.operator.name.rstrip("_"))
    if left is None:
        return None
    first = operation.operator.parameters.index(left)
    a, b = operation.args[first : first + 2]
    return (a, b) if a.dim() >= 2 and b.dim() >= 2 else None


def _multiply_adds(operation: Operation) -> float:
    name, arguments = operation.operator.name, operation.arguments
    passes = 2 if "backward" in name else 1
    if factors := _factors(operation):
        return float(factors[0].numel() * factors[1].size(-1))
    if name in ("convolution", "convolution_backward"):
        x, weight = arguments["input"], arguments["weight"]
        places = (
            len(x)
            * math.prod(x.shape[2:])
            / (1 if arguments["transposed"] else math.prod(arguments["stride"]))
        )
        return float(passes * places * weight.numel())
    if "query" in arguments and "key" in arguments:
        return float(2 * passes * arguments["query"].numel() * arguments["key"].size(-2))
    return 0.0
