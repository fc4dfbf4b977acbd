"""The allowances of the operations that only a backward pass runs. docs/gradients.md lists them."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..model.operations import name_of
from ..model.real_types import Call
from .rounding import SLACK, Disturbed

# Their terms cancel, so each is run as the sums and products that it is made of. A norm names its saved mean
# and reciprocal deviation.
_COMPOSED: dict[str, tuple[str, ...]] = {
    "_softmax_backward_data": (),
    "_log_softmax_backward_data": (),
    "native_layer_norm_backward": ("mean", "rstd"),
    "native_group_norm_backward": ("mean", "rstd"),
    "native_batch_norm_backward": ("save_mean", "save_invstd"),
}
# Parts of the names of those that add up shares of the upstream gradient, and never subtract.
_SPREADING = ("convolution", "embedding", "pool", "upsample", "pad", "unfold")
# The textbook derivatives of these subtract numbers near 1.
_CANCELLING = ("elu", "gelu", "hardswish", "log_sigmoid", "mish", "sigmoid", "silu", "softplus", "tanh")
_COPYING = ("diagonal", "hardshrink", "hardtanh", "select", "slice", "softshrink", "threshold")


class DisturbedBackward(Disturbed):
    def beside(self, argument: Tensor) -> Tensor:
        """A point next to the argument. At a kink or a tie, the derivative of either side is right."""
        ramp = torch.linspace(1, 1.25, argument.numel(), dtype=torch.float64).view(argument.shape)
        # The first two samples take each side of every kink, and the last and the first of equal values.
        side = ramp * (-1) ** self._sample if self._sample < 2 else self._noise(argument)
        step = argument.abs().nan_to_num(0, 0, 0) * (SLACK / 2 * self._arithmetic.roundoff)
        return argument + side * (step + self._arithmetic.tiny)

    def run(self, call: Call) -> Any:
        name = name_of(call.func)
        self._format = self._format_for(call)
        forward = name.removesuffix("_backward")
        if forward != name and forward in _COPYING:
            return call()
        if name in ("index_put", "_index_put_impl") and call.get("accumulate"):
            in_place = call.func._schema.is_mutable
            result = self._spreading(call._replace(on_a_copy=in_place), 0)
            return call.args[0].copy_(result) if in_place else result
        if "backward" not in name and name != "col2im" or not call.args[0].numel():
            return super().run(call)
        if name in _COMPOSED:
            return self._composed(call, _COMPOSED[name])
        if name == "col2im" or any(part in name for part in _SPREADING):
            # Where the shares are fractions, their sum says too little of their number.
            return self._spreading(call, 64 if "avg" in name or "upsample" in name else 0)
        result = super().run(call)
        if forward in _CANCELLING:
            upstream, x = call.args[0], call.args[-1 if name == "elu_backward" else 1].abs()
            error = upstream.abs() * (1 + x * x.clamp(max=SLACK)) * self._gamma(0)
            if "fast-math" in self._format.allowed:
                error = error + upstream.abs() * (1 + x.clamp(max=SLACK)) * 2**-10
            result.copy_(self._disturb(result, error))
        return result

    def _spreading(self, call: Call, least_terms: int) -> Any:
        result = call()
        parts = (result, call(torch.abs), call(torch.ones_like))
        for out, size, count in zip(*(it if isinstance(it, tuple) else (it,) for it in parts), strict=True):
            if out is not None and out.is_floating_point() and out.numel():
                n = max(int(count.max()), least_terms, 1)
                self._longest_sum = max(self._longest_sum, n)
                self._products.append(n)
                gamma = self._gamma_of_products(n) if "conv" in name_of(call.func) else self._gamma(n)
                out.copy_(self._disturb(out, size * gamma + self._underflow(size, n), size))
        return result

    def _composed(self, call: Call, statistics: tuple[str, ...]) -> Any:
        from torch._decomp import decomposition_table

        args = list(call.args)
        if statistics and call.get(statistics[0]).numel():
            names = [it.name for it in call.func._schema.arguments]
            mean, rstd = map(call.get, statistics)
            n = args[0].numel() // mean.numel()
            size = (rstd**-2 + mean * mean).sqrt()
            args[names.index(statistics[0])] = self._disturb(mean, size * self._gamma(n))
            args[names.index(statistics[1])] = self._variance(rstd**-2, mean, n).rsqrt()
        with self:
            return decomposition_table[call.func](*args, **call.kwargs)
