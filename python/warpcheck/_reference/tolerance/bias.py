"""Finds a result of 16-bit arithmetic that leans one way, though each element alone could be rounding.

The statistic is a weighted mean of the elements' relative errors. Roundings of unlike values average out in
it. Those that many elements share do not: a factor for a whole row, a constant, equal elements. So the mean
must pass both of two limits. One is for a kernel's own shared roundings. The other is the most that the model
shows when its roundings are drawn at random, alike for like values, and its constants are rounded too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..model.instance import Runs
from ..model.real_types import Call
from .monte_carlo import SAFETY, Allowed, estimate
from .rounding import Disturbed, Format, noise_pool

# A factor and a constant, each rounded as badly as can be.
_SHARED_ROUNDINGS = 2
# Where terms cancel, a shared rounding counts for more, and the tolerance says how much.
_SHARE_OF_TOLERANCE = 0.2
_STANDARD_ERRORS = 6
_LEAST_GROUPS = 24
_SAMPLES = 24
_STEADY_SAMPLES = 3


class Bias(NamedTuple):
    found: float
    allowed: float


def _significands(values: Tensor, dtype: torch.dtype) -> Tensor:
    """Values with one significand tend to have one relative error, whatever their sign and exponent."""
    return (values.nan_to_num(0, 0, 0).abs().frexp().mantissa * 2 / torch.finfo(dtype).eps).round().long()


class _Scattered(Disturbed):
    """Like values err alike, and the others apart. Odd samples round the model's constants too."""

    def __init__(self, dtype: torch.dtype, sample: int) -> None:
        # The first few samples are special.
        super().__init__(Format.of(torch.float32), 4 + sample, ordinary=True, finite=True)
        self._dtype = dtype

    def run(self, call: Call) -> Any:
        if self._sample % 2:
            call = call._replace(args=[self._constant(it) for it in call.args])
        return super().run(call)

    def _constant(self, value: Any) -> Any:
        if not isinstance(value, float) or abs(value) > torch.finfo(self._dtype).max:
            return value
        return torch.tensor(value).to(self._dtype).item() or value

    def _noise(self, like: Tensor) -> Any:
        start = self._random.randrange(len(noise_pool()) // 2)
        return noise_pool()[start + _significands(like, self._dtype)] * like.sign()


class _Unstored(Disturbed):
    """The errors of the arithmetic alone. Those of a long sum may all have one sign."""

    def _format_for(self, call: Call) -> Format:
        return super()._format_for(call)._replace(storage_roundoff=0)


class _Mean:
    def __init__(self, allowed: Allowed) -> None:
        tolerance = allowed.highest - allowed.value
        self._kept = tolerance.abs() < allowed.value.abs()
        self.exact = allowed.value[self._kept]
        self.tolerance = tolerance[self._kept] / self.exact.abs()
        self.weights = self.tolerance**-2 / (self.tolerance**-2).sum()

    def errors(self, result: Tensor) -> Tensor:
        return result.double().reshape(self._kept.shape)[self._kept] / self.exact - 1

    def of(self, values: Tensor) -> float:
        return float((self.weights * values).sum())


def find_bias(runs: Runs, arguments: Sequence[Any], output: int, result: Tensor) -> Bias | None:
    quick = estimate(runs, arguments, ordinary=True, thorough=False)
    dtype = quick.coarsest_type
    mean = _Mean(quick.outputs[output])
    errors = mean.errors(result)
    groups = _significands(mean.exact, dtype)
    if not len(errors) or groups.bincount(mean.weights).square().sum() > 1 / _LEAST_GROUPS:
        return None

    found = mean.of(errors)
    standard_error = float(groups.bincount(mean.weights * (errors - found)).norm())
    roundoff = torch.finfo(dtype).eps / 2
    shared = mean.of((_SHARE_OF_TOLERANCE * mean.tolerance).clamp(min=_SHARED_ROUNDINGS * roundoff))
    allowed = shared + _STANDARD_ERRORS * standard_error
    if not abs(found) > allowed:
        return None

    def errors_under(mode: Disturbed) -> Tensor:
        return mean.errors(runs.wide(arguments, mode)[output])

    honest = [errors_under(_Scattered(dtype, sample)) for sample in range(_SAMPLES)]
    honest += [mean.errors(it) for it in quick.narrow[output : output + 1]]
    leaning = torch.tensor([mean.of(it) for it in honest]).abs().max()
    steady = [
        errors_under(
            _Unstored(Format.of(torch.float32, runs.allowed), sample, ordinary=True, finite=True)
        ).abs()
        for sample in range(_STEADY_SAMPLES)
    ]
    # A NaN, which marks a possible overflow, makes the limit NaN.
    allowed = float((SAFETY * leaning + roundoff / 2).clamp(min=allowed))
    allowed += SAFETY * mean.of(torch.stack(steady).amax(0))
    return Bias(found, allowed) if abs(found) > allowed else None
