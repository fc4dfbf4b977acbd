"""Counts what a call leaves to PyTorch, for Call::list_operations."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from warpcheck._common.computations import computations_in

from .bridge import command
from .call import Call

_counts: Counter[str] | None = None


@contextlib.contextmanager
def kept_for(call: Call) -> Iterator[None]:
    global _counts
    _counts = Counter() if call.list_operations else None
    try:
        yield
        if _counts is not None:
            command(b"list_operations", list(_counts.items()))
    finally:
        _counts = None


def note(operator: Any, args: Sequence[Any]) -> None:
    if _counts is not None:
        _counts.update(computations_in(operator, args))
