"""The problem at one choice of its constants: its arguments, its model, and ways to run that."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpcheck._common import precision
from warpcheck._common.manner import Manner, keeping_all, unpacked
from warpcheck._specs.calling import holds_tensor, mapped

from .inputs import Draws, OffTheGpu, seed_everything, tensors_of
from .memory import release_freed_memory
from .operations import OnMeta, WorkMeter
from .real_types import RealTypes, Widened, standing_for, wide_copy
from .source import Constant, ProblemError, Source

# KernelBench's, and that of the worker that builds ModelNew.
SEED = 42
_LARGE_MODEL = 1 << 24

Shape = tuple[int, ...]

# Attention then runs as the products and the softmax that it is.
torch.backends.cuda.enable_flash_sdp(False)


class Form(NamedTuple):
    """All of a call but its values."""

    constructor: list[Any]
    arguments: list[Any]
    parameters: dict[str, Shape]
    outputs: list[Tensor]
    work: int
    steps: int
    batches: list[int]
    operations: Mapping[str, int]
    shapes: Collection[Shape]  # These five are WorkMeter's.
    state: dict[str, Shape]  # After the call.

    @property
    def inputs(self) -> list[Shape]:
        return [tuple(it.shape) for it in tensors_of(self.arguments)]


class Slot(NamedTuple):
    """A number among the model's arguments."""

    call: str  # "constructor" or "forward".
    name: str
    place: int | None  # None if the problem leaves it at its default.
    item: int | None  # Of a tuple or list.
    default: Any

    def __str__(self) -> str:
        return self.name if self.item is None else f"{self.name}[{self.item}]"

    def changed(self, argument: Any, value: int) -> Any:
        if self.item is None:
            return type(argument)(value)
        return type(argument)(type(it)(value) if k == self.item else it for k, it in enumerate(argument))


class Instance:
    def __init__(self, source: Source, values: Mapping[Constant | Slot, int]) -> None:
        self.names = source.run(values)
        self._dropouts = source.dropouts
        self._slots = {slot: it for slot, it in values.items() if isinstance(slot, Slot)}

    def constructor(self) -> list[Any]:
        seed_everything(SEED)
        with OffTheGpu():
            return self._changed("constructor", list(self.names["get_init_inputs"]()))

    def arguments(self, draws: Draws | None = None) -> list[Any]:
        """Flat, and headed by a Manner if the call needs one."""
        given, flat = self.nested_arguments(draws), []

        def place(value: Any) -> int:
            flat.append(value)
            return len(flat) - 1

        nesting = tuple(mapped(place, it, lambda part: not holds_tensor(part)) for it in given)
        manner = Manner(None if nesting == tuple(range(len(flat))) else nesting, self._dropouts)
        return flat if manner == Manner() else [manner, *flat]

    def nested_arguments(self, draws: Draws | None = None) -> list[Any]:
        return self._changed("forward", (draws or Draws()).run(self.names["get_inputs"]))

    def keywords(self, call: str) -> dict[str, Any]:
        keywords: dict[str, Any] = {}
        for slot, value in self._slots.items():
            if slot.call == call and slot.place is None:
                keywords[slot.name] = slot.changed(keywords.get(slot.name, slot.default), value)
        return keywords

    def model(self) -> Any:
        constructor = self.constructor()
        seed_everything(SEED)
        with OffTheGpu():
            model = precision.cast_model(self.names["Model"](*constructor, **self.keywords("constructor")))
        if keywords := self.keywords("forward"):
            model.forward = functools.partial(model.forward, **keywords)
        return model

    def _changed(self, call: str, arguments: list[Any]) -> list[Any]:
        for slot, value in self._slots.items():
            if slot.call == call and slot.place is not None:
                arguments[slot.place] = slot.changed(arguments[slot.place], value)
        return arguments

    def form(self, *, meta: bool, forward: bool = True) -> Form:
        """With `meta` no tensor has values, so any size will do; but a model that looks at one raises."""
        constructor = self.constructor()
        with contextlib.ExitStack() as modes:
            for mode in (torch.device("meta"), OnMeta()) if meta else ():
                modes.enter_context(mode)
            arguments = self.arguments()
            model = self.model()
            shapes = {name: tuple(it.shape) for name, it in parameters_of(model).items()}
            with WorkMeter() as meter:
                outputs = call(model, arguments) if forward else []
        state = {path: tuple(it.shape) for path, it in state_of(model).items()}
        metered = meter.work, meter.steps, meter.batches, meter.operations, meter.shapes
        return Form(constructor, arguments, shapes, outputs, *metered, state)


