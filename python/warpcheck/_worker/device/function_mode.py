"""Makes the tensors that we put on the device answer Python as CUDA tensors do."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.utils._device
from torch import Tensor
from torch._ops import OpOverload, OpOverloadPacket
from torch.overrides import TorchFunctionMode

from ..harness import lines, session
from ..harness.errors import BadArguments, in_pytorch
from ..tensors import buffers
from ..tensors.buffers import on_device
from ..tensors.operation import tensors_in
from . import autocast, host, pinned, placement, randomness

# These read tensors that lie in a Python list without dispatching.
_FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray, Tensor.new_tensor}


class FunctionMode(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if torch.is_autocast_enabled():
            autocast.prepare()
        stand_in = _STAND_INS.get(func)
        if stand_in is not None and args[0].device == buffers.CPU:
            return stand_in(*args, **kwargs)
        if isinstance(func, (OpOverload, OpOverloadPacket)) and func.__module__ != "torch._ops.aten":
            return _call_custom(func, args, kwargs)
        return call(func, getattr(func, "__name__", "function").partition(".")[0].strip("_"), args, kwargs)


def is_faking() -> bool:
    """Whether PyTorch is working out shapes on fake tensors, which have no memory."""
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def restored() -> contextlib.AbstractContextManager[Any]:
    """Turns the mode on for the user's code that a function of PyTorch's runs, unless it is on."""
    is_on = any(isinstance(it, FunctionMode) for it in torch.overrides._get_current_function_mode_stack())
    return contextlib.nullcontext() if is_on else FunctionMode()


def _call_custom(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """An operator of torch.library may run the user's code before any dispatch mode, as for its gradient."""
    if isinstance(operator, OpOverloadPacket):
        name = operator._qualified_op_name
        operator = getattr(operator, in_pytorch(torch._C._jit_resolve_packet, (name, *args), kwargs))
    if not (hasattr(OpOverload, "_handle") and torch._C._dispatch_has_kernel(operator.name())):
        return call(operator, operator._opname, args, kwargs)
    with restored():
        boxed = (operator._handle, *args)
        return placement.call(operator._opname, None, torch._C._dispatch_call_boxed, boxed, kwargs)


