"""Runs a model in float64, and keeps track of the type that each tensor has in the real model.

The type is noted on the tensor's storage, so that views share it. The model's own questions, such as
`x.dtype`, get the real type for an answer: `y.to(x.dtype)` must not vanish because both are float64 here.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from warpcheck._common.mode import Mode

from .operations import argument, name_of

_NARROW = (torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
# On 16-bit types these compute in float32. On float64 they fall apart into operations that do not show it.
_FUSED = frozenset(("rms_norm", "scaled_dot_product_attention"))


def is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def real_type(tensor: Tensor) -> torch.dtype:
    if tensor.dtype != torch.float64:
        return tensor.dtype
    return getattr(tensor.untyped_storage(), "real_type", torch.float32)


def standing_for(dtype: torch.dtype, tensor: Tensor) -> Tensor:
    tensor.untyped_storage().__dict__["real_type"] = dtype
    return tensor


def wide_copy(value: Any) -> Any:
    if is_real(value):
        return standing_for(value.dtype, value.to(torch.float64, copy=True))
    return value.clone() if isinstance(value, Tensor) else value


def coarsest(types: Iterable[torch.dtype]) -> torch.dtype:
    return max(types, key=lambda it: torch.finfo(it).eps, default=torch.float32)


class Call(NamedTuple):
    func: Any
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    on_a_copy: bool = False  # Of the first argument, which the operation writes to.

    def __call__(self, change: Callable[[Tensor], Tensor] | None = None) -> Any:
        args = [change(it) if change and is_real(it) else it for it in self.args]
        if self.on_a_copy:
            args[0] = args[0].clone()
        return self.func(*args, **self.kwargs)

    def get(self, name: str) -> Any:
        return argument(self.func, self.args, self.kwargs, name)


class Widened(Mode):
    """Computes in float64, whatever types the model names. It needs `RealTypes` around it."""

    def __init__(self) -> None:
        super().__init__()
        self.named: set[torch.dtype] = set()
        self.seen: set[torch.dtype] = set()  # Of every result so far.
        self.result_type = torch.float32  # Of the operation at hand.
        # Of the function that the model has called, which may be made of many operations.
        self.function_type = torch.float32
        self.fused = False
        self.differentiated = False  # A backward pass has run.

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func.is_view:
            result = func(*args, **kwargs)
            return _widened(result) if name_of(func) == "lift_fresh" else result
        if kwargs.get("dtype") in _NARROW:
            self.result_type, kwargs["dtype"] = kwargs["dtype"], torch.float64
            self.named.add(self.result_type)
        else:
            self.result_type = self._type_of(func, args)
        # Autograd's own casts vanish here, so any step of a backward pass may be in the coarsest type.
        if torch._C._current_graph_task_id() != -1:
            self.result_type = coarsest({self.result_type, *self.seen})
            self.differentiated = True
        result = self.run(Call(func, list(map(_widened, args)), kwargs))
        for tensor in reals_in([result]):
            self.seen.add(self.result_type)
            if not func._schema.is_mutable or not hasattr(tensor.untyped_storage(), "real_type"):
                standing_for(self.result_type, tensor)
        return result

    def run(self, call: Call) -> Any:
        return call()

    def number(self, value: float) -> float:
        """What the model gets for a float argument."""
        return value

    def _type_of(self, func: Any, args: Sequence[Any]) -> torch.dtype:
        operands = list(reals_in(args))
        if not operands:
            return self.function_type
        if func.overloadpacket.__name__.endswith("_"):
            return real_type(operands[0])
        if torch.Tag.pointwise in func.tags or name_of(func) in ("cat", "stack"):
            return _promoted(operands)
        # A norm takes float32 weights for a 16-bit input.
        return coarsest(map(real_type, operands))


class RealTypes(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """Sees the model's calls before PyTorch has resolved them by the tensors' types."""

    def __init__(self, widened: Widened) -> None:
        super().__init__()
        self._widened = widened

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return real_type(args[0]) if func.__self__ is Tensor.dtype else func(*args)
        wanted = _cast_target(name, args, kwargs)
        if wanted is not None and wanted.is_floating_point:
            return self._cast(args[0], wanted)
        operands = list(reals_in(args))
        named = kwargs.get("dtype")
        self._widened.function_type = (
            named if named is torch.float64 else _promoted(operands) if operands else torch.float32
        )
        self._widened.fused = name in _FUSED
        return func(*args, **kwargs)

    def _cast(self, tensor: Tensor, wanted: torch.dtype) -> Tensor:
        if real_type(tensor) == wanted:
            return tensor
        self._widened.fused = False
        if wanted in _NARROW:
            return tensor.to(wanted, copy=True)
        return standing_for(wanted, tensor.to(wanted, copy=True))


def _cast_target(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> torch.dtype | None:
    """Of the casts that are lost between two float64 tensors."""
    if name == "double":
        return torch.float64
    if name not in ("to", "type", "type_as") or "copy" in kwargs or "memory_format" in kwargs:
        return None
    for value in (*args[1:], *kwargs.values()):
        if isinstance(value, Tensor):
            return real_type(value)
        if isinstance(value, torch.dtype):
            return value
    return None


def reals_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from reals_in(value)
        elif is_real(value):
            yield value


def _promoted(operands: Sequence[Tensor]) -> torch.dtype:
    """PyTorch's rule, by which a tensor of no dimensions yields to the others."""
    deciding = [it for it in operands if it.dim()] or operands
    types = set(map(real_type, deciding))
    # PyTorch promotes no 8-bit float.
    return functools.reduce(torch.promote_types, {it for it in types if it.itemsize > 1} or {coarsest(types)})


def _widened(value: Any) -> Any:
    return wide_copy(value) if isinstance(value, Tensor) and value.dtype in _NARROW else value