def call(model: Any, arguments: Sequence[Any]) -> list[Tensor]:
    with torch.no_grad(), OffTheGpu():
        return results_of(model, arguments)


def results_of(model: Any, arguments: Sequence[Any]) -> list[Tensor]:
    """A model that works in place may return None."""
    manner, nested = unpacked(arguments)
    with keeping_all(wanted=manner.dropouts > 0):
        result = model(*nested)
    if result is None:
        return []
    outputs = list(result) if isinstance(result, (tuple, list)) else [result]
    if not all(isinstance(it, Tensor) for it in outputs):
        raise ProblemError("Model.forward must return a tensor, or a tuple of tensors")
    return outputs


def parameters_of(model: Any) -> dict[str, Tensor]:
    """What training would change. Other buffers, such as a causal mask, are part of the definition."""
    if not isinstance(model, torch.nn.Module):
        return {}
    named = dict(model.named_parameters())
    named |= {
        name: it for name, it in model.named_buffers() if name.endswith(("running_mean", "running_var"))
    }
    return {name: it for name, it in named.items() if it.is_floating_point()}


def state_of(model: Any) -> dict[str, Tensor]:
    """Every real-valued tensor that the model holds."""
    if not isinstance(model, torch.nn.Module):
        return {}
    state = dict(model.named_parameters()) | dict(model.named_buffers())
    for path, module in model.named_modules():
        state |= {
            f"{path}.{key}".lstrip("."): it for key, it in vars(module).items() if isinstance(it, Tensor)
        }
    return {name: it for name, it in state.items() if it.is_floating_point()}


class Runs:
    """Calls one model again and again, each time from the same state and on copies of the arguments."""

    def __init__(
        self,
        instance: Instance,
        parameters: Mapping[str, Tensor],
        *,
        stateful: bool,
        calling: Callable[[Any, Sequence[Any]], list[Tensor]] = call,
        allowed: Collection[str] = (),
    ) -> None:
        self.allowed = frozenset(allowed)  # The names of the kernel's allowances.
        self._call = calling
        self._model = instance.model()
        self._stateful = stateful
        self._is_wide = False
        self._types = {name: it.dtype for name, it in state_of(self._model).items()}
        held = parameters_of(self._model)
        self.parameter_elements = sum(it.numel() for it in held.values())
        for name, values in parameters.items():
            held[name].detach().copy_(values.view(held[name].shape))

    def narrow(self, arguments: Sequence[Any]) -> list[Tensor]:
        """In the problem's own types. No wide run may come before."""
        assert not self._is_wide
        return self._call(self._fresh(), [it.clone() if isinstance(it, Tensor) else it for it in arguments])

    def wide(self, arguments: Sequence[Any], mode: Widened) -> list[Tensor]:
        if not self._is_wide:
            self._is_wide = True
            for tensor in state_of(self._model).values():
                tensor.data = tensor.data.double()
            if self.parameter_elements > _LARGE_MODEL:
                release_freed_memory()
        model, arguments = self._fresh(), self._widened(arguments, mode)
        for name, tensor in state_of(model).items():
            standing_for(self._types.get(name, tensor.dtype), tensor)
        with _default_type(torch.float64), RealTypes(mode), mode:
            return self._call(model, arguments)

    def _widened(self, arguments: Sequence[Any], mode: Widened) -> list[Any]:
        return [mode.number(it) if isinstance(it, float) else wide_copy(it) for it in arguments]

    def _fresh(self) -> Any:
        return copy.deepcopy(self._model) if self._stateful else self._model


@contextlib.contextmanager
def _default_type(dtype: torch.dtype) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
