"""Autocast for the device. PyTorch's own kernels for it cast only real CUDA tensors, so these replace them.

Which operators run in which type is read from the installed PyTorch's header, since versions differ.
"""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from ..harness import lines, session
from ..harness.errors import Refusal, in_pytorch
from ..tensors import buffers
from ..tensors.operation import map_tensors, tensors_in

_KEY = torch._C.DispatchKey.AutocastCUDA
_Policy = Callable[[Sequence[torch.Tensor]], torch.dtype]


def _lower(_tensors: Sequence[torch.Tensor]) -> torch.dtype:
    is_recent = hasattr(torch, "get_autocast_dtype")
    return torch.get_autocast_dtype("cuda") if is_recent else torch.get_autocast_gpu_dtype()


def _full(_tensors: Sequence[torch.Tensor]) -> torch.dtype:
    return torch.float32


def _widest(tensors: Sequence[torch.Tensor]) -> torch.dtype:
    if any(it.dtype not in (torch.float32, _lower(())) for it in tensors):
        raise Refusal("Unexpected floating ScalarType in at::autocast::prioritize")
    return torch.float32 if any(it.dtype == torch.float32 for it in tensors) else _lower(())


def _banned(_tensors: Sequence[torch.Tensor]) -> torch.dtype:
    raise Refusal("torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to autocast.")


# Where PyTorch passes float32 as the result's type, casting the operand gives the same.
_POLICIES: dict[str, _Policy] = {
    "LOWER_PRECISION_FP": _lower,
    "FP32": _full,
    "FP32_SET_OPT_DTYPE": _full,
    "DIFFERENT_REDISPATCH_SIGNATURE": _full,
    "PROMOTE": _widest,
}


def prepare() -> None:
    """Call it before each operation while autocast is on."""
    _library()
    # A tensor brings the key of its real device. This one stays excluded for as long as autocast is off.
    torch._C._dispatch_tls_set_dispatch_key_included(_KEY, True)


@functools.cache
def _library() -> torch.library.Library:
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That a kernel is overridden.
        for name, policy in (*_listed(), ("binary_cross_entropy", _banned)):
            base, _, overload = name.partition(".")
            operator = getattr(getattr(torch.ops.aten, base), overload or "default")
            library.impl(name, functools.partial(_run, operator, policy), _KEY.name)
    return library


def _listed() -> Iterator[tuple[str, _Policy]]:
    headers = (Path(folder, "ATen/autocast_mode.h") for folder in cpp_extension.include_paths())
    text = next((it.read_text() for it in headers if it.exists()), "").replace("\\\n", "")
    for macro, policy in _POLICIES.items():
        body = re.search(rf"#define AT_FORALL_{macro}\(_\)(.*)", text)
        if body is None:
            session.lack("autocast with a PyTorch whose headers do not list its operators", lines.current())
        names = re.findall(r'"([\w.]+)"', body[1]) or re.findall(r"_\(([\w, ]+)\)", body[1])
        yield from ((re.sub(r",\s*", ".", name.strip()), policy) for name in names)


def _is_eligible(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype != torch.float64 and buffers.on_device(tensor)


def _run(operator: Any, policy: _Policy, *args: Any, **kwargs: Any) -> Any:
    with torch._C.DisableTorchFunction(), torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_KEY)):
        if eligible := list(filter(_is_eligible, tensors_in((args, list(kwargs.values()))))):
            dtype = policy(eligible)

            def cast(value: Any) -> Any:
                return map_tensors(lambda it: it.to(dtype) if _is_eligible(it) else it, value)

            args, kwargs = cast(args), {name: cast(value) for name, value in kwargs.items()}
        return in_pytorch(operator, args, kwargs)
