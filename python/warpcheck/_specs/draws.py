"""Random indices and offsets. They are made of PyTorch's own draws, which a check varies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .declaration import assume

if TYPE_CHECKING:
    import torch

_SHARE_OF_SPECIALS = 0.2


def indices(
    shape: int | Sequence[int], n: int, also: Sequence[int] = (), dtype: torch.dtype | None = None
) -> torch.Tensor:
    """From 0 up to but not including `n`, with the sentinels of `also` among them. By default in int64."""
    import torch

    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    assume(n > 0 or 0 in shape)
    drawn = torch.randint(0, max(n, 1), shape)
    if also:
        chance = torch.rand(shape) / _SHARE_OF_SPECIALS * len(also)
        for k, sentinel in enumerate(also):
            drawn = drawn.masked_fill((k <= chance) & (chance < k + 1), sentinel)
    return drawn.to(dtype or torch.int64)


def offsets(segments: int, total: int, dtype: torch.dtype | None = None) -> torch.Tensor:
    """`segments` + 1 ascending numbers from 0 to `total`. Some segments are empty. By default in int64."""
    import torch

    dtype = dtype or torch.int64
    assume((segments > 0 or total == 0) and total <= torch.iinfo(dtype).max)
    cuts = torch.randint(0, total + 1, (max(segments - 1, 0),))
    cuts = torch.where(torch.rand(len(cuts)) < _SHARE_OF_SPECIALS, cuts.roll(1), cuts)
    ends = torch.full((min(segments, 1),), total)
    return torch.cat([torch.zeros(1, dtype=torch.int64), cuts.sort().values, ends]).to(dtype)
