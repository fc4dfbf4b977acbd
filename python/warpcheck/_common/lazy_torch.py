"""Imports PyTorch without the parts that few checks need.

The meta kernels that are written in Python take a third of the import. They then import SymPy, and PyTorch's
compiler only to turn it off.
"""

from __future__ import annotations

import functools
import gc
import importlib
import sys
import types
from collections.abc import Mapping, Sequence
from typing import Any

_META_KERNELS = "torch._meta_registrations"
_COMPILER = "torch._dynamo"


class _StandIn(types.ModuleType):
    """Gives way to the real module once anything is asked of it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__path__":
            raise AttributeError(name)
        return getattr(_load(self.__name__), name)


def _load(name: str) -> types.ModuleType:
    if name == _COMPILER:  # It cannot bring them in half-way through its own import.
        _load(_META_KERNELS)
    if isinstance(sys.modules.get(name), _StandIn):
        del sys.modules[name]
    return importlib.import_module(name)


def import_whole() -> types.ModuleType:
    """Raises what importing it raises."""
    # Importing PyTorch makes a million objects, none of them garbage.
    gc.disable()
    try:
        return importlib.import_module("torch")
    finally:
        gc.freeze()
        gc.enable()


@functools.cache
def import_pytorch() -> None:
    sys.modules.setdefault(_META_KERNELS, _StandIn(_META_KERNELS))
    _complete_generator(import_whole())
    compiler = _StandIn(_COMPILER)
    vars(compiler).update(disable=lambda function=None, *_args, **_kwargs: function or (lambda it: it))
    sys.modules.setdefault(_COMPILER, compiler)


def complete() -> None:
    """Imports the parts that were left out."""
    _load(_META_KERNELS)
    _load(_COMPILER)


def explain_absence(purpose: str, error: Exception) -> str:
    return (
        f"{purpose} needs PyTorch, which {sys.executable} cannot import ({error}); "
        "run `pip install torch`, or set WARPCHECK_PYTHON to a Python that has it"
    )


def _complete_generator(torch: Any) -> None:
    """Later versions finish the class Generator in a module that only the meta kernels import."""
    try:
        if hasattr(torch._C, "_set_generator_metaclass"):
            torch._C._set_generator_metaclass(importlib.import_module("torch._opaque_base").OpaqueBaseMeta)
        torch.Generator()
    except (ImportError, AttributeError, RuntimeError, TypeError):
        _load(_META_KERNELS)


def gradients(results: Sequence[Any], upstream: Sequence[Any], leaves: Sequence[Any]) -> Sequence[Any]:
    """torch.autograd.grad, on this thread. That function imports SymPy, and turns function modes off."""
    import torch

    with torch.autograd.set_multithreading_enabled(False):
        found: Sequence[Any] = torch.autograd.Variable._execution_engine.run_backward(
            tuple(results), tuple(upstream), False, False, tuple(leaves), True, accumulate_grad=False
        )
    return found


def on_meta(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Runs an ATen operator on meta tensors. Call it with no dispatch mode on."""
    import torch

    if operator is torch.ops.aten.convolution.default and args[0].is_meta:
        return _convolution(*args)
    try:
        return operator(*args, **kwargs)
    except RuntimeError as error:
        is_absent = isinstance(error, NotImplementedError) or "meta" in str(error).lower()
        if not is_absent or not isinstance(sys.modules.get(_META_KERNELS), _StandIn):
            raise
    if torch.Tag.pointwise in operator.tags and "out" not in kwargs and len(operator._schema.returns) == 1:
        return _pointwise(operator, args, kwargs)
    with torch._C.DisableTorchFunction():
        _load(_META_KERNELS)
    return operator(*args, **kwargs)


def _convolution(x: Any, weight: Any, bias: Any, *settings: Any) -> Any:
    """An empty batch gets PyTorch's checks and the result's other sizes."""
    import torch

    def sizes(image: Sequence[int], kernel: Sequence[int], offsets: Sequence[int], groups: int) -> Any:
        def hollow(shape: Sequence[int], like: Any) -> Any:
            return None if like is None else torch.zeros((), dtype=like.dtype, device="cpu").expand(shape)

        tensors = hollow((0, *image), x), hollow(kernel, weight), hollow(offsets, bias)
        return torch.convolution(*tensors, *settings[:-1], groups).shape[1:]

    transposed, _, groups = settings[-3:]
    offsets = () if bias is None else bias.shape
    # PyTorch would fill in the whole weight. Where the channels fit, one of each shows the rest.
    channels = _channels_given(x, weight, transposed=transposed, groups=groups)
    if channels and (bias is None or offsets == (channels,)):
        _, *extents = sizes((1, *x.shape[2:]), (1, 1, *weight.shape[2:]), (1,), 1)
    else:
        channels, *extents = sizes(x.shape[1:], weight.shape, offsets, groups)
    if 0 in extents:
        raise RuntimeError(f"Calculated output size is too small: {extents}")
    return x.new_empty((len(x), channels, *extents))


def _channels_given(x: Any, weight: Any, *, transposed: bool, groups: int) -> int:
    """By a convolution. 0 unless its input has those that the weight takes."""
    if not (x.dim() == weight.dim() > 2 and weight.numel() > 0 and groups > 0 and len(weight) % groups == 0):
        return 0
    first, second = len(weight), weight.shape[1] * groups
    taken, given = (first, second) if transposed else (second, first)
    return int(given) if x.shape[1] == taken else 0


def _pointwise(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """One element gives the result's type."""
    import torch

    def one(value: Any) -> Any:
        is_tensor = isinstance(value, torch.Tensor)
        return torch.ones([1] * value.dim(), dtype=value.dtype, device="cpu") if is_tensor else value

    dtype = operator(*map(one, args), **{name: one(it) for name, it in kwargs.items()}).dtype
    tensors = [it for it in (*args, *kwargs.values()) if isinstance(it, torch.Tensor)]
    wide = torch.broadcast_tensors(*tensors)[0]
    return args[0] if operator._schema.is_mutable else torch.empty_like(wide, dtype=dtype, device="meta")
