"""What a call of the model does besides giving values: the tensors that it changes, the formats it names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .inputs import OffTheGpu, same_values, tensors_of
from .instance import Form, Shape, call, state_of


class Effects(NamedTuple):
    arguments: list[int]  # Those that are changed in place, counted among the tensors.
    state: list[str]  # The paths of the model's own tensors that are updated, such as running statistics.
    # For each result, the memory format that the model asks for by name, as its dimensions from the
    # outermost. PyTorch promises no other: which one an operator prefers differs between devices.
    orders: list[list[int]]

    def run_last(self, calls: int, model: Any, arguments: Sequence[Any]) -> list[Tensor]:
        """As run, for the last of so many calls. The earlier ones leave their state in the model."""
        *earlier, last = parts_of(arguments, calls)
        for each in earlier:
            call(model, each)
        return self.run(model, last)

    def run(self, model: Any, arguments: Sequence[Any]) -> list[Tensor]:
        """The results, then what the changed tensors hold afterwards. The model's own are put back."""
        tensors = tensors_of(arguments)
        views = [tensors[k].detach() for k in self.arguments]
        slots = [_slot(model, path) for path in self.state]
        kept = [holder[name] for holder, name in slots]
        for holder, name in slots:
            holder[name] = holder[name].detach().clone()
        try:
            results = call(model, arguments)
            # A change of shape in place, as by unsqueeze_, moves no element.
            changed = [
                tensors[k] if tensors[k].shape == view.shape else view
                for k, view in zip(self.arguments, views, strict=True)
            ]
            return [*results, *changed, *(holder[name] for holder, name in slots)]
        finally:
            for (holder, name), tensor in zip(slots, kept, strict=True):
                holder[name] = tensor

    def shapes(self, form: Form) -> list[Shape]:
        return [*(form.inputs[k] for k in self.arguments), *(form.state[path] for path in self.state)]


def parts_of(items: Sequence[Any], count: int) -> list[Sequence[Any]]:
    """So many, of one length."""
    length = len(items) // count
    return [items[k * length : (k + 1) * length] for k in range(count)]


def find_effects(model: Any, arguments: Sequence[Any]) -> tuple[Effects, list[Tensor]]:
    """Calls the model, and gives its results too."""
    tensors, state = tensors_of(arguments), state_of(model)
    # A write counts even if these values happen to stay, as under clamp_.
    before = {key: (it.clone(), it._version) for key, it in [*enumerate(tensors), *state.items()]}

    def changed(key: int | str, tensor: Tensor) -> bool:
        values, version = before[key]
        return tensor._version != version or not same_values(tensor, values)

    with _NamedFormats() as formats:
        results = call(model, arguments)
    after = state_of(model)
    effects = Effects(
        [k for k, it in enumerate(tensors) if changed(k, it)],
        [path for path in state if path in after and changed(path, after[path])],
        list(map(formats.order_of, results)),
    )
    return effects, results


def _slot(model: Any, path: str) -> tuple[dict[str, Any], str]:
    owner, _, name = path.rpartition(".")
    module = model.get_submodule(owner)
    return next(it for it in (module._parameters, module._buffers, vars(module)) if name in it), name


class _NamedFormats(OffTheGpu):
    def __init__(self) -> None:
        super().__init__()
        self._named: list[tuple[Tensor, Any, Shape]] = []

    def call(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = func(*args, **kwargs)
        usual = torch.contiguous_format if func is Tensor.contiguous else None
        named = kwargs.get("memory_format", usual)
        # Tensor.to may return its argument as it is, whatever format it names.
        ignored = func is Tensor.to and named == torch.contiguous_format and result is args[0]
        if named not in (None, torch.preserve_format) and isinstance(result, Tensor) and not ignored:
            self._named.append((result, named, result.stride()))
        return result

    def order_of(self, result: Tensor) -> list[int]:
        for tensor, named, strides in reversed(self._named):
            if tensor is result and strides == result.stride():
                dims = list(range(result.dim()))
                return dims if named == torch.contiguous_format else [0, *dims[2:], 1]
        return []
