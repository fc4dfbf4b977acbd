"""Reports uninitialised values that reach the host in a whole program, which has no outputs to look at.

The executor knows which elements are uninitialised. This remembers where they came from.
"""

from __future__ import annotations

from collections.abc import Iterable

import torch

from ..harness.bridge import command
from ..harness.session import Line
from . import buffers
from .buffers import Origin, State


def _is_among(states: torch.Tensor) -> bool:
    return bool(((states & (State.UNWRITTEN | State.UNKNOWN)) == State.UNWRITTEN).any())


def origin_among(tensors: Iterable[torch.Tensor]) -> Origin | None:
    """That of the first one which has uninitialised elements from the device."""
    for tensor in tensors:
        buffer = buffers.buffer_of(tensor)
        if buffer.is_defined() or not _is_among(buffers.states_of(tensor)):
            continue
        if buffer.label is not None and (store := command(b"poisoned_store", buffer.handle)):
            what = f"{buffer.label.name}, which a kernel computed from uninitialised data"
            return Origin(what, [Line(*it) for it in store])
        if buffer.origin is not None:
            return buffer.origin
        if buffer.label is not None:
            return Origin(f"uninitialised elements of {buffer.label.name}", [buffer.label.line])
    return None


def reach_host(tensor: torch.Tensor, who: str, *, is_used: bool) -> None:
    """A mere copy draws a warning, since the host may know which of its elements to leave alone."""
    if origin := origin_among([tensor]):
        is_fault = is_used or bool((buffers.states_of(tensor) == State.COMPUTED).any())
        message = f"{who} gives the host data that comes from {origin.what}"
        command(b"report_uninitialised", is_fault, message, origin.what, origin.lines)
