"""Counts the operations that a call asks of PyTorch. In a loop they take far longer than its kernels."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

from . import session
from .bridge import command
from .call import Call

_USUAL = 100  # The harness allows for these in every call.
_COST = 4000  # Of each further one, in the unit of CallStatistics::cost.
_MOST = 10_000
# On shorter inputs a loop without end is left to the watchdog, which calls it a hang.
_LONG = 64

_done = 0
_allowed = math.inf


@contextlib.contextmanager
def kept_for(call: Call) -> Iterator[None]:
    global _done, _allowed
    is_long = any(size > _LONG for it in call.inputs for size in it.shape)
    _done, _allowed = 0, _MOST if is_long and not call.full else math.inf
    try:
        yield
    finally:
        _allowed = math.inf
        if _done > _USUAL:
            command(b"charge", (_done - _USUAL) * _COST)


def count_operation() -> None:
    """A loop over a long dimension is left unfinished, as a large launch is."""
    global _done
    _done += 1
    if _done > _allowed:
        session.unknown_reached_host()
