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

    from . import shape_rules

    if (rule := shape_rules.RULES.get(operator.name())) and args[0].is_meta:
        return rule(*args, **kwargs)
    try:
        return operator(*args, **kwargs)
    except RuntimeError as error:
        is_absent = isinstance(error, NotImplementedError) or "meta" in str(error).lower()
        if not is_absent or not isinstance(sys.modules.get(_META_KERNELS), _StandIn):
            raise
    if torch.Tag.pointwise in operator.tags and "out" not in kwargs and len(operator._schema.returns) == 1:
        return shape_rules.pointwise(operator, args, kwargs)
    with torch._C.DisableTorchFunction():
        _load(_META_KERNELS)
    return operator(*args, **kwargs)
