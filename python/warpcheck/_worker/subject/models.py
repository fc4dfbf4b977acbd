"""Makes an instance of ModelNew as KernelBench does, and finds the tensors that it holds."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from warpcheck._common import precision
from warpcheck._common.manner import keeping_all, unpacked

from ..harness import lines
from ..harness.bridge import command
from ..harness.call import Keywords
from ..harness.errors import Lacking, Refusal, in_pytorch
from ..harness.session import NOWHERE, Line

SEED = 42
_MOST_LISTED = 1 << 20


def invoke(function: Any, arguments: list[Any]) -> Any:
    """Calls the model or its class."""
    keywords = arguments[-1] if arguments and isinstance(arguments[-1], Keywords) else None
    manner, positional = unpacked(arguments if keywords is None else arguments[:-1])
    try:
        # An extension's function has no signature to ask, and none of the model's names.
        if keywords:
            target = function.forward if isinstance(function, torch.nn.Module) else function
            inspect.signature(target).bind(*positional, **keywords)
    except (TypeError, ValueError) as error:
        raise Refusal(f"ModelNew does not take {', '.join(keywords or ())}") from error
    with keeping_all(wanted=manner.dropouts > 0) as dropouts:
        result = in_pytorch(function, positional, keywords or {})
    if len(dropouts) < manner.dropouts:
        raise Lacking("a way to judge dropout that a solution leaves out, or draws for itself")
    return result


def construct(model_class: Any, arguments: list[Any]) -> Any:
    """Seed the generators first."""
    model = invoke(model_class, arguments)
    if not isinstance(model, torch.nn.Module):
        return model
    return in_pytorch(precision.cast_model(model).cuda, (), {})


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


def report_state(model: Any, known_values: Callable[[torch.Tensor], torch.Tensor | None]) -> None:
    """Answers Call::list_state. `known_values` gives dense doubles on the host, or None."""
    listed, held = [], []  # The values must outlive the command.
    for path, tensor in state_of(model):
        values = None if tensor.is_meta or tensor.numel() > _MOST_LISTED else known_values(tensor.detach())
        held.append(torch.empty(0) if values is None else values)
        listed.append((path, tensor.shape, held[-1].data_ptr(), held[-1].numel()))
    command(b"list_state", listed)


def tensor_at(model: Any, path: str) -> torch.Tensor | None:
    found = functools.reduce(lambda holder, name: getattr(holder, name, None), path.split("."), model)
    return found if isinstance(found, torch.Tensor) else None


def give_values(model: Any, path: str, source: torch.Tensor) -> bool:
    """False if they do not fit. A path that ends in `.data` takes the source's shape too."""
    target = tensor_at(model, path.removesuffix(".data"))
    if target is None:
        return False
    if path.endswith(".data") and target.dim() == source.dim() and target.shape != source.shape:
        target.set_(source.clone())
    elif target.numel() == source.numel():
        target.copy_(source.reshape(target.shape))
    else:
        return False
    return True


def forward_line(model_class: Any) -> Line:
    """Where a finding goes that has no line of its own."""
    code = getattr(inspect.unwrap(getattr(model_class, "forward", model_class)), "__code__", None)
    return (
        Line(code.co_filename, code.co_firstlineno) if code and lines.is_users(code.co_filename) else NOWHERE
    )
