"""Where tensors meet the host: values that it reads, and addresses that it takes."""

from __future__ import annotations

import torch

from . import buffers, session, streams
from .buffers import Lineage, State

# What the values that the host has seen in this call derive from. It may put them into any later tensor.
seen = Lineage.NONE


def receive(tensor: torch.Tensor, who: str) -> torch.Tensor:
    """Lets the host read a tensor. Returns one whose memory holds the values."""
    global seen
    buffer = buffers.buffer_of(tensor)
    if buffer.on_device:
        streams.queue_use(buffer, who, writes=False)
        streams.synchronize()
    seen |= buffer.lineage
    if buffer.virtual:
        if tensor.numel() > buffers.dense_elements:
            session.unknown_reached_host()
        tensor = buffers.dense_copy(tensor)
    if not buffers.buffer_of(tensor).is_defined() and (buffers.states_of(tensor) & State.UNKNOWN).any():
        session.unknown_reached_host()
    return tensor


def share(tensor: torch.Tensor) -> None:
    """Lets the host at a host tensor's memory, where we cannot see what it reads and writes."""
    if buffers.buffer_of(tensor).virtual:
        session.unknown_reached_host()
    receive(tensor, "the host")
    buffers.mark(tensor, State.DEFINED)


def address_of(tensor: torch.Tensor) -> int:
    buffer = buffers.buffer_of(tensor)
    if buffer.label is None or not buffer.label.is_input:
        buffer.lineage |= Lineage.KERNEL
    if tensor.numel() == 0:
        return 0
    if buffer.on_device:
        return buffer.address + int(tensor.storage_offset() * tensor.element_size())
    with buffers.plain():
        share(tensor)
        return int(tensor.data_ptr())
