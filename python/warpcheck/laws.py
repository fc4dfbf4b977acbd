"""Laws for a spec's `laws=[…]`. Each holds of every result, or if there is none, of each changed argument."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Law:
    name: str
    statement: str
    # Marks the elements of a tensor that break it.
    breaches: Callable[[Any], Any] | None = None
    least_rank: int = 0  # It says nothing of tensors with fewer dimensions.
    scaled: str = ""  # Or else the argument that a second call multiplies.


upper_triangular = Law(
    "upper_triangular", "it must be zero below the diagonal", lambda it: it.tril(-1) != 0, 2
)
lower_triangular = Law(
    "lower_triangular", "it must be zero above the diagonal", lambda it: it.triu(1) != 0, 2
)
non_negative = Law("non_negative", "it must not be negative", lambda it: it < 0)


def linear_in(argument: str) -> Law:
    """Multiplying that float or tensor by a number multiplies the results by it."""
    return Law(f"linear_in_{argument}", f"it must be linear in {argument}", scaled=argument)