def call(func: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Calls a function of PyTorch's, whose `device` argument may name the GPU."""
    device = kwargs.get("device")
    default = torch.utils._device.CURRENT_DEVICE
    if device is None and default is not None and func in torch.utils._device._device_constructors():
        device = default
    wanted = placement.names_device(device)
    if wanted is not None:
        kwargs = {**kwargs, "device": buffers.CPU}
    if generator := kwargs.get("generator"):
        operands = tensors_in((args, list(kwargs.values())))
        randomness.draw_from(generator, any(map(on_device, operands)) if wanted is None else wanted)
    pins = kwargs.get("pin_memory")
    if pins:
        kwargs = {**kwargs, "pin_memory": False}
    if func in _FROM_DATA and args and isinstance(args[-1], (list, tuple)):
        with buffers.plain():
            for tensor in tensors_in(args[-1]):
                (host.receive if on_device(tensor) else host.share)(tensor, f"PyTorch's {name}")
    result = placement.call(name, wanted, func, args, kwargs)
    if pins:
        return pinned.move(result, name)
    # as_tensor returns its argument, which it takes to be where it should be.
    return placement.convert(result, wanted) if wanted is not None and isinstance(result, Tensor) else result


def _to(tensor: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    kwargs = dict(kwargs)
    copies = kwargs.pop("copy", False)
    for name in ("other", "tensor"):
        if name in kwargs:
            args = (kwargs.pop(name), *args)
    if args and isinstance(args[0], Tensor):
        args = (_device(args[0]), args[0].dtype, *args[1:])
    if args and type(args[0]) is int:
        args = (torch.device("cuda", args[0]), *args[1:])
    if type(kwargs.get("device")) is int:
        kwargs["device"] = torch.device("cuda", kwargs["device"])
    flags = [value for value in args if isinstance(value, bool)]
    if len(flags) == 2:
        args, copies = args[:-1], flags[1]
    device, dtype, non_blocking, memory_format = in_pytorch(torch._C._nn._parse_to, args, kwargs)
    wanted = placement.names_device(device)
    if device is not None and wanted is None:
        session.lack(f"moving a tensor to the device {device}", lines.current())
    return placement.convert(tensor, wanted, dtype, memory_format, copy=copies, non_blocking=non_blocking)


def _cuda(tensor: Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Tensor:
    return _to(tensor, "cuda" if device is None else device, non_blocking=non_blocking, **kwargs)


def _type(tensor: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda." if on_device(tensor) else "torch.")
    if isinstance(dtype, torch.dtype):
        return placement.convert(tensor, None, dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    return placement.convert(
        tensor, ".cuda." in name, getattr(torch, name.rpartition(".")[2]).dtype, non_blocking=non_blocking
    )


def _device(tensor: Tensor) -> torch.device:
    return placement.CUDA if on_device(tensor) else buffers.CPU


def _tolist(tensor: Tensor) -> Any:
    with buffers.plain():
        return host.receive(tensor, "PyTorch's tolist").tolist()


def _numpy(tensor: Tensor, *, force: bool = False) -> Any:
    if on_device(tensor) and not force:
        raise BadArguments("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    tensor = placement.convert(tensor, False)
    with buffers.plain():
        host.share(tensor, "PyTorch's numpy")
        return in_pytorch(Tensor.numpy, (tensor,), {"force": force})


def _array(tensor: Tensor, dtype: Any = None) -> Any:
    return _numpy(tensor) if dtype is None else _numpy(tensor).astype(dtype, copy=False)


def describe(tensor: Tensor, **_options: Any) -> str:
    """Stands in for repr: printing a tensor must not end the call, as reading an unknown value would."""
    return f"tensor(..., size={tuple(tensor.shape)}, device='{_device(tensor)}', dtype={tensor.dtype})"


def _repr(tensor: Tensor, **options: Any) -> str:
    if not session.WHOLE_PROGRAM:
        return describe(tensor)
    with buffers.plain():
        if buffers.find(tensor) is not None:
            host.receive(tensor, "printing a tensor")
        text: str = Tensor.__repr__(tensor, **options)
    suffixes = r"(?=,\s+(size|dtype|grad_fn|requires_grad)=|\)$)"
    return re.sub(suffixes, ", device='cuda:0'", text, count=1) if on_device(tensor) else text


def _format(tensor: Tensor, specification: str) -> str:
    if tensor.dim() == 0 or specification:
        return str(call(Tensor.__format__, "format", (tensor, specification), {}))
    with restored():
        return repr(tensor)


def _deepcopy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    result = tensor.detach().clone().requires_grad_(tensor.requires_grad)
    result.__dict__ = copy.deepcopy(tensor.__dict__, memo)
    return result


def _lent(function: Callable[..., Any], what: str) -> Callable[..., Any]:
    """For the ways in which another library gets at a tensor's memory."""

    def lend(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
        if on_device(tensor):
            session.lack(f"a way to lend a tensor to another library through {what}", lines.current())
        with buffers.plain():
            host.share(tensor, what)
            return in_pytorch(function, (tensor, *args), kwargs)

    return lend


def _getter(name: str) -> Any:
    return getattr(Tensor, name).__get__


_STAND_INS: dict[Any, Callable[..., Any]] = {
    _getter("device"): _device,
    _getter("is_cuda"): on_device,
    _getter("is_cpu"): lambda tensor: not on_device(tensor),
    _getter("__cuda_array_interface__"): _lent(_getter("__cuda_array_interface__"), "CUDA's array interface"),
    Tensor.get_device: lambda tensor: 0 if on_device(tensor) else -1,
    Tensor.data_ptr: host.address_of,
    Tensor.to: _to,
    Tensor.cuda: _cuda,
    Tensor.cpu: lambda tensor, **kwargs: _to(tensor, "cpu", **kwargs),
    Tensor.type: _type,
    Tensor.type_as: lambda tensor, other: _to(tensor, other),
    Tensor.pin_memory: pinned.pin_memory,
    Tensor.is_pinned: pinned.is_pinned,
    Tensor.tolist: _tolist,
    Tensor.numpy: _numpy,
    Tensor.__array__: _array,
    Tensor.__repr__: _repr,
    Tensor.__format__: _format,
    Tensor.__deepcopy__: _deepcopy,
    Tensor.__dlpack__: _lent(Tensor.__dlpack__, "DLPack"),
    Tensor.__dlpack_device__: lambda tensor: (2 if on_device(tensor) else 1, 0),
}
