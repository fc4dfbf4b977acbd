"""Makes the storage of a tensor on the device answer as a CUDA one does, and lends tensors through DLPack."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, UntypedStorage
from torch.utils import dlpack

from ..harness import lines, session
from ..harness.errors import in_pytorch
from ..tensors import buffers
from ..tensors.buffers import Buffer, State
from . import host, placement

_Base = torch._C.StorageBase


def _bytes_of(storage: UntypedStorage) -> Tensor:
    with buffers.plain():
        return torch.empty(0, dtype=torch.uint8).set_(storage)


def _on_device(storage: UntypedStorage) -> bool:
    buffer = buffers.of_storage(storage)
    return buffer is not None and buffer.on_device


def _device(storage: UntypedStorage) -> torch.device:
    return placement.CUDA if _on_device(storage) else _Base.device.__get__(storage)


def _data_ptr(storage: UntypedStorage) -> int:
    if not _on_device(storage):
        return int(_Base.data_ptr(storage))
    with torch._C.DisableTorchFunction():
        return host.address_of(_bytes_of(storage))


def _copy(storage: UntypedStorage, on_device: bool) -> UntypedStorage:
    with torch._C.DisableTorchFunction():
        return placement.convert(_bytes_of(storage), on_device, copy=True).untyped_storage()


def _to(storage: UntypedStorage, *, device: Any, non_blocking: bool = False) -> UntypedStorage:
    wanted = placement.names_device(device)
    if wanted is None:
        session.lack(f"moving a storage to the device {device}", lines.current())
    return storage if wanted == _on_device(storage) else _copy(storage, wanted)


def _resize(storage: UntypedStorage, size: int) -> UntypedStorage:
    """The memory moves, so the executor's record of it is made anew."""
    old = buffers.of_storage(storage)
    if old is None or old.size == size:
        return in_pytorch(_Base.resize_, (storage, size), {})
    if old.virtual or old.pinned or size > buffers.dense_elements:
        session.lack("a way to resize a storage that is this large, or pinned", lines.current())
    with buffers.plain():
        kept = buffers.dense_copy(_bytes_of(storage)[:size])
        in_pytorch(_Base.resize_, (storage, size), {})
        Buffer(_bytes_of(storage), State.UNWRITTEN, old.label).taint = old.taint
        buffers.copy(_bytes_of(storage)[: len(kept)], kept)
    return storage


def _or_on_host(name: str, on_device: Callable[[UntypedStorage], Any]) -> Callable[..., Any]:
    real = getattr(UntypedStorage, name)
    return lambda storage: on_device(storage) if _on_device(storage) else in_pytorch(real, (storage,), {})


class Capsule(NamedTuple):
    """Stands in for the DLPack capsule of a tensor on the device. Only PyTorch can open it."""

    tensor: Tensor


def _to_dlpack(real: Callable[..., Any], tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    return Capsule(tensor) if tensor.is_cuda else in_pytorch(real, (tensor, *args), kwargs)


def _from_dlpack(real: Callable[..., Any], lent: Any, *, device: Any = None, copy: bool | None = None) -> Any:
    tensor = lent.tensor if isinstance(lent, Capsule) else lent
    if not (isinstance(tensor, Tensor) and tensor.is_cuda):
        tensor = in_pytorch(real, (lent,), {})
    return tensor.detach().to(device or tensor.device, copy=bool(copy))


def install() -> None:
    stand_ins = {
        "device": property(_device),
        "data_ptr": _data_ptr,
        "resize_": _resize,
        "to": _to,
        "cuda": lambda storage, device=None, non_blocking=False: _to(storage, device=device or "cuda"),
        "cpu": _or_on_host("cpu", lambda storage: _copy(storage, False)),
        "clone": _or_on_host("clone", lambda storage: _copy(storage, True)),
    }
    for name, stand_in in stand_ins.items():
        setattr(UntypedStorage, name, stand_in)
    for module in (torch, dlpack):
        vars(module).update(
            to_dlpack=functools.partial(_to_dlpack, torch._C._to_dlpack),
            from_dlpack=functools.partial(_from_dlpack, module.from_dlpack),
        )
