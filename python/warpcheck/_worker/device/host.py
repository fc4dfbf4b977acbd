"""Where tensors meet the host: values that it reads, and addresses that it takes."""

from __future__ import annotations

import torch

from ..harness import session
from ..tensors import buffers, taint, uninitialised
from ..tensors.buffers import State
from . import pinned, streams

# The call is made only to see where its code goes, so a made-up value will do for an unknown one.
takes_unknown = False


def receive(tensor: torch.Tensor, who: str, *, is_used: bool = False) -> torch.Tensor:
    """Lets the host read a tensor. Returns one whose memory holds the values. `is_used`: all of them."""
    if buffers.on_device(tensor):
        streams.queue_view(tensor, who, writes=False)
        streams.synchronize()
    else:
        streams.use_on_host(tensor, who, writes=False)
    return _show(tensor, who, is_used=is_used)


def _show(tensor: torch.Tensor, who: str, *, is_used: bool = False) -> torch.Tensor:
    if session.WHOLE_PROGRAM:
        uninitialised.reach_host(tensor, who, is_used=is_used)
    with pinned.opened([tensor]):
        taint.show_host(tensor)
    if buffers.buffer_of(tensor).virtual:
        if tensor.numel() > buffers.dense_elements:
            session.unknown_reached_host()
        tensor = buffers.dense_copy(tensor)
    if (
        not (takes_unknown or buffers.is_defined(tensor))
        and (buffers.states_of(tensor) & State.UNKNOWN).any()
    ):
        session.unknown_reached_host()
    return tensor


def share(tensor: torch.Tensor, who: str) -> None:
    """Lets the host at a host tensor's memory, where we see only what clashes with work in flight."""
    if buffers.buffer_of(tensor).virtual:
        session.unknown_reached_host()
    _show(tensor, who)
    buffers.mark(tensor, State.DEFINED)


def address_of(tensor: torch.Tensor) -> int:
    buffer = buffers.buffer_of(tensor)
    with pinned.opened([tensor]):
        taint.expose(tensor)
    if tensor.numel() == 0:
        return 0
    if buffer.on_device:
        return buffer.address + int(tensor.storage_offset() * tensor.element_size())
    with buffers.plain():
        share(tensor, "PyTorch's data_ptr")
        return int(tensor.data_ptr())
