"""Moves sizes that meet a spec's constraints as near as can be to others that do not.

Nothing is known of the constraints but whether sizes meet them. The values tried suit those that kernels
have: a multiple of a constant or of another size, a divisor, a bound, and sizes in proportion.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from warpcheck._specs.declaration import Size

_NEIGHBOURS = 16


def approach(
    target: Sequence[int],
    known: Sequence[int],
    limits: Sequence[Size],
    is_valid: Callable[[list[int]], bool],
    kept: int = 0,
) -> list[int]:
    """`known` is valid. The axis `kept` is placed first, and so gives way the least."""
    sizes = list(known)
    free = sorted(range(len(sizes)), key=lambda axis: axis != kept)
    while free:
        axis = free.pop(0)
        moves = (
            moved
            for value in _values(target[axis], axis, sizes, limits[axis])
            for moved in _moves(sizes, axis, value, free)
            if not any(limit.objection(it) for limit, it in zip(limits, moved, strict=True))
        )
        sizes = next(filter(is_valid, moves), sizes)
    return sizes


def _values(wanted: int, axis: int, sizes: Sequence[int], limit: Size) -> list[int]:
    """Those that are nearer than the present one, the nearest first."""
    present, step = sizes[axis], limit.multiple_of
    values = {wanted + k * step for k in range(-_NEIGHBOURS, _NEIGHBOURS + 1)}
    for unit in {*sizes, *(1 << k for k in range(1, 14))}:
        values |= {wanted // unit * unit, -(-wanted // unit) * unit, unit, unit + step, unit - step}
    for k in range(1, 34):
        values |= {present << k, *(it >> k for it in sizes)}

    def distance(value: int) -> float:
        return abs(math.log(value / max(wanted, 1)))

    nearer = [it for it in values if it > 0 and not limit.objection(it) and distance(it) < distance(present)]
    return sorted(nearer, key=lambda it: (distance(it), it))


def _moves(sizes: Sequence[int], axis: int, value: int, free: Sequence[int]) -> Iterator[list[int]]:
    """Alone; then with one of the free axes in proportion, or with all of them."""
    for others in [(), *((it,) for it in free), *[free] * (len(free) > 1)]:
        if all(sizes[k] * value % sizes[axis] == 0 for k in others):
            yield [
                it * value // sizes[axis] if k == axis or k in others else it for k, it in enumerate(sizes)
            ]
