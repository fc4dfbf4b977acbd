"""Queues one of PyTorch's operations on the current stream: the elements that it touches, and if it waits."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from ..tensors import buffers
from ..tensors.operation import EMPTY, Operation, tensors_in
from . import pinned, streams

_COPIES = {"copy_", "_to_copy"}
# These touch only those elements of their first argument that the given operator would read of it.
_PICKED_BY = {
    **dict.fromkeys(("index", "index_put_", "_index_put_impl_"), "index"),
    **dict.fromkeys(
        ("index_select", "index_copy_", "index_fill_", "index_add_", "index_reduce_"), "index_select"
    ),
    **dict.fromkeys(("gather", "scatter_", "scatter_add_", "scatter_reduce_"), "gather"),
    **dict.fromkeys(("take", "put_"), "take"),
    "embedding": "embedding",
}


def queue(operation: Operation, result: Any, who: str) -> None:
    """Call this once it has run."""
    name = operation.operator.name
    products = [] if name in EMPTY else operation.products(result)
    # A number may stand for the source.
    if (
        name in _COPIES
        and operation.reads
        and buffers.on_device(operation.reads[0]) != buffers.on_device(products[0])
    ):
        _transfer(operation, products[0], operation.reads[0], who)
        return
    only_read = [it for it in operation.reads if not any(it is written for written in products)]
    for tensors, writes in ((only_read, False), (products, True)):
        for tensor in tensors:
            if not buffers.on_device(tensor):
                streams.use_on_host(tensor, who, writes=writes)
            elif streams.are_several and name in _PICKED_BY and tensor is operation.args[0]:
                _queue_picked(operation, tensor, who, writes=writes)
            else:
                streams.queue_view(tensor, who, writes=writes)
    if _asks_for_a_size(operation):
        streams.synchronize()


def _transfer(operation: Operation, target: Tensor, source: Tensor, who: str) -> None:
    """A copy between the host and the device, as ATen/native/cuda/Copy.cu makes it."""
    blocking = not operation.arguments.get("non_blocking")
    to_host = buffers.on_device(source)
    if to_host and not blocking and operation.operator.name == "_to_copy":
        pinned.move(target, "to")
    on_host, on_device = (target, source) if to_host else (source, target)
    streams.queue_view(on_device, who, writes=not to_host)
    # Any other copy goes through a pageable temporary.
    direct = pinned.is_pinned(on_host) and (
        on_host.expand(target.shape).is_contiguous() or _is_one_block(target, source)
    )
    if direct:
        streams.queue_view(on_host, who, writes=to_host)
    elif not to_host:
        streams.use_on_host(on_host, who, writes=False)
    # CUDA takes pageable memory at once, but fills it only once the stream has got there.
    if on_device.numel() and (blocking or (to_host and not direct)):
        streams.synchronize()
    if to_host and not direct:
        streams.use_on_host(on_host, who, writes=True)


def _is_one_block(target: Tensor, source: Tensor) -> bool:
    alike = (target.dtype, target.shape, target.stride()) == (source.dtype, source.shape, source.stride())
    return alike and buffers.storage_span(target.shape, target.stride()) == target.numel()


def _queue_picked(operation: Operation, tensor: Tensor, who: str, *, writes: bool) -> None:
    """Nothing is queued if the elements cannot be listed. Smaller cases run the same code."""
    arguments = operation.arguments
    indices: Any = arguments.get("indices", arguments.get("index"))
    if buffers.buffer_of(tensor).virtual or not all(map(buffers.is_defined, tensors_in(indices))):
        return
    start = int(tensor.storage_offset())
    positions = torch.arange(start, start + buffers.storage_span(tensor.shape, tensor.stride()))
    pick = getattr(torch.ops.aten, _PICKED_BY[operation.operator.name])
    dim = (arguments["dim"],) if "dim" in arguments else ()
    if pick is torch.ops.aten.gather:
        indices = indices.long()
    elif pick is torch.ops.aten.index_select:
        # Unlike index_fill_, it takes no negative index.
        indices = indices % max(torch.atleast_1d(tensor).size(*dim), 1)
    picked = pick(positions.as_strided(tensor.shape, tensor.stride()), *dim, indices).contiguous()
    streams.queue_view(tensor, who, writes=writes, positions=picked)


def _asks_for_a_size(operation: Operation) -> bool:
    """Whether the host must learn from the device how many elements there are."""
    operator = operation.operator
    if _PICKED_BY.get(operator.name) == "index":
        asks = any(it.dtype in (torch.bool, torch.uint8) for it in tensors_in(operation.arguments["indices"]))
    else:
        asks = torch.Tag.dynamic_output_shape in operator.overload.tags
    return (
        asks
        and operation.arguments.get("output_size") is None
        and any(map(buffers.on_device, operation.reads))
    )
