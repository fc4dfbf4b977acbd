"""The model's gradients, by PyTorch's autograd, and which values an honest backward pass may give."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._common.lazy_torch import gradients

from ..model.inputs import OffTheGpu, tensors_of
from ..model.instance import Instance, Runs, parameters_of, results_of
from ..model.real_types import Widened, is_real
from . import monte_carlo
from .backward_rounding import DisturbedBackward

# Formulas for one derivative differ in the powers that they form, such as the cube of a norm's reciprocal.
# Up to this size, and down to its reciprocal, fourth powers fit float32.
_MODERATE = 2.0**30


class Backward(NamedTuple):
    """A call and then its backward pass. The upstream gradients follow forward's arguments."""

    results: list[int]  # Those that take an upstream gradient.
    inputs: list[
        int
    ]  # Those that have a gradient, counted among the tensor arguments and then the parameters.
    required: list[bool]  # Of each of those, whether the problem itself asks for it.

    def run(self, model: Any, arguments: Sequence[Any]) -> list[Tensor]:
        """The results, then the gradients."""
        upstream = arguments[-len(self.results) :]
        leaves, results = _record(model, arguments[: -len(self.results)], self.inputs)
        wanted = [leaves[k] for k in self.inputs]
        outputs = [results[k] for k in self.results]
        with torch._C.DisableTorchFunction():
            found = gradients(outputs, upstream, wanted)
        zeroed = [
            torch.zeros_like(leaf) if it is None else it for leaf, it in zip(wanted, found, strict=True)
        ]
        return [it.detach() for it in (*results, *zeroed)]

    def estimate(
        self, runs: Runs, arguments: Sequence[Any], *, ordinary: bool, thorough: bool
    ) -> monte_carlo.Estimate:
        estimate = monte_carlo.estimate(runs, arguments, ordinary=ordinary, thorough=thorough)
        first = len(estimate.outputs) - len(self.inputs)
        results = estimate.outputs[:first]
        defined = all(it.double().isfinite().all() for it in arguments[-len(self.results) :]) and all(
            (it.highest - it.lowest).isfinite().all() for it in results
        )
        judged = _as_gradients(estimate.outputs[first:], arguments, defined=defined)
        return estimate._replace(outputs=results + judged)


def estimate_call(
    runs: Runs, arguments: Sequence[Any], *, ordinary: bool, thorough: bool
) -> monte_carlo.Estimate:
    """A call alone. The reference of a backward kernel may use autograd itself."""
    estimate = monte_carlo.estimate(runs, arguments, ordinary=ordinary, thorough=thorough)
    if not estimate.differentiated:
        return estimate
    defined = all(it.double().isfinite().all() for it in arguments if is_real(it))
    return estimate._replace(outputs=_as_gradients(estimate.outputs, arguments, defined=defined))


def _as_gradients(
    outputs: Sequence[monte_carlo.Allowed], arguments: Sequence[Any], *, defined: bool
) -> list[monte_carlo.Allowed]:
    """Nothing settles what a gradient is beside an overflow or a NaN. An infinity, as in a mask, may do."""
    defined = defined and all(map(_is_moderate, arguments))
    return [_where(it, it.value.isfinite() & defined) for it in outputs]


def find_backward(instance: Instance, *, only_asked: bool = False) -> Backward:
    """With no inputs if nothing has a gradient."""
    model, arguments = instance.model(), instance.arguments()
    asked = [it.requires_grad for it in (*tensors_of(arguments), *parameters_of(model).values())]
    leaves, results = _record(model, arguments, [k for k, it in enumerate(asked) if it or not only_asked])
    flowing = [k for k, it in enumerate(results) if it.requires_grad]
    candidates = [k for k, it in enumerate(leaves) if it.requires_grad]
    if not flowing:
        return Backward([], [], [])
    outputs = [results[k] for k in flowing]
    found = gradients(outputs, list(map(torch.ones_like, outputs)), [leaves[k] for k in candidates])
    inputs = [k for k, it in zip(candidates, found, strict=True) if it is not None]
    return Backward(flowing, inputs, [asked[k] for k in inputs])


def _record(
    model: Any, arguments: Sequence[Any], wanted: Collection[int]
) -> tuple[list[Tensor], list[Tensor]]:
    """Calls the model under autograd. Gives its tensor arguments and parameters, and its results."""
    given = [it.detach() if _is_tensor(it) else it for it in arguments]
    for k, tensor in enumerate(tensors_of(given)):
        tensor.requires_grad_(k in wanted and tensor.is_floating_point())
    with torch.enable_grad(), OffTheGpu():
        # Autograd lets no leaf be changed in place.
        results = results_of(model, [it.clone() if _is_tensor(it) else it for it in given])
    return [*tensors_of(given), *parameters_of(model).values()], results


class NudgedRuns(Runs):
    """An argument that has no gradient stays, as it may be a mask that is compared with 0."""

    def __init__(
        self, instance: Instance, parameters: Mapping[str, Tensor], backward: Backward, **options: Any
    ) -> None:
        super().__init__(instance, parameters, calling=backward.run, **options)
        self._backward = backward

    def _widened(self, arguments: Sequence[Any], mode: Widened) -> list[Any]:
        wide = super()._widened(arguments, mode)
        if isinstance(mode, DisturbedBackward):
            for k, tensor in enumerate(tensors_of(wide[: -len(self._backward.results)])):
                if k in self._backward.inputs:
                    tensor.copy_(mode.beside(tensor))
        return wide


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor)


def _is_moderate(value: Any) -> bool:
    if not (isinstance(value, float) or is_real(value)):
        return True
    size = torch.as_tensor(value, dtype=torch.float64).abs()
    return bool(((size == 0) | size.isinf() | (size >= 1 / _MODERATE) & (size <= _MODERATE)).all())


def _where(allowed: monte_carlo.Allowed, judged: Tensor) -> monte_carlo.Allowed:
    return allowed._replace(
        lowest=allowed.lowest.masked_fill(~judged, -math.inf),
        highest=allowed.highest.masked_fill(~judged, math.inf),
    )
