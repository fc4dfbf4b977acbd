"""Estimates, for each element of a model's result, which values an honest kernel may give.

The method is a form of Monte Carlo arithmetic, which runs a program several times with its operations
perturbed at random, and reads the sensitivity of each output from the spread of the runs.

1. The model runs once in float64, which gives the exact value, and once in its own types.
2. It runs in float64 again for each sample, with every operation's result moved by as much as an honest
   kernel may err there (rounding.py). The model itself carries those errors to its outputs.
3. An element may differ from its exact value by SAFETY times the largest change seen, plus a floor for the
   last roundings and for underflow. One that is finite in some runs only is not judged.

It departs from the published method in two ways. A whole tensor operation is moved, by its worst-case bound
and not by one rounding, since the kernel may add in any order. And in some samples all errors lean one way.
The result is an estimate and no proof: docs/problems.md gives the audit.

D. Stott Parker, "Monte Carlo Arithmetic: exploiting randomness in floating-point arithmetic", UCLA Computer
Science Department, technical report CSD-970002, 1997.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..model.instance import Runs
from ..model.real_types import Widened, coarsest, is_real, real_type
from .backward_rounding import DisturbedBackward
from .rounding import SLACK, Compensated, Format, Layered

_QUICK_SAMPLES = 2
_SAMPLES = 24
_SAMPLES_IF_LARGE = 12
_LARGE = 1 << 18
SAFETY = 1.5
# From so many layers on, the worst case of every sum at once would admit errors of several per cent.
_DEEP = 6
_CHAOS = 0.5
# A result this many times the least normal number may have passed through a smaller one.
_UNDERFLOW = 256


class Allowed(NamedTuple):
    """Where both ends are infinite anything goes. Else a value that is not finite is the only answer,
    beside NaN if the ends are NaN. Where they are crossed, the element need not be written at all.
    """

    value: Tensor
    lowest: Tensor
    highest: Tensor

    def admits(self, result: Tensor) -> Tensor:
        result = result.double()
        anything = self.lowest.isinf() & (self.highest == -self.lowest)
        special = ~self.value.isfinite() & ((result.isnan() & self.lowest.isnan()) | (result == self.value))
        return anything | special | (self.lowest <= result) & (result <= self.highest)


class Estimate(NamedTuple):
    outputs: list[Allowed]
    # The share of the tolerance that pairwise summation would need. 0 if nothing is rounded at all.
    tree_share: float
    narrow: list[Tensor]  # PyTorch's own results, if the CPU has their operations.
    coarsest_type: torch.dtype
    differentiated: bool  # A backward pass ran.


class _Range:
    def __init__(self, exact: Tensor) -> None:
        self.exact = exact.double()
        self.whole = not exact.is_floating_point()
        self.type = real_type(exact)
        self.lowest = self.highest = self.exact
        self.may_be_nan = self.exact.isnan()
        self.unsettled = torch.zeros_like(exact, dtype=torch.bool)

    def add(self, sample: Tensor) -> None:
        sample = sample.double().reshape(self.exact.shape)
        self.lowest = torch.minimum(self.lowest, sample)
        self.highest = torch.maximum(self.highest, sample)
        if not math.isfinite((sample - self.exact).sum()):
            self.may_be_nan |= sample.isnan()
            alike = (sample == self.exact) | sample.isnan() & ~self.exact.isfinite()
            self.unsettled |= ~(alike | sample.isfinite() & self.exact.isfinite())

    def is_chaotic(self) -> bool:
        """Whether the samples have lost all likeness, so that their spread bounds no further one."""
        spread, size = (it.nan_to_num(0, 0, 0).sum() for it in (self.highest - self.lowest, self.exact.abs()))
        return bool(spread > _CHAOS * size)

    def is_rounded_last(self, format: Format) -> bool:
        """A tolerance of one rounding to 8 bits would admit a scale that is 10% off."""
        return format.quantises_last and not self.whole and self.type.itemsize == 1

    def _rounded(self, values: Tensor) -> Tensor:
        largest = torch.finfo(self.type).max
        return values.clamp(-largest, largest).to(self.type).double().where(values.isfinite(), values)

    def allowed(self, format: Format) -> Allowed:
        value, lowest, highest = self.exact, self.lowest, self.highest
        if not self.whole:
            format = format.stored_as(self.type)
            size = self.exact.abs()
            floor = size * (SLACK / 2 * format.roundoff + format.storage_roundoff)
            floor += _UNDERFLOW * format.tiny + format.storage_step
            error = SAFETY * torch.maximum(self.exact - lowest, highest - self.exact) + floor
            self.unsettled |= (size > format.storage_largest) & size.isfinite()
            error = error.masked_fill(size.isinf(), 0).masked_fill(self.may_be_nan, math.nan)
            lowest, highest = self.exact - error, self.exact + error
            if self.is_rounded_last(format):
                lowest, highest = self._rounded(lowest), self._rounded(highest)
                value = ((lowest + highest) / 2).where(error.isfinite(), value)
        return Allowed(
            value,
            lowest.masked_fill(self.unsettled, -math.inf),
            highest.masked_fill(self.unsettled, math.inf),
        )


def estimate(
    runs: Runs,
    arguments: Sequence[Any],
    *,
    ordinary: bool,
    thorough: bool,
) -> Estimate:
    """A thorough estimate admits all that a quick one does. Only it may condemn a result."""
    narrow = []
    # The CPU lacks some operations on 16-bit types.
    with contextlib.suppress(RuntimeError):
        narrow = runs.narrow(arguments)
    widened = Layered()
    ranges = [_Range(it) for it in runs.wide(arguments, widened)]
    reals = list(filter(is_real, arguments))
    types = {it.dtype for it in [*reals, *narrow] if it.is_floating_point()} | widened.named
    format = Format.of(coarsest(types), runs.allowed)._replace(
        probable=ordinary and widened.depth >= _DEEP,
        quantises_last=not widened.dequantises and not widened.differentiated,
    )
    for each, output in zip(ranges, narrow, strict=False):
        each.type = output.dtype
        if not each.is_rounded_last(format):
            each.add(output)

    numbers = [*reals, *(torch.tensor(it) for it in arguments if isinstance(it, float))]
    finite = all(it.double().isfinite().all() for it in numbers)
    elements = sum(it.numel() for it in reals) + sum(it.exact.numel() for it in ranges)
    elements += runs.parameter_elements
    samples = _QUICK_SAMPLES if not thorough else _SAMPLES if elements < _LARGE else _SAMPLES_IF_LARGE
    for sample in range(samples):
        mode = DisturbedBackward(format, sample, ordinary=ordinary, finite=finite)
        for each, output in zip(ranges, runs.wide(arguments, mode), strict=True):
            each.add(output)

    # A NaN in the input must come through. One that is born of 0/0 or Inf - Inf marks a result that the
    # problem leaves undefined.
    if any(it.exact.isnan().any() for it in ranges):
        for each, output in zip(
            ranges, runs.wide(list(map(_without_nan, arguments)), Widened()), strict=True
        ):
            each.unsettled |= each.exact.isnan() & output.isnan()
    if any(it.exact.isinf().any() for it in ranges):
        for each, output in zip(ranges, runs.wide(arguments, Compensated()), strict=True):
            each.may_be_nan |= output.isnan() & each.exact.isinf()
    for each in ranges if "finite-only" in runs.allowed else ():
        each.unsettled |= ~each.exact.isfinite()
    for each in ranges if widened.depth >= _DEEP else ():
        each.unsettled |= each.is_chaotic()
    n = mode.sum_length
    coarsest_type = coarsest(types | widened.seen)
    # No order of summation spares the rounding to 16 bits.
    fixed = SLACK + Format.of(torch.float32).stored_as(coarsest_type).storage_roundoff / format.roundoff
    tree_share = (math.log2(n) + fixed) / (n + fixed) if n else 0
    return Estimate(
        [it.allowed(format) for it in ranges], tree_share, narrow, coarsest_type, widened.differentiated
    )


def _without_nan(value: Any) -> Any:
    if is_real(value):
        return value.double().nan_to_num(1, math.inf, -math.inf).to(value.dtype)
    return 1.0 if isinstance(value, float) and math.isnan(value) else value
