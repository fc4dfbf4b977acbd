"""What the call of a problem's model needs beyond a flat list of arguments. It then heads that list."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from warpcheck._specs.calling import mapped

_DROPOUTS = ("dropout", "dropout_", "feature_dropout", "feature_dropout_")


class Manner(NamedTuple):
    nesting: tuple[Any, ...] | None = None  # The arguments, with each one's place in the flat list for it.
    dropouts: int = 0  # How often Model's call drops elements at random.


def unpacked(arguments: Sequence[Any]) -> tuple[Manner, Sequence[Any]]:
    if not arguments or not isinstance(arguments[0], Manner):
        return Manner(), arguments
    manner, flat = arguments[0], arguments[1:]
    return manner, flat if manner.nesting is None else mapped(flat.__getitem__, manner.nesting)


@contextlib.contextmanager
def keeping_all(*, wanted: bool = True) -> Iterator[list[float]]:
    """Makes dropout keep all, which is the one mask that is the same in any layout. Gives each p."""
    calls: list[float] = []
    if not wanted:
        yield calls
        return

    def dropout(input: torch.Tensor, p: float, train: bool) -> torch.Tensor:
        if not train or p == 0:
            return input
        calls.append(p)
        return input * (1 / (1 - p) if p < 1 else 0)

    real = {name: getattr(torch, name) for name in _DROPOUTS}
    ours = {
        name: (lambda x, *rest: x.copy_(dropout(x, *rest))) if name.endswith("_") else dropout
        for name in real
    }
    for module in torch, torch._VF:
        vars(module).update(ours)
    try:
        yield calls
    finally:
        for module in torch, torch._VF:
            vars(module).update(real)
