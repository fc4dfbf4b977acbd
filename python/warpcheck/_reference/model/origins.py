"""Finds by trial which random draws each input is made of, and which input's values in a case stand for each.

An input may be computed from others, as a mean that a backward pass takes is. So each draw belongs to one
input, and every input that it feeds is made from that one's values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .inputs import Draw, Draws, same_values, tensors_of

# A few small whole numbers can come out the same by chance.
_SEEDS = 8


class Origin(NamedTuple):
    """Where the values of one tensor argument come from."""

    usual: tuple[float, float]  # Of `draw`, or else of the tensor itself.
    plain: bool = False  # A case's values are passed as they are.
    varied: bool = False  # A case may choose any values for it.
    draw: int | None = None  # The one, as large as it is, that takes those values.
    feeds: frozenset[int] = frozenset()  # Every draw that it depends on.
    owned: frozenset[int] = frozenset()  # Those that belong to it. Without `draw`, its values seed them.
    sources: Sequence[int] = ()  # The inputs that its feeds belong to, and itself.
    exact: bool = False  # Random values from `usual` would make no valid argument.
    unwritten: bool = False


def trace_origins(arguments: Callable[[Draws], list[Any]]) -> list[Origin]:
    """Changes one draw at a time, and sees which tensors follow."""
    runs = [(draws := Draws(seed), tensors_of(arguments(draws))) for seed in range(_SEEDS)]
    made, tensors = runs[0][0].made, runs[0][1]
    feeds: list[set[int]] = [set() for _ in tensors]
    for seed, (_, before) in enumerate(runs):
        for number in range(len(made)):
            after = tensors_of(arguments(Draws(seed, reseeded=number)))
            for fed, old, new in zip(feeds, before, after, strict=True):
                if not same_values(old, new):
                    fed.add(number)

    chosen = _choose_draws(made, tensors, feeds)
    owners = {number: k for k, number in chosen.items()}
    for k, fed in enumerate(feeds):
        owners = dict.fromkeys(fed, k) | owners

    def origin(k: int) -> Origin:
        tensor, number = tensors[k], chosen.get(k)
        common = Origin(
            (0, 0),
            feeds=frozenset(feeds[k]),
            owned=frozenset(it for it in feeds[k] if owners[it] == k),
            sources=sorted({k, *(owners[it] for it in feeds[k])}),
        )
        if number is not None and (usual := made[number].usual):
            return common._replace(
                usual=usual, plain=_is_untouched(tensor, made[number]), varied=True, draw=number
            )
        for number in feeds[k] if not tensor.is_floating_point() else ():
            if all(_is_drawn(its[k], draws.made[number]) for draws, its in runs):
                return common._replace(usual=_range_of(made[number].tensor))
        low, high = _range_of(tensor)
        whole = not tensor.is_floating_point() and tensor.dtype != torch.bool
        return common._replace(usual=(low, high), exact=whole and (bool(feeds[k]) or low != high))

    return list(map(origin, range(len(tensors))))


def _choose_draws(
    made: Sequence[Draw], tensors: Sequence[Tensor], feeds: Sequence[set[int]]
) -> dict[int, int]:
    """By input. One that is a draw, untouched, has the first claim to it."""
    chosen: dict[int, int] = {}
    for fits in _is_untouched, lambda tensor, draw: draw.tensor.numel() == tensor.numel():
        for k, tensor in enumerate(tensors):
            for number in sorted(feeds[k] - set(chosen.values())):
                if made[number].usual and tensor.is_floating_point() and fits(tensor, made[number]):
                    chosen.setdefault(k, number)
    return chosen


def _is_untouched(tensor: Tensor, draw: Draw) -> bool:
    return draw.tensor is tensor and tensor._version == 0


def _is_drawn(tensor: Tensor, draw: Draw) -> bool:
    """Whether it is these whole numbers, but for sentinels."""
    if not draw.independent or draw.tensor.shape != tensor.shape:
        return False
    low, high = _range_of(draw.tensor)
    values = tensor.double()
    return bool(((values == draw.tensor.double()) | (values < min(low, 0)) | (values > high)).all())


def _range_of(tensor: Tensor) -> tuple[float, float]:
    finite = tensor.double().nan_to_num(0, 0, 0)
    return (finite.min().item(), finite.max().item()) if finite.numel() else (0, 0)
