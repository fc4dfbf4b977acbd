"""Chooses the combinations of a spec's choices that a check tries: all of a few, and else a covering array.

The array is built greedily. Each row adds the most pairs of options that no earlier row has.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Sequence

Combination = tuple[int, ...]

_MOST_IN_FULL = 8
_MOST_CANDIDATES = 1024


def covering(counts: Sequence[int], is_valid: Callable[[Combination], bool]) -> tuple[list[Combination], int]:
    """The combinations beside the first, and how many of the candidates were valid, that one included."""
    first = (0,) * len(counts)
    if math.prod(counts) <= _MOST_CANDIDATES:
        candidates = list(itertools.product(*map(range, counts)))
    else:
        chance = random.Random(0)
        candidates = [tuple(map(chance.randrange, counts)) for _ in range(_MOST_CANDIDATES)]
    valid = [it for it in dict.fromkeys(candidates) if it != first and is_valid(it)]
    if len(valid) < _MOST_IN_FULL:
        return valid, len(valid) + 1
    missing = {it: _pairs(it) - _pairs(first) for it in valid}
    rows = []
    while pairs := missing[row := max(missing, key=lambda it: len(missing[it]))]:
        rows.append(row)
        missing = {it: left - pairs for it, left in missing.items()}
    return rows, len(valid) + 1


def _pairs(combination: Combination) -> set[tuple[tuple[int, int], ...]]:
    """An option also pairs with itself, so that a lone choice has any."""
    return set(itertools.combinations_with_replacement(enumerate(combination), 2))
