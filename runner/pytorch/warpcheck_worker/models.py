"""Makes an instance of ModelNew as KernelBench does, and finds the tensors that it holds."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator
from typing import Any

import torch

from . import lines
from .errors import in_pytorch
from .session import NOWHERE, Line

SEED = 42


def construct(model_class: Any, arguments: list[Any]) -> Any:
    """Seed the generators first."""
    model = in_pytorch(model_class, arguments, {})
    return in_pytorch(model.cuda, (), {}) if isinstance(model, torch.nn.Module) else model


def state_of(model: Any) -> Iterator[tuple[str, torch.Tensor]]:
    """Each floating-point parameter, buffer and tensor attribute once, by its dotted path."""
    seen = set()
    for prefix, module in model.named_modules() if isinstance(model, torch.nn.Module) else [("", model)]:
        attributes = getattr(module, "__dict__", {})
        held = {**attributes.get("_parameters", {}), **attributes.get("_buffers", {}), **attributes}
        for name, value in held.items():
            if isinstance(value, torch.Tensor) and value.is_floating_point() and id(value) not in seen:
                seen.add(id(value))
                yield f"{prefix}.{name}".lstrip("."), value


def tensor_at(model: Any, path: str) -> torch.Tensor | None:
    found = functools.reduce(lambda holder, name: getattr(holder, name, None), path.split("."), model)
    return found if isinstance(found, torch.Tensor) else None


def forward_line(model_class: Any) -> Line:
    """Where a finding goes that has no line of its own."""
    code = getattr(inspect.unwrap(getattr(model_class, "forward", model_class)), "__code__", None)
    return (
        Line(code.co_filename, code.co_firstlineno) if code and lines.is_users(code.co_filename) else NOWHERE
    )
