"""Whether a new tensor belongs on the device. PyTorch is told "cpu" for both, so the answer travels here."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ..harness.errors import Refusal, in_pytorch
from ..tensors import buffers
from ..tensors.operation import tensors_in

CUDA = torch.device("cuda", 0)
BACKWARD = "backward pass"


class _Request(threading.local):
    """The function that the user called, which may run many operators."""

    name = "PyTorch"
    args: Sequence[Any] = ()
    on_device: bool | None = None  # If it names a device.


request = _Request()


def names_device(device: Any) -> bool | None:
    """True for the GPU, False for the CPU, and None for no device or another one."""
    if device is None:
        return None
    named = (
        torch.device("cuda", device) if isinstance(device, int) else in_pytorch(torch.device, (device,), {})
    )
    if named.type == "cuda" and named.index:
        raise Refusal("CUDA error: invalid device ordinal")
    return {"cuda": True, "cpu": False}.get(named.type)


def call(
    name: str,
    on_device: bool | None,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> Any:
    outer = request.name, request.args, request.on_device
    request.name, request.args, request.on_device = name, args, on_device
    try:
        return in_pytorch(function, args, kwargs)
    finally:
        request.name, request.args, request.on_device = outer


def of_result(operands: Sequence[torch.Tensor]) -> bool:
    if request.on_device is not None:
        return request.on_device
    # Inside a function such as F.pad, a factory takes its device from the function's arguments.
    return any(buffers.on_device(tensor) for tensor in operands or tensors_in(request.args))


def convert(
    tensor: torch.Tensor,
    on_device: bool | None,
    dtype: torch.dtype | None = None,
    memory_format: torch.memory_format | None = None,
    *,
    copy: bool = False,
    non_blocking: bool = False,
) -> torch.Tensor:
    """Tensor.to."""
    moves = on_device is not None and on_device != buffers.on_device(tensor)
    options = {
        "dtype": dtype,
        "copy": copy or moves,
        "non_blocking": non_blocking,
        "memory_format": memory_format or torch.preserve_format,
    }
    result: torch.Tensor = call("to", on_device, torch.Tensor.to, (tensor,), options)
    if moves and result.grad_fn is not None:
        result.grad_fn.register_hook(functools.partial(_move_gradient, not on_device))
    return result


def _move_gradient(on_device: bool, gradients: Sequence[Any], _upstream: Any) -> tuple[Any, ...] | None:
    """Autograd sees one device, so it leaves a gradient where it is."""
    if gradients[0] is None:
        return None
    with torch._C.DisableTorchFunction():
        moved = convert(gradients[0], on_device)
    if on_device:
        request.args = (moved,)  # The rest of the pass makes its zeros there.
    return (moved,)
