"""One call of a PyTorch operator: what its schema says, and which tensors it reads and writes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from ..harness.errors import in_pytorch
from .buffers import Label

EMPTY = {"empty", "empty_strided", "empty_permuted", "empty_like", "new_empty", "new_empty_strided"}
_FILLS = {
    *("fill_", "zero_", "copy_", "uniform_", "normal_", "random_", "exponential_", "bernoulli_"),
    *("cauchy_", "geometric_", "log_normal_"),
}
# These touch no element, although their schemas do not call them views.
_METADATA = {
    *("_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "set_", "is_set_to", "is_same_size"),
    *("_has_compatible_shallow_copy_type", "is_pinned", "sym_size", "sym_stride", "sym_numel"),
}


class Operator:
    def __init__(self, overload: Any) -> None:
        schema = overload._schema
        self.overload = overload
        self.name: str = schema.name.partition("::")[2]
        self.is_aten = overload.namespace == "aten"
        self.parameters = [parameter.name for parameter in schema.arguments]
        written = [p for p in schema.arguments if p.alias_info is not None and p.alias_info.is_write]
        self.written = {parameter.name for parameter in written}
        # Parameters whose elements make no difference to the result.
        self.unread = {parameter.name for parameter in written if parameter.kwarg_only}
        if self.name in _FILLS or self.name.endswith("_like") or self.name.startswith("new_"):
            self.unread.add("self")
        self.is_composite = self.has_kernel("CompositeImplicitAutograd") and not self.has_kernel("CPU")
        self.is_view = overload.is_view or torch.Tag.inplace_view in overload.tags or self.name in _METADATA
        self.is_pointwise = torch.Tag.pointwise in overload.tags
        self.is_random = torch.Tag.nondeterministic_seeded in overload.tags

    def has_kernel(self, key: str) -> bool:
        name = self.overload.name()
        known = torch._C._dispatch_has_kernel(name)
        return bool(known and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))


operator_of = functools.cache(Operator)


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from tensors_in(item)


def map_tensors(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map_tensors(change, item) for item in value)
    return value


class Operation:
    def __init__(self, operator: Operator, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.operator = operator
        self.args = args
        self.kwargs = kwargs
        self.arguments = dict(zip(operator.parameters, args, strict=False), **kwargs)
        self.operands: list[torch.Tensor] = []
        self.reads: list[torch.Tensor] = []
        self.writes: list[torch.Tensor] = []
        for name, value in self.arguments.items():
            for tensor in tensors_in(value):
                self.operands.append(tensor)
                if name not in operator.unread:
                    self.reads.append(tensor)
                if name in operator.written:
                    self.writes.append(tensor)
        self.label: Label | None = None  # For new tensors; None puts them on the host.

    def run(self) -> Any:
        return in_pytorch(self.operator.overload, self.args, self.kwargs)

    def on(self, substitute: Callable[[torch.Tensor], torch.Tensor]) -> Operation:
        """The same operation on other tensors. One that is passed twice is substituted once."""
        substitutes = {id(tensor): tensor for tensor in self.operands}
        substitutes = {key: substitute(tensor) for key, tensor in substitutes.items()}

        def swap(value: Any) -> Any:
            return map_tensors(lambda tensor: substitutes[id(tensor)], value)

        return Operation(self.operator, swap(self.args), {name: swap(v) for name, v in self.kwargs.items()})

    def products(self, result: Any) -> list[torch.Tensor]:
        """The tensors that it wrote, then the new ones in its result."""
        new = [tensor for tensor in tensors_in(result) if not any(tensor is old for old in self.operands)]
        return self.writes + new
