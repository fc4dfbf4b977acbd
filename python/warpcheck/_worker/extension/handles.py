"""PyTorch's objects as an extension sees them: tensors by handle, and types and devices by number."""

from __future__ import annotations

import itertools
from typing import Any

import torch

from ..device import placement
from ..harness import lines, session
from ..harness.marshalling import DEVICE, DTYPE, MEMORY_FORMAT, OBJECTS, TENSOR, Words
from ..tensors import buffers

# The numbers of c10::ScalarType.
_DTYPES = {
    **dict(enumerate((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))),
    **{5: torch.float16, 6: torch.float32, 7: torch.float64, 11: torch.bool, 15: torch.bfloat16},
    **{23: torch.float8_e5m2, 24: torch.float8_e4m3fn},
    **{27: torch.uint16, 28: torch.uint32, 29: torch.uint64},
}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}
_FORMATS = (torch.contiguous_format, torch.preserve_format, torch.channels_last, torch.channels_last_3d)

_tensors: dict[int, torch.Tensor] = {}
_handles = itertools.count(1)

OBJECTS.update(
    {
        TENSOR: _tensors.__getitem__,
        DTYPE: _DTYPES.__getitem__,
        DEVICE: (buffers.CPU, placement.CUDA).__getitem__,
        MEMORY_FORMAT: _FORMATS.__getitem__,
    }
)


def tensor_of(handle: int) -> torch.Tensor:
    return _tensors[handle]


def release(handle: int) -> None:
    del _tensors[handle]


def held() -> list[torch.Tensor]:
    """The tensors that C++ holds at the moment."""
    return list(_tensors.values())


def _number(dtype: torch.dtype) -> int:
    if dtype not in _NUMBERS:
        session.lack(f"the type {dtype} in C++", lines.current())
    return _NUMBERS[dtype]


def export(value: Any) -> Any:
    """Makes a value fit for marshalling. The extension releases each tensor's handle."""
    if isinstance(value, torch.Tensor):
        handle = next(_handles)
        _tensors[handle] = value
        flags = (buffers.on_device(value), value.is_contiguous(), value.requires_grad)
        head = (TENSOR, handle, _number(value.dtype), *flags, value.storage_offset(), value.numel())
        return Words((*head, *buffers.layout_of(value)))
    if isinstance(value, (list, tuple)):
        return [export(item) for item in value]
    if isinstance(value, torch.dtype):
        return Words((DTYPE, _number(value)))
    if isinstance(value, torch.device):
        return Words((DEVICE, value.type == "cuda"))
    return value
