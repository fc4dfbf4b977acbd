"""Stands in for torch.compile where Triton is installed. Inductor takes seconds to import, so that waits."""

from __future__ import annotations

import builtins
import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _python_dispatch

from warpcheck._common import dependencies, lazy_torch

from ..harness import lines, session
from ..harness.errors import in_pytorch
from ..tensors.operation import tensors_in


class NotCompiled(Exception):
    """Nothing of the function has run."""


def _inert(_site: int, value: Any = None) -> Any:
    """For the calls with which the user's Python tells of its branches, which a graph's kernels show."""
    return value


@contextlib.contextmanager
def _as_compiler() -> Iterator[None]:
    """Dynamo cannot trace through our modes. It asks flags that tell of any which was entered, on or not."""
    flags = [name for name, it in vars(_python_dispatch).items() if name.startswith("_is_in_") and it is True]
    hooks = {name: it for name, it in vars(builtins).items() if name.startswith("_warpcheck")}
    with contextlib.ExitStack() as stack:
        stack.enter_context(session.busy())
        stack.enter_context(dependencies.unwatched())
        stack.enter_context(_python_dispatch._disable_current_modes())
        vars(_python_dispatch).update(dict.fromkeys(flags, False))
        stack.callback(vars(_python_dispatch).update, dict.fromkeys(flags, True))
        stack.callback(vars(builtins).update, hooks)
        vars(builtins).update(dict.fromkeys(hooks, _inert))
        for _ in range(torch._C._len_torch_function_stack()):
            stack.enter_context(torch.overrides._pop_mode_temporarily())
        yield


@functools.cache
def _inductor() -> Any:
    """None if this PyTorch and this Triton do not suit each other, or us."""
    with _as_compiler():
        try:
            lazy_torch.complete()
            inductor = importlib.import_module(".inductor", __package__)
            inductor.install()
        except (ImportError, AttributeError, ValueError):
            return None
    return inductor


def _compiled(function: Callable[..., Any], dynamic: bool | None) -> Callable[..., Any]:
    whole = functools.cache(lambda: _inductor().compiled(function, dynamic))

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return function(*args, **kwargs)
        has_gradient = torch.is_grad_enabled() and any(it.requires_grad for it in tensors_in(args))
        if not has_gradient and _inductor() is not None:
            with contextlib.suppress(NotCompiled), _as_compiler():
                return whole()(*args, **kwargs)
        return in_pytorch(function, args, kwargs)

    return run


def _compile(model: Any = None, **options: Any) -> Any:
    if model is None:
        return functools.partial(_compile, **options)
    if options.get("disable") or options.get("backend", "inductor") != "inductor" or isinstance(model, type):
        return model
    if not isinstance(model, torch.nn.Module):
        return _compiled(model, options.get("dynamic"))
    # The same parameters under the same names.
    forward = _compiled(type(model).forward, options.get("dynamic"))
    twin: Any = object.__new__(type(type(model).__name__, (type(model),), {"forward": forward}))
    object.__setattr__(twin, "__dict__", vars(model))
    return twin


def install() -> None:
    vars(torch).update(compile=_compile)
    # Each process that is forked for the cases would import it again.
    if not session.WHOLE_PROGRAM and any("torch.compile" in line for line in lines.of_file(session.FILE)):
        _inductor()
