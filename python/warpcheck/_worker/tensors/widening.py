"""Computes with 16-bit floats in float32, as a card does. The CPU lacks some such kernels, or is slow."""

from __future__ import annotations

import re
from typing import Any

import torch

from ..harness.errors import in_pytorch
from .operation import Operation, map_tensors

_NARROW = (torch.float16, torch.bfloat16)
_PRODUCTS = {
    *("mm", "addmm", "bmm", "baddbmm", "addbmm", "mv", "addmv", "dot"),
    *("convolution", "convolution_backward"),
}


def run(operation: Operation) -> Any:
    types = {it.dtype for it in operation.reads if it.is_floating_point()}
    if len(types) > 1 and "out_dtype" in operation.arguments:
        types.discard(torch.float32)  # What is added to the product may have the result's type.
    if len(types) != 1 or (narrow := types.pop()) not in _NARROW:
        return operation.run()
    if operation.operator.name.rstrip("_") not in _PRODUCTS:
        try:
            return operation.run()
        except RuntimeError as error:
            if not re.search("not implemented for '(Half|BFloat16)'", str(error)):
                raise
    wide = operation.on(lambda it: it.float() if it.dtype == narrow else it)
    if wanted := wide.arguments.get("out_dtype"):  # Only CUDA has the products that take this.
        factors = wide.args[: wide.operator.parameters.index("out_dtype")]
        result, narrow = in_pytorch(wide.operator.overload.overloadpacket, factors, wide.kwargs), wanted
    else:
        result = wide.run()
    written = {id(copy): it.copy_(copy) for copy, it in zip(wide.writes, operation.writes, strict=True)}

    def narrowed(tensor: torch.Tensor) -> torch.Tensor:
        return written.get(id(tensor), tensor.to(narrow) if tensor.dtype == torch.float32 else tensor)

    return map_tensors(narrowed, result)
