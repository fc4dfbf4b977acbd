"""Disturbs each operation of a model that runs in float64 by as much as an honest narrower one may err.

This makes one sample of the estimate in monte_carlo.py. A sum of n terms moves by (n + SLACK) roundoffs of
the sum of their magnitudes: the first-order bound for any order of summation, with some to spare. A roundoff
is that of the type in which a kernel computes. docs/problems.md lists the allowance of each operation.
"""

from __future__ import annotations

import functools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..model.operations import CHOOSING, EXACT, MEANS, PRODUCTS, SUMS, first_of, name_of, terms
from ..model.real_types import Call, Widened, is_real, real_type, reals_in
from .numbers import Rounded

# Roundoffs, beside one for each term of a sum. They cover a few operations in another order, and the fast
# intrinsics.
SLACK = 8

# The textbook formulas of these subtract numbers near 1, which leaves an error that does not shrink with
# the result. Each gives its size, in units of SLACK / 2.
_CANCELLING: dict[str, Callable[[Tensor], Any]] = {
    **dict.fromkeys(("hardsigmoid", "log_sigmoid_forward", "softplus", "tanh"), lambda x: 1.0),
    **dict.fromkeys(("cos", "sin"), lambda x: 2.0),
    **dict.fromkeys(("celu", "elu"), lambda x: 2.0 * (x <= 0)),
    **dict.fromkeys(("gelu", "hardswish", "mish"), lambda x: x.abs()),
}
# On a GPU, PyTorch's own kernels for these keep their running result in the tensor's type, be it of 16 bits.
_NARROW_INSIDE = frozenset(("cumprod", "cumsum", "index_add", "logcumsumexp", "scatter_add"))
# And these their terms.
_NARROW_TERMS = frozenset(("huber_loss", "mse_loss", "smooth_l1_loss"))

# What the approximate instructions of fast math add to the error, given the operand and the result.
_APPROXIMATE: dict[str, Callable[[Tensor, Tensor], Any]] = {
    "tanh": lambda x, y: 2**-11 * y.abs(),
    "sigmoid": lambda x, y: 2**-12,
    **dict.fromkeys(("gelu", "mish", "silu"), lambda x, y: 2**-11 * x.abs()),
    **dict.fromkeys(
        ("log", "log10", "log1p", "log2", "log_sigmoid_forward", "softplus"), lambda x, y: 2**-21
    ),
    **dict.fromkeys(("cos", "sin", "tan"), lambda x, y: 2**-21 * (1 + x.abs()) * (1 + y * y)),
    "pow": lambda x, y: 2**-20 * y.abs() * (1 + y.abs().log2().abs()),
}
# Of a product whose operands are both cut to eleven digits.
_TF32_ERROR = 2.0**-9


class Format(NamedTuple):
    roundoff: float  # Of the type in which a kernel computes.
    tiny: float  # Below this it may flush to zero.
    largest: float
    storage_roundoff: float = 0  # Of a narrower type in which it keeps results.
    storage_step: float = 0  # Between that type's subnormals.
    storage_largest: float = math.inf  # Past this it may overflow that type.
    stores_each_term: bool = False
    allowed: frozenset[str] = frozenset()  # The names of the kernel's allowances.
    probable: bool = False  # A sum errs as much as it probably does, and not as much as it can.
    quantises_last: bool = False  # Nothing computes with an 8-bit result, so its one rounding can wait.

    @staticmethod
    def of(dtype: torch.dtype, allowed: frozenset[str] = frozenset()) -> Format:
        if dtype == torch.float64:
            allowed = frozenset()  # A GPU has no approximate float64.
        computed = torch.finfo(dtype if dtype == torch.float64 else torch.float32)
        return Format(computed.eps / 2, computed.tiny, computed.max, allowed=allowed)

    def roundings(self, n: int) -> float:
        """Of a sum of n terms. Rounding errors of either sign add up to about the root of their number."""
        return (min(n, 2 * math.sqrt(max(n, 0))) if self.probable else n) + SLACK

    def stored_as(self, dtype: torch.dtype) -> Format:
        stored = torch.finfo(dtype)
        if stored.bits > 16:
            return self
        # Values are scaled to fill the range of 8 bits, so its greatest one must fit as a sample moves it.
        largest = stored.max / 2 if stored.bits == 16 else stored.max * (1 + 0.65 * stored.eps)
        if stored.bits == 8 and self.quantises_last:
            return self._replace(storage_step=self.tiny, storage_largest=largest)
        return self._replace(
            storage_roundoff=stored.eps / 2, storage_step=stored.eps * stored.tiny, storage_largest=largest
        )


