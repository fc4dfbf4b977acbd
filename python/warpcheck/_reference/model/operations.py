"""What is known of PyTorch's operations: which round nothing, and how many terms the others add up."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map

from warpcheck._common.computations import computations_in
from warpcheck._common.lazy_torch import on_meta
from warpcheck._common.mode import Mode

_LONGEST_SCHEDULE = 1 << 12


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These move, choose or make values.
EXACT = _names("""
    _to_copy _unsafe_view abs amax amin arange bernoulli cat ceil clamp clamp_max clamp_min clone
    constant_pad_nd copy diag_embed embedding empty empty_like empty_strided eye fill flip floor full
    full_like gather hardtanh im2col index index_put index_select lift_fresh masked_fill masked_select
    maximum minimum neg new_empty new_full new_ones new_zeros normal ones ones_like pixel_shuffle rand
    rand_like randn randn_like reflection_pad1d reflection_pad2d reflection_pad3d relu repeat
    replication_pad1d replication_pad2d replication_pad3d roll round scalar_tensor scatter sgn sign
    stack threshold tril triu trunc uniform unsafe_split upsample_nearest1d upsample_nearest2d
    upsample_nearest3d where zero zeros zeros_like
""")
# These round nothing either, but may tell which of several equal values they chose.
CHOOSING = _names("""
    adaptive_max_pool2d adaptive_max_pool3d argmax argmin cummax cummin kthvalue max
    max_pool2d_with_indices max_pool3d_with_indices median min sort topk
""")
# Sums of products, with the places of the two factors among the arguments.
PRODUCTS = {
    **dict.fromkeys(("bmm", "convolution", "dot", "mm", "mul", "mv"), (0, 1)),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), (1, 2)),
}
SUMS = frozenset(("add", "cumsum", "index_add", "rsub", "scatter_add", "sub", "sum", "trace"))
MEANS = _names("""
    _adaptive_avg_pool2d _adaptive_avg_pool3d avg_pool2d avg_pool3d mean upsample_bilinear2d
    upsample_linear1d upsample_trilinear3d
""")
_NORMS = ("native_batch_norm", "native_group_norm")


@functools.cache
def name_of(func: Any) -> str:
    """The same for an operation and its in-place form."""
    return str(func.overloadpacket.__name__).removesuffix("_")


def argument(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], name: str) -> Any:
    for place, declared in enumerate(func._schema.arguments):
        if declared.name == name:
            return args[place] if place < len(args) else kwargs.get(name, declared.default_value)
    return None


def first_of(result: Any) -> Any:
    return result[0] if isinstance(result, (tuple, list)) and result else result


def terms(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], out: torch.Tensor) -> int:
    """The most values that go into one element of the result."""
    name = name_of(func)
    if name == "convolution":
        transposed, groups = args[6], args[8]
        channels = args[1].shape[0] // groups if transposed else args[1].shape[1]
        return int(channels * math.prod(args[1].shape[2:]))
    if name in PRODUCTS and name != "mul":
        return int(args[PRODUCTS[name][0]].shape[-1])
    if name.startswith(("avg_pool", "max_pool")):
        window = list(args[1])
        return int(math.prod(window) if len(window) > 1 else window[0] ** (3 if "3d" in name else 2))
    if name in ("cumsum", "cumprod", "logcumsumexp", "_softmax", "_safe_softmax", "_log_softmax"):
        return int(args[0].shape[args[1]]) if args[0].dim() else 1
    if name in ("index_add", "scatter_add"):
        return int(args[3].shape[args[1]])
    if name.startswith("nll_loss"):
        return int(args[1].numel() // max(out.numel(), 1))
    operands = [it.numel() for it in args if isinstance(it, torch.Tensor)]
    return int(max(1, -(-max(operands, default=1) // max(out.numel(), 1))))


def _has_values(value: Any) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and not value.is_meta
        and value.is_floating_point()
        and value.dim() > 0
    )


class OnMeta(Mode):
    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        # Constructors read their layers' rates from such a schedule. It has values until it meets others.
        if func is torch.ops.aten.linspace.default and args[2] <= _LONGEST_SCHEDULE:
            return func(*args, **{**(kwargs or {}), "device": "cpu"})
        flat = [it for each in args for it in (each if isinstance(each, list) else [each])]
        if any(map(_has_values, flat)) and any(isinstance(it, torch.Tensor) and it.is_meta for it in flat):
            args = tree_map(lambda it: it.to("meta") if _has_values(it) else it, args)
        return on_meta(func, args, kwargs or {})


class WorkMeter(Mode):
    """Counts multiply-adds and element visits, and the operations themselves."""

    def __init__(self) -> None:
        super().__init__()
        self.work = 1
        self.steps = 1
        self.batches: list[int] = []  # How many values each batch norm takes its statistics from.
        self.operations: Counter[str] = Counter()
        # Of the results; and alone, the number of values behind each of a norm's statistics.
        self.shapes: set[tuple[int, ...]] = set()

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        out = first_of(result)
        self.steps += 1
        self.operations.update(computations_in(func, args))
        if name_of(func) == "native_batch_norm" and argument(func, args, kwargs or {}, "training"):
            self.batches.append(out.numel() // max(out.shape[1], 1))
        if name_of(func) in _NORMS:
            self.shapes.add((out.numel() // max(result[1].numel(), 1),))
        if isinstance(out, torch.Tensor) and not func.is_view:
            self.shapes.add(tuple(out.shape))
            shared = "softmax" in name_of(func) or "cum" in name_of(func)
            self.work += out.numel() * (1 if shared else terms(func, args, kwargs or {}, out))
        return result
