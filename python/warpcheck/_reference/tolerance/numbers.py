"""A float argument whose arithmetic errs as a kernel's does.

A reference computes `1 - beta**step` in Python, where nothing is rounded to float32, and a kernel may not.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable
from typing import Any

# In roundoffs of the size of an operation's terms: the operands' own roundings, and that of the result.
_ERROR = 4


def _is_float32(value: float) -> bool:
    return ctypes.c_float(value).value == value


def _operation(name: str, size: Callable[[float, float, float], float]) -> Callable[[Rounded, Any], Any]:
    def operate(self: Rounded, other: Any) -> Any:
        result = getattr(float, name)(self, other)
        if not isinstance(result, float) or not math.isfinite(result):
            return result
        exact = all(map(_is_float32, (self, other, result)))
        error = 0 if exact else _ERROR * self.roundoff() * size(float(self), float(other), result)
        return Rounded(result + error, self.roundoff)

    return operate


def _of_a_sum(a: float, b: float, _result: float) -> float:
    return abs(a) + abs(b)


def _of_a_product(_a: float, _b: float, result: float) -> float:
    return abs(result)


class Rounded(float):
    roundoff: Callable[[], float]  # With a sign.

    def __new__(cls, value: float, roundoff: Callable[[], float]) -> Rounded:
        number = super().__new__(cls, value)
        number.roundoff = roundoff
        return number

    __add__ = __radd__ = _operation("__add__", _of_a_sum)
    __sub__ = _operation("__sub__", _of_a_sum)
    __rsub__ = _operation("__rsub__", _of_a_sum)
    __mul__ = __rmul__ = _operation("__mul__", _of_a_product)
    __truediv__ = _operation("__truediv__", _of_a_product)
    __rtruediv__ = _operation("__rtruediv__", _of_a_product)
    __pow__ = _operation("__pow__", lambda _base, exponent, result: abs(result) * (1 + abs(exponent)))  # type: ignore[assignment]
