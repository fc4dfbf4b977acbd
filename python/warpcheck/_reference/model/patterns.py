"""Patterns for a problem's labels, indices and masks, and the sentinels that its model knows among them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._common.mode import Mode

from .inputs import Draws, tensors_of
from .instance import Instance, call
from .operations import EXACT, argument, name_of

PATTERNS = ("ends", "repeats", "sorted")
SENTINELS = "sentinels"

# Beside the number that they compare with, these know the one this far from it.
_COMPARISONS = {"eq": 0, "ne": 0, "lt": -1, "ge": -1, "gt": 1, "le": 1, "clamp": -1, "clamp_min": -1}


class Arranged(Draws):
    """Changes the draws and not the inputs, so that get_inputs still makes valid ones of them."""

    patterns: Mapping[int, str] = {}  # By draw.

    def call(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        count = len(self.made)
        tensor = super().call(func, args, kwargs)
        if len(self.made) == count or func is torch.randperm or tensor.is_meta or not tensor.numel():
            return tensor
        flat, pattern = tensor.flatten(), self.patterns.get(count)
        if pattern == "ends" and func in (torch.randint, torch.randint_like):
            ends = [0, *(it for it in args if isinstance(it, int))]
            high = kwargs["high"] if "high" in kwargs else ends.pop()
            low = kwargs.get("low", ends[-1])
            choice = torch.arange(len(flat)) + flat.flip(0).long()
            flat = flat.masked_fill(choice % 3 == 0, low).masked_fill(choice % 3 == 1, high - 1)
        elif pattern == "repeats":
            # Neighbours mostly agree, and a few values take every place.
            flat = flat[(torch.rand(len(flat)) < 0.1).cumsum(0) % min(len(flat), 3)]
        elif pattern == "sorted":
            flat = (
                flat[torch.arange(len(flat)) // 3]
                .view(-1, tensor.shape[-1] if tensor.dim() else 1)
                .sort()
                .values
            )
        # A draw may say requires_grad.
        tensor.detach().copy_(flat.view(tensor.shape))
        return tensor


class _Watcher(Mode):
    """Notes the special values of the operations that are given one tensor, or copies of its values."""

    def __init__(self, tensor: Tensor) -> None:
        super().__init__()
        self._watched = [tensor]
        self.found: list[int] = []

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if any(it is watched for it in args for watched in self._watched):
            self.found += _special_values(func, args, kwargs or {})
            if func.is_view or name_of(func) in EXACT:
                self._watched += [it for it in tensors_of([result]) if not it.is_floating_point()]
        return result


def _special_values(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[int]:
    for name in "ignore_index", "padding_idx":
        if (value := argument(func, args, kwargs, name)) is not None:
            yield value
    if name_of(func) in _COMPARISONS and len(args) > 1 and isinstance(args[1], int):
        yield from (args[1], args[1] + _COMPARISONS[name_of(func)])


def find_sentinels(instance: Instance, number: int) -> list[int]:
    """Those that the model names for its input of this number, and then accepts in it."""
    arguments = instance.arguments()
    tensor = tensors_of(arguments)[number]
    if tensor.dtype == torch.bool or not tensor.numel():
        return []
    model = instance.model()
    with _Watcher(tensor) as watcher:
        call(model, arguments)
    accepted = []
    limits = torch.iinfo(tensor.dtype)
    for value in sorted(it for it in set(watcher.found) if limits.min <= it <= limits.max):
        arguments = instance.arguments()
        tensors_of(arguments)[number].fill_(value)
        with contextlib.suppress(RuntimeError, IndexError, ValueError, AssertionError):
            call(model, arguments)
            accepted.append(value)
    return accepted


def with_sentinels(tensor: Tensor, sentinels: Sequence[int]) -> Tensor:
    """In about a third of the places, and always in the last."""
    if not sentinels or not tensor.numel():
        return tensor
    chosen = torch.rand(tensor.shape) < 1 / 3
    chosen.view(-1)[-1] = True
    values = torch.tensor(sentinels, dtype=tensor.dtype)[torch.randint(len(sentinels), tensor.shape)]
    return torch.where(chosen, values, tensor)