class Disturbed(Widened):
    """One sample. A value that may overflow becomes NaN, which marks all that depends on it."""

    def __init__(self, format: Format, sample: int, *, ordinary: bool, finite: bool) -> None:
        super().__init__()
        self._arithmetic = format
        self._format = format  # Of the operation at hand.
        self._sample = sample
        self._ordinary = ordinary
        self._finite = finite
        self._random = random.Random(sample)
        self._longest_sum = 0
        self._products: list[int] = []  # The terms of each matrix product and convolution.

    @property
    def sum_length(self) -> int:
        """The terms of the sum that sets the error; 0 if nothing was rounded.

        Of several products, an element may depend on the shortest alone.
        """
        return min(self._products) if len(self._products) > 1 else self._longest_sum

    def run(self, call: Call) -> Any:
        name = name_of(call.func)
        self._format = self._format_for(call)
        if name in ("_to_copy", "copy"):
            return self._cast(call)
        if name in EXACT or "out" in call.kwargs:
            return call()
        if not any(is_real(it) and it.numel() for it in call.args):
            return call()
        if name in CHOOSING:
            return call(self._with_ties_broken)
        # The rules need the operands as they were.
        if call.func.overloadpacket.__name__.endswith("_"):
            return call.args[0].copy_(self._rounded(call._replace(on_a_copy=True)))
        return self._rounded(call)

    def number(self, value: float) -> float:
        return Rounded(value, lambda: self._arithmetic.roundoff * self._sign())

    def _sign(self) -> float:
        return (-1.0) ** self._sample if self._sample < 2 else self._random.choice((-1.0, 1.0))

    def _format_for(self, call: Call) -> Format:
        format = self._arithmetic.stored_as(self.result_type)
        if not format.storage_step:
            return format
        if name_of(call.func) in _NARROW_INSIDE:
            return format._replace(stores_each_term=True, largest=2 * format.storage_largest)
        if name_of(call.func) in _NARROW_TERMS:
            return format._replace(largest=2 * format.storage_largest)
        return format._replace(storage_largest=math.inf) if self.fused else format

    def _cast(self, call: Call) -> Any:
        source = call.args[1 if name_of(call.func) == "copy" else 0]
        out = call()
        if is_real(source) and not is_real(out) and out.dtype != torch.bool:
            return self._undefined_where_it_overflows(source, out)
        if not self._format.storage_step or not is_real(out) or not out.numel():
            return out
        if real_type(source) in (self.result_type, torch.bool):
            return out
        self._longest_sum = max(self._longest_sum, 1)
        error = out.abs() * self._format.storage_roundoff + self._underflow(out.abs())
        return out.copy_(self._stored(self._disturb(out, error)))

    def _undefined_where_it_overflows(self, source: Tensor, out: Tensor) -> Tensor:
        """C++ leaves it open what NaN, or a number past its range, becomes as an integer."""
        limits = torch.iinfo(out.dtype)
        fits = (source > limits.min - 1.0) & (source < limits.max + 1.0)
        return (
            out if fits.all() else out.copy_(out.where(fits, limits.min if self._sample % 2 else limits.max))
        )

    def _stored(self, result: Tensor) -> Tensor:
        """Only an operation's result is held in 16 bits, and so only it can overflow them."""
        if not self._format.storage_step:
            return result
        return result.masked_fill((result.abs() > self._format.storage_largest) & result.isfinite(), math.nan)

    def _rounded(self, call: Call) -> Any:
        name = name_of(call.func)
        linear = name in PRODUCTS or name in SUMS or name in MEANS
        result = call()
        out = first_of(result)
        if not is_real(out) or not out.numel():
            return result
        n = terms(call.func, call.args, call.kwargs, out)
        self._longest_sum = max(self._longest_sum, n)
        if name in PRODUCTS and name != "mul":
            self._products.append(n)
        if name in ("var", "std", "var_mean", "std_mean"):
            return self._spread(call, result, n)
        rule = Disturbed._linear if linear else _RULES.get(name, Disturbed._function)
        # A later view may rely on the strides.
        out.copy_(self._stored(rule(self, call, out, n)))
        return result

    def _gamma(self, n: int) -> float:
        stores = max(n, 1) if self._format.stores_each_term else 1
        return self._format.roundings(n) * self._format.roundoff + stores * self._format.storage_roundoff

    def _gamma_of_products(self, n: int) -> float:
        return self._gamma(n) + _TF32_ERROR * ("tf32" in self._format.allowed)

    def _inside(self, size: Tensor, n: int, value: Tensor) -> Tensor:
        """The error of a step inside an operation, of which only the value may be kept in 16 bits."""
        return (
            size * self._format.roundings(n) * self._format.roundoff
            + value.abs() * self._format.storage_roundoff
        )

    def _noise(self, like: Tensor) -> Any:
        """Of either sign, and from 1 to 1.25 in size. Errors may all lean one way, so some samples' do."""
        if self._sample == 0:
            return 1.0
        if self._sample % 4 == 2:
            return self._random.choice((-1.0, 1.0))
        pool = noise_pool()
        start = self._random.randrange(len(pool) // 2)
        noise = pool[start : start + min(like.numel(), len(pool) // 2)]
        if len(noise) < like.numel():
            noise = noise.repeat(-(-like.numel() // len(noise)))[: like.numel()]
        return noise.view(like.shape)

    def _disturb(self, value: Tensor, error: Tensor, peak: Tensor | None = None) -> Tensor:
        """`peak` is the largest magnitude on the way to the value."""
        error = error.nan_to_num(0, 0, 0)
        disturbed = value + error * self._noise(value)
        # What may be zero may be divided by.
        if self._sample == 3:
            disturbed = disturbed.masked_fill(value.abs() <= error, 0)
        peak = value.abs() if peak is None else peak
        limit = self._format.largest / 2
        if peak.max() <= limit:
            return disturbed
        return disturbed.masked_fill((peak > limit) & value.isfinite(), math.nan)

    def _underflow(self, size: Tensor, n: int = 1) -> Tensor:
        return size.clamp(max=n * self._format.tiny + self._format.storage_step)

    def _nudged(self, operand: Tensor) -> Tensor:
        """A stable algorithm gives the exact result for operands as near as this."""
        return operand * (1 + SLACK / 2 * self._format.roundoff * self._noise(operand))

    def _with_ties_broken(self, operand: Tensor) -> Tensor:
        """For the last or the first, by less than the step between two values of the narrow type."""
        ramp = torch.linspace(0, (-1) ** self._sample, operand.numel(), dtype=torch.float64)
        step = operand.abs().nan_to_num(0, 0, 0) * (self._format.roundoff / 4) + 1e-300
        return operand + ramp.view(operand.shape) * step

    def _linear(self, call: Call, out: Tensor, n: int) -> Tensor:
        name = name_of(call.func)
        if name in PRODUCTS and not self._finite and self._sample % 2:
            out = _without_zero_terms(call, out)
        if name in ("add", "sub", "rsub"):
            size = abs(call.args[0]) + abs(call.args[1]) * max(abs(call.kwargs.get("alpha", 1)), 1)
            flushed = self._underflow(out.abs()) if self._format.allowed & {"ftz", "fast-math"} else 0
            return self._disturb(out, size * self._gamma(-SLACK // 2) + flushed, size)
        if name == "mul":
            return self._disturb(out, out.abs() * self._gamma(-SLACK // 2) + self._underflow(out.abs()))
        scales = {key: abs(call.kwargs[key]) for key in ("alpha", "beta") if key in call.kwargs}
        size = call._replace(kwargs={**call.kwargs, **scales})(torch.abs)
        gamma = self._gamma_of_products(n) if name in PRODUCTS else self._gamma(n)
        error = size * gamma + self._underflow(size, n)
        if name == "cumsum" and self._ordinary:
            # A scan may take differences of other sums: a total less a prefix, or a sum less its last term.
            total = size.amax(call.args[1], keepdim=True) + call.args[0].abs().max()
            error = error + self._inside(total, n, total)
        return self._disturb(out, error, size * n if name in MEANS else size)

    def _function(self, call: Call, out: Tensor, n: int) -> Tensor:
        """Elementwise functions, and reductions with no rule of their own, whose terms have one sign."""
        name = name_of(call.func)
        # An operand at the edge of the function's domain may be nudged over it.
        nudged = first_of(call(self._nudged))
        out = torch.where(nudged.isnan(), out, nudged)
        size = out.abs()
        error = size * self._gamma(n) + self._underflow(size)
        if name in _CANCELLING:
            scale = max(abs(call.get("alpha") or 1), 1 / (call.get("beta") or 1), 1)
            error = error + scale * self._gamma(-SLACK // 2) * _CANCELLING[name](call.args[0])
        if "fast-math" in self._format.allowed:
            if name in _APPROXIMATE:
                error = error + _APPROXIMATE[name](call.args[0], out)
            # The fast quotient is zero where the divisor's reciprocal is subnormal.
            if name == "div":
                size = size.maximum(2 * torch.as_tensor(call.args[1]).abs())
        return self._disturb(out, error, size * n)

    def _softmax(self, call: Call, exact: Tensor, n: int) -> Tensor:
        # Attention's own softmax makes zeros of a row of -Inf, where the formula has Inf - Inf.
        out = self._nudged(call.args[0]).softmax(call.args[1], dtype=exact.dtype)
        return self._disturb(out, out * self._gamma(n + SLACK) + self._underflow(out))

    def _log_softmax(self, call: Call, _out: Tensor, n: int) -> Tensor:
        out = call(self._nudged)
        size = out.abs() + call.args[0].abs()
        return self._disturb(out, size * self._gamma(0) + self._gamma(n + SLACK), size)

    def _nll_loss(self, call: Call, out: Tensor, n: int) -> Tensor:
        size = first_of(call(torch.abs)).abs()
        return self._disturb(out, size * self._gamma(n), size * n)

    def _norm(self, call: Call, out: Tensor, n: int) -> Tensor:
        power = call.get("ord") or call.get("p") or 2
        if not 0 < power < math.inf:
            return self._function(call, out, n)
        lost = out.clamp(max=(n * self._format.tiny) ** (1 / power))
        # Beside a larger sum, what underflows counts for far less than its own norm.
        lost = lost * (lost / out).nan_to_num(0) ** (power - 1)
        return self._disturb(out, out * self._gamma(n) + lost, out**power)

    def _product(self, call: Call, out: Tensor, n: int) -> Tensor:
        # In another order a part of the product may overflow, or underflow before the large factors come.
        peak = call(lambda factors: factors.abs().clamp(min=1))
        error = out.abs() * self._gamma(n) + torch.minimum(out.abs(), peak * self._format.tiny)
        return self._disturb(out, error, peak.masked_fill(peak.isinf(), self._format.largest))

    def _variance(self, variance: Tensor, mean: Tensor, n: int) -> Tensor:
        square = variance + mean * mean
        gamma = self._format.roundings(n) * self._format.roundoff
        # On ordinary values the mean square less the squared mean will do. On others a stable algorithm,
        # such as two passes or Welford's, is wanted.
        error = (
            2 * gamma * square if self._ordinary else gamma * ((variance * square).sqrt() + gamma * square)
        )
        # The variance and the mean from which it is measured may each be kept in 16 bits.
        stored = self._format.storage_roundoff
        error = error + 2 * stored * variance + stored * stored * square
        return self._disturb(variance, error + self._underflow(variance), square * n)

    def _spread(self, call: Call, result: Any, n: int) -> Any:
        out = first_of(result)
        size = call.args[0].abs().mean(call.get("dim") or None).reshape(out.shape)
        root = name_of(call.func).startswith("std")
        variance = self._variance(out * out if root else out, size, n)
        spread = self._stored(variance.sqrt() if root else variance)
        if result is out:
            return spread
        mean = self._disturb(result[1], size * self._gamma(n), size * n)
        return spread, mean

    def _standardised(self, x: Tensor, dims: Sequence[int], eps: float) -> Tensor:
        variance, mean = torch.var_mean(x, dims, correction=0, keepdim=True)
        n = x.numel() // mean.numel()
        self._longest_sum = max(self._longest_sum, n)
        size = x.abs().mean(dims, keepdim=True)
        centre = self._disturb(mean, self._inside(size, n, mean) + self._underflow(size), size * n)
        return self._centred(x, centre) / (self._variance(variance, mean, n) + eps).sqrt()

    def _centred(self, x: Tensor, mean: Tensor) -> Tensor:
        return self._disturb(x - mean, self._inside(x.abs() + mean.abs(), -SLACK // 2, x - mean))

    def _affine(self, call: Call, x: Tensor, shape: Sequence[int]) -> Tensor:
        weight, bias = call.get("weight"), call.get("bias")
        scaled = x if weight is None else x * weight.reshape(shape)
        shift = torch.zeros(()) if bias is None else bias.reshape(shape)
        size = scaled.abs() + shift.abs()
        return self._disturb(scaled + shift, size * self._gamma(0) + self._underflow(size))

    def _layer_norm(self, call: Call, _out: Tensor, _n: int) -> Tensor:
        x, shape = call.args[:2]
        return self._affine(call, self._standardised(x, [*range(-len(shape), 0)], call.get("eps")), shape)

    def _group_norm(self, call: Call, _out: Tensor, _n: int) -> Tensor:
        x = call.args[0]
        groups = self._standardised(x.reshape(len(x), call.get("group"), -1), [2], call.get("eps"))
        return self._affine(call, groups.reshape(x.shape), _by_channel(x))

    def _running_statistics(self, call: Call, x: Tensor) -> None:
        """The operation has just updated them exactly."""
        dims, n, momentum = [0, *range(2, x.dim())], x.numel() // x.shape[1], call.get("momentum")
        variance, mean = torch.var_mean(x, dims)
        size = x.abs().mean(dims)
        errors = {
            "running_mean": self._disturb(mean, size * self._gamma(n), size * n) - mean,
            "running_var": self._variance(variance, mean, n) - variance,
        }
        for name, error in errors.items():
            running = call.get(name)
            running.copy_(self._disturb(running + momentum * error, running.abs() * self._gamma(0)))

    def _batch_norm(self, call: Call, _out: Tensor, _n: int) -> Tensor:
        x, eps = call.args[0], call.get("eps")
        if call.get("training"):
            if call.get("running_mean") is not None:
                self._running_statistics(call, x)
            x = self._standardised(x, [0, *range(2, x.dim())], eps)
        else:
            mean, variance = (call.get(it).reshape(_by_channel(x)) for it in ("running_mean", "running_var"))
            x = self._centred(x, mean) / (variance + eps).sqrt()
        return self._affine(call, x, _by_channel(x))


class Layered(Widened):
    """Counts the products and convolutions on the longest path from an input to any result."""

    depth = 0
    dequantises = False  # An 8-bit result is an operand of a wider one.

    def run(self, call: Call) -> Any:
        result = call()
        if self.result_type.itemsize == 1:
            for tensor in reals_in([result]):
                tensor.untyped_storage().__dict__["is_quantised"] = True
        elif any(hasattr(it.untyped_storage(), "is_quantised") for it in reals_in(call.args)):
            self.dequantises = True
        depths = (getattr(it.untyped_storage(), "depth", 0) for it in reals_in(call.args))
        depth = max(depths, default=0) + (name_of(call.func) in PRODUCTS and name_of(call.func) != "mul")
        self.depth = max(self.depth, depth)
        for tensor in reals_in([result]) if depth else ():
            tensor.untyped_storage().__dict__["depth"] = depth
        return result


class Compensated(Widened):
    """Compensated summation, which turns an infinity among the terms into NaN."""

    def run(self, call: Call) -> Any:
        result = call()
        name, out = name_of(call.func), first_of(result)
        if name in EXACT or name in CHOOSING or name == "_log_softmax" or not is_real(out):
            return result
        if torch.Tag.pointwise not in call.func.tags:
            out.masked_fill_(out.isinf(), math.nan)
        return result


_RULES: dict[str, Callable[[Disturbed, Call, Tensor, int], Tensor]] = {
    "_softmax": Disturbed._softmax,
    "_safe_softmax": Disturbed._softmax,
    "_log_softmax": Disturbed._log_softmax,
    "nll_loss_forward": Disturbed._nll_loss,
    "nll_loss2d_forward": Disturbed._nll_loss,
    "linalg_vector_norm": Disturbed._norm,
    "norm": Disturbed._norm,
    "prod": Disturbed._product,
    "cumprod": Disturbed._product,
    "native_layer_norm": Disturbed._layer_norm,
    "native_group_norm": Disturbed._group_norm,
    "native_batch_norm": Disturbed._batch_norm,
}


def _by_channel(x: Tensor) -> list[int]:
    return [-1] + [1] * (x.dim() - 2)


def _without_zero_terms(call: Call, out: Tensor) -> Tensor:
    """A kernel may skip the zeros of a triangle or a mask, where PyTorch has 0 * Inf = NaN."""
    left, right = PRODUCTS[name_of(call.func)]
    a, b = call.args[left], call.args[right]
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return out

    def product(x: Tensor, y: Tensor) -> Tensor:
        args = [torch.zeros_like(it) if is_real(it) else it for it in call.args]
        args[left], args[right] = x.double(), y.double()
        return call.func(*args, **call.kwargs)

    reached = product(~a.isfinite(), b != 0) + product(a != 0, ~b.isfinite())
    # Where the other terms that are not finite are all infinities of one sign, that is the sum.
    sign_a, sign_b = (it.nan_to_num(0).sign() for it in (a, b))
    signs = product(sign_a * a.isinf(), sign_b) + product(sign_a, sign_b * b.isinf())
    out = torch.where(signs.abs() == reached, signs * math.inf, out)
    return torch.where(reached == 0, call(lambda it: it.nan_to_num(0, 0, 0)), out)


@functools.cache
def noise_pool() -> Tensor:
    values = torch.rand(2 * 65537, generator=torch.Generator().manual_seed(1), dtype=torch.float64) - 0.5
    return values.sign() + values / 2
