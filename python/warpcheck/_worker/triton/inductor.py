"""Runs PyTorch's own Dynamo and Inductor, so that the kernels which they generate are launched and checked.

Our modes are off while they work, and on again in the code that Inductor made. Nothing may run in between,
so only a function that becomes one graph is compiled.
"""

from __future__ import annotations

import ctypes
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._dynamo.config
import torch._functorch.config
import torch._inductor.config
import torch._inductor.runtime.triton_heuristics  # That brings inductor_runtime in.
from torch._inductor.compile_fx import compile_fx
from torch._subclasses import fake_tensor
from torch._subclasses.meta_utils import MetaTensorDescriber

from ..device import emulation, placement
from ..harness import session
from ..harness.errors import in_pytorch
from ..tensors import buffers
from . import record
from .torch_compile import NotCompiled

_COST_OF_A_GRAPH = 50_000_000  # In the unit of CallStatistics::cost.
_CUDA, _META = 1, 14  # c10::DeviceType

_describe = MetaTensorDescriber.describe_tensor


class _Raised(BaseException):
    """Carries an exception of the running code past the handler for those of the compiler."""


def _described(describer: Any, tensor: torch.Tensor, **options: Any) -> Any:
    description = _describe(describer, tensor, **options)
    is_ours = type(tensor) in (torch.Tensor, torch.nn.Parameter) and buffers.on_device(tensor)
    if not is_ours:
        return description
    if tensor.requires_grad and torch.is_grad_enabled():
        raise NotImplementedError("autograd would take the gradients for those of another device")
    return dataclasses.replace(description, device=placement.CUDA, requires_grad=False)


def _charge() -> None:
    with record.amended() as it:
        it.cost += _COST_OF_A_GRAPH


def _backend(graph: Any, examples: Sequence[Any]) -> Callable[..., Any]:
    mode = torch._guards.detect_fake_mode(examples)
    fakes = [mode.from_tensor(it) if isinstance(it, torch.Tensor) else it for it in examples]
    compiled = compile_fx(graph, fakes)
    _charge()

    def run(*args: Any) -> Any:
        try:
            with emulation.emulated():
                return in_pytorch(compiled, args, {})
        except Exception as error:
            raise _Raised from error

    return run


def compiled(function: Callable[..., Any], dynamic: bool | None) -> Callable[..., Any]:
    """Call it with the modes off. It raises NotCompiled, or else what the running code raises."""
    # A case stands for a process of its own, in which these would be the first sizes.
    dynamic = dynamic if session.WHOLE_PROGRAM else bool(dynamic)

    def traced(*args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            raise NotImplementedError("Dynamo has passed the function over")
        return function(*args, **kwargs)

    whole = torch._dynamo.optimize(_backend, nopython=True, dynamic=dynamic)(traced)
    breaks = False

    def run(*args: Any, **kwargs: Any) -> Any:
        nonlocal breaks
        if breaks:
            raise NotCompiled
        try:
            return whole(*args, **kwargs)
        except _Raised as raised:
            raise raised.__cause__ or raised from None
        except Exception as error:
            breaks = isinstance(error, torch._dynamo.exc.Unsupported)
            _charge()
            raise NotCompiled from error

    return run


def _lend_device_guard() -> None:
    """A CPU build has none for CUDA, and fake tensors need one. That of `meta` does nothing."""
    library = ctypes.CDLL(torch._C.__file__)
    guards = (ctypes.c_void_p * (_META + 1)).in_dll(library, "_ZN3c104impl26device_guard_impl_registryE")
    guards[_CUDA] = guards[_CUDA] or guards[_META]


def install() -> None:
    _lend_device_guard()
    torch._dynamo.config.cache_size_limit = torch._dynamo.config.accumulated_cache_size_limit = 1 << 20
    # These would compute on a card, time kernels, or keep them past Triton's cache.
    config = torch._inductor.config
    config.joint_graph_constant_folding = config.shape_padding = config.bundle_triton_into_fx_graph_cache = (
        False
    )
    fake_tensor.FakeTensorMode.avoid_device_init = True
    fake_tensor.init_gpu_context = lambda _device: None
    MetaTensorDescriber.describe_tensor = _described
