"""Names what an operator of PyTorch's computes, alike for a problem's Model and for a solution."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import torch

# These make, copy or rearrange a tensor.
_NO_ARITHMETIC = re.compile(
    r"new_\w+|\w+_like|(to_)?copy|clone|fill|zero|cat|stack|repeat|set|resize|unsafe_\w+|local_scalar_dense"
)
# One computation has several operators, and some operators hold several computations.
_SPELT_OUT = {
    **dict.fromkeys(("bmm", "dot", "mm", "mv"), ("matmul",)),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), ("matmul", "add")),
    **dict.fromkeys(("clamp_max", "clamp_min"), ("clamp",)),
    "amax": ("max",),
    "amin": ("min",),
    "mkldnn_rnn_layer": ("lstm",),
    "safe_softmax": ("softmax",),
    "scaled_dot_product_flash_attention_for_cpu": ("mul", "mul", "matmul", "softmax", "matmul"),
}


def computations_in(operator: Any, args: Sequence[Any]) -> tuple[str, ...]:
    """None for a view, a copy, or work on whole numbers alone, such as a batch norm's count of its calls."""
    if not any(isinstance(it, torch.Tensor) and it.is_floating_point() for it in args):
        return ()
    names = _names_of(operator)
    has_bias = names == ("convolution",) and args[2] is not None
    return (*names, "add") if has_bias else names


@functools.cache
def _names_of(operator: Any) -> tuple[str, ...]:
    name = re.sub(r"^native_|_with_indices$|_forward$", "", operator.overloadpacket.__name__.strip("_"))
    if operator.is_view or torch.Tag.inplace_view in operator.tags or _NO_ARITHMETIC.fullmatch(name):
        return ()
    return _SPELT_OUT.get(name, (name,))
